#pragma once

#include <memory>
#include <vector>

#include "host/frame/affine_map.hpp"

namespace hullscope::detail {

/// A data set's rows in a map's coordinates, as float32, ready for solvers to price.
class PricedRows {
 public:
  struct Block {
    std::int64_t first = 0;
    int count = 0;
    Buffer<float> values;
    /// The scan's bias, which makes its scores upper bounds.
    Buffer<float> margins;
    std::unique_ptr<Scanner> scanner;
  };

  PricedRows(const Dataset& data, const AffineMap& map);

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] const Mapper& mapper() const { return mapper_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] std::int64_t rows() const { return std::ssize(norms_); }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] const std::vector<double>& norms() const { return norms_; }
  [[nodiscard]] double largest_norm() const { return largest_norm_; }
  [[nodiscard]] double typical_norm() const { return typical_norm_; }
  /// The farthest that float32 moved a row.
  [[nodiscard]] double rounding() const { return rounding_; }
  /// The largest length of a row along the map's other outputs.
  [[nodiscard]] double largest_rest() const { return largest_rest_; }

  /// The coordinates of some rows, given in ascending order, on the host.
  [[nodiscard]] std::vector<double> download(const std::vector<std::int64_t>& rows) const;

 private:
  Backend& backend_;
  Mapper mapper_;
  int width_;
  std::vector<Block> blocks_;
  std::vector<double> norms_;
  double largest_norm_ = 0;
  double typical_norm_ = 0;
  double rounding_ = 0;
  double largest_rest_ = 0;
};

}  // namespace hullscope::detail
