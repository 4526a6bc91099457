#include "host/hull/verdicts.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>

#include "host/hull/known_simplices.hpp"

namespace hullscope::detail {
namespace {

double length_of(std::span<const double> vector) {
  double length = 0;
  for (const double value : vector) length = std::hypot(length, value);
  return length;
}

/// The hyperplane direction . y = offset, where y is a run of the map's outputs from
/// `first_output`, in the caller's coordinates.
Certificate hyperplane(const AffineMap& map, int first_output, std::span<const double> direction,
                       double offset) {
  Certificate certificate;
  certificate.normal.resize(map.width());
  for (std::size_t c = 0; c < map.centre.size(); ++c) {
    const double* row = &map.matrix[c * map.outputs + first_output];
    for (std::size_t i = 0; i < direction.size(); ++i)
      certificate.normal[c] += row[i] * direction[i];
    certificate.normal[c] *= map.scale[c];
  }
  const double length = length_of(certificate.normal);
  certificate.offset = offset / length;
  for (std::size_t c = 0; c < map.centre.size(); ++c) {
    certificate.normal[c] /= length;
    certificate.offset += certificate.normal[c] * map.centre[c];
  }
  return certificate;
}

class Judge {
 public:
  Judge(Hull& hull, const Dataset& queries, std::optional<double> tolerance, bool certificates)
      : map_(hull.space().whitening),
        rows_(hull.whitened()),
        backend_(rows_.backend()),
        share_(hull.data().ranks().share(queries.rows())) {
    // The solver sees rows that are up to `rounding` from the true ones, so each of its tests
    // gives that much away. The two tests still overlap, so that every query passes one.
    const double rounding = rows_.rounding() + 2 * hull.space().arithmetic_rounding;
    const double least = 5 * rounding + 1e-7;
    const double stored =
        std::max(hull.space().input_rounding(hull.data()), hull.space().input_rounding(queries));
    verdicts_.tolerance = std::max(tolerance.value_or(least + 2 * stored), least);
    job_.inside_radius = verdicts_.tolerance - rounding;
    job_.margin = verdicts_.tolerance / 2 + rounding;
    job_.wants_normals = job_.wants_support = certificates;
    verdicts_.status.assign(queries.rows(), Status::undecided);
    if (certificates) verdicts_.certificates.resize(queries.rows());
  }

  /// The queries that this rank decides.
  [[nodiscard]] Range share() const { return share_; }

  /// A gather.
  Verdicts take() {
    Ranks& ranks = rows_.data().ranks();
    verdicts_.status = ranks.join_shares(std::move(verdicts_.status));
    if (!ranks.alone() && !verdicts_.certificates.empty()) gather_certificates(ranks);
    return std::move(verdicts_);
  }

  void decide(const RowBlock& queries) {
    const Buffer<double> coordinates(backend_, std::size_t{1} * queries.count * map_.kept);
    const Buffer<double> off_hull(backend_, map_.outputs > map_.kept ? queries.count : 0);
    rows_.mapper().apply(queries, {.exact = coordinates.data(), .rest_norms = off_hull.data()});
    std::vector<int> picks = settle_flat_directions(queries, off_hull.download());
    if (map_.kept == 0) {
      for (const int pick : picks) {
        verdicts_.status[queries.first + pick] = Status::inside;
        if (job_.wants_support) verdicts_.certificates[queries.first + pick] = {{0}, {1.0}, {}, 0};
      }
      return;
    }
    job_.queries = coordinates.data();
    job_.consume = [&](const ProjectionBatch& batch) { record(batch, queries.first); };
    job_.progress = [&](double share) {
      backend_.watch().report(
          (static_cast<double>(queries.first - share_.first) + share * queries.count) /
          static_cast<double>(share_.count));
    };
    if (!job_.wants_support && map_.kept <= KnownSimplices::widest) share_simplices(queries, picks);
    project(rows_, job_, picks);
  }

 private:
  void gather_certificates(Ranks& ranks) {
    Message own;
    for (const Certificate& one :
         std::span(verdicts_.certificates).subspan(share_.first, share_.count)) {
      std::ranges::copy(pack(one.indices, one.weights, one.normal, one.offset),
                        std::back_inserter(own));
    }
    auto next = verdicts_.certificates.begin();
    for (const Message& message : ranks.gather(own)) {
      for (Unpacker in(message); !in.done(); ++next) {
        *next = {in.vector<std::int64_t>(), in.vector<double>(), in.vector<double>(),
                 in.value<double>()};
      }
    }
  }

