#include "host/api/whole_labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "host/data/classes.hpp"

namespace hullscope::detail {
namespace {

/// The names that any rank has, sorted.
std::vector<std::string> all_names(Collective& ranks, const std::vector<std::string>& own) {
  std::vector<char> letters;
  std::vector<std::size_t> lengths;
  for (const std::string& name : own) {
    letters.insert(letters.end(), name.begin(), name.end());
    lengths.push_back(name.size());
  }
  letters = ranks.concatenate(std::move(letters));
  std::set<std::string> names;
  const char* next = letters.data();
  for (const std::size_t length : ranks.concatenate(std::move(lengths))) {
    names.emplace(next, next + length);
    next += length;
  }
  return {names.begin(), names.end()};
}

}  // namespace

Labels whole_labels(Collective& ranks, const Labels& own, std::int64_t own_rows, std::int64_t rows,
                    const char* option) {
  if (!ranks.any(!own.values.empty())) return {};
  if (own.values.empty() && own_rows > 0)
    throw InvalidInput(fmt::format("{} must be given on every rank that has rows", option));
  rows_by_class(own, own_rows, option);
  Labels whole{own.values, all_names(ranks, own.names)};
  if (!whole.names.empty()) {
    if (own.names.empty() && own_rows > 0)
      throw InvalidInput(fmt::format("{} must be numbers on every rank, or names", option));
    for (std::int64_t& value : whole.values)
      value = std::ranges::lower_bound(whole.names, own.names[value]) - whole.names.begin();
  }
  whole.values = ranks.all(own_rows == rows) ? ranks.agree(std::move(whole.values))
                                             : ranks.concatenate(std::move(whole.values));
  return whole;
}

}  // namespace hullscope::detail
