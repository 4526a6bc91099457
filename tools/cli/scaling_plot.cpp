#include "scaling_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "hullscope/report.hpp"

namespace hullscope::cli {
namespace {

constexpr int panel_width = 460;
constexpr int panel_height = 360;
constexpr double left = 70;
constexpr double right = panel_width - 30;
constexpr double top = 55;
constexpr double bottom = panel_height - 55;

struct Curve {
  const char* title;
  /// Not finite where there is nothing to draw.
  std::vector<double> logs;
  std::vector<double> errors;
  std::optional<PowerLaw> law;
  /// Whether the axis shows the values rather than their logs.
  bool shows_values;
};

std::string text(double x, double y, const char* anchor, std::string_view words) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     words) +
         '\n';
}

std::string line(double x1, double y1, double x2, double y2, const char* colour) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}"/>)", x1, y1, x2, y2,
                     colour) +
         '\n';
}

std::string panel(const std::vector<std::int64_t>& sizes, const Curve& curve) {
  const std::optional<PowerLaw>& law = curve.law;
  const auto fitted = [&](std::int64_t size) {
    return law->log_prefactor + law->exponent * std::log(size);
  };
  const auto error = [&](std::size_t i) {
    return std::isfinite(curve.errors[i]) ? curve.errors[i] : 0;
  };
  std::vector<double> shown;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (!std::isfinite(curve.logs[i])) continue;
    shown.insert(shown.end(), {curve.logs[i] - error(i), curve.logs[i] + error(i)});
  }
  if (law) shown.insert(shown.end(), {fitted(law->sizes.front()), fitted(law->sizes.back())});
  const double middle = (left + right) / 2;
  std::string svg = text(middle, 20, "middle", curve.title);
  if (shown.empty()) return svg + text(middle, 180, "middle", "nothing to draw on a log scale");

  const double low = std::ranges::min(shown) - 0.01;
  const double high = std::ranges::max(shown) + 0.01;
  const auto y = [&](double log) { return std::lerp(bottom, top, (log - low) / (high - low)); };
  const auto x = [&](std::int64_t size) {
    if (sizes.size() == 1) return middle;
    const double first = std::log(sizes.front());
    return std::lerp(left + 10, right, (std::log(size) - first) / (std::log(sizes.back()) - first));
  };
  for (int step = 0; step <= 4; ++step) {
    const double log = std::lerp(low, high, step / 4.0);
    svg += line(left, y(log), right, y(log), "#ddd");
    svg += text(
        left - 6, y(log) + 4, "end",
        curve.shows_values ? fmt::format("{:.3g}", std::exp(log)) : fmt::format("{:.2f}", log));
  }
  double labelled = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double across = x(sizes[i]);
    if (across > labelled + 50) {
      svg += text(across, bottom + 20, "middle", fmt::to_string(fmt::group_digits(sizes[i])));
      labelled = across;
    }
    if (!std::isfinite(curve.logs[i])) continue;
    svg +=
        line(across, y(curve.logs[i] - error(i)), across, y(curve.logs[i] + error(i)), "#1f77b4");
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="#1f77b4"/>)", across,
                       y(curve.logs[i])) +
           '\n';
  }
  if (law) {
    const std::int64_t first = law->sizes.front();
    const std::int64_t last = law->sizes.back();
    svg += line(x(first), y(fitted(first)), x(last), y(fitted(last)), "#ff7f0e");
    svg += text(middle, 38, "middle",
                "exponent " + formatting::with_error(law->exponent, law->std_error));
  }
  return svg + text(middle, bottom + 42, "middle", "training rows");
}

std::string document(const std::vector<std::int64_t>& sizes, const std::vector<Curve>& curves) {
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" )"
      R"(font-size="12"><rect width="100%" height="100%" fill="white"/>)",
      panel_width * curves.size(), panel_height);
  for (std::size_t i = 0; i < curves.size(); ++i) {
    svg += fmt::format("\n<g transform=\"translate({})\">\n{}</g>", panel_width * i,
                       panel(sizes, curves[i]));
  }
  return svg + "\n</svg>\n";
}

}  // namespace

std::string scaling_svg(const ScalingResult& result) {
  std::vector<Curve> curves;
  if (!result.probability.empty()) {
    Curve curve{"Interpolation probability", {}, {}, result.probability_law, true};
    for (std::size_t i = 0; i < result.sizes.size(); ++i) {
      curve.logs.push_back(std::log(result.probability[i]));
      curve.errors.push_back(result.probability_std_error[i] / result.probability[i]);
    }
    curves.push_back(curve);
  }
  if (!result.log_volume.empty()) {
    curves.push_back({"Log hull volume", result.log_volume, result.log_volume_std_error,
                      result.volume_law, false});
  }
  return document(result.sizes, curves);
}

}  // namespace hullscope::cli
