#pragma once

// Whether a line of numbers is unlike the rows below it, as a header of numbers would be.

#include <span>
#include <string_view>

#include "host/readers/text/dialect.hpp"

namespace hullscope::readers {

using SampleRows = std::span<const Sample::Row>;

/// Whether `line` is written in integers, not all the same, and the rows `below` in fractions.
bool is_whole_above_fractions(const Sample::Row& line, SampleRows below);

/// What sets `line` apart, such as "evenly spaced numbers". Empty if nothing does, or if the rows
/// `below` are too few to tell.
std::string_view oddity(const Sample::Row& line, SampleRows below);

}  // namespace hullscope::readers
