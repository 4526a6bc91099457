// Lists every simplex of the triangulation by gift wrapping (Chand and Kapur, "An algorithm for
// convex polytopes", 1970) on the lifted sites: the simplex beyond each facet is one pivot of the
// dual simplex method away. Unlike Qhull, this copes with coplanar points on the boundary, and it
// makes no simplex that it does not keep. Each simplex that float64 proposes is checked, and is
// replaced by the exact one if it is in doubt.

#include "host/interpolation/triangulation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "host/base/assert.hpp"
#include "host/interpolation/exact_locator.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::detail {
namespace {

/// A difference that is less than this share of its terms may be rounding.
constexpr double rounding = 1e-14;
/// Points are priced in runs of this many.
constexpr Eigen::Index run_length = 256;

/// Some affinely independent points, and the flattest affine function that equals their costs,
/// which are taken about the first of them.
class LiftedFace {
 public:
  LiftedFace(const LiftedSites& sites, int first)
      : sites_(sites),
        members_{first},
        origin_(sites.points.row(first)),
        axes_(origin_.size(), origin_.size()),
        slope_(Vector::Zero(origin_.size())) {}

  [[nodiscard]] const std::vector<int>& members() const { return members_; }

  void add(int point) {
    const Vector edge = edge_to(point);
    const Vector axis = normal_towards(edge);
    slope_ += gap(point, edge) / axis.dot(edge) * axis;
    axes_.col(rank()) = axis;
    members_.push_back(point);
  }

  /// The unit vector along the part of `direction` that is orthogonal to the face.
  [[nodiscard]] Vector normal_towards(Vector direction) const {
    for (int pass = 0; pass < 2; ++pass) {
      for (int k = 0; k < rank(); ++k) direction -= axes_.col(k).dot(direction) * axes_.col(k);
    }
    return direction.normalized();
  }

  /// The coordinate axis that is farthest from lying in the face.
  [[nodiscard]] Vector freest_axis() const {
    Eigen::Index axis = 0;
    axes_.leftCols(rank()).rowwise().squaredNorm().minCoeff(&axis);
    return Vector::Unit(axes_.rows(), axis);
  }

  /// Tilts the function about the face, raising it along `normal`, and returns the first point
  /// whose cost it touches. `start` is any point on that side of the face.
  [[nodiscard]] int first_point_touched(const Vector& normal, int start) const {
    int best = start;
    Vector edge = edge_to(start);
    double tilt = gap(start, edge) / normal.dot(edge);
    const Vector level_slope = slope_ + 2 * sites_.metric.cwiseProduct(origin_);
    Vector gradient(origin_.size());
    Vector excess(run_length);
    for (Eigen::Index first = 0; first < sites_.points.rows(); first += run_length) {
      const Eigen::Index count = std::min(run_length, sites_.points.rows() - first);
      gradient = level_slope + tilt * normal;
      const double level = sites_.costs[members_[0]] - origin_.dot(gradient) +
                           rounding * (sites_.metric.sum() + gradient.lpNorm<1>());
      excess.head(count) = sites_.costs.segment(first, count);
      excess.head(count).noalias() -= sites_.points.middleRows(first, count) * gradient;
      if (excess.head(count).minCoeff() > level) continue;
      for (auto point = static_cast<int>(first); point < first + count; ++point) {
        if (excess[point - first] > level) continue;
        edge = sites_.points.row(point).transpose() - origin_;
        const double height = normal.dot(edge);
        if (gap(point, edge) >= tilt * height || height <= rounding * edge.lpNorm<1>() ||
            has(point))
          continue;
        best = point;
        tilt = gap(point, edge) / height;
      }
    }
    return best;
  }

 private:
  [[nodiscard]] int rank() const { return static_cast<int>(members_.size()) - 1; }
  [[nodiscard]] bool has(int point) const {
    return std::find(members_.begin(), members_.end(), point) != members_.end();
  }
  [[nodiscard]] Vector edge_to(int point) const {
    return sites_.points.row(point).transpose() - origin_;
  }
  /// How far a point's cost is above the function.
  [[nodiscard]] double gap(int point, const Vector& edge) const {
    return edge.dot(sites_.metric.cwiseProduct(edge) - slope_) +
           (sites_.perturbations[point] - sites_.perturbations[members_[0]]);
  }

