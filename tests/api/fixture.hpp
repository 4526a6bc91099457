#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "hullscope/hullscope.hpp"
#include "tests/support/generators.hpp"
#include "tests/support/matrix.hpp"

namespace hullscope::test {

struct BackEnd {
  std::string device;
  std::string kernel_path;
};

/// Prints a name such as cpu_avx2 or cuda0_mma.
std::ostream& operator<<(std::ostream& stream, const BackEnd& back_end);

/// Every usable device, with each of its kernel paths.
std::vector<BackEnd> every_back_end();
/// The same without the scalar path, unless a device has no other.
std::vector<BackEnd> fast_back_ends();
/// The CPU with its fastest path.
std::vector<BackEnd> fastest_cpu();

/// The seed of all inputs: 0, or the value of --gtest_random_seed. Every test holds for any seed,
/// a statistical assertion with a probability of about 0.9999.
std::uint64_t input_seed();

class BackEndTest : public testing::TestWithParam<BackEnd> {
 protected:
  /// `options`, on this test's back end.
  static Context open(ContextOptions options = {});

  Context context = open();
  Random random{input_seed()};
};

}  // namespace hullscope::test

/// Runs the `TEST_P`s of the fixture `Suite` on each of `back_ends`.
#define INSTANTIATE_ON(Suite, back_ends) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(back_ends), testing::PrintToStringParamName())

/// The same, for a suite that needs no fixture of its own.
// NOLINTBEGIN(bugprone-macro-parentheses): a class name cannot be in parentheses.
#define BACK_END_SUITE(Suite, back_ends) \
  class Suite : public BackEndTest {};   \
  INSTANTIATE_ON(Suite, back_ends)
// NOLINTEND(bugprone-macro-parentheses)
