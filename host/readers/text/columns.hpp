#pragma once

// Which columns of a table are not measurements.

#include <string>
#include <string_view>
#include <vector>

#include "host/readers/text/layout.hpp"

namespace hullscope::readers {

/// Whether `name`, among `names`, is one that people give to a column of labels.
bool is_label_name(std::string_view name, const std::vector<std::string>& names);

/// Whether `name` says that a column is a measurement although its values could number the rows, as
/// "year" does. A name that a library made up, or that people give to a counter, does not.
bool is_measurement_name(std::string_view name);

/// Fractions under this name may be a coordinate as well as a target.
inline bool is_y(std::string_view name) { return name == "y" || name == "Y"; }

inline constexpr std::string_view index_reason = "an index";

/// Why the header and the first rows rule each column out; empty where they do not.
std::vector<std::string_view> reasons_by_layout(const Layout& layout, const ReadOptions& options);

}  // namespace hullscope::readers
