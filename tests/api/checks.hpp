#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "hullscope/hullscope.hpp"
#include "tests/support/generators.hpp"
#include "tests/support/matrix.hpp"

namespace hullscope::test {

/// Elementwise |actual - expected| <= relative * |expected| + absolute; by default, equality.
testing::AssertionResult all_near(Row actual, Row expected, double relative = 0,
                                  double absolute = 0);

/// `found` is brute force's answer, but for the order of rows whose distances tie to rounding.
/// `queries` is null for the neighbours of `x` itself.
testing::AssertionResult are_neighbours(const KnnResult& found, int k, const Matrix& x,
                                        const Matrix* queries = nullptr);
testing::AssertionResult same_neighbours(const KnnResult& actual, const KnnResult& expected);

testing::AssertionResult has_verdicts(const MembershipResult& result,
                                      const std::vector<Status>& expected);
testing::AssertionResult all_are(Status expected, const MembershipResult& result);

/// `hull_membership`, failing the test unless every row is decided and its certificate holds.
MembershipResult certified_membership(Context& context, const Matrix& train, const Matrix& test,
                                      MembershipOptions options = {});

/// `count` points well inside the hull of `train`, then `count` standard normal ones.
Matrix mixed_queries(Random& random, const Matrix& train, int count);

/// Student's t with 15 degrees of freedom exceeds this with a probability of 2e-5.
inline constexpr double standard_errors_allowed = 6;

/// `result` has converged, to within its own error of `log_volume`, or within `rounding`.
testing::AssertionResult has_log_volume(const VolumeResult& result, double log_volume,
                                        double rounding = 1e-8);

testing::AssertionResult mentions(std::string_view message,
                                  std::initializer_list<std::string_view> phrases);

}  // namespace hullscope::test

/// Expects `statement` to throw `Exception`, with each of the phrases that follow in its message.
#define EXPECT_ERROR(statement, Exception, ...)             \
  EXPECT_THROW(                                             \
      try { statement; } catch (const Exception& error) {   \
        EXPECT_TRUE(mentions(error.what(), {__VA_ARGS__})); \
        throw;                                              \
      },                                                    \
      Exception)
