// The simplex method on the lifted sites, with Edmonds's integer-preserving pivots ("Systems of
// distinct representatives and linear algebra", 1967). Sites are priced in float64 with a bound on
// the error, and exactly only where that leaves the sign open. A tie that is exact is broken as if
// site i's cost were raised by epsilon^(i + 1), after Edelsbrunner and Muecke ("Simulation of
// simplicity", 1990), so the triangulation is unique.

#include "host/interpolation/exact_locator.hpp"

#include <algorithm>
#include <cmath>

#include "host/base/assert.hpp"
#include "host/base/linear_algebra.hpp"

namespace hullscope::detail {
namespace {

Dyadic exact_dot(const ExactVector& a, const ExactVector& b) {
  Dyadic total;
  for (std::size_t c = 0; c < a.size(); ++c) total = total + a[c] * b[c];
  return total;
}

/// The corner with the most negative coordinate, or -1 if the simplex holds the point.
int farthest_facet(const ExactSimplex& simplex, const ExactVector& point) {
  const ExactVector weights = simplex.coordinates_of(point);
  const auto lowest = std::ranges::min_element(
      weights, [](const Dyadic& a, const Dyadic& b) { return (a - b).sign() < 0; });
  return lowest->sign() < 0 ? static_cast<int>(lowest - weights.begin()) : -1;
}

/// The lexicographic ratio test: the corner that a site with these coordinates replaces, so that
/// the simplex still holds targets[0] + epsilon targets[1] + epsilon^2 targets[2] + ...
int leaving_corner(const ExactSimplex& simplex, const ExactVector& entering,
                   const std::vector<ExactVector>& targets) {
  const auto leaves_sooner = [&](int a, int b) {
    for (const ExactVector& target : targets) {
      const Dyadic difference = exact_dot(simplex.functions[a], target) * entering[b] -
                                exact_dot(simplex.functions[b], target) * entering[a];
      if (difference.sign() != 0) return difference.sign() < 0;
    }
    return false;
  };
  int best = -1;
  for (int corner = 0; corner < std::ssize(entering); ++corner) {
    if (entering[corner].sign() > 0 && (best < 0 || leaves_sooner(corner, best))) best = corner;
  }
  return best;
}

}  // namespace

ExactVector exact_point(const double* coordinates, int rank) {
  ExactVector point(rank + 1, Dyadic(1.0));
  for (int c = 0; c < rank; ++c) point[c] = Dyadic(coordinates[c]);
  return point;
}

ExactSimplex::ExactSimplex(int rank)
    : corners(rank + 1, -1), functions(rank + 1, ExactVector(rank + 1)) {
  for (int c = 0; c <= rank; ++c) functions[c][c] = Dyadic(1.0);
}

ExactVector ExactSimplex::coordinates_of(const ExactVector& point) const {
  ExactVector coordinates;
  coordinates.reserve(functions.size());
  for (const ExactVector& function : functions) coordinates.push_back(exact_dot(function, point));
  return coordinates;
}

void ExactSimplex::replace(int corner, int site, const ExactVector& coordinates) {
  HULLSCOPE_ASSERT(0 <= corner && corner < std::ssize(corners));
  HULLSCOPE_ASSERT(coordinates[corner].sign() != 0);
  Dyadic pivot = coordinates[corner];
  if (pivot.sign() < 0) {
    pivot.negate();
    for (Dyadic& entry : functions[corner]) entry.negate();
  }
  for (int other = 0; other < std::ssize(corners); ++other) {
    if (other == corner) continue;
    for (std::size_t c = 0; c < corners.size(); ++c) {
      Dyadic& entry = functions[other][c];
      entry =
          exact_quotient(pivot * entry - coordinates[other] * functions[corner][c], determinant);
    }
  }
  determinant = std::move(pivot);
  corners[corner] = site;
}

Dyadic ExactLocator::cost(int site) const {
  ExactVector own = point(site);
  own.pop_back();
  return exact_dot(own, own) + Dyadic(sites_.perturbations[site]);
}

void ExactLocator::enter(ExactSimplex& simplex, int corner, int site) const {
  monitor_.poll();
  simplex.replace(corner, site, simplex.coordinates_of(point(site)));
}

ExactSimplex ExactLocator::simplex_from(std::span<const int> guess) const {
  ExactSimplex simplex(sites_.rank());
  for (const int site : guess) {
    for (int corner = 0; corner <= sites_.rank(); ++corner) {
      if (simplex.corners[corner] >= 0) continue;
      if (exact_dot(simplex.functions[corner], point(site)).sign() == 0) continue;
      enter(simplex, corner, site);
      break;
    }
  }
  for (int corner = 0; corner <= sites_.rank(); ++corner) {
    if (simplex.corners[corner] >= 0) continue;
    std::optional<int> site = site_on_side(simplex, corner, 1);
    if (!site) site = site_on_side(simplex, corner, -1);
    if (!site) throw InvalidInput("x is flatter than its rank says; raise rank_tolerance");
    enter(simplex, corner, *site);
  }
  return simplex;
}

std::optional<int> ExactLocator::positive_site(const ExactSimplex& simplex,
                                               const SiteFunction& function, const auto& exact,
                                               const auto& wins_tie) const {
  std::optional<int> best;
  double floor = 0;
  std::vector<int> doubtful;
  tree_.search(function, 0, [&](int site, double value, double error) {
    if (value > error && value + 2 * error > floor) {
      best = site;
      // A site that is higher only by rounding is not worth finding.
      floor = value + 2 * error;
    } else if (!best && std::ranges::count(simplex.corners, site) == 0) {
      doubtful.push_back(site);
    }
    return floor;
  });
  if (best) return best;
  Dyadic highest;
  for (const int site : doubtful) {
    Dyadic value = exact(site);
    if ((value - highest).sign() > 0 || (!best && value.sign() == 0 && wins_tie(site))) {
      best = site;
      highest = std::move(value);
    }
  }
  return best;
}

std::optional<int> ExactLocator::site_on_side(const ExactSimplex& simplex, int corner,
                                              int sign) const {
  ExactVector side = simplex.functions[corner];
  for (Dyadic& entry : side) entry = entry * Dyadic(sign);
  const int origin = std::max(simplex.corners[corner == 0 ? 1 : 0], 0);
  SiteFunction function{
      sites_.at(origin), {}, ratio(exact_dot(side, point(origin)), simplex.determinant), false};
  for (int c = 0; c < sites_.rank(); ++c) {
    function.slope.push_back(ratio(side[c], simplex.determinant));
  }
  return positive_site(
      simplex, function, [&](int site) { return exact_dot(side, point(site)); },
      [](int /*site*/) { return false; });
}

std::optional<int> ExactLocator::site_in_sphere(const ExactSimplex& simplex) const {
  const std::vector<int>& corners = simplex.corners;
  const Dyadic& determinant = simplex.determinant;
  ExactVector plane(corners.size());
  for (std::size_t corner = 0; corner < corners.size(); ++corner) {
    const Dyadic own = cost(corners[corner]);
    for (std::size_t c = 0; c < plane.size(); ++c) {
      plane[c] = plane[c] + own * simplex.functions[corner][c];
    }
  }
  SiteFunction function{sites_.at(corners[0]), {}, sites_.perturbations[corners[0]], true};
  for (int c = 0; c < sites_.rank(); ++c) {
    function.slope.push_back(
        ratio(plane[c] - determinant * Dyadic(2 * function.origin[c]), determinant));
  }
  const auto depth = [&](int site) {
    return exact_dot(plane, point(site)) - determinant * cost(site);
  };
  // A site's depth is the corners' costs, weighted by its barycentric coordinates, less its own
  // cost. The symbolic perturbation is largest for the lowest site number, so the lowest-numbered
  // site with a nonzero weight in that sum decides the sign.
  const auto wins_tie = [&](int site) {
    const ExactVector weights = simplex.coordinates_of(point(site));
    int first = site;
    int sign = -1;
    for (std::size_t corner = 0; corner < corners.size(); ++corner) {
      if (corners[corner] > first || weights[corner].sign() == 0) continue;
      first = corners[corner];
      sign = weights[corner].sign();
    }
    return sign > 0;
  };
  return positive_site(simplex, function, depth, wins_tie);
}

void ExactLocator::make_delaunay(ExactSimplex& simplex, const ExactVector& target) const {
  // The target is moved symbolically towards the first simplex's corners. It then lies on no facet,
  // so the method cannot cycle.
  std::vector<ExactVector> targets;
  if (farthest_facet(simplex, target) < 0) targets.push_back(target);
  for (const int site : simplex.corners) targets.push_back(point(site));
  while (const std::optional<int> site = site_in_sphere(simplex)) {
    enter(simplex, leaving_corner(simplex, simplex.coordinates_of(point(*site)), targets), *site);
  }
}

// The old circumsphere holds no site, so any site inside a new sphere through the facet is beyond
// the facet too, and can replace the same corner.
bool ExactLocator::cross(ExactSimplex& simplex, int corner) const {
  std::optional<int> site = site_on_side(simplex, corner, -1);
  if (!site) return false;
  for (; site; site = site_in_sphere(simplex)) enter(simplex, corner, *site);
  return true;
}

const ExactSimplex* ExactLocator::locate(const ExactVector& target, std::span<const int> guess) {
  HULLSCOPE_ASSERT(std::ssize(target) == sites_.rank() + 1);
  if (last_ && farthest_facet(*last_, target) < 0) return &*last_;
  const auto excludes = [&](const ExactVector& side) { return exact_dot(side, target).sign() < 0; };
  if (std::ranges::any_of(hull_sides_, excludes)) return nullptr;
  ExactSimplex simplex = simplex_from(guess);
  make_delaunay(simplex, target);
  for (int corner = 0; (corner = farthest_facet(simplex, target)) >= 0;) {
    if (cross(simplex, corner)) continue;
    constexpr std::size_t most_sides = 32;
    if (hull_sides_.size() == most_sides) hull_sides_.erase(hull_sides_.begin());
    hull_sides_.push_back(simplex.functions[corner]);
    return nullptr;
  }
  return &last_.emplace(std::move(simplex));
}

std::optional<int> ExactLocator::neighbour(std::span<const int> corners, int corner) const {
  ExactSimplex simplex = simplex_from(corners);
  const auto place = static_cast<int>(std::ranges::find(simplex.corners, corners[corner]) -
                                      simplex.corners.begin());
  if (!cross(simplex, place)) return std::nullopt;
  return simplex.corners[place];
}

// A sphere that misses the corners by some residuals misjudges another site's depth by their sum,
// weighted by the site's barycentric coordinates.
bool ExactLocator::is_clearly_simplex(std::span<const int> corners) const {
  HULLSCOPE_ASSERT(std::ssize(corners) == sites_.rank() + 1);
  const int rank = sites_.rank();
  const auto position = [&](int corner) { return Vector::Map(sites_.at(corners[corner]), rank); };
  const double level = sites_.perturbations[corners[0]];
  Matrix edges(rank, rank);
  Vector costs(rank);
  for (int j = 0; j < rank; ++j) {
    edges.row(j) = position(j + 1) - position(0);
    costs[j] = edges.row(j).squaredNorm() + (sites_.perturbations[corners[j + 1]] - level);
  }
  const Matrix gradients = inverse(edges);
  const Vector slope = gradients.lazyProduct(costs);
  const Vector sizes = edges.cwiseAbs().lazyProduct(slope.cwiseAbs()) + costs.cwiseAbs();
  const Vector residuals =
      (edges.lazyProduct(slope) - costs).cwiseAbs() + 8 * float64_roundoff * sizes;
  const Vector slope_error = 2 * gradients.cwiseAbs().lazyProduct(residuals);
  // A site of any depth is no farther than the sphere's diameter, nor than the sites spread.
  const double margin = slope_error.sum() * std::min(2 * slope.norm(), 4.0);
  if (!std::isfinite(margin)) return false;
  bool clear = true;
  const SiteFunction function{sites_.at(corners[0]), {slope.begin(), slope.end()}, level, true};
  tree_.search(function, -margin, [&](int site, double value, double error) {
    if (std::ranges::count(corners, site) > 0) return -margin;
    const Vector offset = Vector::Map(sites_.at(site), rank) - position(0);
    const Vector weights = gradients.transpose().lazyProduct(offset);
    clear = value + error + 2 * weights.cwiseAbs().dot(residuals) < 0;
    return clear ? -margin : infinity;
  });
  return clear;
}

}  // namespace hullscope::detail
