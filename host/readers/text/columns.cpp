#include "host/readers/text/columns.hpp"

#include <algorithm>
#include <cmath>

namespace hullscope::detail {
namespace {

/// Fewer rows may count up, or hold whole numbers, by chance.
constexpr std::int64_t convincing_rows = 8;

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

/// A column of whole numbers.
struct Whole {
  std::int64_t column = 0;
  bool counts = true;
  bool constant = true;
};

}  // namespace

bool is_label_name(std::string_view name, const std::vector<std::string>& names) {
  if (name == "y" || name == "Y") {
    // Beside x or z it is a coordinate.
    return std::ranges::none_of(
        names, [](const std::string& other) { return is_among(other, "|x|X|z|Z|"); });
  }
  return is_among(last_word(name),
                  "|label|labels|class|classes|target|targets|category|cluster|split|fold|") ||
         is_among(lower_case(name), "|y_true|y_pred|y_train|y_test|digit|");
}

std::vector<std::string_view> reasons_by_layout(const Layout& layout) {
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
    } else if (is_label_name(name, layout.names)) {
      reasons[c] = "labels";
    } else if (kind == ColumnKind::text) {
      reasons[c] = "text";
    }
  }
  return reasons;
}

std::vector<Pattern> find_patterns(MatrixView values) {
  const auto* first = static_cast<const double*>(values.data);
  std::vector<Whole> wholes(values.columns);
  for (std::int64_t c = 0; c < values.columns; ++c) wholes[c].column = c;
  for (std::int64_t row = 0; row < values.rows && !wholes.empty(); ++row) {
    const double* cells = first + row * values.columns;
    std::erase_if(wholes, [cells](const Whole& whole) {
      const double value = cells[whole.column];
      // Beyond 2^53 every double is whole.
      return !(std::abs(value) < 0x1p53) ||
             static_cast<double>(static_cast<std::int64_t>(value)) != value;
    });
    for (Whole& whole : wholes) {
      const double step = cells[whole.column] - first[whole.column];
      whole.counts = whole.counts && step == static_cast<double>(row);
      whole.constant = whole.constant && step == 0;
    }
  }

  std::vector<Pattern> patterns(values.columns, Pattern::measurements);
  const std::int64_t fractional = values.columns - std::ssize(wholes);
  std::erase_if(wholes, [](const Whole& whole) { return whole.constant; });
  const auto varying = std::ssize(wholes);
  const auto counting = std::ranges::count_if(wholes, &Whole::counts);
  const bool convincing = values.rows >= convincing_rows;
  for (std::int64_t i = 0; i < varying && values.columns > 1; ++i) {
    const std::int64_t c = wholes[i].column;
    const bool at_edge = c == i || c == values.columns - varying + i;
    const bool conspicuous = (c == 0 && values.rows > 2) || (varying == 1 && fractional > 1);
    if (wholes[i].counts && convincing) {
      patterns[c] = Pattern::row_numbers;
    } else if (wholes[i].counts && conspicuous && (first[c] == 0 || first[c] == 1)) {
      patterns[c] = Pattern::perhaps_row_numbers;
    } else if (at_edge && convincing && varying - counting <= fractional) {
      patterns[c] = Pattern::perhaps_labels;
    }
  }
  return patterns;
}

}  // namespace hullscope::detail
