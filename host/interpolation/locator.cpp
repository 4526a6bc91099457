// Drives the `LocateQuery` kernel (host/kernels/locate.hpp) over batches of points. A search from
// each point's nearest sites alone needs no scan, and settles most points in few dimensions. The
// full search prices all the sites. ties.cpp takes the points that float64 cannot decide.

#include "host/interpolation/locator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/base/assert.hpp"
#include "host/hull/pricing_loop.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::detail {
namespace {

Dataset rows_in(Backend& backend, const Buffer<double>& values, std::int64_t count, int rank) {
  Dataset rows(backend, {values.data(), count, rank, backend.traits().cuda_device}, "x");
  rows.expect_many_calls();
  return rows;
}

double squared_distance(const double* site, const std::vector<double>& centre) {
  double squared = 0;
  for (std::size_t c = 0; c < centre.size(); ++c) squared += square(site[c] - centre[c]);
  return squared;
}

}  // namespace

Locator::Locator(Backend& backend, Sites& sites)
    : backend_(backend),
      sites_(sites),
      coordinates_(backend, sites.coordinates),
      rows_(rows_in(backend, coordinates_, sites.count(), sites.rank())),
      neighbours_(rows_, sites.count(), std::min(sites.count() - 1, 16)) {
  HULLSCOPE_ASSERT(sites.rank() >= 1);
  const int rank = sites.rank();
  for (const Column& column : rows_.columns()) centre_.push_back(column.mean);
  // Points are nudged towards this centre, so it is moved a little off the mean. The mean of a
  // symmetric set lies on many faces, and a nudge along a face would never leave it.
  for (std::uint32_t step = 0; step < 8; ++step) {
    const auto [pick, share] = RandomStream{0, 1, 0, 0}.uniforms(step);
    const double* site = sites.at(static_cast<std::int64_t>(pick * sites.count()));
    for (int c = 0; c < rank; ++c) centre_[c] += share / 32 * (site[c] - centre_[c]);
  }
  double highest = 0;
  for (int site = 0; site < sites.count(); ++site) {
    const double cost = squared_distance(sites.at(site), centre_);
    highest = std::max(highest, cost);
    lifting_.mean_cost += cost / sites.count();
  }
  // The scan's error is relative to a row's length, so its columns are scaled to similar sizes.
  const double size = 1024 / std::sqrt(rank + 1.0);
  for (const Column& column : rows_.columns()) scales_.push_back(size / column.deviation);
  lifting_.cost_scale = size / highest;
  lifting_.radius = std::sqrt(highest);
  std::vector<double> arrays = centre_;
  arrays.insert(arrays.end(), scales_.begin(), scales_.end());
  for (const Column& column : rows_.columns()) arrays.push_back(column.highest - column.lowest);
  lifting_arrays_ = Buffer<double>(backend, arrays);
  lifting_.centre = lifting_arrays_.data();
  lifting_.scales = lifting_.centre + rank;
  lifting_.ranges = lifting_.scales + rank;

  choose_perturbations();
}

const PricedRows& Locator::lifted() {
  if (lifted_) return *lifted_;
  const int rank = sites_.rank();
  lifted_values_.clear();
  lifted_values_.reserve(std::size_t{1} * sites_.count() * (rank + 1));
  for (int site = 0; site < sites_.count(); ++site) {
    const double* own = sites_.at(site);
    for (int c = 0; c < rank; ++c) lifted_values_.push_back((own[c] - centre_[c]) * scales_[c]);
    const double cost = squared_distance(own, centre_) + sites_.perturbations[site];
    lifted_values_.push_back((cost - lifting_.mean_cost) * lifting_.cost_scale);
  }
  lifted_rows_.emplace(backend_, MatrixView(lifted_values_.data(), sites_.count(), rank + 1), "x");
  lifted_rows_->expect_many_calls();
  lifted_ = PricedRows::prepare(*lifted_rows_, AffineMap::identity(rank + 1));
  if (lifted_->streams()) {
    lifted_.reset();
    throw OutOfMemory("an interpolator's rows must fit in the memory of " +
                      backend_.traits().device + ", within memory_limit");
  }
  return *lifted_;
}

