#include "table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hullscope/json.hpp"

namespace hullscope::cli {
namespace {

constexpr std::size_t label_width = 27;
constexpr std::size_t value_width = 80 - label_width;

bool is_fitted(const DimensionResult& result) {
  return result.method == DimensionMethod::twonn || result.method == DimensionMethod::gride;
}

/// Of the harmonic mean and the paper's mean, those that are not the result's own value.
std::vector<std::pair<std::string_view, double>> other_poolings(const DimensionResult& result) {
  std::vector<std::pair<std::string_view, double>> others;
  if (is_fitted(result)) return others;
  if (result.pooling != Pooling::mean) others.emplace_back("mean", result.mean);
  if (result.pooling != Pooling::harmonic) others.emplace_back("harmonic", result.harmonic);
  return others;
}

std::string brief(const DimensionResult& result) {
  std::string text = "dimension " + with_error(result.value, result.std_error);
  for (const auto& [name, value] : other_poolings(result)) {
    text += fmt::format(" ({} {:.2f})", name, value);
  }
  return text;
}

std::string brief(const AnalysisResult& result) {
  const VolumeResult& volume = result.volume;
  return fmt::format(
      "{}{}, log volume {} at rank {}", brief(result.dimension),
      result.membership ? ", " + percent(result.membership->probability) + " inside" : "",
      with_error(volume.log_volume, volume.std_error), volume.rank);
}

}  // namespace

std::string count(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(number), noun, number == 1 ? "" : "s");
}

std::string percent(double share) {
  if (std::isnan(share)) return "NaN";
  const double margin = 100 * std::min(share, 1 - share);
  const int decimals = margin > 0 ? static_cast<int>(std::ceil(-std::log10(margin))) : 0;
  return fmt::format("{:.{}f}%", 100 * share, std::clamp(decimals, 2, 6));
}

std::string with_error(double value, double error) {
  if (std::isnan(value)) return "NaN";
  if (!(error > 0 && std::isfinite(error))) return fmt::format("{:.7g}", value);
  const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(error))), 0, 6);
  return fmt::format("{0:.{2}f} +/- {1:.{2}f}", value, error, decimals);
}

void Table::line(std::string_view label, std::string_view value) {
  while (!value.empty()) {
    // A word longer than the column, such as a path, stays whole.
    std::size_t end = value.size() <= value_width ? value.size() : value.rfind(' ', value_width);
    if (end == std::string_view::npos) end = std::min(value.find(' '), value.size());
    text_ += fmt::format("{:<{}}{}\n", label, label_width, value.substr(0, end));
    value.remove_prefix(std::min(end + 1, value.size()));
    label = "";
  }
}

void Table::section(std::string_view label, std::string_view value) {
  if (!text_.empty()) text_ += '\n';
  line(label, value);
}

void Table::add_input(std::string_view label, std::string_view source, const MatrixFile& matrix) {
  const std::string files =
      matrix.shards.empty() ? "" : " (" + count(std::ssize(matrix.shards), "file") + ')';
  line(label, fmt::format("{} x {}, {}{}", fmt::group_digits(matrix.view.rows),
                          fmt::group_digits(matrix.view.columns), source, files));
  for (const LeftOut& left : matrix.left_out) {
    line(&left == matrix.left_out.data() ? "  left out" : "", left.part + ": " + left.reason);
  }
  line("  note", matrix.note);
}

void Table::add_space(int rank, std::optional<int> components, double explained_variance) {
  line("  rank", components
                     ? fmt::format("{}, in {} ({} of the variance)", rank,
                                   count(*components, "component"), percent(explained_variance))
                     : fmt::to_string(rank));
}

template <class Result>
void Table::add(const std::vector<ClassResult<Result>>& classes) {
  if (!classes.empty())
    section("classes", count(std::ssize(classes), "label") + ", each measured alone");
  for (const ClassResult<Result>& part : classes) {
    const std::string label = "  " + part.name.value_or(fmt::to_string(part.label)) + ' ';
    line(label, count(part.rows, "row") + ": " + (part.result ? brief(*part.result) : part.note));
  }
}

