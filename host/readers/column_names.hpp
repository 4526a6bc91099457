#pragma once

// The conventional names of an index and of labels, for tables in any format.

#include <string>
#include <vector>

#include "hullscope/files.hpp"

namespace hullscope::readers {

/// Whether `name`, among `names`, is one that people give to a column of whole-number labels.
bool is_label_name(const std::string& name, const std::vector<std::string>& names);

/// Whether `name` is empty, or is one that people give to a column that counts the rows.
bool is_counter_name(const std::string& name);

/// Why its name rules column `c` out as a measurement; empty if it does not, or there are no
/// `names`. Some names rule out only a column that is `whole`, with no fractions.
std::string reason_by_name(const std::vector<std::string>& names, std::int64_t c, bool whole,
                           const ReadOptions& options);

}  // namespace hullscope::readers
