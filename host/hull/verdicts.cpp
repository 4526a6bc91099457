// The float32 solver is a filter. It settles a query that a hyperplane separates by more than all
// rounding, or that lies deeper than that in a simplex of rows. The others are settled in float64.

#include "host/hull/verdicts.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <span>

#include "host/hull/exact_projection.hpp"
#include "host/hull/known_simplices.hpp"
#include "host/hull/wide_projector.hpp"

namespace hullscope::detail {
namespace {

double length_of(std::span<const double> vector) {
  double length = 0;
  for (const double value : vector) length = std::hypot(length, value);
  return length;
}

/// The hyperplane direction . y = offset, where y is the map's outputs, in the caller's
/// coordinates.
Certificate hyperplane(const AffineMap& map, std::span<const double> direction, double offset) {
  Certificate certificate;
  certificate.normal.resize(map.width());
  for (std::size_t c = 0; c < map.centre.size(); ++c) {
    // A direction among residuals is already one of the scaled columns.
    const double along = map.residual ? direction[c]
                                      : std::inner_product(direction.begin(), direction.end(),
                                                           &map.matrix[c * map.outputs], 0.0);
    certificate.normal[c] = along * map.scale[c];
  }
  const double length = length_of(certificate.normal);
  certificate.offset = offset / length;
  for (std::size_t c = 0; c < map.centre.size(); ++c) {
    certificate.normal[c] /= length;
    certificate.offset += certificate.normal[c] * map.centre[c];
  }
  return certificate;
}

class VerdictFilter {
 public:
  VerdictFilter(const Hull& hull, const PricedRows& rows, const Dataset& queries,
                std::optional<double> tolerance, bool certificates, bool roughly)
      : space_(hull.space()),
        map_(space_.whitening),
        queries_(queries),
        rows_(rows),
        backend_(rows_.backend()),
        share_(hull.data().collective().share(queries.rows())),
        certificates_(certificates) {
    // The solver sees rows that are up to `rounding_` from the true ones.
    rounding_ = rows_.rounding() + 2 * space_.arithmetic_rounding;
    stored_ = space_.input_rounding(hull.data(), queries);
    // With a tolerance that is wider than the solver's rounding, being near is enough.
    const bool given = tolerance && *tolerance >= band(0);
    lenient_ = given || roughly;
    verdicts_.tolerance = given ? *tolerance : band(stored_);
    job_.wants_normals = certificates;
    job_.wants_support = true;
    verdicts_.status.assign(queries.rows(), Status::undecided);
    if (certificates) verdicts_.certificates.resize(queries.rows());
    if (space_.flat) limit_offsets(*space_.flat);
  }

  /// The queries that this rank decides.
  [[nodiscard]] Range share() const { return share_; }

  /// Settles the queries that are in doubt. It is a collective.
  Verdicts finish() {
    settle_verdicts(rows_.data(), space_, queries_, doubtful_);
    for (ExactProjection& projection : doubtful_) {
      Status& status = verdicts_.status[projection.query];
      // A query that is proven inside was here only to refine its weights.
      if (status == Status::inside && projection.status != Status::inside) continue;
      status = projection.status;
      if (certificates_) verdicts_.certificates[projection.query] = std::move(projection.witness);
    }
    Collective& collective = rows_.data().collective();
    verdicts_.status = collective.join_shares(std::move(verdicts_.status));
    if (certificates_ && rows_.data().source()->is_divided()) join_certificates(collective);
    return std::move(verdicts_);
  }

  void filter(const RowBlock& queries) {
    const Buffer<double> coordinates(backend_, std::size_t{1} * queries.count * map_.kept);
    const Buffer<double> norms(backend_, queries.count);
    if (map_.kept > 0)
      rows_.mapper().apply(queries, {.exact = coordinates.data(), .norms = norms.data()});
    const std::vector<double> lengths = norms.download();
    const std::vector<FlatSpace::Offset> offsets =
        gauge_ ? (*gauge_)(queries) : std::vector<FlatSpace::Offset>(queries.count);
    const std::vector<bool> small = small_beside_far_rows(queries);
    std::vector<int> picks;
    std::vector<int> small_picks;
    std::vector<int> lifted;
    std::vector<int> beyond;
    for (int i = 0; i < queries.count; ++i) {
      if (offsets[i].length > farthest_offset_) {
        beyond.push_back(i);
      } else if (map_.kept == 0 || !(lengths[i] < longest_filtered_query)) {
        doubtful_.push_back({queries.first + i});
      } else if (offsets[i].ratio() > usual_ratio_) {
        lifted.push_back(i);
      } else {
        (small[i] ? small_picks : picks).push_back(i);
      }
    }
    record_beyond(queries, beyond);
    job_.queries = coordinates.data();
    job_.consume = [&](const ProjectionBatch& batch) { record(batch, queries.first); };
    job_.progress = [&](double share) {
      backend_.monitor().report(
          (static_cast<double>(queries.first - share_.first) + share * queries.count) /
          static_cast<double>(share_.count));
    };
    solve(queries, std::move(picks), verdicts_.tolerance, stored_);
    solve(queries, std::move(small_picks), band(stored_ / farness()), stored_ / farness());
    // These are farther off the affine hull than rows of their size are, so depth proves nothing.
    if (!lenient_) job_.depth = infinity;
    set_band(verdicts_.tolerance);
    project(rows_, job_, std::move(lifted));
  }

