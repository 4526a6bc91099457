#include "host/interpolation/nearest_points.hpp"

#include <numeric>

#include "host/frame/linear_algebra.hpp"
#include "host/hull/projector.hpp"

namespace hullscope::detail {
namespace {

/// The solver saw float32 rows. One step of least squares on its face, from the caller's own
/// values, removes that rounding.
void polish(NearestPoint& point, const std::vector<double>& x, const double* query, int width,
            double scale) {
  const auto count = std::ssize(point.rows);
  const auto row = [&](Eigen::Index i) {
    return Eigen::Map<const Vector>(&x[point.rows[i] * width], width);
  };
  Matrix edges(width, count - 1);
  for (Eigen::Index i = 1; i < count; ++i) edges.col(i - 1) = (row(i) - row(0)) * scale;
  const Vector offset = (Eigen::Map<const Vector>(query, width) - row(0)) * scale;
  Eigen::Map<Vector> weights(point.weights.data(), count);
  const auto residual = [&](const Vector& shares) -> Vector {
    return offset - edges.lazyProduct(shares);
  };
  Vector shares = weights.tail(count - 1);
  if (count > 1) {
    const Matrix transposed = edges.transpose();
    const Vector slope = transposed.lazyProduct(residual(shares));
    const Vector better = shares + inverse(product(transposed, edges)).lazyProduct(slope);
    if (better.allFinite() && better.minCoeff() >= 0 && better.sum() <= 1) shares = better;
  }
  weights << std::max(1 - shares.sum(), 0.0), shares;
  point.distance = residual(shares).stableNorm() / scale;
}

/// One scan along the normals shows which faces have no other row on or near their hyperplane.
/// `points` has a null for each projection that has no normal.
void mark_whole_faces(const PricedRows& rows, const std::vector<double>& x,
                      const ProjectionBatch& batch, const std::vector<NearestPoint*>& points) {
  if (rows.streams()) return;
  Backend& backend = rows.backend();
  const std::size_t width = rows.width();
  const std::vector<double> normals = batch.normals.download();
  std::vector<float> directions(points.size() * width);
  std::vector<float> floors(points.size(), largest_scan_value);
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points[i] == nullptr) continue;
    double level = 0;
    for (std::size_t c = 0; c < width; ++c) {
      const double value = x[points[i]->rows[0] * width + c];
      level += normals[i * width + c] * (value - rows.map().centre[c]) * rows.map().scale[c];
      directions[i * width + c] = static_cast<float>(normals[i * width + c]);
    }
    // Far more than float32 moved any row, so the face's own rows are all above this.
    floors[i] = float_below(level - 1e-5 * rows.largest_norm());
  }

  const Buffer<float> queries(backend, directions);
  const Buffer<float> thresholds(backend, floors);
  const int count = static_cast<int>(points.size());
  const ListBuffers lists(backend, count, round_up(batch.support_capacity + 1, 4));
  std::vector<double> near(count);
  std::vector<float> ceilings(count);
  for (const PricedRows::Block& block : rows.blocks()) {
    block.scanner->scan({queries.data(), count, thresholds.data(), nullptr, 0, lists.view()});
    const std::vector<int> listed = lists.counts().download();
    backend.copy(ceilings.data(), lists.view().ceilings, sizeof(float) * count);
    for (int i = 0; i < count; ++i) near[i] += ceilings[i] <= floors[i] ? listed[i] : infinity;
  }
  for (int i = 0; i < count; ++i) {
    if (points[i] == nullptr) continue;
    points[i]->whole_face = near[i] == static_cast<double>(points[i]->rows.size());
  }
}

}  // namespace

std::vector<NearestPoint> nearest_points(Hull& hull, const std::vector<double>& x,
                                         const std::vector<double>& queries) {
  Backend& backend = hull.data().backend();
  const int width = hull.data().width();
  const PricedRows& rows = hull.euclidean();
  const Dataset asked(backend, {queries.data(), std::ssize(queries) / width, width}, "queries");
  std::vector<NearestPoint> points(asked.rows());
  backend.watch().begin_stage("distances");
  asked.in_slices(projection_query_bytes(asked), [&](const RowBlock& slice) {
    const Buffer<double> coordinates(backend, std::size_t{1} * slice.count * width);
    rows.mapper().apply(slice, {.exact = coordinates.data()});
    ProjectionJob job;
    job.inside_radius = 1e-13 * rows.typical_norm();
    job.queries = coordinates.data();
    job.wants_support = job.wants_normals = true;
    job.consumer_bytes =
        sizeof(float) * (width + 1) + ListBuffers::bytes_per_query(backend, width, width + 4);
    job.progress = [&](double share) {
      backend.watch().report((static_cast<double>(slice.first) + share * slice.count) /
                             static_cast<double>(asked.rows()));
    };
    job.consume = [&](const ProjectionBatch& batch) {
      const std::vector<std::int64_t> support = batch.support_rows.download();
      const std::vector<double> weights = batch.support_weights.download();
      std::vector<NearestPoint*> separated(batch.picks.size());
      for (std::size_t i = 0; i < batch.picks.size(); ++i) {
        if (batch.outcomes[i] != Outcome::inside && batch.outcomes[i] != Outcome::separated)
          continue;
        const std::int64_t query = slice.first + batch.picks[i];
        NearestPoint& point = points[query];
        const std::size_t first = i * batch.support_capacity;
        for (std::size_t j = first; j < first + batch.support_capacity && support[j] >= 0; ++j) {
          point.rows.push_back(support[j]);
          point.weights.push_back(weights[j]);
        }
        polish(point, x, &queries[query * width], width, hull.data().scan_scale());
        if (batch.outcomes[i] == Outcome::separated) separated[i] = &point;
      }
      mark_whole_faces(rows, x, batch, separated);
    };
    std::vector<int> picks(slice.count);
    std::iota(picks.begin(), picks.end(), 0);
    project(rows, job, std::move(picks));
  });
  return points;
}

}  // namespace hullscope::detail
