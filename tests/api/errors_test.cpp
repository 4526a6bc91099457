// Every refusal names its cause, and leaves the `Context` usable.

#include <functional>
#include <limits>
#include <stdexcept>
#include <thread>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"

namespace hullscope::test {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

class Errors : public BackEndTest {
 protected:
  void TearDown() override {
    context.set_progress({});
    context.set_max_seconds(std::nullopt);
    EXPECT_TRUE(are_neighbours(knn(context, x), 20, x));
    EXPECT_TRUE(all_are(Status::inside, certified_membership(context, x, x)));
    const Polytope body = cube(2);
    EXPECT_TRUE(has_log_volume(hull_volume(context, body.vertices, sampled), body.log_volume));
  }

  /// One call for each matrix argument in the API, with `x` for any other.
  std::vector<std::function<void(MatrixView)>> calls() {
    return {[&](MatrixView rows) { knn(context, rows); },
            [&](MatrixView rows) { knn(context, rows, x); },
            [&](MatrixView rows) { knn(context, x, rows); },
            [&](MatrixView rows) { intrinsic_dimension(context, rows); },
            [&](MatrixView rows) { hull_membership(context, rows, x); },
            [&](MatrixView rows) { hull_membership(context, x, rows); },
            [&](MatrixView rows) { hull_volume(context, rows, sampled); },
            [&](MatrixView rows) { analyze(context, rows); },
            [&](MatrixView rows) { analyze(context, x, rows); },
            [&](MatrixView rows) { Reference(context, x).novelty(rows); }};
  }