 private:
  /// The width of the band in which the solver cannot tell inside from outside, if storing the rows
  /// has moved them this far.
  [[nodiscard]] double band(double stored) const { return 5 * rounding_ + 1e-7 + 2 * stored; }

  /// Each test gives the solver's rounding away. The two still overlap, so every query passes one.
  void set_band(double width) {
    job_.inside_radius = width - rounding_;
    job_.margin = width / 2 + rounding_;
  }

  void solve(const RowBlock& queries, std::vector<int> picks, double width, double stored) {
    set_band(width);
    // Rounding lifts flat rows off their affine hull, and putting them back may move them along it.
    job_.depth = lenient_ ? 0 : rounding_ + 1e-9 + (space_.flat ? 2 * stored : 0);
    if (!certificates_ && map_.kept <= KnownSimplices::widest) share_simplices(queries, picks);
    if (suits_wide_projection(rows_)) picks = project_wide(rows_, job_, 0, std::move(picks));
    project(rows_, job_, std::move(picks));
  }

  /// How many times longer the longest row is than ordinary ones are.
  [[nodiscard]] double farness() const {
    return std::max(rows_.largest_norm() / (4 * rows_.typical_norm()), 1.0);
  }

  /// Marks the queries for which a far row's rounding is beside the point. They get a narrower
  /// band, so that far fewer of them are left in doubt.
  [[nodiscard]] std::vector<bool> small_beside_far_rows(const RowBlock& queries) const {
    std::vector<bool> small(queries.count);
    if (lenient_ || map_.kept == 0 || farness() < 4) return small;
    AffineMap roundings = AffineMap::identity(map_.width(), 0);
    for (int c = 0; c < map_.width(); ++c) {
      const Column& column = rows_.data().columns()[c];
      if (column.magnitude == 0) continue;
      roundings.scale[c] = space_.whitened_magnitudes[c] / column.magnitude *
                           std::max(column.roundoff, queries_.columns()[c].roundoff);
    }
    const std::vector<double> lengths = Mapper(backend_, roundings).norms(queries);
    for (int i = 0; i < queries.count; ++i) small[i] = 2 * lengths[i] <= stored_ / farness();
    return small;
  }

  /// A query is off the affine hull if it leaves it by twice as much as any training row, and by
  /// more than storing the two, or the arithmetic on a large query, could add to that.
  void limit_offsets(const FlatSpace& flat) {
    const Dataset& data = rows_.data();
    const WitnessTolerance tolerance(data, {}, queries_);
    double stored = 0;
    for (int c = 0; c < data.width(); ++c) {
      const double share = tolerance.rows.relative[c] + tolerance.queries[c];
      const double error =
          share * data.columns()[c].magnitude + 0x1p-48 * queries_.columns()[c].magnitude;
      stored = std::hypot(stored, flat.gains[c] * error);
    }
    farthest_offset_ = 2 * (flat.largest_length + stored);
    usual_ratio_ = 2 * flat.largest_ratio;
    gauge_.emplace(backend_, flat);
  }

  /// Gives every process the certificates of all, by joining one field at a time.
  void join_certificates(Collective& collective) {
    std::vector<Certificate>& all = verdicts_.certificates;
    const auto join = [&]<class T>(std::vector<T> Certificate::*field) {
      std::vector<std::int64_t> sizes;
      std::vector<T> values;
      for (const Certificate& one : std::span(all).subspan(share_.first, share_.count)) {
        sizes.push_back(std::ssize(one.*field));
        std::ranges::copy(one.*field, std::back_inserter(values));
      }
      sizes = collective.concatenate(std::move(sizes));
      values = collective.concatenate(std::move(values));
      auto next = values.begin();
      for (std::size_t i = 0; i < all.size(); next += sizes[i++])
        (all[i].*field).assign(next, next + sizes[i]);
    };
    join(&Certificate::indices);
    join(&Certificate::weights);
    join(&Certificate::normal);
    std::vector<double> offsets(all.size());
    std::ranges::transform(all, offsets.begin(), &Certificate::offset);
    offsets = collective.join_shares(std::move(offsets));
    for (std::size_t i = 0; i < all.size(); ++i) all[i].offset = offsets[i];
  }

