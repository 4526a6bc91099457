// The program's answers against closed forms, as JSON and as a table.

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "hullscope/context.hpp"
#include "tests/cli/fixture.hpp"
#include "tests/support/certificates.hpp"

namespace hullscope::test {
namespace {

using Json = nlohmann::json;
using testing::ContainsRegex;

Json run_json(const std::string& line, int status = 0) {
  const Output output = run(line + " --json");
  EXPECT_EQ(output.status, status) << line;
  EXPECT_EQ(output.err, "") << line;
  return Json::parse(output.out);
}

/// Every field of `expected`, at any depth, must have that value in `report`.
void expect_fields(const Json& report, const std::string& expected) {
  const Json fields = Json::parse(expected).flatten();
  for (const auto& field : fields.items()) {
    EXPECT_EQ(report.at(Json::json_pointer(field.key())).dump(), field.value().dump())
        << field.key();
  }
}

double number(const Json& report, const char* field) { return report.at(field).get<double>(); }

class Measures : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    save("cube.npy", cube(3).vertices);
    save("queries.npy", queries_);
  }

  /// One is inside the cube; the others are 1, 2 and 5 from it.
  const Matrix queries_ = Matrix::of({{0.5, 0, -0.5}, {2, 0, 0}, {0, 0, -3}, {4, 5, 1}});
};

TEST_F(Measures, DimensionOfARegularPolygon) {
  // The vertices are a grid on a curve, where the plain formula would give 2.17.
  constexpr int sides = 50;
  constexpr double angle = 2 * std::numbers::pi / sides;
  Matrix polygon(sides, 2);
  for (int i = 0; i < sides; ++i) {
    polygon(i, 0) = std::cos(i * angle);
    polygon(i, 1) = std::sin(i * angle);
  }
  save("x.npy", stack(polygon, slice(polygon, 0, 3)));
  const Json report = run_json("dimension x.npy --k 4 --duplicate-tolerance 0");
  EXPECT_NEAR(number(report, "value"), 1, 0.01);
  expect_fields(report, R"({"k": 4, "pooling": "harmonic", "rows": 53, "duplicates": 3,
                            "duplicate_tolerance": 0.0})");
  EXPECT_THAT(
      run("dimension x.npy -k 4").out,
      testing::AllOf(ContainsRegex("intrinsic dimension +0\\.99"),
                     ContainsRegex("mean pooling +0\\.99"), ContainsRegex("duplicates +3 rows")));
}

TEST_F(Measures, MembershipInACube) {
  expect_fields(run_json("membership cube.npy queries.npy --tolerance 1e-4"),
                R"({"probability": 0.25, "inside_count": 1, "rows": 4, "undecided": 0, "rank": 3,
                    "tolerance": 1e-4, "components": null})");
  EXPECT_THAT(run("membership cube.npy queries.npy").out,
              ContainsRegex("interpolation probability +25\\.00% \\(1 of 4 rows inside\\)"));
}

TEST_F(Measures, CertificatesProveTheVerdicts) {
  MembershipResult result;
  result.tolerance =
      number(run_json("membership cube.npy queries.npy --certificates c.jsonl"), "tolerance");
  result.rank = 3;
  std::istringstream lines(read_file("c.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    const Json row = Json::parse(line);
    const bool inside = row.at("status") == "inside";
    result.status.push_back(inside ? Status::inside : Status::outside);
    result.certificates.push_back(inside ? Certificate{row.at("indices"), row.at("weights")}
                                         : Certificate{{}, {}, row.at("normal"), row.at("offset")});
  }
  ASSERT_EQ(std::ssize(result.status), queries_.rows);
  EXPECT_EQ(certificate_fault(cube(3).vertices, queries_, result), "");
}

TEST_F(Measures, ExactVolumeOfACube) {
  const Json report = run_json("volume cube.npy --components all");
  EXPECT_NEAR(number(report, "log_volume"), std::log(8), 1e-12);
  EXPECT_NEAR(number(report, "scale"), std::sqrt(3), 1e-12);
  EXPECT_NEAR(number(report, "log_volume_normalized"), std::log(8 / std::sqrt(27)), 1e-12);
  expect_fields(report, R"({"method": "exact", "converged": true, "std_error": 0.0, "rank": 3,
                            "options": {"components": "all"}})");
  EXPECT_THAT(run("volume cube.npy").out, ContainsRegex("log hull volume +2\\.079442 \\(exact\\)"));
}

TEST_F(Measures, ComponentsAndRankToleranceDropAThinDirection) {
  save("slab.npy", scale_column(cube(3).vertices, 2, 1e-3) * Random(1).isometry(3, 3));
  for (const std::string option : {"--components 2", "--rank-tolerance 0.01"}) {
    const Json report = run_json("volume slab.npy " + option);
    // The plane that is kept is fixed only to within the slab's thickness.
    EXPECT_NEAR(number(report, "log_volume"), std::log(4), 2e-3) << option;
    expect_fields(report, R"({"rank": 2})");
    expect_fields(run_json("membership slab.npy queries.npy " + option), R"({"rank": 2})");
  }
}

TEST_F(Measures, SampledVolumeOfACrossPolytopeFollowsItsSeed) {
  const Polytope body = cross_polytope(6);
  save("x.npy", body.vertices);
  const std::string line =
      "volume x.npy --method monte_carlo --std-error 0.02 --device cpu --seed ";
  const Json report = run_json(line + "7 --threads 1");
  expect_fields(report, R"({"method": "monte_carlo", "converged": true, "seed": 7})");
  EXPECT_LE(number(report, "std_error"), 0.02);
  EXPECT_NEAR(number(report, "log_volume"), body.log_volume, 4 * number(report, "std_error"));
  EXPECT_EQ(number(run_json(line + "7 --threads 3"), "log_volume"), number(report, "log_volume"));
  EXPECT_NE(number(run_json(line + "8"), "log_volume"), number(report, "log_volume"));
}