LocateQuery Locator::kernel_for(int seeds, int capacity, double nudge, double site_error) const {
  return {.layout = LocateLayout(sites_.rank(), capacity, sites_.count()),
          .sites = {coordinates_.data(), perturbations_.data(), sites_.perturbation_share,
                    sites_.rank()},
          .lifting = lifting_,
          .seeds = std::min(seeds, sites_.count()),
          .nudge = nudge,
          .site_error = site_error};
}

std::size_t Locator::point_bytes(int seeds) const {
  // The neighbour lists count twice, to leave the search some working memory.
  return 2 * sizeof(KeyedRow) * seeds + 3 * sizeof(double) * (sites_.rank() + 1);
}

template <class Solve>
void Locator::in_batches(Points& points, std::vector<std::int64_t>& open, LocateQuery kernel,
                         int size, Solve run) {
  const CallMonitor::Interruptible interruptible(backend_.monitor());
  const std::size_t rank = sites_.rank();
  for (std::size_t first = 0; first < open.size(); first += size) {
    const auto picks =
        std::span(open).subspan(first).first(std::min<std::size_t>(size, open.size() - first));
    const int count = static_cast<int>(picks.size());
    std::vector<double> gathered(count * rank);
    for (int i = 0; i < count; ++i) {
      std::copy_n(&points.coordinates[picks[i] * rank], rank, &gathered[i * rank]);
    }
    const Buffer<double> queries(backend_, gathered);
    NeighbourStore seeds(backend_, {0, count}, kernel.seeds);
    backend_.monitor().begin_stage("neighbours");
    neighbours_.find(rows_in(backend_, queries, count, sites_.rank()), seeds);
    const NeighbourStore::Window window = seeds.window(seeds.queries());
    Buffer<Location> outcomes(backend_, count);
    Buffer<int> vertices(backend_, count * (rank + 1));
    Buffer<double> weights(backend_, count * (rank + 1));
    outcomes.zero();
    vertices.zero();
    weights.zero();
    kernel.queries = queries.data();
    kernel.nearest = window.lists.rows;
    kernel.distances = window.lists.distances;
    kernel.outcomes = outcomes.data();
    kernel.vertices = vertices.data();
    kernel.weights = weights.data();

    const auto collect = [&] {
      const std::vector<Location> ends = outcomes.download();
      const std::vector<int> corners = vertices.download();
      const std::vector<double> shares = weights.download();
      for (int i = 0; i < count; ++i) {
        points.outcomes[picks[i]] = ends[i];
        std::copy_n(&corners[i * (rank + 1)], rank + 1, &points.vertices[picks[i] * (rank + 1)]);
        std::copy_n(&shares[i * (rank + 1)], rank + 1, &points.weights[picks[i] * (rank + 1)]);
      }
    };
    backend_.monitor().begin_stage("simplices");
    try {
      run(kernel, count, [&](double left) {
        backend_.monitor().report((static_cast<double>(first) + count - left) /
                                  static_cast<double>(open.size()));
      });
    } catch (const TimeLimitExceeded&) {
      collect();
      throw;
    }
    collect();
  }
  std::erase_if(open, [&](std::int64_t i) { return points.outcomes[i] == Location::found; });
}

void Locator::solve_nearby(Points& points, std::vector<std::int64_t>& open, int seeds,
                           double site_error) {
  const int size = backend_.batch_size(std::ssize(open), point_bytes(seeds));
  in_batches(points, open, kernel_for(seeds, seeds, 0, site_error), size,
             [&](const LocateQuery& kernel, int count, const auto& progress) {
               progress(count);
               backend_.launch(kernel, {count, kernel.layout.states.item_bytes, seeds});
             });
}