  const VolumeOptions sampled{.method = VolumeMethod::monte_carlo};
  const Matrix x = random.gaussian(50, 4);
};
INSTANTIATE_ON(Errors, every_back_end());

TEST_P(Errors, ANonFiniteValueIsLocated) {
  for (const auto& call : calls()) {
    Matrix bad = random.gaussian(3000, 4);
    bad(2999, 3) = -infinity;
    EXPECT_ERROR(call(bad), InvalidInput, "infinit", "row 2999", "column 3");
    bad(17, 2) = not_a_number;
    EXPECT_ERROR(call(bad), InvalidInput, "NaN", "row 17", "column 2");
  }
}

TEST_P(Errors, ANonFiniteValueIsFoundInHalfPrecision) {
  std::vector<std::uint16_t> bits(200);
  // All exponent bits and a fraction bit are set, in either format.
  bits[4 * 31 + 1] = 0x7fc0;
  for (const ElementType type : {ElementType::float16, ElementType::bfloat16}) {
    EXPECT_ERROR(knn(context, MatrixView(bits.data(), type, 50, 4)), InvalidInput, "NaN", "row 31",
                 "column 1");
  }
}

TEST_P(Errors, AnEmptyOrNullView) {
  for (const auto& call : calls()) {
    EXPECT_ERROR(call(x.view().slice(0, 0)), InvalidInput, "no rows");
    EXPECT_ERROR(call(MatrixView(x.values.data(), 50, 0)), InvalidInput, "column");
    EXPECT_ERROR(call(MatrixView(nullptr, ElementType::float32, 50, 4)), InvalidInput, "null");
  }
}

TEST_P(Errors, WidthsThatDiffer) {
  const Matrix wider(10, 7);
  EXPECT_ERROR(knn(context, x, wider), InvalidInput, "4", "7", "columns");
  EXPECT_ERROR(hull_membership(context, x, wider), InvalidInput, "4", "7", "columns");
  EXPECT_ERROR(analyze(context, x, wider), InvalidInput, "4", "7", "columns");
  EXPECT_ERROR(Reference(context, x).novelty(wider), InvalidInput, "4", "7", "columns");
}

TEST_P(Errors, KOutOfRange) {
  EXPECT_ERROR(knn(context, x, {.k = 0}), InvalidInput, "k must");
  EXPECT_ERROR(knn(context, x, {.k = 50}), InvalidInput, "k = 50", "49");
  EXPECT_ERROR(knn(context, x, x, {.k = 51}), InvalidInput, "k = 51", "50");
  EXPECT_ERROR(intrinsic_dimension(context, x, {.k = 1}), InvalidInput, "k must");
  EXPECT_ERROR(intrinsic_dimension(context, x, {.k = 50}), InvalidInput, "k = 50");
}

TEST_P(Errors, ABadOptionIsNamed) {
  for (const double bad : {-1.0, not_a_number, infinity}) {
    EXPECT_ERROR(intrinsic_dimension(context, x, {.duplicate_tolerance = bad}), InvalidInput,
                 "duplicate_tolerance");
    EXPECT_ERROR(hull_membership(context, x, x, {.tolerance = bad}), InvalidInput, "tolerance");
    EXPECT_ERROR(hull_membership(context, x, x, {.rank_tolerance = bad}), InvalidInput,
                 "rank_tolerance");
    EXPECT_ERROR(hull_volume(context, x, {.std_error = bad}), InvalidInput, "std_error");
  }
  EXPECT_ERROR(hull_volume(context, x, {.std_error = 0}), InvalidInput, "std_error");
  EXPECT_ERROR(hull_volume(context, x, {.components = -1}), InvalidInput, "components");
  EXPECT_ERROR(hull_membership(context, x, x, {.components = 0}), InvalidInput, "components");
  EXPECT_ERROR(analyze(context, x, x, {.distance_sample = -1}), InvalidInput, "distance_sample");
  EXPECT_ERROR(Reference(context, x).novelty(x, {.held_out = 0}), InvalidInput, "held_out");
  EXPECT_ERROR(context.set_max_seconds(-1), InvalidInput, "max_seconds");
}

TEST_P(Errors, AnOutputBufferOfTheWrongSize) {
  double number = 0;
  std::int64_t row = 0;
  Status status{};
  EXPECT_ERROR(knn(context, x, {.distances_out = {&number, 1}}), InvalidInput, "distances_out");
  EXPECT_ERROR(knn(context, x, {.indices_out = {&row, 1}}), InvalidInput, "indices_out");
  EXPECT_ERROR(intrinsic_dimension(context, x, {.local_out = {&number, 1}}), InvalidInput,
               "local_out");
  EXPECT_ERROR(hull_membership(context, x, x, {.status_out = {&status, 1}}), InvalidInput,
               "status_out");
  EXPECT_ERROR(hull_membership(context, x, x, {.distances = true, .distances_out = {&number, 1}}),
               InvalidInput, "distances_out");
}

TEST_P(Errors, AVolumeThatWouldTakeHoursAsksForComponents) {
  EXPECT_ERROR(hull_volume(context, random.gaussian(1001, 65)), InvalidInput, "components");
}

TEST_P(Errors, TheCallbackCancelsEveryCall) {
  context.set_progress([](const Progress&) { return false; });
  for (const auto& call : calls()) EXPECT_THROW(call(x), Cancelled);
}

// No run reaches this standard error, so only the callback or the time limit can end it.
TEST_P(Errors, TheCallbackCancelsARunUnderWay) {
  int reports = 0;
  const std::thread::id caller = std::this_thread::get_id();
  context.set_progress([&](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_TRUE(progress.fraction >= 0 && progress.fraction <= 1) << progress.fraction;
    return progress.stage != "volume" || ++reports < 2;
  });
  context.set_max_seconds(20);
  EXPECT_THROW(hull_volume(context, x, {.method = VolumeMethod::monte_carlo, .std_error = 1e-7}),
               Cancelled);
  EXPECT_EQ(reports, 2);
}

TEST_P(Errors, AnExceptionFromTheCallbackReachesTheCaller) {
  context.set_progress([](const Progress&) -> bool { throw std::domain_error("interrupted"); });
  for (const auto& call : calls()) EXPECT_THROW(call(x), std::domain_error);
}

TEST_P(Errors, ATimeLimitStopsJobsThatHaveNoPartialAnswer) {
  context = open({.max_seconds = 0});
  EXPECT_ERROR(knn(context, x), TimeLimitExceeded, "max_seconds");
  EXPECT_ERROR(intrinsic_dimension(context, x), TimeLimitExceeded, "max_seconds");
  EXPECT_ERROR(analyze(context, x), TimeLimitExceeded, "max_seconds");
}

TEST_P(Errors, AJobBeyondTheMemoryLimit) {
  Context bounded = open({.memory_limit = 4 << 10});
  const Matrix large = random.uniform(10'000, 4);
  EXPECT_ERROR(knn(bounded, large), OutOfMemory, "memory_limit");
  EXPECT_ERROR(intrinsic_dimension(bounded, large), OutOfMemory, "memory_limit");
  EXPECT_ERROR(hull_membership(bounded, large, x), OutOfMemory, "memory_limit");
  EXPECT_ERROR(hull_volume(bounded, large, sampled), OutOfMemory, "memory_limit");
}

}  // namespace
}  // namespace hullscope::test
