#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "host/data/row_source.hpp"

namespace hullscope::detail {

/// A set's rows, brought to the back end a block at a time, in their own type. Rows that the back
/// end can read in place are not copied. A pass covers this process's `own` rows, and `collective`
/// combines its results into those of all the rows.
class RowBlocks {
 public:
  /// `name` says which argument this is in error messages. If `normalised`, each row stands for
  /// itself over its length.
  RowBlocks(Backend& backend, std::shared_ptr<const RowSource> source, std::string name,
            bool normalised = false)
      : backend_(&backend),
        source_(std::move(source)),
        name_(std::move(name)),
        normalised_(normalised) {}

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const std::shared_ptr<const RowSource>& source() const { return source_; }
  [[nodiscard]] Collective& collective() const { return source_->collective(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_normalised() const { return normalised_; }
  [[nodiscard]] std::int64_t rows() const { return source_->shape().rows; }
  [[nodiscard]] Range own() const { return source_->own(); }
  [[nodiscard]] int width() const { return static_cast<int>(source_->shape().columns); }
  [[nodiscard]] ElementType type() const { return source_->shape().type; }
  /// The bytes of one row as it is stored, and those that loading it allocates.
  [[nodiscard]] std::size_t stored_bytes() const { return element_size(type()) * width(); }
  [[nodiscard]] std::size_t loaded_bytes() const;

  /// Some of this process's rows, at least one.
  [[nodiscard]] HeldRows load(Range range) const;
  /// A copy of any rows, ascending, as a block that starts at 0.
  [[nodiscard]] HeldRows take(std::span<const std::int64_t> rows) const;
  /// The same for this process's rows, which involves no other process.
  [[nodiscard]] HeldRows take_own(std::span<const std::int64_t> rows) const;
  /// Makes stored values from elsewhere a block like this set's own.
  [[nodiscard]] HeldRows adopt(const std::vector<std::byte>& values, std::int64_t first) const;

  /// Calls use(block) on the consecutive blocks of `size` rows of a range of this process's. Each
  /// is on its way to the back end while the one before it is in use.
  void in_blocks(Range range, int size, const std::function<void(HeldRows)>& use) const;
  /// The same in batches of rows that take `row_bytes` apiece: by default all of this process's.
  void in_slices(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use,
                 std::optional<Range> range = {}) const;
  /// `in_slices`, as a stage of the call's progress.
  void pass(const char* stage, std::size_t row_bytes,
            const std::function<void(const RowBlock&)>& use) const;
  /// The rows in a slice. It is a multiple of `unit` if it can be, so that sums are taken in one
  /// order whatever the memory.
  [[nodiscard]] int slice_rows(std::size_t row_bytes, int unit) const;
  /// The share of this process's rows up to a block's end.
  [[nodiscard]] double share_done(const RowBlock& block) const;

 private:
  [[nodiscard]] HeldRows allocate(std::size_t count, std::int64_t first = 0) const;
  /// Gives the rows their factors, if they are normalised.
  [[nodiscard]] HeldRows completed(HeldRows rows) const;

  Backend* backend_;
  std::shared_ptr<const RowSource> source_;
  std::string name_;
  bool normalised_;
};

/// `count` rows of a block, every `step`-th from row `first` of it.
RowBlock slice(const RowBlock& block, int first, int count, int step = 1);

/// The picked rows of a contiguous float matrix.
Buffer<float> gather_rows(Backend& backend, const float* values, int width, const int* picks,
                          int count);

}  // namespace hullscope::detail
