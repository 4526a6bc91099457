#include "host/hull/distances.hpp"

#include <algorithm>
#include <numeric>

#include "host/frame/distinct_numbers.hpp"
#include "host/hull/projector.hpp"
#include "host/kernels/subtract_support.hpp"

namespace hullscope::detail {
namespace {

/// The solver finds the nearest point among float32 coordinates. Its weights are then applied to
/// the caller's own values, and the result measured along its normal. That leaves an error of
/// second order in the rounding, even where one column's rounding exceeds the distance.
class Surveyor {
 public:
  /// It measures the queries in `share`.
  Surveyor(Hull& hull, Range share, std::vector<double>& distances)
      : data_(hull.data()),
        backend_(data_.backend()),
        rows_(hull.euclidean()),
        scale_(hull.space().isometry.scale[0]),
        linear_part_(backend_, without_centre(hull.space().isometry)),
        share_(share),
        distances_(distances) {}

  /// If `step` is positive, query i leaves out row i * step.
  void measure(const RowBlock& queries, std::vector<int> picks, std::int64_t step) {
    const Buffer<double> coordinates(backend_, std::size_t{1} * queries.count * rows_.width());
    rows_.mapper().apply(queries, {.exact = coordinates.data()});
    std::vector<std::int64_t> own_rows;
    for (int i = 0; i < queries.count && step > 0; ++i)
      own_rows.push_back((queries.first + i) * step);
    const Buffer<std::int64_t> excluded(backend_, own_rows);

    ProjectionJob job;
    job.inside_radius = 1e-13 * rows_.typical_norm();
    job.queries = coordinates.data();
    job.excluded_rows = excluded.data();
    job.wants_support = job.wants_normals = true;
    job.consumer_bytes = 2 * sizeof(double) * data_.width();
    job.consume = [&](const ProjectionBatch& batch) { record(batch, queries); };
    job.progress = [&](double share) {
      backend_.watch().report(
          (static_cast<double>(queries.first - share_.first) + share * queries.count) /
          static_cast<double>(share_.count));
    };
    project(rows_, job, std::move(picks));
  }

 private:
  static AffineMap without_centre(AffineMap map) {
    std::ranges::fill(map.centre, 0.0);
    return map;
  }

  /// Each query minus its nearest point of the hull, from the caller's own values.
  [[nodiscard]] Buffer<double> subtract_supports(const ProjectionBatch& batch,
                                                 const RowBlock& queries) const {
    const std::size_t count = batch.picks.size();
    const std::size_t capacity = batch.support_capacity;
    const std::size_t width = data_.width();
    std::vector<std::int64_t> supports = batch.support_rows.download(count * capacity);
    for (std::size_t i = 0; i < count; ++i) {
      if (batch.outcomes[i] != Outcome::separated)
        std::fill_n(&supports[i * capacity], capacity, -1);
    }
    Buffer<double> differences(backend_, count * width);
    differences.zero();
    const std::size_t size =
        backend_.batch_size(std::ssize(batch.picks), capacity * (data_.stored_bytes() + 16));
    for (std::size_t first = 0; first < count; first += size) {
      const std::size_t part = std::min(size, count - first);
      const DistinctNumbers used({&supports[first * capacity], part * capacity});
      const HeldRows rows = data_.take(used.distinct);
      const Buffer<int> places(backend_, used.places);
      const SubtractSupport subtract{rows.block,
                                     queries,
                                     batch.device_picks + first,
                                     places.data(),
                                     batch.support_weights.data() + first * capacity,
                                     batch.support_capacity,
                                     differences.data() + first * width};
      backend_.launch(subtract,
                      {static_cast<std::int64_t>(part), subtract.scratch_bytes(), data_.width()});
    }
    return differences;
  }

  void record(const ProjectionBatch& batch, const RowBlock& queries) {
    const int count = static_cast<int>(batch.picks.size());
    const int width = data_.width();
    const Buffer<double> differences = subtract_supports(batch, queries);
    const std::size_t kept = rows_.width();
    const Buffer<double> mapped(backend_, count * kept);
    linear_part_.apply({differences.data(), ElementType::float64, count, width, width, 0},
                       {.exact = mapped.data()});
    const std::vector<double> offsets = mapped.download();
    const std::vector<double> normals = batch.normals.download();
    for (std::size_t i = 0; i < batch.picks.size(); ++i) {
      double& distance = distances_[queries.first + batch.picks[i]];
      if (batch.outcomes[i] == Outcome::inside) distance = 0;
      if (batch.outcomes[i] != Outcome::separated) continue;
      const double* offset = &offsets[i * kept];
      distance = std::max(std::inner_product(offset, offset + kept, &normals[i * kept], 0.0), 0.0) /
                 scale_;
    }
  }

  const Dataset& data_;
  Backend& backend_;
  const PricedRows& rows_;
  double scale_;
  Mapper linear_part_;
  Range share_;
  std::vector<double>& distances_;
};

std::vector<double> measure(Hull& hull, const Dataset& queries, const std::vector<Status>& status,
                            std::int64_t step) {
  std::vector<double> distances(status.size());
  std::ranges::transform(status, distances.begin(), [](Status verdict) {
    return verdict == Status::inside ? 0 : not_a_number;
  });
  if (std::ranges::find(status, Status::outside) == status.end()) return distances;
  Ranks& ranks = hull.data().ranks();
  const Range share = ranks.share(queries.rows());
  Surveyor surveyor(hull, share, distances);
  queries.backend().watch().begin_stage("distances");
  const auto measure_slice = [&](const RowBlock& slice) {
    std::vector<int> picks;
    for (int i = 0; i < slice.count; ++i) {
      if (status[slice.first + i] == Status::outside) picks.push_back(i);
    }
    surveyor.measure(slice, std::move(picks), step);
  };
  queries.in_slices(projection_query_bytes(queries), measure_slice, share);
  return ranks.join_shares(std::move(distances));
}

}  // namespace

std::vector<double> distances_to_hull(Hull& hull, const Dataset& queries,
                                      const std::vector<Status>& status) {
  return measure(hull, queries, status, 0);
}

std::vector<double> held_out_distances(Hull& hull, int count) {
  const Dataset& data = hull.data();
  const Dataset sample = data.replica(evenly_spaced(data.rows(), count), "train");
  return measure(hull, sample, std::vector(sample.rows(), Status::outside),
                 divide_up<std::int64_t>(data.rows(), count));
}

std::vector<double> subspace_residuals(const Hull& hull, const Dataset& queries) {
  const AffineMap& isometry = hull.space().isometry;
  std::vector<double> residuals =
      Mapper(queries.backend(), isometry).collect(queries, &CoordinateOutputs::rest_norms);
  for (double& residual : residuals) residual /= isometry.scale[0];
  return residuals;
}

}  // namespace hullscope::detail
