#include "host/hull/distances.hpp"

#include <algorithm>
#include <cmath>

#include "host/data/distinct_numbers.hpp"
#include "host/data/repeats.hpp"
#include "host/hull/exact_projection.hpp"
#include "host/hull/projector.hpp"
#include "host/hull/wide_projector.hpp"
#include "host/kernels/subtract_support.hpp"

namespace hullscope::detail {
namespace {

/// Float32 coordinates are trusted for a distance that is this many times their rounding.
constexpr double least_distance_in_roundings = 3e4;

/// Which of `project_wide`, where it suits the rows, and `project` to use. The second takes the
/// queries that the first leaves.
enum class Solvers { wide, general, both };

/// The solver finds the nearest point among float32 coordinates. Its weights are then applied to
/// the caller's own values, and the result measured along its normal, which usually leaves an error
/// of second order in the rounding. Distances that are not far above the rounding are left in
/// doubt.
class HullDistances {
 public:
  /// It measures the queries in `share`. `excluded_rows` is empty, or has an entry for each query,
  /// as in `ProjectionJob`.
  HullDistances(const Hull& hull, const PricedRows& rows, Range share,
                std::span<const std::int64_t> excluded_rows, RowSets excluded_sets,
                std::vector<double>& distances)
      : data_(hull.data()),
        backend_(data_.backend()),
        rows_(rows),
        scale_(hull.space().isometry.scale[0]),
        linear_part_(backend_, without_centre(hull.space().isometry)),
        share_(share),
        excluded_rows_(excluded_rows),
        excluded_sets_(excluded_sets),
        distances_(distances) {}

  [[nodiscard]] std::vector<ExactProjection>& doubtful() { return doubtful_; }

  void measure(const RowBlock& queries, std::vector<int> picks, Solvers solvers) {
    const Buffer<double> coordinates(backend_, std::size_t{1} * queries.count * rows_.width());
    rows_.mapper().apply(queries, {.exact = coordinates.data()});
    Buffer<std::int64_t> excluded(backend_, excluded_rows_.empty() ? 0 : queries.count);
    if (!excluded_rows_.empty())
      excluded.upload(excluded_rows_.subspan(queries.first, queries.count));

    ProjectionJob job = nearest_point_job(rows_, coordinates.data());
    job.excluded_rows = excluded.data();
    job.excluded_sets = excluded_sets_;
    job.wants_normals = true;
    job.consumer_bytes = sizeof(double) * (data_.width() + 1);
    job.consume = [&](const ProjectionBatch& batch) { record(batch, queries); };
    job.progress = [&](double share) {
      backend_.monitor().report(
          (static_cast<double>(queries.first - share_.first) + share * queries.count) /
          static_cast<double>(share_.count));
    };
    if (solvers != Solvers::general && suits_wide_projection(rows_))
      picks = project_wide(rows_, job, least_distance(), std::move(picks));
    if (solvers != Solvers::wide) project(rows_, job, std::move(picks));
  }

 private:
  static AffineMap without_centre(AffineMap map) {
    std::ranges::fill(map.centre, 0.0);
    return map;
  }

  [[nodiscard]] double least_distance() const {
    return least_distance_in_roundings *
           (rows_.rounding() + float64_roundoff * rows_.largest_norm());
  }

