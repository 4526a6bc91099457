#pragma once

// Simplices of the triangulation that have been found, and the search for the one that holds a
// point. The sites' k-d tree cuts space into cells that are about as large as the simplices, and
// each simplex is listed in the cells that it reaches.

#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

#include "host/interpolation/locator.hpp"

namespace hullscope::detail {

/// A simplex with the gradients of its barycentric coordinates.
template <int Rank>
struct KnownSimplex {
  using Corners = std::array<int, Rank + 1>;
  using Square = Eigen::Matrix<double, Rank, Rank>;

  /// The sorted corners of a point's simplex, if it has been found in a whole one.
  static std::optional<Corners> corners_of(const Points& points, std::int64_t point) {
    Corners corners;
    std::copy_n(&points.vertices[point * (Rank + 1)], Rank + 1, corners.begin());
    std::ranges::sort(corners);
    if (points.outcomes[point] != Location::found || corners[0] < 0) return std::nullopt;
    return corners;
  }

  /// Nothing if the simplex is so thin that these weights would be less accurate than a solver's.
  /// It is not inlined, so that every caller gets the same bits.
  [[gnu::noinline]] static std::optional<KnownSimplex> of(const Sites& sites, Corners corners) {
    KnownSimplex simplex{corners};
    std::copy_n(sites.at(corners[0]), Rank, simplex.origin.data());
    Square edges;
    for (int j = 0; j < Rank; ++j) {
      for (int c = 0; c < Rank; ++c) edges(c, j) = sites.at(corners[j + 1])[c] - simplex.origin[c];
    }
    // Scaling the rows keeps the determinant in range, and makes the test independent of units.
    const auto scales = edges.cwiseAbs().rowwise().maxCoeff().cwiseInverse().eval();
    const Square inverse = (scales.asDiagonal() * edges).eval().inverse();
    // The determinant of three edges can cancel by the square of the condition number.
    if (!(inverse.cwiseAbs().sum() < (Rank < 3 ? 256 : 64))) return std::nullopt;
    simplex.gradients = inverse * scales.asDiagonal();
    return simplex;
  }

  /// Writes the weights of consecutive points for as long as they are inside by far more than their
  /// rounding, and returns how many are.
  [[gnu::noinline]] int weigh(const double* coordinates, int count, double* out) const {
    constexpr double margin = 1e-9;
    for (int point = 0; point < count; ++point, coordinates += Rank, out += Rank + 1) {
      std::array<double, Rank + 1> weights{1};
      double least = 1;
#pragma GCC unroll 3
      for (int j = 0; j < Rank; ++j) {
#pragma GCC unroll 3
        for (int c = 0; c < Rank; ++c)
          weights[j + 1] += gradients(j, c) * (coordinates[c] - origin[c]);
        weights[0] -= weights[j + 1];
        least = std::min(least, weights[j + 1]);
      }
      if (!(std::min(weights[0], least) > margin)) return point;
#pragma GCC unroll 4
      for (int j = 0; j <= Rank; ++j) out[j] = weights[j];
    }
    return count;
  }

  /// Records this as a point's simplex, if the point is clearly inside.
  bool answer(Points& points, std::int64_t point) const {
    if (weigh(&points.coordinates[point * Rank], 1, &points.weights[point * (Rank + 1)]) == 0)
      return false;
    std::ranges::copy(corners, &points.vertices[point * (Rank + 1)]);
    points.outcomes[point] = Location::found;
    return true;
  }

  Corners corners;
  std::array<double, Rank> origin{};
  Square gradients = Square::Zero();
};

/// The leaves of a complete k-d tree, with one or two sites in each. Node i has the children 2 i
/// and 2 i + 1.
class Cells {
 public:
  explicit Cells(const Sites& sites)
      : splits_(std::bit_floor(static_cast<std::size_t>(sites.count()))) {
    std::vector<int> order(sites.count());
    std::iota(order.begin(), order.end(), 0);
    split(sites, 1, order);
  }

  [[nodiscard]] int count() const { return static_cast<int>(splits_.size()); }

  /// Points descend the tree this many at a time, so that their waits overlap.
  static constexpr std::size_t group = 32;

