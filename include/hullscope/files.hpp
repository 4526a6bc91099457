#pragma once

// Reads the files that the command line reads. Link `hullscope::files` for it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hullscope/classes.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope {

struct ReadOptions {
  /// The columns to take, in this order: positions in the file from 0, slices as in Python ("1:",
  /// ":-1"), or a header's names, in which * is a wildcard. Empty takes all that hold measurements.
  std::vector<std::string> columns;
  /// Whether a text's first row of numbers is a header. Unset, the values decide.
  std::optional<bool> header;
  /// A text's decimal mark, '.' or ','. Unset, the values decide.
  std::optional<char> decimal;
  /// The most bytes that a compressed array may inflate to. 0 allows 128 MiB or 100 times the
  /// file's size, whichever is more.
  std::size_t memory_limit = 0;
  /// A header's names for columns of labels, which are left out like those named "label".
  std::vector<std::string> label_columns;
};

/// A part of a file that is not in its matrix, such as "column 0 ('id')" or "line 1".
struct LeftOut {
  std::string part;
  std::string reason;
};

/// A file's rows, one point each, and how they were chosen.
struct MatrixFile {
  /// Valid while `storage` lives. It may point into the file, which must not change meanwhile.
  MatrixView view;
  std::shared_ptr<const void> storage;
  /// "npy", "npz", "safetensors", "vecs" or "text".
  std::string format;
  /// The name of the array, if the format has names.
  std::string array;
  /// One for each column of `view`, if the file has a header.
  std::vector<std::string> column_names;
  std::vector<LeftOut> left_out;
  /// Names any column that is in `view` although it looks like row numbers or labels.
  std::string note;
};

/// Reads `source`: a path, or PATH:NAME for one array of a .npz or .safetensors file. Throws
/// `InvalidInput`, naming the file and the cause, if it is damaged, ambiguous or of another format.
MatrixFile read_matrix(const std::string& source, const ReadOptions& options = {});

/// Reads a label for each of `rows` rows, from an array or a column of text. In a table,
/// PATH:NAME picks the column. Throws as `read_matrix` does.
Labels read_labels(const std::string& source, std::int64_t rows);

/// The file that `source` names: all of it if that exists, or else the part before a colon.
std::string source_path(const std::string& source);

}  // namespace hullscope
