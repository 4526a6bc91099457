#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "host/readers/mapped_file.hpp"
#include "host/readers/npy_header.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope::detail {

/// NumPy has no dtype for it.
inline constexpr std::string_view bfloat16_descr = "<bf2";

/// An array as a binary format holds it, described in NumPy's terms. `values` may be too short.
struct StoredArray {
  NpyHeader header;
  MappedFile values;
  /// Empty in a format without names.
  std::string name;
  /// The elements at the start of each row that are not values.
  int row_prefix = 0;
};

/// A view, and what keeps it valid.
struct Rows {
  MatrixView view;
  std::shared_ptr<const void> storage;
};

/// Views the values where they lie if it can, and otherwise converts them as `NpyMatrix` says.
/// Throws `InvalidInput` with a predicate, before it allocates, if they are too few or not reals.
Rows to_rows(const StoredArray& array);

/// Throws as `take_npy_header` does.
StoredArray open_npy(MappedFile file);

}  // namespace hullscope::detail
