#pragma once

// What the host's large factorisations run on: a few SIMD loops, and threads.

#include <cstddef>
#include <cstdint>
#include <functional>

namespace hullscope::detail {

/// A float64 matrix whose element (r, c) is data[r * row_step + c * column_step].
struct Strided {
  const double* data;
  std::ptrdiff_t row_step;
  std::ptrdiff_t column_step;

  /// The part that begins at this element.
  [[nodiscard]] Strided from(std::ptrdiff_t row, std::ptrdiff_t column) const {
    return {data + row * row_step + column * column_step, row_step, column_step};
  }
  [[nodiscard]] Strided transposed() const { return {data, column_step, row_step}; }
};

/// What a product does to the matrix that receives it.
enum class Update { assign, add, subtract };

/// The product of a (rows x inner) and b (inner x width), into a row-major matrix.
struct DenseProduct {
  Strided a;
  Strided b;
  double* out;
  std::ptrdiff_t out_stride;
  int rows;
  int inner;
  int width;
  Update update = Update::assign;
};

/// A column-major block of a float64 matrix.
struct DenseBlock {
  double* data;
  std::ptrdiff_t stride;
  int rows;
  int columns;
};

/// The loops of one instruction set. Each runs on the calling thread.
struct DenseKernels {
  /// Each element of the result is one chain of multiply-adds in the order of the inner index, so
  /// its bits do not depend on how the product is divided.
  void (*multiply)(const DenseProduct& product);
  /// Multiplies a block by the Householder reflection I - tau v v', from the left or the right.
  void (*reflect_left)(const DenseBlock& block, const double* v, double tau);
  void (*reflect_right)(const DenseBlock& block, const double* v, double tau);
  /// For each i in turn, rotates columns i and i + 1, x and y, to c x + s y and c y - s x.
  void (*rotate)(const DenseBlock& block, const double* cosines, const double* sines);
};

struct DenseWorkers {
  DenseKernels kernels{};
  /// Calls task(i) for each i below a count, on any threads. It throws if the call should stop, so
  /// no task should take long.
  std::function<void(std::int64_t, const std::function<void(std::int64_t)>&)> parallel;

  /// Divides a product among the threads. With `lower`, the elements of the result above its
  /// diagonal may or may not be computed.
  void multiply(const DenseProduct& product, bool lower = false) const;
};

}  // namespace hullscope::detail
