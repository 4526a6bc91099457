// Signals and the progress bar, on a job that would run for days.

#include <csignal>

#include "tests/cli/fixture.hpp"

namespace hullscope::test {
namespace {

class Interrupt : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    save("x.npy", Random(1).gaussian(200, 10));
  }

  const std::string endless_ = "analyze x.npy --method monte_carlo --std-error 1e-6 --threads 1";
  const std::set<std::string> inputs_{"x.npy"};
};

TEST_F(Interrupt, ASignalEndsTheProgramAndLeavesNoFile) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    Process process(split(endless_ + " --local l.npy"));
    process.wait_until([&](const Output& /*output*/) { return listing() != inputs_; });
    process.send(signal);
    expect_refusal(process.finish(), "interrupted", -signal);
    EXPECT_EQ(listing(), inputs_);
  }
}

TEST_F(Interrupt, CtrlCErasesTheProgressBar) {
  Process process(split(endless_ + " --local l.npy"), {.terminal = true});
  process.wait_until([](const Output& output) {
    return testing::Value(output.err, testing::ContainsRegex("volume +\\[[#.]+\\] +[0-9]+%"));
  });
  process.send(SIGINT);
  const Output output = process.finish();
  EXPECT_EQ(output.status, -SIGINT);
  EXPECT_EQ(output.out, "");
  EXPECT_THAT(output.err, testing::EndsWith("\r\033[Khullscope: interrupted\r\n"));
  EXPECT_EQ(listing(), inputs_);
}

TEST_F(Interrupt, TheBarIsForTerminalsAndCanBeTurnedOff) {
  const std::string line = endless_ + " --device cpu --max-seconds 3";
  Process piped(split(line));
  Process turned_off(split(line + " --no-progress"), {.terminal = true});
  for (Process* process : {&piped, &turned_off}) {
    const Output output = process->finish();
    EXPECT_EQ(output.status, 3);
    EXPECT_EQ(output.err, "");
  }
}

}  // namespace
}  // namespace hullscope::test