void Table::add(const DimensionResult& result) {
  std::string settings = fmt::format("k = {}", result.k);
  if (result.method != DimensionMethod::mle)
    settings += fmt::format(", {}", name_of(result.method));
  if (!is_fitted(result)) settings += fmt::format(", {} pooling", name_of(result.pooling));
  if (result.metric == Metric::cosine) settings += ", cosine";
  section("intrinsic dimension",
          fmt::format("{} ({})", with_error(result.value, result.std_error), settings));
  for (const auto& [name, value] : other_poolings(result)) {
    line(fmt::format("  {} pooling", name), fmt::format("{:.3f}", value));
  }
  for (const auto& [method, value, std_error] : result.by_method) {
    line(fmt::format("  {}", name_of(method)),
         std::isnan(value) ? "none: its distances tie" : with_error(value, std_error));
  }
  if (!result.anchor_rows.empty()) line("  anchors", count(std::ssize(result.anchor_rows), "row"));
  if (result.duplicates > 0) line("  duplicates", count(result.duplicates, "row") + " dropped");
  if (result.undefined > 0) {
    const bool whole_list =
        result.method == DimensionMethod::mle || result.method == DimensionMethod::mom;
    line("  undefined", fmt::format("{} left out: {} distances tie", count(result.undefined, "row"),
                                    whole_list ? "all k" : "their two"));
  }
  add(result.by_class);
}

void Table::add(const MembershipResult& result) {
  section("interpolation probability",
          fmt::format("{} ({} of {} inside)", percent(result.probability),
                      fmt::group_digits(result.inside_count), count(result.rows, "row")));
  line("  95% interval",
       fmt::format("{} to {}", percent(result.interval[0]), percent(result.interval[1])));
  if (result.undecided > 0) line("  undecided", count(result.undecided, "row"));
  add_space(result.rank, result.components, result.explained_variance);
  line("  note", result.note);
}

void Table::add(const ProjectedProbability& projected) {
  std::string value = fmt::format("{} ({} of the variance)", percent(projected.probability),
                                  percent(projected.explained_variance));
  if (projected.undecided > 0) value += ", " + count(projected.undecided, "row") + " undecided";
  line("  in " + count(projected.components, "component"), value);
}

void Table::add(const DistanceSummary& summary) {
  constexpr std::string_view label = "  distance / radius";
  if (std::isnan(summary.quantiles.front())) return line(label, "not measured in the time given");
  std::vector<std::string> levels;
  for (const double level : summary.levels) levels.push_back(fmt::format("{:.0f}", 100 * level));
  line(label, fmt::format("{:.2g}", fmt::join(summary.quantiles, "  ")));
  line("", fmt::format("(percentiles {} of {})", fmt::join(levels, ", "),
                       count(std::ssize(summary.sample), "row")));
}

void Table::add(const VolumeResult& result) {
  if (std::isnan(result.log_volume)) {
    section("log hull volume", "no estimate in the time given");
  } else {
    const bool sampled = result.method == VolumeMethod::monte_carlo;
    section(
        "log hull volume",
        fmt::format("{} ({}{})", with_error(result.log_volume, result.std_error),
                    sampled ? "Monte Carlo" : "exact", result.converged ? "" : ", not converged"));
    line("  at unit scale",
         fmt::format("{} (the radius is {:.4g})",
                     with_error(result.log_volume_normalized, result.std_error), result.scale));
  }
  add_space(result.rank, result.components, result.explained_variance);
}

void Table::add(const AnalysisResult& result) {
  add(result.dimension);
  if (result.membership) add(*result.membership);
  for (const ProjectedProbability& projected : result.probability_by_components) add(projected);
  if (result.relative_distances) add(*result.relative_distances);
  add(result.volume);
  add(result.by_class);
}

void Table::add(const DeviceInfo& device) {
  section(device.device, device.description.empty() ? "not found" : device.description);
  line("  kernel paths", fmt::to_string(fmt::join(device.kernel_paths, ", ")));
  line(device.usable ? "  note" : "  not usable", device.reason);
}

void Table::add_run(const RunInfo& run) {
  section("device", fmt::format("{} ({}), {:.2f} s", run.device, run.kernel_path, run.seconds));
  line("  why not a GPU", run.fallback_reason);
}

}  // namespace hullscope::cli
