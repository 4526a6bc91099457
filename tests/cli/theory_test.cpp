#include <cmath>
#include <numbers>

#include "tests/cli/fixture.hpp"

namespace hullscope::test {
namespace {

std::string report(const std::string& arguments) {
  const Output output = run("theory " + arguments);
  EXPECT_EQ(output.status, 0) << output.err;
  return output.out;
}

/// Each name in these reports occurs once, so a search finds it.
double field(const std::string& arguments, const std::string& name) {
  const std::string json = report(arguments + " --json");
  const std::string key = '"' + name + "\": ";
  return std::stod(json.substr(json.find(key)).substr(key.size()));
}

TEST(TheoryCommand, GivesEachFormula) {
  EXPECT_NEAR(field("ball -d 2 --radius 3", "volume"), 9 * std::numbers::pi, 1e-12);
  EXPECT_NEAR(field("gaussian -n 9 -d 1", "interpolation_probability"), 0.8, 1e-12);
  EXPECT_NEAR(field("gaussian --n 1e6 --d 64 --variance 0.25", "extrapolation_probability"),
              0.4257336492, 1e-9);
  EXPECT_NEAR(field("threshold -d 10", "threshold"), 3.2, 1e-12);
  EXPECT_NEAR(field("threshold -d 10 -n 256", "upper_bound"), 0.25, 1e-12);
  EXPECT_EQ(field("lower-bound --log-density -5 --log-volume 3.5", "log_lower_bound"), -1.5);
  // Both losses have the range 6 * (4 + 1).
  for (const std::string formula :
       {"generalization --lipschitz 6 --x-diameter 4",
        "scaled-generalization -d 4 --lipschitz-scale 3 --x-diameter-scale 2"}) {
    const std::string line = formula + " --y-diameter 1 --epsilon 3";
    EXPECT_NEAR(field(line + " -n 100", "bound"), 2 * std::exp(-2), 1e-12);
    EXPECT_EQ(field(line, "sample_size"), std::ceil(50 * std::log(40)));
    EXPECT_EQ(field(line + " --confidence 0.5", "sample_size"), std::ceil(50 * std::log(4)));
  }
}

TEST(TheoryCommand, ShowsWhatADoubleCannotHold) {
  EXPECT_THAT(report("threshold -d 10000"), HasSubstr(" 10^1501.15\n"));
  EXPECT_THAT(report("threshold -d 10000 --json"), HasSubstr("\"threshold\": null"));
  EXPECT_THAT(report("gaussian -n 3 -d 3"), testing::ContainsRegex("inside +0\n.*outside +1\n"));
}

TEST(TheoryCommand, WarnsThatTheThresholdIsTooLow) {
  EXPECT_THAT(report("threshold -d 10"), HasSubstr("interpolation is not likely"));
}

TEST(TheoryCommand, NamesWhatIsWrong) {
  expect_refusal(run("theory"), "give a command: ball");
  expect_refusal(run("theory gaussian -n 10"), "--d is required");
  expect_refusal(run("theory gaussian -n 10.5 -d 2"), "--n needs a whole number");
  expect_refusal(run("theory gaussian -n 1e30 -d 2"), "--n needs a whole number");
  expect_refusal(run("theory gaussian -n 10 -d 2 --variance -1"), "variance must be from 0");
}

}  // namespace
}  // namespace hullscope::test
