#include "host/interpolation/nearest_points.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "host/hull/projector.hpp"
#include "host/interpolation/face.hpp"

namespace hullscope::detail {
namespace {

/// The hyperplane through a nearest point, square to its query, in the scan's coordinates.
class Hyperplane {
 public:
  Hyperplane(const PricedRows& rows, const std::vector<double>& x, Face face)
      : rows_(&rows),
        x_(x.data()),
        face_(std::move(face)),
        normal_(face_.gap().stableNormalized()) {
    double lowest = infinity;
    double highest = -infinity;
    for (const std::int64_t row : face_.point().rows) {
      lowest = std::min(lowest, height(row));
      highest = std::max(highest, height(row));
    }
    // Tilting it to pass through the point's own rows must not bring in any other.
    floor_ = lowest - 1e3 * (highest - lowest) - 1e-10 * rows.largest_norm();
  }

  [[nodiscard]] const Vector& normal() const { return normal_; }
  [[nodiscard]] float threshold() const { return float_below(floor_); }

  /// Takes a block's list, and clears `whole_face` unless that rules out any other row on the face.
  /// Such rows may bring the point nearer.
  void check(const PricedBlock& block, std::span<const int> listed, float ceiling) {
    NearestPoint& point = face_.point();
    std::vector<std::int64_t> near;
    for (const int place : listed) {
      if (height(block.number(place)) >= floor_) near.push_back(block.number(place));
    }
    const auto is_own = [&](std::int64_t row) { return std::ranges::count(point.rows, row) > 0; };
    if (ceiling < floor_ && std::ranges::all_of(near, is_own)) return;
    point.whole_face = false;
    face_.extend(near);
  }

 private:
  [[nodiscard]] double height(std::int64_t row) const {
    using Values = Eigen::Map<const Vector>;
    const AffineMap& map = rows_->map();
    const int width = map.width();
    return normal_.dot((Values(x_ + row * width, width) - Values(map.centre.data(), width)) *
                       map.scale[0]);
  }

  const PricedRows* rows_;
  const double* x_;
  Face face_;
  Vector normal_;
  double floor_;
};

/// Beyond a face's own rows, a list holds this many that the scan's error puts on its hyperplane.
constexpr int spare_rows = 64;

/// One scan along the normals shows which faces have other rows on or near their hyperplanes.
void check_faces(const PricedRows& rows, std::vector<Hyperplane>& planes, int most_corners) {
  if (planes.empty()) return;
  Backend& backend = rows.backend();
  std::vector<float> normals;
  std::vector<float> floors;
  for (const Hyperplane& plane : planes) {
    for (const double value : plane.normal()) normals.push_back(static_cast<float>(value));
    floors.push_back(plane.threshold());
  }
  const Buffer<float> queries(backend, normals);
  const Buffer<float> thresholds(backend, floors);
  const int count = static_cast<int>(planes.size());
  const ListBuffers buffers(backend, count, round_up(most_corners + spare_rows, 4));
  const ScanLists lists = buffers.view();
  std::vector<int> listed(planes.size() * lists.keep);
  std::vector<float> ceilings(count);
  for (const PricedRows::Block& block : rows.blocks()) {
    block.scanner->scan({queries.data(), count, thresholds.data(), nullptr, 0, lists});
    const std::vector<int> sizes = buffers.counts().download();
    backend.copy(listed.data(), lists.rows, sizeof(int) * listed.size());
    backend.copy(ceilings.data(), lists.ceilings, sizeof(float) * count);
    for (std::size_t i = 0; i < planes.size(); ++i) {
      planes[i].check(block.view, std::span(listed).subspan(i * lists.keep, sizes[i]), ceilings[i]);
    }
  }
}

}  // namespace

std::vector<NearestPoint> nearest_points(const Hull& hull, const std::vector<double>& x,
                                         const std::vector<double>& queries) {
  Backend& backend = hull.data().backend();
  const int width = hull.data().width();
  const auto prepared = hull.prepare(Hull::Coordinates::euclidean);
  const PricedRows& rows = *prepared;
  const Dataset asked(backend, {queries.data(), std::ssize(queries) / width, width}, "queries");
  std::vector<NearestPoint> points(asked.rows());
  backend.monitor().begin_stage("distances");
  asked.in_slices(projection_query_bytes(asked), [&](const RowBlock& slice) {
    const Buffer<double> coordinates(backend, std::size_t{1} * slice.count * width);
    rows.mapper().apply(slice, {.exact = coordinates.data()});
    ProjectionJob job = nearest_point_job(rows, coordinates.data());
    job.consumer_bytes = sizeof(float) * (width + 1) +
                         ListBuffers::bytes_per_query(backend, width, width + spare_rows);
    job.progress = [&](double share) {
      backend.monitor().report((static_cast<double>(slice.first) + share * slice.count) /
                               static_cast<double>(asked.rows()));
    };
    job.consume = [&](const ProjectionBatch& batch) {
      const std::vector<std::int64_t> support = batch.support_rows.download();
      const std::vector<double> weights = batch.support_weights.download();
      std::vector<Hyperplane> planes;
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
        Face face(point, x.data(), &queries[query * width], width, hull.data().scan_scale());
        point.whole_face = point.distance > 0 && !rows.streams();
        if (point.whole_face) planes.emplace_back(rows, x, std::move(face));
      }
      check_faces(rows, planes, batch.support_capacity);
    };
    std::vector<int> picks(slice.count);
    std::iota(picks.begin(), picks.end(), 0);
    project(rows, job, std::move(picks));
  });
  return points;
}

}  // namespace hullscope::detail