TEST_F(Measures, AnalyzeNestsTheThreeOnEveryDevice) {
  const Json devices = run_json("devices").at("devices");
  expect_fields(devices, R"([{"device": "cpu", "usable": true}])");
  for (const Json& device : devices) {
    if (device.at("usable") == false) continue;
    const auto name = device.at("device").get<std::string>();
    SCOPED_TRACE(name);
    const Json report = run_json("analyze cube.npy queries.npy --k 4 --device " + name);
    // A vertex has three neighbours at 2 and then one at 2 sqrt(2).
    EXPECT_NEAR(number(report.at("dimension"), "value"), 2 / std::log(2), 1e-9);
    EXPECT_NEAR(number(report.at("volume"), "log_volume"), std::log(8), 1e-12);
    EXPECT_NEAR(report.at("relative_distances").at("quantiles").at(2).get<double>(),
                1.5 / std::sqrt(3), 1e-6);
    expect_fields(report, R"({"membership": {"probability": 0.25}, "fallback_reason": null,
                              "probability_by_components": [{"components": 2}],
                              "device": ")" +
                              name + "\"}");
  }
  expect_fields(run_json("analyze cube.npy --k 4"),
                R"({"membership": null, "relative_distances": null, "volume": {"rank": 3}})");
  EXPECT_THAT(run("analyze cube.npy queries.npy --k 4").out,
              ContainsRegex("dimension +2\\.885.*probability +25\\.00%.*in 2 components.*"
                            "distance / radius.*volume +2\\.079"));
}

TEST_F(Measures, TheReportRecordsHowItWasMade) {
  const Json report = run_json(
      "analyze cube.npy queries.npy --k 5 --pooling median --duplicate-tolerance 0.01 "
      "--membership-components 2 --tolerance 0.001 --profile-components 1,2 --distance-sample 2 "
      "--components 1 --method exact --std-error 0.5 --rank-tolerance 0.0001 --seed 9 --device cpu "
      "--threads 3 --max-seconds 1000 --memory-limit 2G --kernel-path baseline --no-progress");
  expect_fields(report, R"({
    "format_version": 1, "command": "analyze", "device": "cpu", "kernel_path": "baseline", "seed": 9,
    "inputs": [{"path": "cube.npy", "rows": 8, "columns": 3}, {"path": "queries.npy", "rows": 4}],
    "dimension": {"k": 5}, "membership": {"components": 2}, "volume": {"components": 1},
    "relative_distances": {"rows": 2},
    "options": {
      "dimension": {"k": 5, "pooling": "median", "duplicate_tolerance": 0.01},
      "membership": {"components": 2, "tolerance": 0.001, "rank_tolerance": 0.0001,
                     "distances": false, "certificates": false},
      "volume": {"components": 1, "method": "exact", "std_error": 0.5, "seed": 9,
                 "rank_tolerance": 0.0001},
      "profile_components": [1, 2], "distance_sample": 2, "device": "cpu", "threads": 3,
      "max_seconds": 1000.0, "memory_limit": 2147483648, "kernel_path": "baseline"}})");
  EXPECT_EQ(report.at("version").get<std::string>(), version());
}

TEST_F(Measures, AutoSaysWhyItTookTheCpu) {
  const Json report = run_json("volume cube.npy");
  expect_fields(report, R"({"device": "cpu"})");
  EXPECT_NE(report.at("fallback_reason").get<std::string>(), "");
  EXPECT_THAT(run("volume cube.npy --device cpu").out, testing::Not(HasSubstr("GPU")));
}

TEST_F(Measures, CudaRunsOrFailsWithTheReasonThatDevicesShows) {
  const Json gpu = run_json("devices").at("devices").at(1);
  if (gpu.at("usable") == true) {
    expect_fields(run_json("volume cube.npy --device cuda"), R"({"device": "cuda:0"})");
  } else {
    expect_refusal(run("volume cube.npy --device cuda"), gpu.at("reason"), 1);
    EXPECT_THAT(run("devices").out, ContainsRegex("cpu.*kernel paths.*cuda.*not usable"));
  }
}

TEST_F(Measures, AVectorAsLongAsARowIsOneQuery) {
  save("vector.npy", Matrix::of({{0.5}, {0}, {-0.5}}));
  expect_fields(run_json("membership cube.npy vector.npy"), R"({"rows": 1, "probability": 1.0})");
}

TEST_F(Measures, APartialAnswerHasStatus3) {
  save("x.npy", Random(2).gaussian(300, 12));
  save("inner.npy", Random(3).gaussian(50, 12) * 0.3);
  const Json membership = run_json("membership x.npy inner.npy --max-seconds 0", 3);
  EXPECT_GT(number(membership, "undecided"), 0);
  expect_fields(membership, R"({"probability": null})");
  expect_fields(run_json("volume x.npy --max-seconds 0", 3),
                R"({"converged": false, "log_volume": null})");
  EXPECT_THAT(run("membership x.npy inner.npy --max-seconds 0").out,
              ContainsRegex("probability +NaN .*interval +0.*100\\.00%.*undecided"));
  EXPECT_THAT(run("volume x.npy --max-seconds 0").out, HasSubstr("no estimate"));
  expect_fields(run_json("analyze x.npy --device cpu --std-error 1e-6 --max-seconds 2", 3),
                R"({"dimension": {"rows": 300}, "volume": {"converged": false}})");
}

}  // namespace
}  // namespace hullscope::test
