#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hullscope {

enum class ElementType { float64, float32, float16, bfloat16 };

constexpr std::size_t element_size(ElementType type) {
  if (type == ElementType::float64) return 8;
  return type == ElementType::float32 ? 4 : 2;
}

/// The value of a `cuda_device` field for memory that is on the host.
inline constexpr int host_memory = -1;

/// Borrowed rows, one point each. Strides count elements and may be zero or negative.
struct MatrixView {
  const void* data = nullptr;
  ElementType type = ElementType::float32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
  /// The CUDA device that holds `data`, or `host_memory`.
  int cuda_device = host_memory;
  /// Set by `concatenate`: the rows are those of these views from `first_row` on, and `data` and
  /// the strides mean nothing.
  const MatrixView* shards = nullptr;
  std::size_t shard_count = 0;
  std::int64_t first_row = 0;

  MatrixView() = default;

  /// Contiguous rows. Assign the strides afterwards for any other layout.
  MatrixView(const void* data, ElementType type, std::int64_t rows, std::int64_t columns,
             int cuda_device = host_memory)
      : data(data),
        type(type),
        rows(rows),
        columns(columns),
        row_stride(columns),
        cuda_device(cuda_device) {}

  MatrixView(const float* data, std::int64_t rows, std::int64_t columns,
             int cuda_device = host_memory)
      : MatrixView(data, ElementType::float32, rows, columns, cuda_device) {}

  MatrixView(const double* data, std::int64_t rows, std::int64_t columns,
             int cuda_device = host_memory)
      : MatrixView(data, ElementType::float64, rows, columns, cuda_device) {}

  /// `count` consecutive rows, from row `first`.
  [[nodiscard]] MatrixView slice(std::int64_t first, std::int64_t count) const {
    MatrixView part = *this;
    part.rows = count;
    if (shards != nullptr) {
      part.first_row += first;
    } else {
      part.data = static_cast<const std::byte*>(data) +
                  first * row_stride * static_cast<std::int64_t>(element_size(type));
    }
    return part;
  }
};

/// The rows of several views, one after another, without a copy. It borrows `shards` itself as well
/// as their memory. Throws `InvalidInput` unless those that have rows agree in width, element type
/// and device.
MatrixView concatenate(std::span<const MatrixView> shards);

/// A caller's contiguous buffer for a per-row result. When one is given, the values go there and
/// the result's own vector stays empty.
template <class T>
struct OutputView {
  T* data = nullptr;
  /// The number of elements; it must equal the result's.
  std::int64_t size = 0;
  /// The CUDA device that holds `data`, or `host_memory`.
  int cuda_device = host_memory;
};

}  // namespace hullscope
