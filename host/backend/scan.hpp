#pragma once

// The scan, in which every measure spends most of its time: for each of many queries, find the rows
// that score highest. host/kernels/scan_lists.hpp says what its answer guarantees.

#include <cstddef>
#include <cstdint>
#include <functional>

#include "host/kernels/half_rows.hpp"
#include "host/kernels/scan_lists.hpp"

namespace hullscope::detail {

/// One block of rows to scan, in back-end memory that outlives the scanner. A query q scores
/// q . row + bias. No value of a row or query may exceed `largest_scan_value`.
struct ScanRows {
  const float* values = nullptr;
  int count = 0;
  int width = 0;
  /// One bias per row. Null asks for a scan for nearest rows, in which the score is
  /// -|q - row|^2 / 2.
  const float* bias = nullptr;
  /// If not null, rows with a nonzero entry are never listed.
  const std::uint8_t* dropped = nullptr;
  /// A hint that bounding boxes will rule out enough rows to repay sorting them into a tree. It is
  /// for scanners that cannot find that out cheaply themselves.
  bool prunable = false;
  /// The rows, if `values` is null. That needs a bias, and `BackendTraits::reads_half_rows`.
  HalfRows halves{};
};

/// Roughly the bytes that a row takes while it is scanned: its float32 values, the scanner's 16-bit
/// copy, its length and its position.
constexpr std::size_t scanned_row_bytes(int width) { return std::size_t{6} * width + 48; }

/// Asks for each query's best rows. All pointers are to back-end memory.
struct ScanRequest {
  /// count x width values. Passing the scanner's own rows allows it to use the symmetry.
  const float* queries = nullptr;
  int count = 0;
  /// If not null, rows that score below a query's entry need not be listed.
  const float* thresholds = nullptr;
  /// If not null, a query's scan may stop, with an infinite ceiling, once `quota` rows score above
  /// its entry.
  const float* sufficient = nullptr;
  int quota = 0;
  ScanLists lists;
  /// If set, the scan calls this with the fraction that is done.
  std::function<void(double)> progress;
};

/// A block of rows in the form that one back end scans fastest.
class Scanner {
 public:
  virtual ~Scanner() = default;
  virtual void scan(const ScanRequest& request) = 0;
  /// Whether a self-join with lists of `keep` rows is so much faster as one request that it should
  /// not be split into batches.
  [[nodiscard]] virtual bool wants_whole_join(int /*keep*/) { return true; }
  /// Whether `scan_both_ways` is likely to beat two scans.
  [[nodiscard]] virtual bool wants_both_ways(int /*keep*/) { return false; }
  /// Answers two requests, which lets a scanner compute each pair's product once. The queries of
  /// `for_theirs` are all the rows of `other`, and are scanned against this block. The queries of
  /// `for_these` are all of this block's rows, and are scanned against `other`. Both scanners must
  /// be of the same kind, and drop no rows.
  virtual void scan_both_ways(const ScanRequest& for_theirs, Scanner& other,
                              const ScanRequest& for_these) {
    scan(for_theirs);
    other.scan(for_these);
  }
  /// If not null, all the rows in an order that keeps near ones together, in back-end memory.
  [[nodiscard]] virtual const int* near_order() const { return nullptr; }
};

}  // namespace hullscope::detail
