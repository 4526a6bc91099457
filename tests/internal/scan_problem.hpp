#pragma once

// One scan, run on any back end and judged against the contract of `Scanner`.

#include <cstdint>
#include <vector>

#include "host/backend/backend.hpp"
#include "tests/support/matrix.hpp"

namespace hullscope::test {

/// `ScanRows` and `ScanRequest` on the host. An empty vector stands for a null pointer.
struct ScanProblem {
  Matrix rows;
  /// With no rows here, the scanner's own rows are the queries.
  Matrix queries;
  int keep = 0;
  std::vector<float> bias;
  std::vector<std::uint8_t> dropped;
  std::vector<float> thresholds;
  std::vector<float> sufficient;
  int quota = 0;
  /// Brute force judges one query in this many.
  int judged_every = 1;
  bool prunable = false;
};

/// Scans twice with one scanner, and fails the running test unless each list is well formed and in
/// order and each ceiling is true, all to within the back end's `ScanError`.
///
/// Returns the share of sharp answers: those that list the best `keep` rows above the threshold
/// and put the ceiling no higher than that leaves necessary, or that stop with a full quota.
double check_scan(detail::Backend& backend, const ScanProblem& problem);

/// For each query, the true score of its row of this rank; the best has rank 0.
std::vector<float> scores_at_rank(const ScanProblem& problem, int rank);

}  // namespace hullscope::test
