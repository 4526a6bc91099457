#include "host/interpolation/interpolant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "host/hull/verdicts.hpp"
#include "host/interpolation/nearest_points.hpp"

namespace hullscope::detail {
namespace {

Dataset dataset_over(Backend& backend, const std::vector<double>& values, std::int64_t rows) {
  Dataset data(backend, {values.data(), rows, std::ssize(values) / rows}, "x");
  data.expect_many_calls();
  return data;
}

const Hull& resolved_hull(TrainingSet& x, std::optional<double> rank_tolerance) {
  const Hull& hull = prepare_hull(x, std::nullopt, rank_tolerance);
  hull.space().require_resolved(x.data(), "interpolation");
  return hull;
}

}  // namespace

/// One call's queries, on their way through ever slower means of finding their simplices.
class Interpolant::Search {
 public:
  Search(Interpolant& model, const Dataset& queries, InterpolationResult& result)
      : model_(model),
        queries_(queries),
        rank_(model.sites_.rank()),
        result_(result),
        points_(rank_ > 0 ? Mapper(model.backend_, model.sites_.map)
                                .collect(queries, &CoordinateOutputs::exact, rank_)
                          : std::vector<double>(),
                queries.rows(), rank_) {}

  Points run() {
    result_.status.assign(queries_.rows(), Status::undecided);
    if (result_.outside == Outside::project) result_.distances.assign(queries_.rows(), 0);
    std::vector<std::int64_t> open(queries_.rows());
    std::iota(open.begin(), open.end(), 0);
    try {
      // In few dimensions, a simplex is found sooner than a verdict.
      const bool nearby_first = rank_ == queries_.width() && rank_ <= 3;
      const SimplexSearch nearby = standardised([&](std::vector<std::int64_t>& listed) {
        if (nearby_first) model_.locator_->search_nearby(points_, listed, first_seeds());
      });
      const SimplexSearch anywhere = standardised([&](std::vector<std::int64_t>& listed) {
        settle(listed, nearby_first ? 4 * first_seeds() : first_seeds());
      });
      if (nearby_first) reuse_simplices(workers(), model_.sites_, points_, open, nearby);
      // What many points' simplices have left over is mostly outside.
      const bool reused = std::ssize(open) < queries_.rows();
      if (!reused) nearby(open);
      drop_outsiders(open);
      reuse_simplices(workers(), model_.sites_, points_, open,
                      [&](std::vector<std::int64_t>& listed) {
                        if (reused) nearby(listed);
                        anywhere(listed);
                      });
      if (reused) nearby(open);
      anywhere(open);
      for (const std::int64_t query : open) {
        if (points_.outcomes[query] == Location::missed) result_.status[query] = Status::outside;
      }
      if (result_.outside == Outside::project) project();
    } catch (const TimeLimitExceeded&) {
      // The queries that have no answer yet are undecided.
    }
    conclude();
    return std::move(points_);
  }

 private:
  [[nodiscard]] int first_seeds() const { return Locator::first_seeds(rank_); }

  [[nodiscard]] const DenseWorkers& workers() const { return model_.backend_.workers(); }

  /// The same search, followed by `standardise_weights`.
  SimplexSearch standardised(SimplexSearch search) {
    return [this, search = std::move(search)](std::vector<std::int64_t>& open) {
      const std::vector<std::int64_t> listed = open;
      search(open);
      standardise_weights(workers(), model_.sites_, points_, listed);
    };
  }

  void drop_outsiders(std::vector<std::int64_t>& open) {
    if (open.empty()) return;
    const std::vector<Status> verdicts =
        std::ssize(open) == queries_.rows()
            ? decide_roughly(model_.hull_, queries_).status
            : decide_roughly(model_.hull_, subset(queries_, open, "queries")).status;
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (verdicts[i] == Status::outside) result_.status[open[i]] = Status::outside;
    }
    std::erase_if(open, [&](auto query) { return result_.status[query] == Status::outside; });
  }

