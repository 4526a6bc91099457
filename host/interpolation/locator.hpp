#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "host/hull/priced_rows.hpp"
#include "host/interpolation/exact_locator.hpp"
#include "host/kernels/locate.hpp"
#include "host/search/search.hpp"

namespace hullscope::detail {

/// Points in the sites' coordinates, and what is known of their simplices.
struct Points {
  Points(std::vector<double> coordinates, std::size_t count, int rank)
      : coordinates(std::move(coordinates)),
        outcomes(count, Location::open),
        vertices(count * (rank + 1)),
        weights(count * (rank + 1)) {}

  std::vector<double> coordinates;
  std::vector<Location> outcomes;
  /// Rank + 1 sites and weights for each point that is found; a face is padded with -1 and 0.
  std::vector<int> vertices;
  std::vector<double> weights;
};

/// Finds points' simplices among sites of rank 1 or more. Each search takes the points listed in
/// `open`, and removes from the list those that it finds. The time limit interrupts it.
class Locator {
 public:
  /// Gives `sites`, which must outlive this, their perturbations.
  Locator(Backend& backend, Sites& sites);

  /// The first nudge for a point on the hull's boundary.
  static constexpr double least_nudge = 0x1p-40;
  /// The number of nearest sites to try first. It is about as many as lie in the smallest ball
  /// around a point that holds the circumsphere of its simplex.
  [[nodiscard]] static int first_seeds(int rank) { return 4 << std::min(rank, 8); }

  /// Searches among each point's `seeds` nearest sites alone.
  void search_nearby(Points& points, std::vector<std::int64_t>& open, int seeds);
  /// Searches among all the sites. See `LocateQuery::nudge`.
  void search(Points& points, std::vector<std::int64_t>& open, double nudge);
  /// The same with a nudge so large that the simplex may miss the point. The simplex is accepted
  /// only if its weights reproduce the point to within `allowed` times each column's deviation;
  /// otherwise the outcome stays as it was.
  void search_deeper(Points& points, std::vector<std::int64_t>& open, double nudge, double allowed);

  /// Uses exact arithmetic for the points whose solvers have failed, however long that takes.
  void retry_failures(Points& points, std::vector<std::int64_t>& open, double nudge);

 private:
  void choose_perturbations();
  /// Each site's perturbation at a share of 1.
  [[nodiscard]] std::vector<double> unit_perturbations() const;
  void perturb(const std::vector<double>& units, double share);
  /// Locates `count` probes, which are fixed points inside the hull, and returns how many have a
  /// tie. See `LocateQuery::site_error`.
  int count_ties(int count, double site_error);
  /// Decides the points that are tied, and with `failures` also those whose solvers have failed.
  void solve_exactly(Points& points, std::vector<std::int64_t>& open, double nudge, bool failures);

  /// The searches in float64 alone, which leave ties open.
  void solve_nearby(Points& points, std::vector<std::int64_t>& open, int seeds, double site_error);
  void solve(Points& points, std::vector<std::int64_t>& open, double nudge, double site_error);
  /// Calls run(kernel, count, progress) on batches of `size` points.
  template <class Solve>
  void in_batches(Points& points, std::vector<std::int64_t>& open, LocateQuery kernel, int size,
                  Solve run);
  /// The kernel, with its queries and outputs still to be set.
  [[nodiscard]] LocateQuery kernel_for(int seeds, int capacity, double nudge,
                                       double site_error) const;
  [[nodiscard]] std::size_t point_bytes(int seeds) const;
  const PricedRows& lifted();

  Backend& backend_;
  Sites& sites_;
  Buffer<double> coordinates_;
  Dataset rows_;
  NeighbourSearch neighbours_;
  Buffer<double> perturbations_;
  std::vector<double> centre_;
  std::vector<double> scales_;
  Buffer<double> lifting_arrays_;
  Lifting lifting_{};
  /// The sites in the scan's coordinates, once a search has needed them.
  std::vector<double> lifted_values_;
  std::optional<Dataset> lifted_rows_;
  std::shared_ptr<const PricedRows> lifted_;
  /// Made at the first tie.
  std::optional<ExactLocator> exact_;
};

}  // namespace hullscope::detail
