#include "tests/api/checks.hpp"

#include <cmath>
#include <utility>

#include "tests/support/certificates.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

AssertionResult all_near(Row actual, Row expected, double relative, double absolute) {
  if (actual.size() != expected.size()) {
    return AssertionFailure() << actual.size() << " values instead of " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= relative * std::abs(expected[i]) + absolute) continue;
    return AssertionFailure() << "value " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return AssertionSuccess();
}

AssertionResult are_neighbours(const KnnResult& found, int k, const Matrix& x,
                               const Matrix* queries) {
  constexpr double rounding = 1e-13;
  const KnnResult expected = queries ? brute_force_knn(x, *queries, k) : brute_force_knn(x, k);
  if (found.rows != expected.rows || found.k != k ||
      found.indices.size() != expected.indices.size()) {
    return AssertionFailure() << "the result has the wrong shape";
  }
  if (auto near = all_near(found.distances, expected.distances, rounding); !near) return near;
  const auto entry = [&](int i) { return std::pair(found.distances[i], found.indices[i]); };
  std::vector<double> recomputed;
  for (int i = 0; i < std::ssize(found.indices); ++i) {
    const int query = i / k;
    const std::int64_t row = found.indices[i];
    if (row < 0 || row >= x.rows || (!queries && row == query)) {
      return AssertionFailure() << "query " << query << " has the neighbour " << row;
    }
    if (i % k > 0 && entry(i - 1) >= entry(i)) {
      return AssertionFailure() << "query " << query << "'s neighbours are out of order";
    }
    recomputed.push_back(distance((queries ? *queries : x).row(query), x.row(row)));
  }
  return all_near(recomputed, found.distances, rounding) << " (the distances of the listed rows)";
}

AssertionResult same_neighbours(const KnnResult& actual, const KnnResult& expected) {
  if (actual.indices != expected.indices) return AssertionFailure() << "the indices differ";
  return all_near(actual.distances, expected.distances);
}

AssertionResult has_verdicts(const MembershipResult& result, const std::vector<Status>& expected) {
  if (result.status.size() != expected.size()) {
    return AssertionFailure() << result.status.size() << " verdicts for " << expected.size();
  }
  constexpr const char* names[] = {"outside", "inside", "undecided"};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (result.status[i] == expected[i]) continue;
    return AssertionFailure() << "query " << i << " is "
                              << names[static_cast<int>(result.status[i])] << ", not "
                              << names[static_cast<int>(expected[i])];
  }
  return AssertionSuccess();
}

AssertionResult all_are(Status expected, const MembershipResult& result) {
  if (result.rows == 0) return AssertionFailure() << "there are no rows";
  return has_verdicts(result, std::vector(result.rows, expected));
}

MembershipResult certified_membership(Context& context, const Matrix& train, const Matrix& test,
                                      MembershipOptions options) {
  options.certificates = true;
  MembershipResult result = hull_membership(context, train, test, options);
  EXPECT_EQ(result.undecided, 0);
  EXPECT_EQ(certificate_fault(train, test, result, options.tolerance.has_value()), "");
  return result;
}

Matrix mixed_queries(Random& random, const Matrix& train, int count) {
  const Matrix inside = random.mixtures(train, count, 3) * 0.9 + centroid(train) * 0.1;
  return stack(inside, random.gaussian(count, train.columns));
}

AssertionResult has_log_volume(const VolumeResult& result, double log_volume, double rounding) {
  const double allowed = standard_errors_allowed * result.std_error + rounding;
  if (result.converged && std::abs(result.log_volume - log_volume) <= allowed) {
    return AssertionSuccess();
  }
  return AssertionFailure() << result.log_volume << " +- " << result.std_error << " at rank "
                            << result.rank << (result.converged ? "" : ", not converged,")
                            << " instead of " << log_volume;
}

AssertionResult mentions(std::string_view message,
                         std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (message.find(phrase) != std::string_view::npos) continue;
    return AssertionFailure() << '"' << message << "\" does not mention \"" << phrase << '"';
  }
  return AssertionSuccess();
}

}  // namespace hullscope::test