  /// Leaves in `open` the points that it cannot find.
  void settle(std::vector<std::int64_t>& open, int seeds) {
    if (rank_ == 0) {
      for (const std::int64_t query : open) {
        points_.outcomes[query] = Location::found;
        points_.weights[query] = 1;
      }
      return open.clear();
    }
    Locator& locator = *model_.locator_;
    // A seed costs about as much as scanning this many sites does, and in more dimensions a
    // ball that holds the circumsphere has too many.
    constexpr int sites_per_seed = 100;
    for (; rank_ <= 5 && seeds <= std::min(model_.sites_.count() / sites_per_seed, 1024);
         seeds *= 4) {
      locator.search_nearby(points_, open, seeds);
    }
    locator.search(points_, open, 0);
    if (open.empty()) return;
    // These are on the boundary, or within rounding of it. A whitened hull of radius R holds the
    // ball of radius 1 / R, so the last nudge undoes a few roundings.
    const Subspace& space = model_.hull_.space();
    const double rounding = space.input_rounding(model_.data_, queries_);
    const double farthest =
        std::clamp(4 * rounding * model_.hull_.prepare(Hull::Coordinates::whitened)->largest_norm(),
                   0x1p-30, 0.5);
    // A nudge that is large enough to matter is at most twice what the query needs.
    for (double nudge = Locator::least_nudge; nudge < farthest; nudge *= nudge < 0x1p-20 ? 1024 : 2)
      locator.search(points_, open, nudge);
    locator.search(points_, open, farthest);
    // On a small face of a wide hull, weights as slight as those nudges can be lost in rounding.
    for (const double nudge : {0x1p-22, 0x1p-17, 0x1p-12}) {
      if (nudge > farthest) locator.search_deeper(points_, open, nudge, farthest);
    }
    locator.retry_failures(points_, open, farthest);
  }

  /// Moves each query that is outside to its nearest point of the hull, and finds that.
  void project() {
    std::vector<std::int64_t> outside;
    for (std::int64_t query = 0; query < queries_.rows(); ++query) {
      if (result_.status[query] == Status::outside) outside.push_back(query);
    }
    if (outside.empty()) return;
    const Sites& sites = model_.sites_;
    const std::vector<NearestPoint> nearest = nearest_points(
        model_.hull_, model_.x_.values, HostRows(subset(queries_, outside, "queries")).values);
    std::vector<std::int64_t> open;
    for (std::size_t i = 0; i < outside.size(); ++i) {
      const NearestPoint& point = nearest[i];
      if (point.rows.empty()) continue;
      result_.distances[outside[i]] = point.distance;
      if (point.whole_face && std::ssize(point.rows) <= rank_ + 1) {
        for (std::size_t j = 0, at = outside[i] * (rank_ + 1); j <= std::size_t(rank_); ++j) {
          const bool used = j < point.rows.size();
          points_.vertices[at + j] = used ? sites.site_of_row[point.rows[j]] : -1;
          points_.weights[at + j] = used ? point.weights[j] : 0;
        }
        points_.outcomes[outside[i]] = Location::found;
        continue;
      }
      const auto corner = [&](std::size_t j) { return sites.at(sites.site_of_row[point.rows[j]]); };
      for (int c = 0; c < rank_; ++c) {
        double shift = 0;
        for (std::size_t j = 1; j < point.rows.size(); ++j) {
          shift += point.weights[j] * (corner(j)[c] - corner(0)[c]);
        }
        points_.coordinates[outside[i] * rank_ + c] = corner(0)[c] + shift;
      }
      open.push_back(outside[i]);
    }
    settle(open, first_seeds());
  }

  void conclude() {
    const bool projects = result_.outside == Outside::project;
    for (std::size_t query = 0; query < result_.status.size(); ++query) {
      Status& status = result_.status[query];
      if (points_.outcomes[query] != Location::found) {
        if (projects) status = Status::undecided;
      } else if (status != Status::outside) {
        status = Status::inside;
      }
      if (projects && status != Status::outside) {
        result_.distances[query] = status == Status::inside ? 0 : not_a_number;
      }
    }
  }

