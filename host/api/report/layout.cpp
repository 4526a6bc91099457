// How the text report lays out its lines and writes its numbers.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "hullscope/report.hpp"

namespace hullscope {

void Report::line(std::string_view label, std::string_view value) {
  constexpr std::size_t label_width = 27;
  constexpr std::size_t value_width = 80 - label_width;
  while (!value.empty()) {
    // A word longer than the column, such as a path, stays whole.
    std::size_t end = value.size() <= value_width ? value.size() : value.rfind(' ', value_width);
    if (end == std::string_view::npos) end = std::min(value.find(' '), value.size());
    text_ += fmt::format("{:<{}}{}\n", label, label_width, value.substr(0, end));
    value.remove_prefix(std::min(end + 1, value.size()));
    label = "";
  }
}

void Report::section(std::string_view label, std::string_view value) {
  if (!text_.empty()) text_ += '\n';
  line(label, value);
}

std::string formatting::count(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(number), noun, number == 1 ? "" : "s");
}

std::string formatting::percent(double share) {
  if (std::isnan(share)) return "NaN";
  const double margin = 100 * std::min(share, 1 - share);
  const int decimals = margin > 0 ? static_cast<int>(std::ceil(-std::log10(margin))) : 0;
  return fmt::format("{:.{}f}%", 100 * share, std::clamp(decimals, 2, 6));
}

std::string formatting::with_error(double value, double error) {
  if (std::isnan(value)) return "NaN";
  if (!(error > 0 && std::isfinite(error))) return fmt::format("{:.7g}", value);
  const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(error))), 0, 6);
  return fmt::format("{0:.{2}f} +/- {1:.{2}f}", value, error, decimals);
}

}  // namespace hullscope
