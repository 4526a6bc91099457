#pragma once

#include <functional>
#include <vector>

#include "host/interpolation/sites.hpp"

namespace hullscope::detail {

/// The function level + slope . z of a site, where z is its offset from `origin`. With `lifted`,
/// the site's cost about `origin` is subtracted, so that it is positive inside a sphere. Each
/// coefficient may be a few roundings off.
struct SiteFunction {
  const double* origin;
  std::vector<double> slope;
  double level;
  bool lifted;
};

/// A k-d tree, which finds the sites where such a function is high without visiting the others.
class SiteTree {
 public:
  /// Receives a site, the function's value there and a bound on that value's error. Returns the
  /// value below which no more sites are wanted.
  using Visitor = std::function<double(int site, double value, double error)>;

  /// `sites` must outlive this.
  explicit SiteTree(const Sites& sites);

  /// Visits every site whose true value may be `floor` or more, the high ones tending to be first.
  void search(const SiteFunction& function, double floor, const Visitor& visit) const;

 private:
  /// It holds the sites from `first` to before `last` in `order_`. Its children are the nodes
  /// `child` and `child` + 1, unless that is 0.
  struct Node {
    int first;
    int last;
    int child = 0;
    double least_perturbation = 0;
  };

  struct Estimate {
    double value;
    double error;
  };

  /// The function's maximum over a box, for sites with this perturbation.
  [[nodiscard]] Estimate highest(const SiteFunction& function, const double* low,
                                 const double* high, double perturbation) const;

  const Sites& sites_;
  std::vector<int> order_;
  std::vector<Node> nodes_;
  /// For each node, its sites' least coordinates and then their greatest.
  std::vector<double> boxes_;
};

}  // namespace hullscope::detail