  const LiftedSites& sites_;
  std::vector<int> members_;
  Vector origin_;
  Matrix axes_;
  Vector slope_;
};

/// Builds a first simplex one vertex at a time. It starts from the point with the lowest
/// perturbation: with costs taken about that point, no other has a lower cost, so it is a vertex.
std::vector<int> first_simplex(const LiftedSites& sites) {
  const Matrix& points = sites.points;
  Eigen::Index first = 0;
  sites.perturbations.minCoeff(&first);
  LiftedFace face(sites, static_cast<int>(first));
  for (int k = 0; k < points.cols(); ++k) {
    const Vector normal = face.normal_towards(face.freest_axis());
    const Vector heights = (points.rowwise() - points.row(first)) * normal;
    Eigen::Index farthest = 0;
    heights.cwiseAbs().maxCoeff(&farthest);
    face.add(face.first_point_touched(heights[farthest] > 0 ? normal : -normal,
                                      static_cast<int>(farthest)));
  }
  return face.members();
}

std::vector<int> facet_opposite(std::vector<int> simplex, int corner) {
  simplex.erase(simplex.begin() + corner);
  return simplex;
}

/// `map` is the simplex's `barycentric_map`.
bool is_sliver(const Matrix& points, const std::vector<int>& simplex, const Matrix& map) {
  double change = 0;
  for (Eigen::Index c = 0; c < points.cols(); ++c) {
    double magnitude = 0;
    for (const int corner : simplex) magnitude = std::max(magnitude, std::fabs(points(corner, c)));
    change += map.row(c).cwiseAbs().maxCoeff() * magnitude * float64_roundoff;
  }
  return !map.allFinite() || change > sliver_weight_error;
}

class GiftWrapping {
 public:
  /// A facet is on the boundary if no point is beyond it by more than `margin` times its distance.
  GiftWrapping(const LiftedSites& sites, ExactLocator& exact, std::int64_t most_simplices,
               double margin)
      : sites_(sites),
        exact_(exact),
        points_(sites.points),
        most_simplices_(most_simplices),
        margin_(margin),
        is_vertex_(points_.rows()) {
    found_.size = static_cast<int>(points_.cols()) + 1;
  }

  /// Returns nothing if it finds a sliver, or if rounding made two simplices overlap or left a
  /// point out.
  std::optional<Triangulation> run(CallMonitor& monitor) {
    require_within_limit(points_.rows() - points_.cols());
    add(verified(first_simplex(sites_)));
    for (int s = 0; s < found_.count(); ++s) {
      const std::vector<int> simplex(found_.simplex(s).begin(), found_.simplex(s).end());
      const Matrix map = barycentric_map(points_, simplex);
      if (is_sliver(points_, simplex, map)) {
        sliver_ = simplex;
        return std::nullopt;
      }
      for (int corner = 0; corner < found_.size; ++corner) {
        const std::vector<int> facet = facet_opposite(simplex, corner);
        const Vector outwards = -map.col(corner).head(points_.cols()).normalized();
        found_.on_boundary.push_back(sides_[facet] == 1 && !cross(simplex, corner, outwards));
        if (overlaps_) return std::nullopt;
        monitor.report(static_cast<double>(vertex_count_) / static_cast<double>(points_.rows()));
      }
    }
    if (vertex_count_ < points_.rows()) return std::nullopt;
    return std::move(found_);
  }

  /// The corners of the sliver that stopped `run`, if one did.
  [[nodiscard]] const std::vector<int>& sliver() const { return sliver_; }

 private:
  /// The simplex itself, or if that is in doubt, the one that holds its centroid.
  std::vector<int> verified(std::vector<int> simplex) {
    if (exact_.is_clearly_simplex(simplex)) return simplex;
    // The sum's last entry is the number of corners, so it stands for their mean.
    ExactVector sum(found_.size);
    for (const int site : simplex) {
      const ExactVector corner = exact_point(sites_.source.at(site), found_.size - 1);
      for (int c = 0; c < found_.size; ++c) sum[c] = sum[c] + corner[c];
    }
    return exact_.locate(sum, simplex)->corners;
  }

  /// Adds the simplex beyond the facet opposite a corner, and says whether there is one.
  bool cross(const std::vector<int>& simplex, int corner, const Vector& outwards) {
    std::vector<int> facet = facet_opposite(simplex, corner);
    const std::optional<int> start = point_beyond(facet, outwards);
    if (!start) return false;
    LiftedFace face(sites_, facet[0]);
    for (std::size_t k = 1; k < facet.size(); ++k) face.add(facet[k]);
    facet.push_back(face.first_point_touched(face.normal_towards(outwards), *start));
    if (facet.back() == simplex[corner] || !exact_.is_clearly_simplex(facet)) {
      const std::optional<int> apex = exact_.neighbour(simplex, corner);
      if (!apex) return false;
      facet.back() = *apex;
    }
    add(std::move(facet));
    return true;
  }

  [[nodiscard]] std::optional<int> point_beyond(const std::vector<int>& facet,
                                                const Vector& outwards) const {
    for (Eigen::Index first = 0; first < points_.rows(); first += run_length) {
      const Eigen::Index count = std::min(run_length, points_.rows() - first);
      Eigen::ArrayXd heights = Eigen::ArrayXd::Zero(count);
      for (int k = 0; k < points_.cols(); ++k) {
        const auto edges = points_.col(k).segment(first, count).array() - points_(facet[0], k);
        heights += outwards[k] * edges - margin_ * edges.abs();
      }
      Eigen::Index highest = 0;
      if (heights.maxCoeff(&highest) > 0) return static_cast<int>(first + highest);
    }
    return std::nullopt;
  }

