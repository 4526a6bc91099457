#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "hullscope/matrix_view.hpp"
#include "hullscope/membership.hpp"
#include "hullscope/output_file.hpp"

namespace hullscope {

/// The rows of a NumPy .npy file. The first axis counts rows and the others are flattened, as by
/// `x.reshape(len(x), -1)`.
///
/// Native float16, float32 and float64 are memory-mapped, so the file must not change while this
/// object or a copy of it lives. Booleans and integers of up to 16 bits become float32; wider
/// integers and long doubles are rounded to float64.
class NpyMatrix {
 public:
  /// Throws `InvalidInput`, naming the file and the cause, unless it holds an array of reals.
  explicit NpyMatrix(const std::filesystem::path& path);

  /// Valid while this object or a copy of it lives.
  [[nodiscard]] MatrixView view() const& { return view_; }
  [[nodiscard]] MatrixView view() const&& = delete;
  /// Whether `view` points into the file rather than at converted values.
  [[nodiscard]] bool mapped() const { return mapped_; }

 private:
  std::shared_ptr<const void> storage_;
  MatrixView view_;
  bool mapped_ = false;
};

/// Each writes a per-row result as a one-axis array, and leaves `commit` to the caller.
void write_npy(OutputFile& file, std::span<const double> values);
void write_npy(OutputFile& file, std::span<const std::int64_t> values);
/// As uint8: 0 outside, 1 inside, 2 undecided.
void write_npy(OutputFile& file, std::span<const Status> values);
/// With two axes, from row-major values.
void write_npy_matrix(OutputFile& file, std::span<const double> values, std::size_t columns);
void write_npy_matrix(OutputFile& file, std::span<const std::int64_t> values, std::size_t columns);
/// As bool, so that NumPy takes it as a mask. Each flag is 0 or 1.
void write_npy_mask(OutputFile& file, std::span<const std::uint8_t> flags);

}  // namespace hullscope
