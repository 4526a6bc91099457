#include "host/hull/distances.hpp"

#include <algorithm>
#include <numeric>

#include "host/hull/projector.hpp"
#include "host/kernels/subtract_support.hpp"

namespace hullscope::detail {
namespace {

/// The solver finds the nearest point among float32 coordinates. Its weights are then applied to
/// the caller's own values, and the result measured along its normal. That leaves an error of
/// second order in the rounding, even where one column's rounding exceeds the distance.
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
    job.inside_radius = 1e-13 * rows_.typical_norm();
    job.queries = coordinates.data();
    job.excluded_rows = excluded.data();
    job.wants_support = job.wants_normals = true;
    job.consumer_bytes = 2 * sizeof(double) * data_.width();
    job.consume = [&](const ProjectionBatch& batch) { record(batch, queries); };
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

  void record(const ProjectionBatch& batch, const RowBlock& queries) {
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
  queries.in_slices(projection_query_bytes(queries), [&](const RowBlock& slice) {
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
