#include "host/hull/distances.hpp"

#include <algorithm>

#include "host/hull/projector.hpp"
#include "host/kernels/subtract_support.hpp"

namespace hullscope::detail {
namespace {

/// The solver finds the nearest point among float32 coordinates. Its weights are then applied to
/// the caller's own values, which leaves an error of second order in that rounding.
class Surveyor {
 public:
  Surveyor(Hull& hull, std::vector<double>& distances)
      : data_(hull.data()),
        backend_(data_.backend()),
        rows_(hull.euclidean()),
        scale_(hull.space().isometry.scale[0]),
        linear_part_(backend_, without_centre(hull.space().isometry)),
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
    job.inside_radius = 2 * rows_.rounding() + 1e-9 * rows_.typical_norm();
    job.queries = coordinates.data();
    job.excluded_rows = excluded.data();
    job.wants_support = true;
    job.consumer_bytes = sizeof(double) * (data_.width() + 1);
    job.consume = [&](const ProjectionBatch& batch) { record(batch, queries, step > 0); };
    job.progress = [&](double share) {
      backend_.watch().report((static_cast<double>(queries.first) + share * queries.count) /
                              static_cast<double>(distances_.size()));
    };
    project(rows_, job, std::move(picks));
  }

 private:
  static AffineMap without_centre(AffineMap map) {
    std::ranges::fill(map.centre, 0.0);
    return map;
  }

  /// Without a verdict of its own, a query that the solver reaches counts as inside.
  void record(const ProjectionBatch& batch, const RowBlock& queries, bool lacks_verdict) {
    const int count = static_cast<int>(batch.picks.size());
    const int width = data_.width();
    Buffer<double> differences(backend_, std::size_t{1} * count * width);
    differences.zero();
    for (const RowBlock& block : data_.blocks()) {
      const SubtractSupport subtract{block,
                                     queries,
                                     batch.device_picks,
                                     batch.outputs(),
                                     batch.support_capacity,
                                     differences.data()};
      backend_.launch(subtract, {count, subtract.scratch_bytes(), width});
    }
    const Buffer<double> norms(backend_, count);
    linear_part_.apply({differences.data(), ElementType::float64, count, width, width, 0},
                       {.norms = norms.data()});
    const std::vector<double> lengths = norms.download();
    for (int i = 0; i < count; ++i) {
      const bool reached = batch.outcomes[i] == Outcome::inside;
      if (!reached && batch.outcomes[i] != Outcome::separated) continue;
      distances_[queries.first + batch.picks[i]] =
          reached && lacks_verdict ? 0 : lengths[i] / scale_;
    }
  }

  const Dataset& data_;
  Backend& backend_;
  const PricedRows& rows_;
  double scale_;
  Mapper linear_part_;
  std::vector<double>& distances_;
};

std::vector<double> measure(Hull& hull, const Dataset& queries, const std::vector<Status>& status,
                            std::int64_t step) {
  std::vector<double> distances(status.size());
  std::ranges::transform(status, distances.begin(), [](Status verdict) {
    return verdict == Status::inside ? 0 : not_a_number;
  });
  if (std::ranges::find(status, Status::outside) == status.end()) return distances;
  Surveyor surveyor(hull, distances);
  queries.backend().watch().begin_stage("distances");
  in_slices(queries, [&](const RowBlock& slice) {
    std::vector<int> picks;
    for (int i = 0; i < slice.count; ++i) {
      if (status[slice.first + i] == Status::outside) picks.push_back(i);
    }
    surveyor.measure(slice, std::move(picks), step);
  });
  return distances;
}

}  // namespace

std::vector<double> distances_to_hull(Hull& hull, const Dataset& queries,
                                      const std::vector<Status>& status) {
  return measure(hull, queries, status, 0);
}

std::vector<double> held_out_distances(Hull& hull, int count) {
  const Dataset& data = hull.data();
  const Dataset sample(data.backend(), evenly_spaced(data.view(), count), "train");
  return measure(hull, sample, std::vector(sample.rows(), Status::outside),
                 divide_up<std::int64_t>(data.rows(), count));
}

std::vector<double> subspace_residuals(const Hull& hull, const Dataset& queries) {
  const AffineMap& isometry = hull.space().isometry;
  const Mapper mapper(queries.backend(), isometry);
  const Buffer<double> lengths(queries.backend(), queries.rows());
  for (const RowBlock& block : queries.blocks()) {
    mapper.apply(block, {.rest_norms = lengths.data() + block.first});
  }
  std::vector<double> residuals = lengths.download();
  for (double& residual : residuals) residual /= isometry.scale[0];
  return residuals;
}

}  // namespace hullscope::detail
