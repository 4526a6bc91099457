// What `Locator` does about cospherical sites.
//
// Exact arithmetic alone makes the triangulation unique, whatever the perturbations. They are there
// for two other reasons. They let float64 decide nearly every query. And where sites are coplanar
// and cocircular but for rounding, as on a turned lattice, they remove the slivers, across which
// the interpolant would be as steep as a jump. They are the weights of Cheng, Dey, Edelsbrunner,
// Facello and Teng ("Sliver exudation", 2000), drawn at random.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/interpolation/locator.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::detail {
namespace {

/// The range of `Sites::perturbation_share`. It is kept as small as possible, because about that
/// fraction of the queries without a tie get another simplex than the unperturbed one.
constexpr double least_perturbation_share = 0x1p-28;
constexpr double greatest_perturbation_share = 0x1p-4;
constexpr double share_step = 64;

/// Up to `largest_group` sites count as one if their distances from each other are below
/// `group_ratio` times their distance from the rest.
constexpr int largest_group = 4;
constexpr double group_ratio = 0x1p-12;

/// Above this rank no probes are made. They would be costly, and the sites are so far apart that
/// even the least share is a large perturbation.
constexpr int most_probed_rank = 12;
/// Rows are taken to have no ties if the first few probes meet none.
constexpr int first_probes = 8;
constexpr int probes = 32;
/// This many ties among the probes are unlikely to be chance.
constexpr int many_ties = 6;

/// Lifts the time limit while it lives. The triangulation must not depend on the clock.
class Untimed {
 public:
  explicit Untimed(CallMonitor& monitor)
      : monitor_(monitor), limit_(std::exchange(monitor.max_seconds, {})) {}
  Untimed(const Untimed&) = delete;
  Untimed& operator=(const Untimed&) = delete;
  ~Untimed() { monitor_.max_seconds = limit_; }

