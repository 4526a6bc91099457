#include "host/readers/column_names.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace hullscope::readers {
namespace {

// These are a shell's extended patterns, and "?(*[-_. ])" stands for any words before the last.
constexpr const char* label_names =
    "@(@(label|target)?(s)|class?(es)|category|cluster|split|fold|digit|y_@(true|pred|train|test))";
constexpr const char* whole_label_names = "*[-_. ]@(label?(s)|class)";
constexpr const char* index_names =
    "@(?(*[-_. ])@(id?(s|x)|rowid)|index|unnamed: 0*|__index_level_*|level_0|...1|#|no.|nr|"
    "row?(num|_number|.names)|date)";
constexpr const char* counter_names =
    "@(?(column?(_)|unnamed: )*([0-9])|[fv]+([0-9])|"
    "?(*[-_. ])@(index|i|n|no|nr|num|number|row|line|key|sample|obs|record|item))";

/// Case is ignored, except that a capital starts a word, as in "PassengerId".
bool matches(std::string name, const char* pattern) {
  for (std::size_t i = name.size(); i-- > 1;) {
    if (name[i - 1] >= 'a' && name[i] >= 'A' && name[i] <= 'Z') name.insert(i, 1, ' ');
  }
  return name.size() < 100 && fnmatch(pattern, name.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

}  // namespace

bool is_label_name(const std::string& name, const std::vector<std::string>& names) {
  const auto is_axis = [](const std::string& other) { return matches(other, "[xz]"); };
  if (matches(name, "y")) return std::ranges::none_of(names, is_axis);
  return matches(name, label_names) || matches(name, whole_label_names);
}

bool is_counter_name(const std::string& name) { return matches(name, counter_names); }

std::string reason_by_name(const std::vector<std::string>& names, std::int64_t c, bool whole,
                           const ReadOptions& options) {
  if (names.empty()) return "";
  const std::string& name = names[c];
  if (c < std::ranges::find_if(names, &std::string::size) - names.begin() ||
      (whole && (name == "No" || matches(name, index_names))))
    return "an index";
  const bool labels = matches(name, label_names) || (whole && matches(name, whole_label_names));
  if (labels && !options.targets) return "labels";
  return std::ranges::count(options.label_columns, name) > 0 ? "labels" : "";
}

}  // namespace hullscope::readers
