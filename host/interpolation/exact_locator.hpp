#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/base/call_monitor.hpp"
#include "host/interpolation/dyadic.hpp"
#include "host/interpolation/site_tree.hpp"

namespace hullscope::detail {

/// A point followed by 1, or the coefficients of an affine function followed by its constant.
using ExactVector = std::vector<Dyadic>;

ExactVector exact_point(const double* coordinates, int rank);

/// Affinely independent sites, with their barycentric coordinates as exact affine functions.
struct ExactSimplex {
  /// It starts with no site: every corner is -1, and `functions` is the identity matrix.
  explicit ExactSimplex(int rank);

  /// A point's barycentric coordinates, times `determinant`.
  [[nodiscard]] ExactVector coordinates_of(const ExactVector& point) const;
  /// Puts a site with these `coordinates` at a corner, where its coordinate is not 0.
  void replace(int corner, int site, const ExactVector& coordinates);

  std::vector<int> corners;
  /// Each corner's barycentric coordinate, times `determinant`, which is positive.
  std::vector<ExactVector> functions;
  Dyadic determinant{1.0};
};

/// Answers questions about the triangulation that `Sites` defines, with no rounding error. It is
/// slow, and is asked only what float64 leaves in doubt.
class ExactLocator {
 public:
  /// `sites` has its perturbations, and must outlive this.
  ExactLocator(const Sites& sites, CallMonitor& monitor)
      : sites_(sites), monitor_(monitor), tree_(sites) {}

  /// A simplex that holds the target, or null if that is outside the hull. It is valid until the
  /// next call. The search starts from the sites in `guess`, which may be any.
  const ExactSimplex* locate(const ExactVector& target, std::span<const int> guess);

  /// The far corner of the simplex that shares the facet opposite `corner` with one of the
  /// triangulation's simplices. Nothing if the facet is on the hull's boundary.
  [[nodiscard]] std::optional<int> neighbour(std::span<const int> corners, int corner) const;

  /// Whether float64 is enough to show that these sites are a simplex of the triangulation.
  [[nodiscard]] bool is_clearly_simplex(std::span<const int> corners) const;

 private:
  [[nodiscard]] ExactVector point(int site) const {
    return exact_point(sites_.at(site), sites_.rank());
  }
  [[nodiscard]] Dyadic cost(int site) const;
  void enter(ExactSimplex& simplex, int corner, int site) const;
  /// Takes the independent sites of `guess`, and as many others as it needs.
  [[nodiscard]] ExactSimplex simplex_from(std::span<const int> guess) const;

  /// Finds a site, other than a corner, at which a function is positive and nearly highest.
  /// `exact(site)` gives a positive multiple of the function's value, and `wins_tie(site)` decides
  /// for a site where that is 0.
  [[nodiscard]] std::optional<int> positive_site(const ExactSimplex& simplex,
                                                 const SiteFunction& function, const auto& exact,
                                                 const auto& wins_tie) const;
  /// A site whose coordinate for this corner has the given sign.
  [[nodiscard]] std::optional<int> site_on_side(const ExactSimplex& simplex, int corner,
                                                int sign) const;
  /// A site whose cost is below the hyperplane through the lifted corners.
  [[nodiscard]] std::optional<int> site_in_sphere(const ExactSimplex& simplex) const;

  /// Pivots any simplex until it is one of the triangulation's. If it held the target, it still
  /// does.
  void make_delaunay(ExactSimplex& simplex, const ExactVector& target) const;
  /// Moves one of the triangulation's simplices across a facet, or returns false.
  bool cross(ExactSimplex& simplex, int corner) const;

  const Sites& sites_;
  CallMonitor& monitor_;
  SiteTree tree_;
  /// The last answer, which often serves the next target too.
  std::optional<ExactSimplex> last_;
  /// The last few affine functions that were proven not to be negative on the hull. They reject
  /// later targets at once. That saves much on a lattice, where the proof visits every site on the
  /// side.
  std::vector<ExactVector> hull_sides_;
};

}  // namespace hullscope::detail