  /// Projects some of the picks, and settles the others that their witnesses serve too, for as long
  /// as that pays. Which witness that is depends on the other queries, so this is not for
  /// certificates.
  void share_simplices(const RowBlock& queries, std::vector<int>& picks) {
    KnownSimplices known(rows_);
    ProjectionJob job = job_;
    job.wants_normals = true;
    job.progress = [&](double) { job_.progress(0); };
    job.consume = [&](const ProjectionBatch& batch) {
      record(batch, queries.first);
      known.add(batch, job.margin);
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
      const std::vector<int> inside = known.take_inside(job.queries, job.depth, picks);
      for (const int pick : inside) verdicts_.status[queries.first + pick] = Status::inside;
      const std::vector<int> outside = known.take_outside(job.queries, picks);
      for (const int pick : outside) verdicts_.status[queries.first + pick] = Status::outside;
      if (inside.size() + outside.size() < picks.size() / 8) return;
      size = std::max(size, std::min(size * 3 / 2, most_simplices));
    }
  }

  /// The picks are off the affine hull, and a hyperplane that is parallel to it shows that.
  void record_beyond(const RowBlock& queries, const std::vector<int>& picks) {
    for (const int pick : picks) verdicts_.status[queries.first + pick] = Status::outside;
    if (!certificates_ || picks.empty()) return;
    const AffineMap& map = space_.flat->offsets;
    std::vector<double> offsets = download_rows(backend_, queries, map);
    for (const int pick : picks) {
      const auto offset = std::span(offsets).subspan(std::size_t{1} * pick * map.kept, map.kept);
      const double length = length_of(offset);
      for (double& value : offset) value /= length;
      verdicts_.certificates[queries.first + pick] =
          hyperplane(map, offset, (space_.flat->largest_length + length) / 2);
    }
  }

  void record(const ProjectionBatch& batch, std::int64_t first) {
    const std::vector<double> normals = batch.normals.download();
    const std::vector<double> offsets = batch.offsets.download();
    std::optional<Supports> supports;
    for (std::size_t i = 0; i < batch.picks.size(); ++i) {
      const std::int64_t query = first + batch.picks[i];
      const Outcome outcome = batch.outcomes[i];
      if (outcome == Outcome::separated) {
        verdicts_.status[query] = Status::outside;
        if (!certificates_) continue;
        verdicts_.certificates[query] =
            hyperplane(map_, std::span(normals).subspan(i * map_.kept, map_.kept), offsets[i]);
        continue;
      }
      const bool inside = outcome == Outcome::inside;
      if (inside) verdicts_.status[query] = Status::inside;
      if (inside ? !certificates_ : outcome != Outcome::near && outcome != Outcome::stalled)
        continue;
      if (!supports) supports.emplace(batch);
      if (inside) verdicts_.certificates[query] = supports->witness(i);
      if (!inside || job_.depth > 0) doubtful_.push_back({query, supports->witness(i)});
    }
  }

  const Subspace& space_;
  const AffineMap& map_;
  const Dataset& queries_;
  const PricedRows& rows_;
  Backend& backend_;
  Range share_;
  bool certificates_;
  /// Whether a query within the band counts as inside, rather than going on to float64.
  bool lenient_;
  double rounding_;
  double stored_;
  std::optional<FlatSpace::Gauge> gauge_;
  double farthest_offset_ = 0;
  double usual_ratio_ = 0;
  std::vector<ExactProjection> doubtful_;
  ProjectionJob job_;
  Verdicts verdicts_;
};

Verdicts filter_and_settle(const Hull& hull, const Dataset& queries,
                           std::optional<double> tolerance, bool certificates, bool roughly) {
  const auto rows = hull.prepare(Hull::Coordinates::whitened);
  VerdictFilter verdicts(hull, *rows, queries, tolerance, certificates, roughly);
  const std::optional<int> components = hull.space().components;
  queries.backend().monitor().begin_stage(
      components ? "membership in " + std::to_string(*components) + " components" : "membership");
  queries.in_slices(
      projection_query_bytes(queries), [&](const RowBlock& slice) { verdicts.filter(slice); },
      verdicts.share());
  return verdicts.finish();
}

}  // namespace

Verdicts decide(const Hull& hull, const Dataset& queries, std::optional<double> tolerance,
                bool certificates) {
  return filter_and_settle(hull, queries, tolerance, certificates, false);
}

Verdicts decide_roughly(const Hull& hull, const Dataset& queries) {
  return filter_and_settle(hull, queries, std::nullopt, false, true);
}

}  // namespace hullscope::detail
