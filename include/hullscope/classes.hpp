#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hullscope {

/// The class of each row. Empty for none.
struct Labels {
  /// The labels if all are whole numbers, and otherwise positions in `names`.
  std::vector<std::int64_t> values;
  /// The distinct labels, sorted. Empty for whole numbers.
  std::vector<std::string> names;
};

/// A result from the rows of one class alone. Its row numbers count within the class.
template <class Result>
struct ClassResult {
  std::int64_t label = 0;
  /// From `Labels::names`.
  std::optional<std::string> name;
  std::int64_t rows = 0;
  /// Unset if the class cannot be measured, as when it has too few rows; `note` then says why.
  std::optional<Result> result;
  std::string note;
};

}  // namespace hullscope