  void add(std::vector<int> simplex) {
    require_within_limit(found_.count() + 1);
    std::sort(simplex.begin(), simplex.end());
    for (int corner = 0; corner < found_.size; ++corner) {
      if (++sides_[facet_opposite(simplex, corner)] > 2) overlaps_ = true;
      if (!is_vertex_[simplex[corner]]) ++vertex_count_;
      is_vertex_[simplex[corner]] = true;
    }
    found_.corners.insert(found_.corners.end(), simplex.begin(), simplex.end());
  }

  void require_within_limit(std::int64_t simplices) const {
    if (simplices <= most_simplices_) return;
    throw InvalidInput(fmt::format(
        "{} distinct rows in {} dimensions make more than {} simplices, and the network has units "
        "for each: use fewer rows or dimensions, or raise max_simplices if memory allows",
        points_.rows(), points_.cols(), most_simplices_));
  }

  const LiftedSites& sites_;
  ExactLocator& exact_;
  const Matrix& points_;
  std::int64_t most_simplices_;
  double margin_;
  Triangulation found_;
  std::vector<int> sliver_;
  bool overlaps_ = false;
  /// How many of the simplices found so far have each facet.
  std::map<std::vector<int>, int> sides_;
  std::vector<bool> is_vertex_;
  std::int64_t vertex_count_ = 0;
};

}  // namespace

LiftedSites::LiftedSites(const Sites& sites)
    : source(sites),
      centre(sites.rank()),
      scale(sites.rank()),
      points(from_row_major(sites.coordinates, sites.rank())),
      perturbations(Vector::Map(sites.perturbations.data(), sites.count())) {
  for (int k = 0; k < sites.rank(); ++k) {
    const double low = points.col(k).minCoeff();
    const double high = points.col(k).maxCoeff();
    // Numbers within a factor of 2 subtract exactly. Any others are near enough to 0 as they are.
    centre[k] = high - low < std::min(std::abs(low), std::abs(high)) ? (low + high) / 2 : 0;
    scale[k] = std::ldexp(1.0, -std::ilogb(high - low));
    points.col(k) = (points.col(k).array() - centre[k]) * scale[k];
  }
  metric = scale.cwiseInverse().cwiseAbs2();
  costs = points.cwiseAbs2() * metric + perturbations;
}

// Each coordinate is measured from a corner where it is 0, so that it is as accurate as its facet
// allows, however small the simplex and however far its apex.
Matrix barycentric_map(const Matrix& points, std::span<const int> simplex) {
  const Eigen::Index rank = points.cols();
  const auto gradients = [&](int base) {
    Matrix edges(rank, rank);
    for (int j = 0; j < rank; ++j) {
      edges.row(j) = points.row(simplex[j < base ? j : j + 1]) - points.row(simplex[base]);
    }
    return inverse(edges);
  };
  Matrix map(rank + 1, rank + 1);
  map.topRightCorner(rank, rank) = gradients(0);
  map.col(0).head(rank) = gradients(1).col(0);
  for (int j = 0; j <= rank; ++j) {
    map(rank, j) = -points.row(simplex[j == 0 ? 1 : 0]).dot(map.col(j).head(rank));
  }
  return map;
}

Triangulation triangulate(const LiftedSites& sites, std::int64_t most_simplices,
                          CallMonitor& monitor) {
  HULLSCOPE_ASSERT(sites.source.rank() >= 1);
  // Rows that are coplanar but for rounding leave slivers on the boundary, whose own facets float64
  // may not resolve. The first margin is just above the rows' last digits, and a wider one leaves
  // more out.
  const double offset = sites.centre.cwiseProduct(sites.scale).lpNorm<Eigen::Infinity>();
  ExactLocator exact(sites.source, monitor);
  std::vector<std::int64_t> rows;
  for (const double margin : {std::min(1e-13 * (1 + offset), 1e-10), 1e-10, 1e-8, 1e-6}) {
    GiftWrapping walk(sites, exact, most_simplices, margin);
    if (auto found = walk.run(monitor)) return std::move(*found);
    rows.clear();
    for (const int site : walk.sliver()) rows.push_back(sites.source.rows[site]);
  }
  if (rows.empty())
    throw Error("the rows are too nearly degenerate for float64 to list their simplices");
  throw InvalidInput(fmt::format(
      "rows {} of x (counting from 0) make a simplex as thin as their last digit, which no network "
      "in float64 can follow; drop one of them",
      fmt::join(rows, ", ")));
}

}  // namespace hullscope::detail
