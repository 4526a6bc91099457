#include "host/interpolation/lattice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace hullscope::detail {
namespace {

/// The base-2 logs of an axis's shortest and longest step, and of its length.
struct Steps {
  double shortest = infinity;
  double longest = -infinity;
  double length = 0;
};

struct Cell {
  /// The base-2 log of its long side over its short one.
  double thinness = -infinity;
  std::size_t short_axis = 0;
  std::size_t long_axis = 0;
};

Cell thinnest_cell(const std::vector<Steps>& axes, const std::vector<double>& stretch) {
  Cell worst;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    for (std::size_t b = 0; b < axes.size(); ++b) {
      const double thinness = axes[b].longest + stretch[b] - axes[a].shortest - stretch[a];
      if (a != b && thinness > worst.thinness) worst = {thinness, a, b};
    }
  }
  return worst;
}

}  // namespace

std::vector<double> lattice_stretch(const Sites& sites, const std::vector<int>& columns) {
  std::vector<std::set<double>> levels(sites.rank());
  double points = 1;
  for (int site = 0; site < sites.count(); ++site) {
    points = 1;
    for (int c = 0; c < sites.rank(); ++c) {
      levels[c].insert(sites.at(site)[c]);
      points *= static_cast<double>(levels[c].size());
    }
    if (points > 2.0 * sites.count()) return {};
  }
  std::vector<Steps> axes;
  for (const std::set<double>& values : levels) {
    const std::vector<double> sorted(values.begin(), values.end());
    const double rounding = 1e-14 * std::max(-sorted.front(), sorted.back());
    Steps& steps = axes.emplace_back(Steps{.length = std::log2(sorted.back() - sorted.front())});
    for (std::size_t i = 1; i < sorted.size(); ++i) {
      if (sorted[i] - sorted[i - 1] <= rounding) continue;
      steps.shortest = std::min(steps.shortest, std::log2(sorted[i] - sorted[i - 1]));
      steps.longest = std::max(steps.longest, std::log2(sorted[i] - sorted[i - 1]));
    }
    if (steps.shortest == infinity) return {};
  }
  std::vector<double> stretch(axes.size());
  if (thinnest_cell(axes, stretch).thinness <= most_narrowing - 2) return {};

  double widest = -infinity;
  for (std::size_t c = 0; c < axes.size(); ++c) {
    stretch[c] = -std::round((axes[c].shortest + axes[c].longest) / 2);
    widest = std::max(widest, std::floor(axes[c].length + stretch[c]));
  }
  const Cell worst = thinnest_cell(axes, stretch);
  if (worst.thinness > most_narrowing + 1 && points == sites.count()) {
    throw InvalidInput(fmt::format(
        "x is a lattice whose steps in columns {} and {} (counting from 0) are so uneven that "
        "float64 "
        "cannot triangulate its thinnest cells consistently; take the logarithm of such columns",
        columns[std::min(worst.short_axis, worst.long_axis)],
        columns[std::max(worst.short_axis, worst.long_axis)]));
  }
  for (double& factor : stretch) factor = std::exp2(factor - widest);
  return stretch;
}

}  // namespace hullscope::detail