  Interpolant& model_;
  const Dataset& queries_;
  int rank_;
  InterpolationResult& result_;
  Points points_;
};

Interpolant::Interpolant(Placement placement, MatrixView x, MatrixView y,
                         const InterpolatorOptions& options)
    : placement_(std::move(placement)),
      backend_(*placement_.backend),
      outputs_(static_cast<int>(y.columns)),
      x_(Dataset(backend_, x, "x")),
      y_(Dataset(backend_, y, "y")),
      set_(placement_, dataset_over(backend_, x_.values, x.rows)),
      data_(set_.data()),
      hull_(resolved_hull(set_, options.rank_tolerance)),
      sites_(find_sites(data_, hull_.space())) {
  if (x.rows != y.rows) {
    throw InvalidInput(fmt::format("x has {} rows, but y has {}", x.rows, y.rows));
  }
  merge_repeats(sites_, x_, y_, options.repeats);
  if (sites_.rank() > 0) locator_.emplace(backend_, sites_);
}

Dataset Interpolant::load(MatrixView queries) const {
  if (queries.columns != data_.width()) {
    throw InvalidInput(fmt::format(
        "the widths differ: x has {} columns, but queries has {}{}", data_.width(), queries.columns,
        queries.columns == 1 && queries.rows == data_.width() ? "; a single query must be a row"
                                                              : ""));
  }
  Dataset asked(backend_, queries, "queries");
  require_within_reach(asked, data_);
  return asked;
}

std::vector<std::int64_t> Interpolant::sample_to_solve(const Dataset& queries) const {
  const std::int64_t sites = sites_.count();
  const int rank = sites_.rank();
  // A sample of this size leaves about one query in a hundred without its simplex.
  const std::int64_t step = queries.rows() / (sites << (rank + 2));
  if (rank != queries.width() || rank > 3 || step < 3) return {};
  std::vector<std::int64_t> sample(queries.rows() / step);
  // One query of every `step` is taken, at a scrambled place, in case they come in a grid's order.
  for (std::int64_t i = 0; std::int64_t & query : sample) {
    query = i * step + static_cast<std::int64_t>((i * 0x9e3779b97f4a7c15ULL >> 24U) % step);
    ++i;
  }
  return sample;
}

void Interpolant::answer(const Dataset& queries, const QueryOptions& options,
                         InterpolationResult& result, const SimplexConsumer& consume) {
  result.rows = queries.rows();
  result.rank = sites_.rank();
  result.outputs = outputs_;
  result.outside = options.outside;
  if (const std::vector<std::int64_t> sample = sample_to_solve(queries); sample.empty()) {
    hand_on(Search(*this, queries, result).run(), {}, consume);
  } else {
    InterpolationResult part;
    const Points solved = Search(*this, subset_for_search(queries, sample), part).run();
    const std::vector<std::int64_t> rest = answer_from_sample(sites_, solved, queries, consume);
    result.status.assign(queries.rows(), Status::inside);
    if (options.outside == Outside::project) result.distances.resize(queries.rows());
    part.outside = options.outside;
    if (!rest.empty())
      hand_on(Search(*this, subset_for_search(queries, rest), part).run(), rest, consume);
    for (std::size_t i = 0; i < rest.size(); ++i) {
      result.status[rest[i]] = part.status[i];
      if (options.outside == Outside::project) result.distances[rest[i]] = part.distances[i];
    }
  }
  result.inside_count = std::ranges::count(result.status, Status::inside);
  result.undecided = std::ranges::count(result.status, Status::undecided);
  placement_.describe(result);
}

