#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "host/readers/mapped_file.hpp"
#include "host/readers/npy_header.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope::readers {

/// NumPy has no dtype for bfloat16, so the readers use this name among themselves.
inline constexpr std::string_view bfloat16_descr = "<bf2";

/// An array as a binary format holds it, described in NumPy's terms. Nothing has checked yet that
/// `values` is as long as the header claims; `to_rows` does.
struct StoredArray {
  NpyHeader header;
  MappedFile values;
  /// The array's name in its file. It is empty in a format without names.
  std::string name;
  /// The elements at the start of each row that are not values.
  int row_prefix = 0;
};

/// A view of rows, and the owner of their memory.
struct Rows {
  MatrixView view;
  std::shared_ptr<const void> storage;
};

/// Views the values where they lie if it can, and otherwise converts them as `NpyMatrix` says.
/// Throws `InvalidInput`, before it allocates, if they are too few or are not real numbers.
Rows to_rows(const StoredArray& array);

/// Reads a .npy file's header, and throws as `take_npy_header` does.
StoredArray open_npy(MappedFile file);

}  // namespace hullscope::readers
