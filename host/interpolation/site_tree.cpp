// Branch and bound over a k-d tree. The function is a sum of one term for each coordinate, so its
// maximum over a box is found one coordinate at a time, together with a bound on the rounding
// error.

#include "host/interpolation/site_tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/base/assert.hpp"

namespace hullscope::detail {

SiteTree::SiteTree(const Sites& sites)
    : sites_(sites), order_(sites.count()), nodes_{{0, sites.count()}} {
  HULLSCOPE_ASSERT(std::ssize(sites.perturbations) == sites.count());
  constexpr int leaf_sites = 16;
  const int rank = sites.rank();
  std::iota(order_.begin(), order_.end(), 0);
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const int first = nodes_[index].first;
    const int last = nodes_[index].last;
    boxes_.insert(boxes_.end(), rank, infinity);
    boxes_.insert(boxes_.end(), rank, -infinity);
    double* low = &boxes_[2 * index * rank];
    double* high = low + rank;
    for (int i = first; i < last; ++i) {
      for (int c = 0; c < rank; ++c) {
        low[c] = std::min(low[c], sites.at(order_[i])[c]);
        high[c] = std::max(high[c], sites.at(order_[i])[c]);
      }
      nodes_[index].least_perturbation =
          std::min(nodes_[index].least_perturbation, sites.perturbations[order_[i]]);
    }
    if (last - first <= leaf_sites) continue;
    int widest = 0;
    for (int c = 1; c < rank; ++c) {
      if (high[c] - low[c] > high[widest] - low[widest]) widest = c;
    }
    const int middle = std::midpoint(first, last);
    std::nth_element(order_.begin() + first, order_.begin() + middle, order_.begin() + last,
                     [&](int a, int b) { return sites.at(a)[widest] < sites.at(b)[widest]; });
    nodes_[index].child = static_cast<int>(nodes_.size());
    nodes_.push_back({first, middle});
    nodes_.push_back({middle, last});
  }
}

SiteTree::Estimate SiteTree::highest(const SiteFunction& function, const double* low,
                                     const double* high, double perturbation) const {
  const double lift = function.lifted ? 1 : 0;
  double value = function.level - lift * perturbation;
  double size = std::fabs(function.level) + lift * std::fabs(perturbation);
  for (int c = 0; c < sites_.rank(); ++c) {
    const double slope = function.slope[c];
    const double from = low[c] - function.origin[c];
    const double to = high[c] - function.origin[c];
    const double peak = function.lifted ? slope / 2 : std::copysign(infinity, slope);
    const double z = std::clamp(peak, from, to);
    const double farthest = std::max(-from, to);
    value += z * (slope - lift * z);
    size += farthest * (std::fabs(slope) + lift * farthest);
  }
  // The constant covers underflow. After an overflow nothing is known.
  const double error = (sites_.rank() + 16) * float64_roundoff * size + 1e-300;
  return std::isfinite(error) ? Estimate{value, error} : Estimate{0, infinity};
}

void SiteTree::search(const SiteFunction& function, double floor, const Visitor& visit) const {
  const std::size_t rank = sites_.rank();
  const auto bounded = [&](int index) {
    const double* box = &boxes_[2 * rank * index];
    const Estimate top = highest(function, box, box + rank, nodes_[index].least_perturbation);
    return std::pair(top.value + top.error, index);
  };
  std::vector<std::pair<double, int>> pending{{infinity, 0}};
  while (!pending.empty()) {
    const auto [bound, index] = pending.back();
    pending.pop_back();
    if (bound < floor) continue;
    const Node& node = nodes_[index];
    if (node.child > 0) {
      const auto left = bounded(node.child);
      const auto right = bounded(node.child + 1);
      pending.push_back(std::min(left, right));
      pending.push_back(std::max(left, right));
      continue;
    }
    for (int i = node.first; i < node.last; ++i) {
      const int site = order_[i];
      const Estimate own =
          highest(function, sites_.at(site), sites_.at(site), sites_.perturbations[site]);
      if (own.value + own.error >= floor) floor = visit(site, own.value, own.error);
    }
  }
}

}  // namespace hullscope::detail