void Locator::solve(Points& points, std::vector<std::int64_t>& open, double nudge,
                    double site_error) {
  if (open.empty()) return;
  const PricedRows& rows = lifted();
  const int rank = sites_.rank();
  // The scan's error cannot tell some sites from those on the circumsphere, and a list must be long
  // enough to hold them all.
  const int near_sphere = static_cast<int>(std::min(3e-4 * sites_.count(), 512.0));
  const PricingPlan plan(sites_.count(), rank + 1, 2 * rank + 20 + near_sphere, 0, 5 * rank + 32);
  const LocateQuery shape = kernel_for(3 * rank + 14, plan.capacity, nudge, site_error);
  const LocateLayout& layout = shape.layout;
  const int size =
      backend_.batch_size(std::ssize(open), PricingLoop::bytes_per_item(rows, plan, layout.states) +
                                                point_bytes(shape.seeds));
  PricingLoop loop(rows, plan, layout.simplex.working, layout.states, size,
                   [&](const AdmitRows& request, const Launch& launch) {
                     backend_.launch(
                         AdmitSites{request, shape.sites, layout.frame, layout.simplex.basic_slots},
                         launch);
                   });
  in_batches(points, open, shape, size,
             [&](const LocateQuery& kernel, int count, const auto& progress) {
               loop.run(kernel, count, progress);
             });
}

void Locator::search_nearby(Points& points, std::vector<std::int64_t>& open, int seeds) {
  solve_nearby(points, open, seeds, 0);
  solve_exactly(points, open, 0, false);
}

void Locator::search(Points& points, std::vector<std::int64_t>& open, double nudge) {
  solve(points, open, nudge, 0);
  // The cost of exact arithmetic grows as the fifth power of the rank. In many dimensions a failed
  // solver is also far from its answer, so another nudge is tried first.
  const bool exact_is_quick = sites_.rank() <= 8;
  // The solver can miss a very thin simplex. Few points are still missed after the least nudge, so
  // exact arithmetic checks that they are really outside, before a greater nudge takes them to
  // another simplex.
  for (const std::int64_t point : open) {
    Location& outcome = points.outcomes[point];
    if (outcome == Location::missed && nudge == least_nudge && exact_is_quick) {
      outcome = Location::failed;
    }
  }
  solve_exactly(points, open, nudge, exact_is_quick);
}

void Locator::retry_failures(Points& points, std::vector<std::int64_t>& open, double nudge) {
  solve_exactly(points, open, nudge, true);
}

void Locator::search_deeper(Points& points, std::vector<std::int64_t>& open, double nudge,
                            double allowed) {
  const std::size_t rank = sites_.rank();
  // The search works on copies, so that the time limit cannot leave a point marked as found before
  // its weights are checked.
  Points trial({}, open.size(), sites_.rank());
  for (const std::int64_t point : open) {
    const double* own = &points.coordinates[point * rank];
    trial.coordinates.insert(trial.coordinates.end(), own, own + rank);
  }
  std::vector<std::int64_t> all(open.size());
  std::iota(all.begin(), all.end(), 0);
  search(trial, all, nudge);
  for (std::size_t i = 0; i < open.size(); ++i) {
    const int* vertices = &trial.vertices[i * (rank + 1)];
    const double* weights = &trial.weights[i * (rank + 1)];
    bool holds = trial.outcomes[i] == Location::found;
    for (std::size_t c = 0; c < rank && holds; ++c) {
      double miss = 0;
      for (std::size_t j = 0; j <= rank; ++j) {
        miss += weights[j] * (sites_.at(vertices[j])[c] - trial.coordinates[i * rank + c]);
      }
      holds = std::fabs(miss) <= allowed * rows_.columns()[c].deviation;
    }
    if (!holds) continue;
    points.outcomes[open[i]] = Location::found;
    std::copy_n(vertices, rank + 1, &points.vertices[open[i] * (rank + 1)]);
    std::copy_n(weights, rank + 1, &points.weights[open[i] * (rank + 1)]);
  }
  std::erase_if(open, [&](std::int64_t i) { return points.outcomes[i] == Location::found; });
}

}  // namespace hullscope::detail