  /// Writes the cells of some points, where point i has the coordinates at point_at(i).
  void find(std::size_t points, const auto& point_at, int* cells) const {
    for (std::size_t first = 0; first < points; first += group) {
      const std::size_t end = std::min(first + group, points);
      std::fill(cells + first, cells + end, 1);
      while (cells[first] < count()) {
        for (std::size_t i = first; i < end; ++i) {
          const Split& split = splits_[cells[i]];
          const bool above = point_at(i)[split.axis] > split.value;
          cells[i] = 2 * cells[i] + static_cast<int>(above);
        }
      }
      for (std::size_t i = first; i < end; ++i) cells[i] -= count();
    }
  }

  /// Calls visit(cell) for those that the bounding box of some sites reaches.
  template <class Visit>
  void around(const Sites& sites, std::span<const int> corners, Visit visit, int node = 1) const {
    if (node >= count()) return visit(node - count());
    const Split& split = splits_[node];
    const auto above = std::ranges::count_if(
        corners, [&](int site) { return sites.at(site)[split.axis] > split.value; });
    if (above < std::ssize(corners)) around(sites, corners, visit, 2 * node);
    if (above > 0) around(sites, corners, visit, 2 * node + 1);
  }

 private:
  struct Split {
    double value;
    int axis;
  };

  void split(const Sites& sites, int node, std::span<int> members) {
    if (node >= count()) return;
    int axis = 0;
    double widest = 0;
    const auto along = [&](int c) { return [&sites, c](int site) { return sites.at(site)[c]; }; };
    for (int c = 0; c < sites.rank(); ++c) {
      const auto [low, high] = std::ranges::minmax(members, {}, along(c));
      if (const double extent = sites.at(high)[c] - sites.at(low)[c]; extent > widest) {
        widest = extent;
        axis = c;
      }
    }
    const std::size_t half = members.size() / 2;
    std::ranges::nth_element(members, members.begin() + (half - 1), {}, along(axis));
    splits_[node] = {sites.at(members[half - 1])[axis], axis};
    split(sites, 2 * node, members.first(half));
    split(sites, 2 * node + 1, members.subspan(half));
  }

  std::vector<Split> splits_;
};

/// The simplices of some points, listed by the cells that they reach.
template <int Rank>
class SimplexIndex {
 public:
  using Simplex = KnownSimplex<Rank>;

  SimplexIndex(const Sites& sites, const Cells& cells, const Points& points,
               std::span<const std::int64_t> solved)
      : starts_(cells.count() + 1) {
    std::vector<typename Simplex::Corners> found;
    for (const std::int64_t point : solved) {
      const auto corners = Simplex::corners_of(points, point);
      if (corners && (found.empty() || found.back() != *corners)) found.push_back(*corners);
    }
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    std::vector<std::pair<int, int>> entries;
    for (const auto& corners : found) {
      const std::optional<Simplex> simplex = Simplex::of(sites, corners);
      if (!simplex) continue;
      cells.around(sites, corners, [&](int cell) {
        // Trying more than this many costs as much as solving does.
        constexpr int most_in_cell = 128;
        if (starts_[cell] == most_in_cell) return;
        ++starts_[cell];
        entries.emplace_back(cell, static_cast<int>(simplices_.size()));
      });
      simplices_.push_back(*simplex);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    listed_.resize(entries.size());
    for (const auto& [cell, simplex] : entries) listed_[--starts_[cell]] = simplex;
  }

  /// Answers those of some points that it can. Neighbours in the list often share a simplex.
  void answer(Points& points, std::span<const std::int64_t> listed, const int* cells) const {
    const Simplex* last = nullptr;
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (last != nullptr && last->answer(points, listed[i])) continue;
      last = first_in(cells[i], [&](const Simplex& one) { return one.answer(points, listed[i]); });
    }
  }

  /// The first of a cell's simplices that passes the test, or null.
  const Simplex* first_in(int cell, const auto& test) const {
    for (std::int64_t j = starts_[cell]; j < starts_[cell + 1]; ++j) {
      if (test(simplices_[listed_[j]])) return &simplices_[listed_[j]];
    }
    return nullptr;
  }

 private:
  std::vector<Simplex> simplices_;
  std::vector<std::int64_t> starts_;
  std::vector<int> listed_;
};

}  // namespace hullscope::detail
