#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hullscope::readers {

/// The character that begins a dtype in this machine's byte order.
inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// The most axes that NumPy allows an array.
inline constexpr std::size_t most_axes = 64;

/// Reads an unsigned little-endian integer of at most 8 bytes.
std::uint64_t little_endian(std::string_view bytes);

/// What precedes the values in a .npy file.
struct NpyHeader {
  /// The dtype: byte order, kind and size in bytes, such as "<f4".
  std::string descr;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

/// Reads a header of version 1, 2 or 3 and removes it from the front of `file`. Throws
/// `InvalidInput`, with a message that the caller puts after the file's name.
NpyHeader take_npy_header(std::string_view& file);

/// The version 1 header of a one-axis array, or of a matrix if it has `columns`.
std::string format_npy_header(std::string_view descr, std::size_t count, std::size_t columns = 0);

}  // namespace hullscope::readers
