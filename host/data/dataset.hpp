#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/data/divided_rows.hpp"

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
  /// The same for the type that the values are stored in, but never above float32's. Float64 values
  /// that show float32's rounding were widened from it, and have its roundoff.
  double stored_roundoff = 0;
  /// The most significant bits that a value needs.
  int digits = 0;
  /// Whether small values have finer last bits than large ones, as floating-point rounding leaves
  /// them. Values on one coarse grid, such as multiples of 1 / 256, are short without that.
  bool floats = false;
};

/// How often some prepared rows are needed.
enum class Use { once, often };

/// The caller's rows, validated and summarised. They may be divided among ranks, each of which then
/// passes over its `own` rows. Rows that the back end can read in place are not copied.
class Dataset {
 public:
  /// `name` says which argument this is in error messages. With `ranks`, `view` is this rank's
  /// shard, and this is a collective, as is every method that makes a divided set.
  Dataset(Backend& backend, const MatrixView& view, std::string name,
          std::shared_ptr<Ranks> ranks = std::make_shared<Ranks>());
  Dataset(Backend& backend, RowStore store, std::string name,
          std::shared_ptr<Ranks> ranks = std::make_shared<Ranks>());

  /// Some of the rows, ascending, each still on its rank. They are copied only if they fit easily.
  [[nodiscard]] Dataset subset(std::span<const std::int64_t> rows, std::string name) const;
  /// The same, but whole on every rank.
  [[nodiscard]] Dataset replica(std::span<const std::int64_t> rows, std::string name) const;

  /// The same rows, each standing for itself over its length, without a copy. Throws `InvalidInput`
  /// for a zero row.
  [[nodiscard]] Dataset directions() const;
  /// Makes this set its own `directions`.
  void normalise();
  /// Has prepared rows kept whenever they fit, because many calls will need them.
  void expect_many_calls() { many_calls_ = true; }
  [[nodiscard]] bool expects_many_calls() const { return many_calls_; }

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const DividedRows& division() const { return *rows_; }
  [[nodiscard]] Ranks& ranks() const { return *rows_->ranks(); }
  [[nodiscard]] std::int64_t rows() const { return rows_->rows(); }
  [[nodiscard]] Range own() const { return rows_->range_of(ranks().rank()); }
  [[nodiscard]] int width() const { return rows_->width(); }
  [[nodiscard]] ElementType type() const { return rows_->type(); }
  /// Of one row, as it is stored.
  [[nodiscard]] std::size_t stored_bytes() const { return element_size(type()) * width(); }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// The most binary digits that a value needs, outside the columns of small integers.
  [[nodiscard]] int digits() const { return digits_; }

  /// No centred row is longer than this.
  [[nodiscard]] double extent() const { return extent_; }

  /// Some of this rank's rows, at least one.
  [[nodiscard]] HeldRows load(Range range) const;
  /// Any rows, ascending, as a block that starts at 0.
  [[nodiscard]] HeldRows take(std::span<const std::int64_t> rows) const;
  /// The same for this rank's rows, which asks no other.
  [[nodiscard]] HeldRows take_own(std::span<const std::int64_t> rows) const;
  /// The rows of `random_sample`.
  [[nodiscard]] HeldRows sample(int count) const;
  /// Makes another rank's stored values a block like this set's own.
  [[nodiscard]] HeldRows adopt(const std::vector<std::byte>& values, std::int64_t first) const;

  /// Calls use(block) on the consecutive blocks of `size` rows of a range of this rank's. Each is
  /// on its way to the back end while the one before it is in use.
  void in_blocks(Range range, int size, const std::function<void(HeldRows)>& use) const;
  /// The same in batches of rows that take `row_bytes` apiece: by default all of this rank's.
  void in_slices(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use,
                 std::optional<Range> range = {}) const;
  /// `in_slices`, as a stage of the call's progress.
  void pass(const char* stage, std::size_t row_bytes,
            const std::function<void(const RowBlock&)>& use) const;
  /// The share of this rank's rows up to a block's end.
  [[nodiscard]] double share_done(const RowBlock& block) const;

  /// Whether to keep all of this rank's rows in a form that takes `row_bytes` for each. Large input
  /// is not kept for one use, nor if that would expand half precision.
  [[nodiscard]] bool keeps(std::size_t row_bytes, Use use) const;
  /// Whether there is room to keep one preparation while another is made. Ranks agree that there
  /// is none.
  [[nodiscard]] bool keeps_everything() const;
  /// What `load` takes for each row.
  [[nodiscard]] std::size_t loaded_bytes() const;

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
  /// must hold for the summary of any rows that include one. It is a collective.
  [[nodiscard]] Entry find(const std::function<bool(const ColumnSummary&, int)>& test) const;

 private:
  /// Gives the rows their factors, if this set is normalised.
  [[nodiscard]] HeldRows completed(HeldRows rows) const;
  /// The rows in a slice. It is a multiple of `unit` if it can be, so that sums are taken in one
  /// order whatever the memory.
  [[nodiscard]] int slice_rows(std::size_t row_bytes, int unit) const;
  /// For a message: where a row is among the ranks, if there are several.
  [[nodiscard]] std::string place_of(std::int64_t row) const;
  void summarise();
  [[noreturn]] void report_non_finite() const;

  Backend* backend_;
  std::string name_;
  std::shared_ptr<const DividedRows> rows_;
  bool normalised_ = false;
  bool many_calls_ = false;
  std::vector<Column> columns_;
  int digits_ = 0;
  double extent_ = 0;
};

/// `count` rows of a block, every `step`-th from row `first` of it.
RowBlock slice(const RowBlock& block, int first, int count, int step = 1);

/// The picked rows of a contiguous float matrix.
Buffer<float> gather_rows(Backend& backend, const float* values, int width, const int* picks,
                          int count);

}  // namespace hullscope::detail