  /// Each query minus its nearest point of the hull, from the caller's own values.
  [[nodiscard]] Buffer<double> subtract_supports(const ProjectionBatch& batch,
                                                 const RowBlock& queries) const {
    const std::size_t count = batch.picks.size();
    const std::size_t capacity = batch.support_capacity;
    const std::size_t width = data_.width();
    Buffer<double> differences(backend_, count * width);
    differences.zero();
    const auto subtract = [&](const RowBlock& rows, const std::int64_t* places, std::size_t first,
                              std::size_t part) {
      const SubtractSupport kernel{rows,
                                   queries,
                                   batch.device_picks + first,
                                   batch.device_outcomes.data() + first,
                                   places,
                                   batch.support_weights.data() + first * capacity,
                                   batch.support_capacity,
                                   differences.data() + first * width};
      backend_.launch(kernel,
                      {static_cast<std::int64_t>(part), kernel.scratch_bytes(), data_.width()});
    };
    if (data_.loaded_bytes() == 0 && !data_.source()->is_divided() &&
        data_.rows() <= backend_.traits().block_rows) {
      subtract(data_.load(data_.own()).block, batch.support_rows.data(), 0, count);
      return differences;
    }
    // The back end cannot read the rows where they lie, so it gets copies of those that it needs.
    std::vector<std::int64_t> supports = batch.support_rows.download(count * capacity);
    for (std::size_t i = 0; i < count; ++i) {
      if (batch.outcomes[i] != Outcome::separated)
        std::fill_n(&supports[i * capacity], capacity, -1);
    }
    const std::size_t size =
        backend_.batch_size(std::ssize(batch.picks), capacity * (data_.stored_bytes() + 16));
    for (std::size_t first = 0; first < count; first += size) {
      const std::size_t part = std::min(size, count - first);
      const DistinctNumbers used({&supports[first * capacity], part * capacity});
      const Buffer<std::int64_t> places(backend_, {used.places.begin(), used.places.end()});
      subtract(data_.take(used.distinct).block, places.data(), first, part);
    }
    return differences;
  }

  void record(const ProjectionBatch& batch, const RowBlock& queries) {
    const int count = static_cast<int>(batch.picks.size());
    const int width = data_.width();
    const Buffer<double> differences = subtract_supports(batch, queries);
    const Buffer<double> components(backend_, count);
    linear_part_.apply({differences.data(), ElementType::float64, count, width, width, 0},
                       {.components = components.data(), .directions = batch.normals.data()});
    const std::vector<double> along_normals = components.download();
    std::optional<Supports> supports;
    for (std::size_t i = 0; i < batch.picks.size(); ++i) {
      const Outcome outcome = batch.outcomes[i];
      if (outcome == Outcome::open || outcome == Outcome::overflow) continue;
      const std::int64_t query = queries.first + batch.picks[i];
      const double distance = outcome == Outcome::separated ? along_normals[i] : 0;
      if (distance > least_distance()) {
        distances_[query] = distance / scale_;
        continue;
      }
      if (!supports) supports.emplace(batch);
      doubtful_.push_back(
          {query, supports->witness(i), excluded_rows_.empty() ? -1 : excluded_rows_[query]});
    }
  }

