#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope {

enum class Status : std::uint8_t { outside = 0, inside = 1, undecided = 2 };

/// The witness of one verdict, in the caller's coordinates. It is empty for an undecided row.
struct Certificate {
  /// Inside: at most rank + 1 training rows ...
  std::vector<std::int64_t> indices;
  /// ... and their weights, which are positive, sum to 1 and reproduce the query (with
  /// `components`, its projection) to within the rounding of those rows and the query.
  std::vector<double> weights;
  /// Outside: a unit vector with normal . x < offset < normal . query for every training row x.
  std::vector<double> normal;
  double offset = 0;
};

struct MembershipOptions {
  /// Measure in the training set's first principal directions (centred, not rescaled).
  std::optional<int> components;
  /// Also find each row's Euclidean distance to the hull.
  bool distances = false;
  /// Also return each verdict's witness.
  bool certificates = false;
  /// In whitened units: a row within half of this from the hull is inside, and one beyond it is
  /// outside. By default, and below the solver's float32 rounding, a row is inside only if weights
  /// reproduce it to within the rounding of the values involved.
  std::optional<double> tolerance;
  /// A direction that varies by less than this share of the columns' spread is flat. By default,
  /// only one that the rounding of the values explains is.
  std::optional<double> rank_tolerance;
  /// Where to put `MembershipResult::status` instead; `inside` then stays empty too.
  OutputView<Status> status_out;
  /// Where to put `MembershipResult::distances` instead.
  OutputView<double> distances_out;
};

struct MembershipResult : RunInfo {
  /// The share of test rows that are inside; NaN if any row has no verdict.
  double probability = 0;
  /// Wilson's 95% interval, widened to count undecided rows either way.
  std::array<double, 2> interval{};
  std::int64_t rows = 0;
  std::int64_t inside_count = 0;
  /// Rows with no verdict, or with no distance where one was asked for.
  std::int64_t undecided = 0;
  /// The dimension of the hull that was tested.
  int rank = 0;
  /// In whitened units, and within the affine hull, no row that is inside is farther than this from
  /// the hull.
  double tolerance = 0;
  /// The number of principal directions, if the rows were projected.
  std::optional<int> components;
  /// The share of the training set's variance in those directions.
  double explained_variance = 1;
  /// Why no row is inside, when the data shows a reason.
  std::string note;

  std::vector<Status> status;
  /// 1 where `status` is inside, 0 elsewhere.
  std::vector<std::uint8_t> inside;
  /// On request: 0 inside, NaN where undecided. With `components`, within that subspace.
  std::vector<double> distances;
  /// With `components`: each row's distance from that subspace.
  std::vector<double> residuals;
  /// On request.
  std::vector<Certificate> certificates;
};

/// Decides for each row of `test` whether it lies in the convex hull of the rows of `train`.
MembershipResult hull_membership(Context& context, MatrixView train, MatrixView test,
                                 const MembershipOptions& options = {});

}  // namespace hullscope