 private:
  CallMonitor& monitor_;
  std::optional<double> limit_;
};

/// Whether a few roundings of the corners could flatten the simplex.
bool is_exact_sliver(const Sites& sites, const ExactSimplex& simplex) {
  double change = 0;
  for (int c = 0; c < sites.rank(); ++c) {
    double magnitude = 0;
    double slope = 0;
    for (int corner = 0; corner <= sites.rank(); ++corner) {
      magnitude = std::max(magnitude, std::fabs(sites.at(simplex.corners[corner])[c]));
      slope = std::max(slope, std::fabs(ratio(simplex.functions[corner][c], simplex.determinant)));
    }
    change += slope * magnitude * float64_roundoff;
  }
  return change > sliver_weight_error;
}

std::vector<double> weights_in(const ExactSimplex& simplex, const ExactVector& point) {
  std::vector<double> weights;
  for (const Dyadic& coordinate : simplex.coordinates_of(point)) {
    weights.push_back(ratio(coordinate, simplex.determinant));
  }
  return weights;
}

/// The weights of the simplex's first point on the way from the query to the target.
std::vector<double> entry_weights(const ExactSimplex& simplex, const ExactVector& query,
                                  const ExactVector& target) {
  std::vector<double> weights = weights_in(simplex, query);
  const std::vector<double> nudged = weights_in(simplex, target);
  double share = 0;
  for (std::size_t r = 0; r < weights.size(); ++r) {
    share = std::max(share, entry_share(weights[r], nudged[r]));
  }
  for (std::size_t r = 0; r < weights.size(); ++r) {
    weights[r] = std::max(std::lerp(weights[r], nudged[r], share), 0.0);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace

// Costs are lowered, not raised. Among many sites on one sphere, those with the lowest costs form
// the large simplices. Lowering makes those the sites with the widest spacings, whose perturbations
// differ most and so break ties best.
std::vector<double> Locator::unit_perturbations() const {
  const int count = sites_.count();
  const int k = std::min(count - 1, largest_group);
  backend_.monitor().begin_stage("neighbours");
  NeighbourStore store(backend_, {0, count}, k);
  neighbours_.join(store);
  const HostLists lists = store.download(store.queries());
  std::vector<double> units(count);
  std::vector<double> spacings(count);
  for (int site = 0; site < count; ++site) {
    const std::size_t first = std::size_t{1} * site * k;
    const double* distances = &lists.distances[first];
    // Neighbours that are far closer than the next share the site's perturbation. Their own
    // spacings would leave the whole group with next to none.
    int close = k - 1;
    while (close > 0 && distances[close - 1] >= group_ratio * distances[close]) --close;
    if (distances[close] <= spacings[site]) continue;
    const double unit = -RandomStream{0, 0, 0, 0}.uniforms(site).first * square(distances[close]);
    for (int i = -1; i < close; ++i) {
      const std::int64_t member = i < 0 ? site : lists.rows[first + i];
      units[member] = unit;
      spacings[member] = distances[close];
    }
  }
  return units;
}

void Locator::perturb(const std::vector<double>& units, double share) {
  if (share == sites_.perturbation_share) return;
  sites_.perturbation_share = share;
  sites_.perturbations = units;
  for (double& perturbation : sites_.perturbations) perturbation *= share;
  perturbations_ = Buffer<double>(backend_, sites_.perturbations);
  lifted_.reset();
}

int Locator::count_ties(int count, double site_error) {
  const int rank = sites_.rank();
  Points points({}, count, rank);
  for (std::uint32_t probe = 0; std::cmp_less(probe, count); ++probe) {
    const auto [pick, depth] = RandomStream{0, 3, 0, 0}.uniforms(probe);
    const double* site = sites_.at(static_cast<std::int64_t>(pick * sites_.count()));
    for (int c = 0; c < rank; ++c) {
      points.coordinates.push_back(std::lerp(site[c], centre_[c], square(depth)));
    }
  }
  std::vector<std::int64_t> open(count);
  std::iota(open.begin(), open.end(), 0);
  if (rank <= 3) solve_nearby(points, open, 2 * first_seeds(rank), site_error);
  std::erase_if(open, [&](std::int64_t i) { return points.outcomes[i] == Location::tied; });
  solve(points, open, 0, site_error);
  return static_cast<int>(std::ranges::count(points.outcomes, Location::tied));
}

// Chooses the least share, unless ties are common and a greater one removes most of them. The first
// attempt looks for a share that outweighs the rounding of the caller's values. If there is none,
// the second settles for one that outweighs the solver's rounding.
void Locator::choose_perturbations() {
  const std::vector<double> units = unit_perturbations();
  const Untimed untimed(backend_.monitor());
  perturb(units, least_perturbation_share);
  const double rounding = 16 * sites_.rounding;
  if (sites_.rank() > most_probed_rank || count_ties(first_probes, rounding) == 0) return;
  double chosen = least_perturbation_share;
  for (const double site_error : {rounding, 0.0}) {
    perturb(units, least_perturbation_share);
    const int at_first = count_ties(probes, site_error);
    if (at_first < many_ties) break;
    // Coarsely rounded values have some ties by chance, and their number varies from share to
    // share. A greater share is accepted only if it removes clearly more than that.
    int allowed = std::min(at_first < probes / 2 ? at_first / 4 : probes, at_first - many_ties);
    for (double share = least_perturbation_share;
         allowed >= 0 && share < greatest_perturbation_share;) {
      perturb(units, share *= share_step);
      if (const int ties = count_ties(probes, site_error); ties <= allowed) {
        chosen = share;
        allowed = ties - 1;
      }
    }
    if (chosen > least_perturbation_share || site_error == 0) break;
  }
  perturb(units, chosen);
}

void Locator::solve_exactly(Points& points, std::vector<std::int64_t>& open, double nudge,
                            bool failures) {
  const CallMonitor::Interruptible interruptible(backend_.monitor());
  const int rank = sites_.rank();
  for (const std::int64_t point : open) {
    Location& outcome = points.outcomes[point];
    if (outcome != Location::tied && !(failures && outcome == Location::failed)) continue;
    if (!exact_) exact_.emplace(sites_, backend_.monitor());
    const auto vertices = std::span(points.vertices).subspan(point * (rank + 1), rank + 1);
    // The kernel uses one error bound for all the sites, which is too wide for most. A bound for
    // each site often clears the tie without exact arithmetic.
    if (outcome == Location::tied && exact_->is_clearly_simplex(vertices)) {
      outcome = Location::found;
      continue;
    }
    const ExactVector query = exact_point(&points.coordinates[point * rank], rank);
    ExactVector target = query;
    for (int c = 0; c < rank; ++c) {
      target[c] = query[c] + Dyadic(nudge) * (Dyadic(centre_[c]) - query[c]);
    }
    const ExactSimplex* simplex = exact_->locate(target, vertices);
    outcome = Location::missed;
    if (simplex == nullptr) continue;
    const std::vector<double> weights = entry_weights(*simplex, query, target);
    // Rows that are coplanar but for rounding leave slivers on the hull's boundary. A query on the
    // boundary falls in one only by chance, so it is left to a nudge, like those that fall outside.
    if (nudge == 0 && std::ranges::max(weights) < 1 && is_exact_sliver(sites_, *simplex)) continue;
    std::ranges::copy(simplex->corners, vertices.begin());
    std::ranges::copy(weights, &points.weights[point * (rank + 1)]);
    outcome = Location::found;
  }
  std::erase_if(open, [&](std::int64_t i) { return points.outcomes[i] == Location::found; });
}

}  // namespace hullscope::detail