  const Dataset& data_;
  Backend& backend_;
  const PricedRows& rows_;
  double scale_;
  Mapper linear_part_;
  Range share_;
  std::span<const std::int64_t> excluded_rows_;
  RowSets excluded_sets_;
  std::vector<double>& distances_;
  std::vector<ExactProjection> doubtful_;
};

/// Fills in the NaN distances of the queries that `status` has outside. It is a collective.
std::vector<double> measure(const Hull& hull, const Dataset& queries,
                            const std::vector<Status>& status, std::vector<double> distances,
                            Solvers solvers, std::span<const std::int64_t> excluded_rows = {},
                            RowSets excluded_sets = {}) {
  const auto is_wanted = [&](std::int64_t query) {
    return status[query] == Status::outside && std::isnan(distances[query]);
  };
  std::int64_t first_wanted = 0;
  while (first_wanted < queries.rows() && !is_wanted(first_wanted)) ++first_wanted;
  if (first_wanted == queries.rows()) return distances;
  const auto rows = hull.prepare(Hull::Coordinates::euclidean);
  const Range share = hull.data().collective().share(queries.rows());
  HullDistances solver(hull, *rows, share, excluded_rows, excluded_sets, distances);
  queries.backend().monitor().begin_stage("distances");
  const auto measure_slice = [&](const RowBlock& slice) {
    std::vector<int> picks;
    for (int i = 0; i < slice.count; ++i) {
      if (is_wanted(slice.first + i)) picks.push_back(i);
    }
    solver.measure(slice, std::move(picks), solvers);
  };
  queries.in_slices(projection_query_bytes(queries), measure_slice, share);
  if (solvers == Solvers::wide) return distances;
  std::vector<ExactProjection>& doubtful = solver.doubtful();
  if (!excluded_rows.empty()) {
    // A held-out row has had no verdict yet. It is inside by the same rule as any other query.
    std::vector<ExactProjection> verdicts = doubtful;
    settle_verdicts(hull.data(), hull.space(), queries, verdicts);
    for (const ExactProjection& verdict : verdicts) {
      if (verdict.status == Status::inside) distances[verdict.query] = 0;
    }
    std::erase_if(doubtful, [&](const ExactProjection& one) { return distances[one.query] == 0; });
  }
  settle_distances(hull.data(), hull.space(), queries, doubtful);
  for (const ExactProjection& projection : doubtful) {
    if (projection.status == Status::outside) distances[projection.query] = projection.distance;
  }
  return hull.data().collective().join_shares(std::move(distances));
}

}  // namespace

std::vector<double> distances_to_hull(const Hull& hull, const Dataset& queries,
                                      const std::vector<Status>& status) {
  std::vector<double> distances(status.size());
  std::ranges::transform(status, distances.begin(), [](Status verdict) {
    return verdict == Status::inside ? 0 : not_a_number;
  });
  return measure(hull, queries, status, std::move(distances), Solvers::both);
}

MeasuredVerdicts decide_and_measure(const Hull& hull, const Dataset& queries,
                                    std::optional<double> tolerance, bool certificates) {
  if (tolerance || certificates || !spares_whitening(hull) || !has_quick_distances(hull)) {
    Verdicts verdicts = decide(hull, queries, tolerance, certificates);
    std::vector<double> distances = distances_to_hull(hull, queries, verdicts.status);
    return {std::move(verdicts), std::move(distances)};
  }
  const auto is_clear = [least = least_clear_distance(hull, queries)](double distance) {
    return distance > least;
  };
  // In a wide layer, the only queries that are inside are usually copies of rows.
  std::vector<Status> status;
  for (const bool copy : find_copies(hull.set(), queries))
    status.push_back(copy ? Status::inside : Status::outside);
  const std::vector<Status> trial = trial_of(status);
  std::vector<double> distances =
      measure(hull, queries, trial, std::vector(queries.rows(), not_a_number), Solvers::wide);
  const bool promising =
      std::ranges::count_if(distances, is_clear) == std::ranges::count(trial, Status::outside);
  if (promising) distances = measure(hull, queries, status, std::move(distances), Solvers::wide);
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (status[i] == Status::outside && !is_clear(distances[i])) status[i] = Status::undecided;
  }
  Verdicts verdicts = decide_rest(hull, queries, std::move(status), std::nullopt);
  for (std::size_t i = 0; i < distances.size(); ++i) {
    const Status verdict = verdicts.status[i];
    if (verdict != Status::outside) distances[i] = verdict == Status::inside ? 0 : not_a_number;
  }
  distances = measure(hull, queries, verdicts.status, std::move(distances),
                      promising ? Solvers::general : Solvers::both);
  return {std::move(verdicts), std::move(distances)};
}

std::vector<double> distances_without(const Hull& hull, const Dataset& queries,
                                      std::span<const std::int64_t> excluded_rows) {
  return measure(hull, queries, std::vector(queries.rows(), Status::outside),
                 std::vector(queries.rows(), not_a_number), Solvers::both, excluded_rows);
}

std::vector<double> quick_distances_without(const Hull& hull, const Dataset& queries,
                                            std::span<const std::int64_t> set_numbers,
                                            RowSets sets) {
  return measure(hull, queries, std::vector(queries.rows(), Status::outside),
                 std::vector(queries.rows(), not_a_number), Solvers::wide, set_numbers, sets);
}

std::vector<double> subspace_residuals(const Hull& hull, const Dataset& queries) {
  const AffineMap& isometry = hull.space().isometry;
  std::vector<double> residuals =
      Mapper(queries.backend(), isometry.left_out()).collect(queries, &CoordinateOutputs::norms);
  for (double& residual : residuals) residual /= isometry.scale[0];
  return residuals;
}

}  // namespace hullscope::detail
