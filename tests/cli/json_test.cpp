#include "hullscope/json.hpp"

#include <limits>

#include "tests/cli/fixture.hpp"

namespace hullscope::test {
namespace {

const RunInfo on_gpu{"cuda:1", "", "mma", 0.5};
const std::string on_gpu_fields =
    R"("device":"cuda:1","fallback_reason":null,"kernel_path":"mma","seconds":0.5})";

TEST(Json, DimensionHasItsSummaryAndNoRows) {
  const DimensionResult result{on_gpu, 0.1 + 0.2,       2.5, 3.5, 4.5, {1, 2}, {3, 4}, 5, 6, 7,
                               8,      Pooling::median, 9.5};
  EXPECT_EQ(
      to_json(result),
      R"({"value":0.30000000000000004,"std_error":2.5,"mean":3.5,"harmonic":4.5,"by_k":[3.0,4.0],)"
      R"("curve_x":null,"curve_y":null,"rows":5,)"
      R"("duplicates":6,"undefined":7,"k":8,"pooling":"median","duplicate_tolerance":9.5,)"
      R"("method":"mle","metric":"euclidean","unbiased":false,"at_max_dimension":false,)"
      R"("anchors":null,"by_method":[],"by_class":[],"note":null,)" +
          on_gpu_fields);
}

TEST(Json, MembershipHasItsSummary) {
  const MembershipResult result{on_gpu, 0.25, {0.125, 0.75}, 8,           2, 1, 3,
                                1e-7,   4,    0.5,           "a \"note\""};
  EXPECT_EQ(to_json(result),
            R"({"probability":0.25,"interval":[0.125,0.75],"rows":8,"inside_count":2,)"
            R"("undecided":1,"rank":3,"tolerance":1e-07,"components":4,"explained_variance":0.5,)"
            R"("note":"a \"note\"",)" +
                on_gpu_fields);
}

TEST(Json, AVolumeThatIsNotFiniteIsNull) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  VolumeResult result{
      on_gpu, std::numeric_limits<double>::quiet_NaN(), infinity, {-infinity, infinity}};
  result.method = VolumeMethod::monte_carlo;
  result.seed = std::numeric_limits<std::uint64_t>::max();
  EXPECT_EQ(to_json(result),
            R"({"log_volume":null,"std_error":null,"interval":[null,null],"scale":0.0,)"
            R"("log_volume_normalized":0.0,"rank":0,"method":"monte_carlo","converged":false,)"
            R"("components":null,"explained_variance":1.0,"seed":18446744073709551615,)"
            R"("populations":0,"temperatures":0,"linear_programs":0,)" +
                on_gpu_fields);
}

TEST(Json, NeighboursAndNoveltyHaveTheirCounts) {
  EXPECT_EQ(to_json(KnnResult{on_gpu, 3, 2}),
            R"({"rows":3,"k":2,"metric":"euclidean",)" + on_gpu_fields);
  EXPECT_EQ(to_json(NoveltyResult{on_gpu, {0, 1}, {0, 9}, {1, 2, 3}, 1}),
            R"({"rows":2,"held_out":3,"undecided":1,"novel_share":0.0,"metric":"euclidean",)" +
                on_gpu_fields);
}

TEST(Json, ACertificateHasTheWitnessOfItsStatus) {
  const Certificate both{{4, 7}, {0.25, 0.75}, {1, 0}, 2};
  EXPECT_EQ(to_json(Status::inside, both),
            R"({"status":"inside","indices":[4,7],"weights":[0.25,0.75]})");
  EXPECT_EQ(to_json(Status::outside, both),
            R"({"status":"outside","normal":[1.0,0.0],"offset":2.0})");
  EXPECT_EQ(to_json(Status::undecided, both), R"({"status":"undecided"})");
}

TEST(Json, BytesThatAreNotUtf8AreReplaced) {
  EXPECT_THAT(to_json(DeviceInfo{"cuda", "", false, "\xff", {}}), HasSubstr("\"\uFFFD\""));
}

TEST(Json, OptionsLeaveOutBuffersAndSpellAllComponents) {
  EXPECT_EQ(to_json(KnnOptions{.k = 3}), R"({"k":3,"metric":"euclidean"})");
  EXPECT_THAT(to_json(VolumeOptions{.components = all_components}),
              HasSubstr(R"("components":"all")"));
}

template <bool lists_last>
struct Example : RunInfo {
  std::array<double, 2> interval{};
  std::optional<int> last;
};

template <bool lists_last>
constexpr void list_fields(FieldsOf<Example<lists_last>>, auto field) {
  field("interval", &Example<lists_last>::interval);
  if (lists_last) field("last", &Example<lists_last>::last);
  list_fields(FieldsOf<RunInfo>(), field);
}

TEST(Fields, ATableThatLeavesOutAMemberIsDetected) {
  EXPECT_TRUE(detail::table_is_complete<Example<true>>());
  EXPECT_FALSE(detail::table_is_complete<Example<false>>());
}

}  // namespace
}  // namespace hullscope::test
