#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/backend/buffer.hpp"
#include "host/kernels/rows.hpp"

namespace hullscope::detail {

struct ColumnSummary;

/// What one pass over the rows tells of a column.
struct Column {
  double mean = 0;
  double lowest = 0;
  double highest = 0;
  /// The largest distance of a value from the mean; 0 for a constant column.
  double deviation = 0;
  double magnitude = 0;
  /// The relative error that storing a value may have caused: that of float32 if float32 holds
  /// every value, and none for small integers. It depends on the values alone, not on their type.
  double roundoff = 0;
};

/// The caller's rows, validated, as blocks in a back end's memory. Rows that the back end can read
/// in place are not copied.
class Dataset {
 public:
  /// `name` says which argument this is in error messages.
  Dataset(Backend& backend, MatrixView view, std::string name);

  /// The same rows, each standing for itself over its length, without a copy: this set must outlive
  /// the result. Throws `InvalidInput` for a zero row.
  [[nodiscard]] Dataset directions() const;
  /// Makes this set its own `directions`.
  void normalise();
  /// Other rows, normalised if these are.
  [[nodiscard]] Dataset alike(MatrixView view, std::string name) const;

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const MatrixView& view() const { return view_; }
  [[nodiscard]] std::int64_t rows() const { return view_.rows; }
  [[nodiscard]] int width() const { return static_cast<int>(view_.columns); }
  [[nodiscard]] const std::vector<RowBlock>& blocks() const { return blocks_; }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// If the values look rounded to float16 or bfloat16, that rounding's relative error; else 0.
  [[nodiscard]] double half_roundoff() const { return half_roundoff_; }

  /// The most binary digits that a value needs, outside the columns of small integers.
  [[nodiscard]] int digits() const { return digits_; }

  /// No centred row is longer than this.
  [[nodiscard]] double extent() const { return extent_; }

  /// At most `count` evenly spaced rows of the first block.
  [[nodiscard]] RowBlock sample(int count) const;

  /// Calls use(slice) on consecutive slices, each a batch of rows that take `row_bytes` apiece.
  void in_slices(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use) const;

  /// The power of two that brings every centred row's length to at most 1,024: well inside
  /// float16's range, with room for queries that lie farther out.
  [[nodiscard]] double scan_scale() const;

  /// Throws `InvalidInput` if a value is too far from those of `train`, which is equally wide.
  void require_within_reach_of(const Dataset& train) const;

  struct Entry {
    std::int64_t row;
    int column;
    double value;
  };

  /// The first value for which test(its summary, its column) holds. There must be one, and the test
  /// must hold for the summary of any rows that include one.
  [[nodiscard]] Entry find(const std::function<bool(const ColumnSummary&, int)>& test) const;

 private:
  Dataset() = default;
  RowBlock load_block(std::int64_t first, int count);
  void summarise();
  [[noreturn]] void report_non_finite() const;

  Backend* backend_ = nullptr;
  MatrixView view_;
  std::string name_;
  std::vector<Buffer<std::byte>> copies_;
  /// If the rows are normalised, 1 over their lengths.
  Buffer<double> factors_;
  std::vector<RowBlock> blocks_;
  std::vector<Column> columns_;
  double half_roundoff_ = 0;
  int digits_ = 0;
  double extent_ = 0;
};

/// `count` rows of a block, every `step`-th from row `first` of it.
RowBlock slice(const RowBlock& block, int first, int count, int step = 1);

/// At most `count` evenly spaced rows of a view, starting with its first.
MatrixView evenly_spaced(const MatrixView& view, std::int64_t count);

/// The picked rows of a contiguous float matrix.
Buffer<float> gather_rows(Backend& backend, const float* values, int width, const int* picks,
                          int count);

}  // namespace hullscope::detail
