#include "host/readers/text/columns.hpp"

#include <algorithm>

namespace hullscope::readers {
namespace {

/// The last word of "image_id", "True label" or "class.id", in lower case.
std::string last_word(std::string_view name) {
  return lower_case(name.substr(name.find_last_of("_-. ") + 1));
}

bool is_index_name(std::string_view name) {
  // What pandas and R call the index when they read back a file without a name for it.
  return name.starts_with("Unnamed: 0") || name.starts_with("__index_level_") ||
         is_among(lower_case(name), "|level_0|...1|#|no|no.|nr|row|rownum|row_number|row.names|") ||
         is_among(last_word(name), "|id|ids|idx|index|rowid|");
}

}  // namespace

bool is_measurement_name(std::string_view name) {
  // The last word may be set off by a capital, as in "PassengerId".
  std::string words;
  for (const char c : name) {
    const bool after_small = !words.empty() && words.back() >= 'a' && words.back() <= 'z';
    if (after_small && c >= 'A' && c <= 'Z') words += ' ';
    words += c;
  }
  const std::string stem = lower_case(name.substr(0, name.find_last_not_of("0123456789") + 1));
  const bool made_up = stem.empty() || (stem.size() < name.size() &&
                                        is_among(stem, "|column_|column|f|v|unnamed: |"));
  return !made_up && !is_index_name(words) &&
         !is_among(last_word(words), "|i|n|no|nr|num|number|row|line|key|sample|obs|record|item|");
}

bool is_label_name(std::string_view name, const std::vector<std::string>& names) {
  if (is_y(name)) {
    // A column named y is a coordinate, not a label, if the table also has x or z.
    return std::ranges::none_of(
        names, [](const std::string& other) { return is_among(other, "|x|X|z|Z|"); });
  }
  return is_among(last_word(name),
                  "|label|labels|class|classes|target|targets|category|cluster|split|fold|") ||
         is_among(lower_case(name), "|y_true|y_pred|y_train|y_test|digit|");
}

std::vector<std::string_view> reasons_by_layout(const Layout& layout, const ReadOptions& options) {
  std::vector<std::string_view> reasons(layout.kinds.size());
  bool before_names = !layout.names.empty();
  for (std::size_t c = 0; c < reasons.size(); ++c) {
    const ColumnKind kind = layout.kinds[c];
    const std::string_view name = layout.names.empty() ? "" : std::string_view(layout.names[c]);
    before_names = before_names && name.empty();
    if (kind == ColumnKind::empty) {
      reasons[c] = "empty";
    } else if (before_names || (is_index_name(name) && kind != ColumnKind::fractional)) {
      reasons[c] = index_reason;
    } else if (std::ranges::count(options.label_columns, name) > 0 ||
               (!options.targets && is_label_name(name, layout.names) &&
                !(is_y(name) && kind == ColumnKind::fractional))) {
      reasons[c] = "labels";
    } else if (kind == ColumnKind::text) {
      reasons[c] = "text";
    }
  }
  return reasons;
}

}  // namespace hullscope::readers
