// Whatever goes wrong, the program prints one line that names the cause.

#include <limits>

#include "hullscope/context.hpp"
#include "tests/cli/fixture.hpp"

namespace hullscope::test {
namespace {

class BadInput : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    save("x.npy", x_);
  }

  Matrix x_ = Random(1).gaussian(30, 4);
};

TEST_F(BadInput, NanAndInfinity) {
  x_(7, 2) = std::numeric_limits<double>::quiet_NaN();
  save("nan.npy", x_);
  for (const std::string line : {"dimension nan.npy", "volume nan.npy --json", "analyze nan.npy",
                                 "membership nan.npy x.npy"}) {
    expect_refusal(run(line), "NaN at row 7, column 2");
  }
  x_(7, 2) = std::numeric_limits<double>::infinity();
  save("infinite.npy", x_);
  expect_refusal(run("analyze x.npy infinite.npy"), "test has infinity at row 7, column 2");
}

TEST_F(BadInput, MismatchedWidths) {
  save("wide.npy", Random(2).gaussian(5, 6));
  expect_refusal(run("membership x.npy wide.npy"), "train has 4 columns, but test has 6");
  expect_refusal(run("analyze x.npy wide.npy"), "train has 4 columns, but test has 6");
}

TEST_F(BadInput, KTooLarge) {
  expect_refusal(run("dimension x.npy --k 30"), "k = 30 is too large");
  expect_refusal(run("analyze x.npy --k 2147483647"), "k = 2147483647 is too large");
  EXPECT_EQ(run("dimension x.npy --k 29").status, 0);
}

TEST_F(BadInput, UnusableFiles) {
  write_file("short.npy", read_file("x.npy").substr(0, 500));
  expect_refusal(run("analyze x.npy short.npy"), "short.npy is truncated");
  expect_refusal(run("volume missing.npy"), "missing.npy cannot be read: No such file");
  expect_refusal(Process({"volume", "two\nlines.npy"}).finish(), "two?lines.npy");
  save("empty.npy", Matrix(0, 4));
  expect_refusal(run("volume empty.npy"), "has no rows");
}

TEST_F(BadInput, Usage) {
  expect_refusal(run(""), "give a command");
  expect_refusal(run("measure"), "measure");
  expect_refusal(run("dimensoin x.npy y.npy"), "not expected: dimensoin x.npy y.npy");
  expect_refusal(run("membership x.npy"), "TEST is required");
  expect_refusal(run("volume x.npy --k 3"), "--k");
  expect_refusal(run("analyze x.npy --status s.npy"), "--status requires TEST");
  expect_refusal(run("membership x.npy x.npy --residuals r.npy"), "requires --components");
  expect_refusal(run("membership x.npy x.npy --distances --json"), "--json");
}

TEST_F(BadInput, OptionValues) {
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {"--k 2.5", "--k needs a whole number, not '2.5'"},
           {"--k 99999999999", "--k 99999999999 is out of range"},
           {"--k 1", "k must be at least 2"},
           {"--pooling mode", "pooling must be one of mean, harmonic, median, not 'mode'"},
           {"--method fast", "method must be one of auto, exact, monte_carlo"},
           {"--components 0", "components must be at least 1"},
           {"--components most", "--components needs a whole number"},
           {"--profile-components 2,x", "--profile-components needs a whole number"},
           {"--std-error 0", "std_error must be above 0"},
           {"--std-error small", "--std-error needs a number"},
           {"--seed -1", "--seed needs a whole number of 0 or more"},
           {"--threads -1", "threads must be"},
           {"--max-seconds nan", "max_seconds must be 0 or more"},
           {"--memory-limit -1", "--memory-limit needs a whole number of 0 or more"},
           {"--memory-limit 4GG", "--memory-limit"},
           {"--device tpu", "device must be auto, cpu, cuda or cuda:N"},
           {"--device cpu --kernel-path abacus", "kernel_path 'abacus'"}}) {
    expect_refusal(run("analyze x.npy " + options), cause);
  }
}

TEST_F(BadInput, ALimitThatLeavesNoAnswerHasStatus1) {
  expect_refusal(run("dimension x.npy --max-seconds 0"), "max_seconds", 1);
  expect_refusal(run("dimension x.npy --memory-limit 16"), "memory", 1);
}

TEST(Help, NamesTheCommandsTheOptionsAndTheVersion) {
  const Output help = run("--help");
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, testing::ContainsRegex("analyze.*dimension.*membership.*volume.*devices"));
  EXPECT_THAT(run("volume --help").out, HasSubstr("--std-error"));
  EXPECT_EQ(run("--version").out, "hullscope " + std::string(version()) + "\n");
}

}  // namespace
}  // namespace hullscope::test
