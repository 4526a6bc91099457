#pragma once

#include <optional>
#include <vector>

#include "host/data/training_set.hpp"

namespace hullscope::detail {

/// A data set as copies of fewer rows.
struct Repeats {
  /// Ascending. Each is the first of its copies; a few may still equal each other.
  std::vector<std::int64_t> originals;
  /// For each row, its place in `originals`.
  std::vector<int> places;
};

/// Finds exact repeats without a search. It is a collective.
Repeats find_repeats(const Dataset& data);

/// Finds exact repeats without a search, if they are at least an eighth of the rows. It is a
/// collective. Dropping these changes no measure, whereas near-copies (near_copies.hpp) do move a
/// hull.
std::optional<Repeats> find_many_repeats(const Dataset& data);

/// Marks queries that equal a row of `data`, without a search. It misses those that are stored in
/// another type, and may miss one whose row differs from another only in its last bits. It is a
/// collective.
std::vector<bool> find_copies(TrainingSet& set, const Dataset& queries);

}  // namespace hullscope::detail
