#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/membership.hpp"
#include "hullscope/network.hpp"

namespace hullscope {

namespace detail {
class Interpolant;
}

/// What a query outside the hull gets: NaN, or the answer for the nearest point of the hull.
enum class Outside { nan, project };

/// What becomes of equal rows of x whose rows of y differ by more than rounding.
enum class RepeatPolicy { error, mean };

struct InterpolatorOptions {
  /// As in `MembershipOptions`.
  std::optional<double> rank_tolerance;
  RepeatPolicy repeats = RepeatPolicy::error;
};

struct QueryOptions {
  Outside outside = Outside::nan;
};

/// What `predict` and `locate` both report.
struct InterpolationResult : RunInfo {
  /// The number of queries.
  std::int64_t rows = 0;
  std::int64_t inside_count = 0;
  /// Queries that the time limit or rounding left with no answer.
  std::int64_t undecided = 0;
  /// The dimension of the hull.
  int rank = 0;
  /// The number of columns of y.
  int outputs = 0;
  Outside outside = Outside::nan;

  std::vector<Status> status;
  /// With `Outside::project`, each query's distance to the hull: 0 inside, NaN where undecided.
  std::vector<double> distances;
};

struct PredictResult : InterpolationResult {
  /// rows x outputs, row-major; NaN for a query with no answer.
  std::vector<double> values;
};

struct LocateResult : InterpolationResult {
  /// rows x (rank + 1), row-major: the rows of x at the corners of each query's simplex, ascending;
  /// -1 for a query with no answer. A repeated row is known by its first copy. A projected query
  /// may have only the corners of its face, followed by -1 with weight 0.
  std::vector<std::int64_t> indices;
  /// Their barycentric weights, which are at least 0 and sum to 1; NaN for a query with no answer.
  std::vector<double> weights;
};

/// The continuous function that equals y at the rows of x, and is linear within each simplex of
/// their Delaunay triangulation. It finds each query's simplex without building the others.
///
/// It copies x and y, and borrows `context`, which must outlive it.
class SimplexInterpolator {
 public:
  /// Throws `InvalidInput` if equal rows of x have different rows of y, unless `repeats` is `mean`.
  SimplexInterpolator(Context& context, MatrixView x, MatrixView y,
                      const InterpolatorOptions& options = {});
  SimplexInterpolator(SimplexInterpolator&&) noexcept;
  SimplexInterpolator& operator=(SimplexInterpolator&&) noexcept;
  ~SimplexInterpolator();

  /// The dimension of the hull of x.
  [[nodiscard]] int rank() const;

  PredictResult predict(MatrixView queries, const QueryOptions& options = {});
  LocateResult locate(MatrixView queries, const QueryOptions& options = {});
  /// The values for queries that this interpolator has already located.
  [[nodiscard]] PredictResult predict(const LocateResult& located) const;

  /// Affine layers and ReLUs that equal `predict` on the hull. This needs every simplex, and throws
  /// `InvalidInput` if they are too many.
  [[nodiscard]] Network to_network(const NetworkOptions& options = {}) const;

 private:
  std::unique_ptr<detail::Interpolant> interpolant_;
};

}  // namespace hullscope
