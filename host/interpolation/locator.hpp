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
  /// About as many sites as lie in a ball around a point that holds its circumsphere.
  [[nodiscard]] static int first_seeds(int rank) { return 4 << std::min(rank, 8); }

  /// From each point's `seeds` nearest sites alone.
  void search_nearby(Points& points, std::vector<std::int64_t>& open, int seeds);
  /// From all the sites. See `LocateQuery::nudge`.
  void search(Points& points, std::vector<std::int64_t>& open, double nudge);
  /// The same with a nudge so large that the simplex may miss the point. It is taken only if its
  /// weights come within `allowed` of each column's spread; otherwise the outcome stays as it was.
  void search_deeper(Points& points, std::vector<std::int64_t>& open, double nudge, double allowed);

  /// Exact arithmetic for the points whose solvers have failed, however long that takes.
  void retry_failures(Points& points, std::vector<std::int64_t>& open, double nudge);

 private:
  void choose_perturbations();
  /// Each site's perturbation at a share of 1.
  [[nodiscard]] std::vector<double> unit_perturbations() const;
  void perturb(const std::vector<double>& units, double share);
  /// How many of `count` fixed points of the hull have a tie. See `LocateQuery::blur`.
  int count_ties(int count, double blur);
  /// Decides the points that are tied, and with `failures` also those whose solvers have failed.
  void solve_exactly(Points& points, std::vector<std::int64_t>& open, double nudge, bool failures);

  /// The searches in float64 alone, which leave ties open.
  void solve_nearby(Points& points, std::vector<std::int64_t>& open, int seeds, double blur);
  void solve(Points& points, std::vector<std::int64_t>& open, double nudge, double blur);
  /// Calls run(kernel, count, progress) on batches of `size` points.
  template <class Solve>
  void in_batches(Points& points, std::vector<std::int64_t>& open, LocateQuery kernel, int size,
                  Solve run);
  /// Without its queries and outputs.
  [[nodiscard]] LocateQuery kernel_for(int seeds, int capacity, double nudge, double blur) const;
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
  std::optional<PricedRows> lifted_;
  /// Made at the first tie.
  std::optional<ExactLocator> exact_;
};

}  // namespace hullscope::detail
