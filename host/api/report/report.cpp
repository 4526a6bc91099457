// What the text report says about each result.

#include "hullscope/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "host/api/report/nvidia_card.hpp"
#include "hullscope/option_fields.hpp"

namespace hullscope {
namespace {

using formatting::count;
using formatting::percent;
using formatting::with_error;

/// Of the harmonic mean and the paper's mean, those that are not the result's own value.
std::vector<std::pair<std::string_view, double>> other_poolings(const DimensionResult& result) {
  std::vector<std::pair<std::string_view, double>> others;
  if (!is_pooled(result.method)) return others;
  if (result.pooling != Pooling::mean) others.emplace_back("mean", result.mean);
  if (result.pooling != Pooling::harmonic) others.emplace_back("harmonic", result.harmonic);
  return others;
}

/// A result on one line, for a list of classes.
std::string brief(const DimensionResult& result) {
  if (!result.note.empty()) return "no dimension";
  std::string text = (result.at_max_dimension ? "dimension at least " : "dimension ") +
                     with_error(result.value, result.std_error);
  for (const auto& [name, value] : other_poolings(result)) {
    text += fmt::format(" ({} {:.2f})", name, value);
  }
  return text;
}

/// Whether the probability says nothing, because no test row is inside but copies of training rows.
bool nothing_new_inside(const AnalysisResult& result) {
  const std::int64_t copies = result.copies.value_or(0);
  return result.membership && result.membership->undecided == 0 &&
         result.membership->inside_count == copies && copies < result.membership->rows;
}

/// The median of the test rows' distances beside that of the held-out rows.
std::string medians(const DistanceSummary& summary) {
  return fmt::format("{:.2g} radii from the hull against {:.2g} for held-out training rows",
                     summary.quantiles[2], summary.held_out_quantiles[2]);
}

std::string brief(const AnalysisResult& result) {
  std::vector<std::string> parts;
  const bool none = nothing_new_inside(result);
  if (none) parts.emplace_back(result.copies > 0 ? "only copies inside" : "none inside");
  if (none && result.novel_share) {
    parts.push_back(fmt::format("{:.0f}% novel, typically {}", 100 * *result.novel_share,
                                medians(*result.relative_distances)));
  }
  parts.push_back(brief(result.dimension));
  if (result.membership && !none)
    parts.push_back(percent(result.membership->probability) + " inside");
  if (const VolumeResult& volume = result.volume; !volume.empty()) {
    parts.push_back(fmt::format("log volume {} at rank {}",
                                with_error(volume.log_volume, volume.std_error), volume.rank));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

/// Where the probability says nothing, the report leads with what does.
void add_summary(Report& report, const AnalysisResult& result) {
  if (!nothing_new_inside(result)) return;
  std::string text = "No test row is inside the training rows' hull";
  if (result.copies > 0) {
    text += fmt::format(", apart from {} that repeat{} a training row",
                        fmt::group_digits(*result.copies), result.copies == 1 ? "s" : "");
  }
  text += '.';
  if (result.novel_share) {
    text += fmt::format(
        " A typical one lies {}. {:.0f}% of them are novel: farther out than 95% of the held-out "
        "rows. About 5% would be if they were like the training rows.",
        medians(*result.relative_distances), 100 * *result.novel_share);
    const DistanceSummary& distances = *result.relative_distances;
    if (3 * distances.quantiles[2] < distances.held_out_quantiles[2]) {
      text +=
          " The test rows are far nearer, so most have a near-copy or a tight cluster of their own "
          "among the training rows. A held-out row is measured without its own.";
    }
  }
  report.section("summary", text);
}

void add_dominant_rows(Report& report, const AnalysisResult& result) {
  const std::vector<std::int64_t>& rows = result.dominant_rows;
  if (!result.dominant_share) return;
  const std::size_t shown = std::min<std::size_t>(rows.size(), 5);
  const bool one = rows.size() == 1;
  report.section(
      one ? "dominant row" : "dominant rows",
      fmt::format(
          "training row{} {}{} (counting from 0) hold{} {} of the variance, as a language "
          "model's first token does. The radius and the first components mostly describe {}",
          one ? "" : "s", fmt::join(std::span(rows).first(shown), ", "),
          shown < rows.size() ? fmt::format(" and {} more", rows.size() - shown) : "",
          one ? "s" : "", percent(*result.dominant_share), one ? "it" : "them"));
}

template <class Result>
void add_classes(Report& report, const std::vector<ClassResult<Result>>& classes) {
  if (classes.empty()) return;
  report.section("classes", count(std::ssize(classes), "label") + ", each measured alone");
  for (const ClassResult<Result>& part : classes) {
    const std::string label = "  " + part.name.value_or(fmt::to_string(part.label)) + ' ';
    report.line(label,
                count(part.rows, "row") + ": " + (part.result ? brief(*part.result) : part.note));
  }
}

void add_space(Report& report, int rank, std::optional<int> components, double explained_variance) {
  report.line("  rank",
              components ? fmt::format("{}, in {} ({} of the variance)", rank,
                                       count(*components, "component"), percent(explained_variance))
                         : fmt::to_string(rank));
}

void add_projected(Report& report, const ProjectedProbability& projected) {
  std::string value = fmt::format("{} ({} of the variance)", percent(projected.probability),
                                  percent(projected.explained_variance));
  if (projected.undecided > 0) value += ", " + count(projected.undecided, "row") + " undecided";
  report.line("  in " + count(projected.components, "component"), value);
}

void add_distances(Report& report, const DistanceSummary& summary) {
  constexpr std::string_view label = "  distance / radius";
  if (std::isnan(summary.quantiles.front()))
    return report.line(label, "not measured in the time given");
  std::vector<std::string> levels;
  for (const double level : summary.levels) levels.push_back(fmt::format("{:.0f}", 100 * level));
  report.line(label, fmt::format("{:.2g}", fmt::join(summary.quantiles, "  ")));
  report.line("", fmt::format("(percentiles {} of {})", fmt::join(levels, ", "),
                              count(std::ssize(summary.sample), "row")));
  if (summary.held_out_sample.empty()) return;
  report.line("  held-out training rows",
              fmt::format("{:.2g}", fmt::join(summary.held_out_quantiles, "  ")));
}

void add_law(Report& report, std::string_view measure, const std::optional<PowerLaw>& law,
             std::string_view requirement) {
  const std::string label = fmt::format("{} exponent", measure);
  if (!law) return report.section(label, fmt::format("none: fewer than 2 sizes {}", requirement));
  report.section(label, fmt::format("{} (R^2 = {:.3f})", with_error(law->exponent, law->std_error),
                                    law->r_squared));
  report.line("  95% interval",
              fmt::format("{:.3g} to {:.3g}", law->interval[0], law->interval[1]));
  report.line("  fitted to", fmt::format("{} to {}", fmt::group_digits(law->sizes.front()),
                                         count(law->sizes.back(), "row")));
}

}  // namespace

void Report::add(const DimensionResult& result) {
  if (!result.note.empty()) return section("intrinsic dimension", "none: " + result.note);
  std::string settings = result.k > 0 ? fmt::format("k = {}", result.k) : "";
  if (result.method != DimensionMethod::mle)
    settings += fmt::format("{}{}", settings.empty() ? "" : ", ", name_of(result.method));
  if (is_pooled(result.method)) settings += fmt::format(", {} pooling", name_of(result.pooling));
  if (result.unbiased) settings += ", unbiased";
  if (result.metric == Metric::cosine) settings += ", cosine";
  section("intrinsic dimension",
          fmt::format("{} ({})", with_error(result.value, result.std_error), settings));
  if (result.at_max_dimension) line("  at its limit", "a higher max_dimension gives more");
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
    using enum DimensionMethod;
    const bool two = result.method == twonn || result.method == gride || result.method == mada;
    line("  undefined",
         fmt::format("{} left out: {} distances tie, or they are few and far from the rest",
                     count(result.undefined, "row"), two ? "their two" : "all k"));
  }
  add_classes(*this, result.by_class);
}

void Report::add(const DimensionByScaleResult& result) {
  if (!result.note.empty()) return section("dimension by scale", "none: " + result.note);
  section("dimension by scale",
          fmt::format("{:<24}mean distance ({})", "gride", name_of(result.metric)));
  for (std::size_t i = 0; i < result.k.size(); ++i) {
    const std::string value = std::isnan(result.values[i])
                                  ? "none: ties or rounding"
                                  : with_error(result.values[i], result.std_errors[i]);
    line(fmt::format("  k = {}", result.k[i]),
         fmt::format("{:<24}{:.4g}", value, result.distances[i]));
  }
  if (result.duplicates > 0) line("  duplicates", count(result.duplicates, "row") + " dropped");
}

void Report::add(const MembershipResult& result) {
  section("interpolation probability",
          fmt::format("{} ({} of {} inside)", percent(result.probability),
                      fmt::group_digits(result.inside_count), count(result.rows, "row")));
  line("  95% interval",
       fmt::format("{} to {}", percent(result.interval[0]), percent(result.interval[1])));
  if (result.undecided > 0) line("  undecided", count(result.undecided, "row"));
  add_space(*this, result.rank, result.components, result.explained_variance);
  line("  note", result.note);
}

void Report::add(const VolumeResult& result) {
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
  add_space(*this, result.rank, result.components, result.explained_variance);
}

void Report::add(const AnalysisResult& result) {
  add_summary(*this, result);
  add_dominant_rows(*this, result);
  add(result.dimension);
  if (result.membership) add(*result.membership);
  if (result.copies > 0) line("  copies of training rows", count(*result.copies, "row"));
  for (const ProjectedProbability& projected : result.probability_by_components) {
    add_projected(*this, projected);
  }
  if (result.relative_distances) add_distances(*this, *result.relative_distances);
  if (result.novel_share) {
    line("  novel", percent(*result.novel_share) + " of the sample (about 5% is usual)");
  }
  if (!result.volume.empty()) add(result.volume);
  add_classes(*this, result.by_class);
}

void Report::add(const KnnResult& result) {
  section("nearest neighbours", fmt::format("{} for each of {} ({})", result.k,
                                            count(result.rows, "row"), name_of(result.metric)));
}

void Report::add(const LocalDimensionResult& result) {
  std::vector<double> defined = result.local;
  std::erase_if(defined, [](double value) { return std::isnan(value); });
  const auto at = [&](std::int64_t percentile) {
    const auto place = defined.begin() + std::ssize(defined) * percentile / 100;
    std::ranges::nth_element(defined, place);
    return *place;
  };
  section("local dimension", defined.empty()
                                 ? "undefined: every query's distances tie"
                                 : fmt::format("{:.3f}  {:.3f}  {:.3f} (percentiles 5, 50, 95)",
                                               at(5), at(50), at(95)));
  line("  estimator",
       fmt::format("{}, k = {}, {}", name_of(result.method), result.k, name_of(result.metric)));
  if (result.duplicates > 0) {
    line("  duplicates", count(result.duplicates, "training row") + " dropped");
  }
  if (result.undefined > 0) line("  undefined", count(result.undefined, "row"));
}

void Report::add(const NoveltyResult& result) {
  const auto novel =
      std::ranges::count_if(result.quantiles, [](double q) { return q > novel_quantile; });
  section("quantile over 0.95", fmt::format("{} of {}", fmt::group_digits(novel),
                                            count(std::ssize(result.quantiles), "row")));
  line("  held out", count(std::ssize(result.held_out_distances), "training row"));
  if (result.metric == Metric::cosine) line("  metric", "cosine");
  if (result.undecided > 0) line("  undecided", count(result.undecided, "row"));
}

void Report::add(const ClassDistanceResult& result) {
  const std::size_t classes = result.classes.size();
  std::vector<std::int64_t> nearest(classes);
  for (std::int64_t row = 0; row < result.rows; ++row) {
    const std::span own(&result.distances[row * classes], classes);
    if (std::ranges::none_of(own, [](double value) { return std::isnan(value); }))
      ++nearest[std::ranges::min_element(own) - own.begin()];
  }
  section("nearest class's hull", fmt::format("for {} ({}); a tie goes to the first",
                                              count(result.rows, "row"), name_of(result.metric)));
  for (std::size_t i = 0; i < classes; ++i) {
    const bool named = !result.class_names.empty();
    line("  " + (named ? result.class_names[i] : fmt::to_string(result.classes[i])) + ' ',
         count(nearest[i], "row"));
  }
  if (result.undecided > 0) line("  undecided", count(result.undecided, "row"));
}

void Report::add(const DiameterResult& result) {
  section("diameter", fmt::format("{:.10g}", result.value));
  line("  between rows",
       fmt::format("{} and {} (counting from 0)", result.pair[0], result.pair[1]));
}

void Report::add(const SpectrumResult& result) {
  const std::size_t shown = std::min<std::size_t>(result.variances.size(), 5);
  section("participation ratio", fmt::format("{:.3f}", result.participation_ratio));
  line("effective rank", fmt::format("{:.3f}", result.effective_rank));
  line("RankMe", fmt::format("{:.3f}", result.rankme));
  if (!std::isnan(result.alpha)) line("decay exponent alpha", fmt::format("{:.3f}", result.alpha));
  line("largest variances",
       fmt::format("{:.4g}", fmt::join(std::span(result.variances).first(shown), "  ")));
}

void Report::add(const ScalingResult& result) {
  const bool shares = !result.probability.empty();
  const bool volumes = !result.log_volume.empty();
  const auto columns = [&](std::string_view share, std::string_view volume) {
    if (shares && volumes) return fmt::format("{:<24}{}", share, volume);
    return std::string(shares ? share : volume);
  };
  section("training rows", columns("probability", "log volume"));
  for (std::size_t i = 0; i < result.sizes.size(); ++i) {
    std::string volume = "no estimate in the time given";
    if (result.ranks[i] < result.rank) volume = fmt::format("none, at rank {}", result.ranks[i]);
    if (volumes && !std::isnan(result.log_volume[i])) {
      volume = with_error(result.log_volume[i], result.log_volume_std_error[i]);
    }
    const std::string share =
        shares ? with_error(result.probability[i], result.probability_std_error[i]) : "";
    line(fmt::format("  {}", fmt::group_digits(result.sizes[i])), columns(share, volume));
  }
  add_space(*this, result.rank, result.components, result.explained_variance);
  if (result.undecided > 0) line("  undecided", count(result.undecided, "verdict"));
  if (!result.converged) line("  not converged", "some volumes");
  if (shares) {
    add_law(*this, "probability", result.probability_law, "have 10 rows inside and none undecided");
  }
  if (volumes) add_law(*this, "volume", result.volume_law, "have a volume");
}

void Report::add(const InterpolationResult& result) {
  const std::int64_t outside = result.rows - result.inside_count - result.undecided;
  section("interpolated",
          fmt::format("{} for {} inside the hull, of rank {}", count(result.outputs, "output"),
                      count(result.inside_count, "row"), result.rank));
  if (outside > 0) {
    line("  outside", count(outside, "row") + (result.outside == Outside::project
                                                   ? ", moved to the hull's nearest point"
                                                   : ", given NaN (see the option `outside`)"));
  }
  if (result.undecided > 0) line("  undecided", count(result.undecided, "row") + ", given NaN");
}

void Report::add(const DeviceInfo& device) {
  section(device.device, device.description.empty() ? "not found" : device.description);
  line("  kernel paths", fmt::to_string(fmt::join(device.kernel_paths, ", ")));
  line(device.usable ? "  note" : "  not usable", device.reason);
}

void Report::add_run(const RunInfo& run) {
  section("device", fmt::format("{} ({}), {:.2f} s", run.device, run.kernel_path, run.seconds));
  static const bool has_card = detail::has_nvidia_card();
  if (run.device != "cpu") return line("  passed over", run.fallback_reason);
  if (has_card) line("  why not a GPU", run.fallback_reason);
}

}  // namespace hullscope