  /// Projects some of the picks, and settles the others that their simplices hold, for as long as
  /// that pays. A simplex depends on the other queries, so this is not for certificates.
  void share_simplices(const RowBlock& queries, std::vector<int>& picks) {
    KnownSimplices known(rows_);
    ProjectionJob job = job_;
    job.wants_support = true;
    job.progress = [&](double) { job_.progress(0); };
    job.consume = [&](const ProjectionBatch& batch) {
      record(batch, queries.first);
      known.add(batch);
    };
    constexpr std::size_t most_simplices = 256;
    std::size_t size = backend_.traits().least_batch;
    while (picks.size() > 4 * size) {
      // Spread evenly, because queries often come sorted by class.
      const std::size_t step = picks.size() / size;
      std::vector<int> solved;
      std::vector<int> rest;
      for (std::size_t i = 0; i < picks.size(); ++i)
        (i % step == 0 ? solved : rest).push_back(picks[i]);
      picks = std::move(rest);
      project(rows_, job, solved);
      // Far below the solver's margin, so that it would have given the same verdicts.
      const std::vector<int> inside = known.settle(job.queries, job.inside_radius / 16, picks);
      for (const int pick : inside) verdicts_.status[queries.first + pick] = Status::inside;
      if (inside.size() < picks.size() / 8) return;
      size = std::max(size, std::min(size * 3 / 2, most_simplices));
    }
  }

  /// A query is off the affine hull if it leaves it by more than the training rows do, and by more
  /// than every column's noise could explain. Returns the other queries.
  std::vector<int> settle_flat_directions(const RowBlock& queries,
                                          const std::vector<double>& off_hull) {
    const double limit = std::max(2 * rows_.largest_rest(), std::sqrt(map_.width()));
    std::vector<int> picks;
    std::vector<double> mapped;
    for (int i = 0; i < queries.count; ++i) {
      if (off_hull.empty() || off_hull[i] <= limit) {
        picks.push_back(i);
        continue;
      }
      verdicts_.status[queries.first + i] = Status::outside;
      if (!job_.wants_normals) continue;
      if (mapped.empty()) mapped = all_outputs(queries);
      const auto flat = std::span(mapped).subspan(std::size_t{1} * i * map_.outputs + map_.kept,
                                                  map_.outputs - map_.kept);
      const double length = length_of(flat);
      for (double& value : flat) value /= length;
      verdicts_.certificates[queries.first + i] =
          hyperplane(map_, map_.kept, flat, (rows_.largest_rest() + length) / 2);
    }
    return picks;
  }

  [[nodiscard]] std::vector<double> all_outputs(const RowBlock& queries) const {
    AffineMap whole = map_;
    whole.kept = whole.outputs;
    const Buffer<double> values(backend_, std::size_t{1} * queries.count * whole.outputs);
    Mapper(backend_, whole).apply(queries, {.exact = values.data()});
    return values.download();
  }

  void record(const ProjectionBatch& batch, std::int64_t first) {
    for (std::size_t i = 0; i < batch.picks.size(); ++i) {
      Status& status = verdicts_.status[first + batch.picks[i]];
      if (batch.outcomes[i] == Outcome::inside) status = Status::inside;
      if (batch.outcomes[i] == Outcome::separated) status = Status::outside;
    }
    if (job_.wants_support) record_certificates(batch, first);
  }

  void record_certificates(const ProjectionBatch& batch, std::int64_t first) {
    const std::vector<double> normals = batch.normals.download();
    const std::vector<double> offsets = batch.offsets.download();
    const std::vector<std::int64_t> rows = batch.support_rows.download();
    const std::vector<double> weights = batch.support_weights.download();
    for (std::size_t i = 0; i < batch.picks.size(); ++i) {
      Certificate& certificate = verdicts_.certificates[first + batch.picks[i]];
      if (batch.outcomes[i] == Outcome::separated) {
        certificate =
            hyperplane(map_, 0, std::span(normals).subspan(i * map_.kept, map_.kept), offsets[i]);
      }
      if (batch.outcomes[i] != Outcome::inside) continue;
      for (std::size_t j = i * batch.support_capacity; j < (i + 1) * batch.support_capacity; ++j) {
        if (rows[j] < 0) break;
        certificate.indices.push_back(rows[j]);
        certificate.weights.push_back(weights[j]);
      }
    }
  }

  const AffineMap& map_;
  const PricedRows& rows_;
  Backend& backend_;
  Range share_;
  ProjectionJob job_;
  Verdicts verdicts_;
};

}  // namespace

Verdicts decide(Hull& hull, const Dataset& queries, std::optional<double> tolerance,
                bool certificates) {
  Judge judge(hull, queries, tolerance, certificates);
  const std::optional<int> components = hull.space().components;
  queries.backend().watch().begin_stage(
      components ? "membership in " + std::to_string(*components) + " components" : "membership");
  queries.in_slices(
      projection_query_bytes(queries), [&](const RowBlock& slice) { judge.decide(slice); },
      judge.share());
  return judge.take();
}

}  // namespace hullscope::detail