void Interpolant::hand_on(Points points, std::span<const std::int64_t> queries,
                          const SimplexConsumer& consume) const {
  const std::size_t corners = sites_.rank() + 1;
  const auto hand_on_range = [&](std::int64_t first, std::int64_t count) {
    std::vector<std::int64_t> rows(corners);
    for (std::int64_t point = first; point < first + count; ++point) {
      int* sites = &points.vertices[point * corners];
      const std::span weights(&points.weights[point * corners], corners);
      if (points.outcomes[point] != Location::found) {
        std::fill_n(sites, corners, -1);
        std::ranges::fill(weights, not_a_number);
      }
      // An insertion sort puts the corners in ascending order, with a face's padding of -1 last.
      for (std::size_t i = 1; i < corners; ++i) {
        for (std::size_t j = i;
             j > 0 && static_cast<unsigned>(sites[j]) < static_cast<unsigned>(sites[j - 1]); --j) {
          std::swap(sites[j], sites[j - 1]);
          std::swap(weights[j], weights[j - 1]);
        }
      }
      for (std::size_t i = 0; i < corners; ++i) rows[i] = sites[i] < 0 ? -1 : sites_.rows[sites[i]];
      consume(queries.empty() ? point : queries[point], rows, weights);
    }
  };
  backend_.workers().in_ranges(std::ssize(points.outcomes), 8 * (sites_.rank() + outputs_),
                               hand_on_range);
}

// It is not inlined, so that every caller gets the same bits.
[[gnu::noinline]] void Interpolant::blend(std::span<const std::int64_t> rows,
                                          std::span<const double> weights, double* values) const {
  const std::size_t corners = sites_.rank() + 1;
  const std::size_t outputs = outputs_;
  // A query with no answer has NaN weights.
  const auto known = [y = y_.values.data(), rows, outputs](std::size_t i) {
    return y + std::max<std::int64_t>(rows[i], 0) * outputs;
  };
  for (std::size_t first = 0; first < rows.size(); first += corners, values += outputs) {
    if (outputs == 1) {
      double value = 0;
      for (std::size_t i = first; i < first + corners; ++i) value += weights[i] * *known(i);
      *values = value;
      continue;
    }
    std::fill_n(values, outputs, 0);
    for (std::size_t i = first; i < first + corners; ++i) {
      const double* row = known(i);
      for (std::size_t c = 0; c < outputs; ++c) values[c] += weights[i] * row[c];
    }
  }
}

PredictResult Interpolant::predict(const LocateResult& located) const {
  const std::size_t corners = sites_.rank() + 1;
  const auto is_row = [&](std::int64_t row) { return row >= -1 && row < data_.rows(); };
  if (located.indices.size() != located.rows * corners || located.outputs != outputs_ ||
      located.weights.size() != located.indices.size() ||
      !std::ranges::all_of(located.indices, is_row)) {
    throw InvalidInput("these simplices are not from this interpolator's locate");
  }
  PredictResult result{located, large_vector<double>(located.rows * outputs_)};
  blend(located.indices, located.weights, result.values.data());
  return result;
}

PredictResult Interpolant::predict(MatrixView queries, const QueryOptions& options) {
  const Dataset asked = load(queries);
  PredictResult result{{}, large_vector<double>(asked.rows() * outputs_)};
  answer(asked, options, result, [&](std::int64_t first, auto rows, auto weights) {
    blend(rows, weights, &result.values[first * outputs_]);
  });
  return result;
}

LocateResult Interpolant::locate(MatrixView queries, const QueryOptions& options) {
  const Dataset asked = load(queries);
  const std::size_t corners = sites_.rank() + 1;
  LocateResult result{{},
                      large_vector<std::int64_t>(asked.rows() * corners),
                      large_vector<double>(asked.rows() * corners)};
  answer(asked, options, result, [&](std::int64_t first, auto rows, auto weights) {
    std::ranges::copy(rows, &result.indices[first * corners]);
    std::ranges::copy(weights, &result.weights[first * corners]);
  });
  return result;
}

}  // namespace hullscope::detail
