#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "host/frame/affine_map.hpp"
#include "host/kernels/priced_block.hpp"

namespace hullscope::detail {

class Pricer;

/// A data set's rows in a map's coordinates, as float32, ready for solvers to price. If this rank's
/// rows are too many to keep, it keeps the longest, which answer most requests, and *streams* the
/// rest. Where the back end can compute the coordinates from half-precision rows, they are not
/// stored.
class PricedRows {
 public:
  struct Block {
    PricedBlock view;
    /// Empty if the view reads the caller's half-precision rows.
    Buffer<float> values;
    /// The scan's bias, which makes its scores upper bounds.
    Buffer<float> margins;
    Buffer<std::int64_t> numbers;
    std::unique_ptr<Scanner> scanner;
  };

  /// An evenly spaced part of the rows, which is cheap to scan for a first guess.
  struct Sample {
    Block block;
    /// Minus half of each row's squared length, with which `nearest` lists the nearest rows first.
    Buffer<float> bias;
    std::unique_ptr<Scanner> nearest;
  };

  /// `data` must outlive the result. It is a collective.
  static std::shared_ptr<PricedRows> prepare(const Dataset& data, const AffineMap& map);
  /// Whether `prepare` would keep all of this rank's rows.
  static bool keeps_all(const Dataset& data, const AffineMap& map);
  PricedRows(const PricedRows&) = delete;
  PricedRows& operator=(const PricedRows&) = delete;
  ~PricedRows();

  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] Backend& backend() const { return data_.backend(); }
  [[nodiscard]] const AffineMap& map() const { return map_; }
  [[nodiscard]] const Mapper& mapper() const { return mapper_; }
  [[nodiscard]] std::int64_t rows() const { return data_.rows(); }
  [[nodiscard]] int width() const { return map_.kept; }
  [[nodiscard]] double largest_norm() const { return lengths_.largest; }
  [[nodiscard]] double typical_norm() const;
  /// The farthest that float32 moved a row.
  [[nodiscard]] double rounding() const { return lengths_.rounding; }

  /// The kept rows.
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  /// It is made when first asked for. `pricer` must be null.
  [[nodiscard]] const Sample& sample() const;
  /// Null if `blocks` has all the rows of the data set.
  [[nodiscard]] Pricer* pricer() const { return pricer_.get(); }
  /// Whether some of this rank's rows are not kept, and no such row is longer than `streamed_norm`.
  [[nodiscard]] bool streams() const { return streamed_norm_ >= 0; }
  [[nodiscard]] double streamed_norm() const { return streamed_norm_; }
  /// If it streams, whether it keeps this row.
  [[nodiscard]] bool keeps(std::int64_t row) const {
    return std::ranges::binary_search(longest_, row);
  }

  /// Prepares consecutive rows of this rank's, or some of them, ascending.
  [[nodiscard]] Block make_block(const RowBlock& rows) const;
  [[nodiscard]] Block make_block(const std::vector<std::int64_t>& rows) const;
  /// What a row takes in a block.
  [[nodiscard]] std::size_t row_bytes() const { return scanned_row_bytes(width()); }

  /// The coordinates of any rows, given in ascending order.
  [[nodiscard]] Buffer<float> fetch(const std::vector<std::int64_t>& rows) const;
  /// The same on the host.
  [[nodiscard]] std::vector<double> download(const std::vector<std::int64_t>& rows) const;

  /// The same for this process's rows, into back-end memory.
  void copy_own(std::span<const std::int64_t> rows, float* out) const;

 private:
  PricedRows(const Dataset& data, const AffineMap& map);

  struct Lengths {
    double squares = 0;
    double largest = 0;
    double rounding = 0;
  };

  [[nodiscard]] Block allocate(int count) const;
  /// A block that reads these rows of the caller's where they lie.
  [[nodiscard]] Block refer_to(const RowBlock& rows) const;
  [[nodiscard]] CoordinateOutputs outputs(const Block& block, std::size_t first) const;
  [[nodiscard]] std::unique_ptr<Scanner> make_scanner(const PricedBlock& view,
                                                      const float* bias) const;
  void add_scanner(Block& block) const;
  /// Prepares these rows in a block that has room for them. `norms` may be null.
  void fill(Block& block, const std::vector<std::int64_t>& rows, double* norms) const;
  /// Adds the rows to `lengths_`, and returns their norms.
  std::vector<double> measure(const RowBlock& rows, CoordinateOutputs out);
  void keep_all();
  void keep_longest();
  /// Calls use(rows, their place) on copies of some of this rank's rows, a batch at a time.
  void in_batches(std::span<const std::int64_t> rows,
                  const std::function<void(const RowBlock&, std::size_t)>& use) const;

  const Dataset& data_;
  AffineMap map_;
  Mapper mapper_;
  /// `HalfRows::shift`, if the kept blocks read the caller's rows.
  Buffer<float> shift_;
  Lengths lengths_;
  std::vector<Block> blocks_;
  mutable std::optional<Sample> sample_;
  /// If it streams, the kept rows, ascending.
  std::vector<std::int64_t> longest_;
  double streamed_norm_ = -1;
  std::unique_ptr<Pricer> pricer_;
};

}  // namespace hullscope::detail
