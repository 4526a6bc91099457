#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hullscope/files.hpp"

namespace hullscope::readers {

using Positions = std::vector<std::int64_t>;

/// The positions that `ReadOptions::columns` names, among `width` columns with `names` or none.
/// Throws `InvalidInput` if an item names no column, or a column is named twice.
Positions select_columns(const std::vector<std::string>& items, std::int64_t width,
                         const std::vector<std::string>& names);

/// Narrows the view and the names to `positions`. It copies unless they are consecutive.
void keep_columns(MatrixFile& file, const Positions& positions);

/// Names a column for a message, such as "column 3 ('label')".
std::string describe_column(std::int64_t position, const std::vector<std::string>& names);

/// Adds the columns that are not in `positions` to `file.left_out`, consecutive ones as one entry.
void list_unselected(MatrixFile& file, Positions positions, std::int64_t width,
                     const std::vector<std::string>& names);

}  // namespace hullscope::readers
