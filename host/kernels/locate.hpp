#pragma once

// Finds the Delaunay simplex that holds a query, without building the triangulation. The
// triangulation is the lower convex hull of the sites lifted to a paraboloid (Edelsbrunner and
// Seidel, "Voronoi diagrams and arrangements", 1986). With cost_j the lifted height of site j, the
// simplex is therefore the optimal basis of the linear program
//
//     minimise sum(w_j cost_j)  subject to  sum(w_j site_j) = query, sum(w_j) = 1, w >= 0.
//
// Half of the dual vector is the centre of the basis's circumsphere, and a site's gain (minus its
// reduced cost) is positive when it is inside that sphere. A simplex counts as found only if every
// other site is clearly outside; otherwise exact arithmetic on the host decides.

#include "host/kernels/local_sites.hpp"
#include "host/kernels/simplex.hpp"

namespace hullscope::detail {

enum class Location : int {
  /// Stopped by the time limit, or the nearest sites were not enough.
  open = 0,
  found,
  /// No simplex holds the target.
  missed,
  /// Rounding stopped the solver.
  failed,
  /// The simplex holds the target, but another site is within rounding of its circumsphere.
  tied,
};

/// The coordinates in which sites are scanned: each of (x - centre) * scales, and then
/// (|x - centre|^2 + perturbation - mean_cost) * cost_scale.
struct Lifting {
  const double* centre;
  const double* scales;
  double mean_cost;
  double cost_scale;
  /// No site is farther from the centre.
  double radius;
  /// Each column's greatest value less its least.
  const double* ranges;
};

/// The fraction of the way from a query to its target at which a barycentric weight stops being
/// negative.
HULLSCOPE_PORTABLE double entry_share(double at_query, double at_target) {
  return at_query < -1e-13 ? at_query / (at_query - larger(at_target, 0.0)) : 0;
}

struct LocateLayout {
  BasicSimplexLayout<double> simplex;
  Field<LocalFrame> frame;
  Field<double> target, nudged_weights, weights;
  StateArray states;

  LocateLayout(int rank, int working_capacity, std::int64_t sites) {
    StatePlanner planner;
    const SimplexProblem problem{rank, true, true, 0, 8 * float64_roundoff};
    simplex = BasicSimplexLayout<double>(planner, problem, working_capacity, sites);
    frame = planner.add<LocalFrame>();
    for (Field<double>* vector : {&target, &nudged_weights, &weights}) {
      *vector = planner.add<double>(simplex.stride);
    }
    states = simplex.working.states<double>(planner);
  }
};

/// Each item runs one query's solver, which starts with its nearest sites, until it ends or needs
/// pricing. If the layout has no states, it works in `scratch` and stops there instead.
struct LocateQuery {
  LocateLayout layout;
  SiteArrays sites;
  Lifting lifting;
  const double* queries;
  /// The solver's working set starts with the query's `seeds` nearest sites, of which there are at
  /// least two. These are their numbers and distances.
  const std::int64_t* nearest;
  const double* distances;
  int seeds;
  /// The solver looks for the simplex that holds a target, which is this fraction of the way from
  /// the query to the centre. A small nudge takes a query on the hull's boundary into the hull.
  double nudge;
  /// A site also ties if moving the sites by about this much could bring it to the circumsphere.
  double site_error;
  Location* outcomes;
  /// Rank + 1 vertices and weights for each query that is found or tied. A query that failed gets
  /// the vertices that the solver had reached, from which exact arithmetic can start.
  int* vertices;
  double* weights;
  Round round;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int index = round.state_of(item);
    const StateArray& states = layout.states;
    std::byte* home = states.data != nullptr ? states.at(index) : scratch;
    auto* rows = reinterpret_cast<double*>(home + states.field_bytes);
    const bool staged = states.data != nullptr && states.staged_bytes > 0;
    // The first round writes the rows, so only the fields are staged.
    if (staged && !round.is_first()) copy_state(team, scratch, home, states.field_bytes);
    Solver<Team>(team, *this, index, staged ? scratch : home, rows).advance();
    if (staged) copy_state(team, home, scratch, states.field_bytes);
  }

  template <class Team>
  class Solver {
   public:
    HULLSCOPE_PORTABLE Solver(Team& team, const LocateQuery& kernel, int index, std::byte* fields,
                              double* rows)
        : team_(team),
          kernel_(kernel),
          index_(index),
          rank_(kernel.sites.rank),
          query_(kernel.queries + std::int64_t{index} * rank_),
          seed_radius_(kernel.distances[std::int64_t{index + 1} * kernel.seeds - 1]),
          inverse_unit_(1 / power_of_two_below(larger(seed_radius_, 1e-60))),
          fields_(fields),
          rows_(rows),
          simplex_(team, kernel.layout.simplex, fields, rows, kernel.round.is_first()) {}

    HULLSCOPE_PORTABLE void advance() {
      // The artificial cost must exceed every dual value, so it limits how many times wider than
      // the data a circumsphere may be. A large cost hides the true costs in its rounding until the
      // artificial columns leave, so only a pass with a nudge allows for the thinnest simplices.
      const double size = kernel_.lifting.radius * inverse_unit_;
      simplex_.set_artificial_cost(size * (8 * size + (kernel_.nudge > 0 ? 1e14 : 1e6)));
      if (kernel_.round.is_first()) start();
      const SimplexStatus status = simplex_.solve();
      Location outcome = Location::open;
      margin_ = tie_margin();
      if (status == SimplexStatus::failed) {
        outcome = Location::failed;
      } else if (status == SimplexStatus::optimal || seeds_suffice()) {
        outcome = simplex_.artificials() > 0 ? Location::missed : finish();
      } else if (kernel_.layout.states.data != nullptr) {
        request_pricing();
        simplex_.save();
      }
      if (outcome != Location::open) {
        team_.each(rank_ + 1, [&, first = std::int64_t{index_} * (rank_ + 1)](int r) {
          kernel_.vertices[first + r] = static_cast<int>(site(r));
        });
      }
      team_.once([&] { kernel_.outcomes[index_] = outcome; });
    }

   private:
    HULLSCOPE_PORTABLE static double power_of_two_below(double value) {
      return bits_as<double>(bits_as<std::uint64_t>(value) >> 52U << 52U);
    }

    [[nodiscard]] HULLSCOPE_PORTABLE double* at(Field<double> field) const {
      return field.in(fields_);
    }

    /// The site at a corner of the basis. The nearest site stands in for an artificial column.
    [[nodiscard]] HULLSCOPE_PORTABLE std::int64_t site(int r) const {
      const int slot = simplex_.basic_slots()[r];
      return slot < 0 ? kernel_.nearest[std::int64_t{index_} * kernel_.seeds]
                      : simplex_.working_set().row_numbers()[slot];
    }

    HULLSCOPE_PORTABLE void start() {
      const BasicWorkingSet<double>& set = simplex_.working_set();
      const int capacity = kernel_.layout.simplex.working.capacity;
      const int seeds = kernel_.seeds;
      const std::int64_t* nearest = kernel_.nearest + std::int64_t{index_} * seeds;
      LocalSites{kernel_.sites, query_, inverse_unit_}.store(
          team_, rows_, capacity, seeds, [=](int i) { return nearest[i]; },
          [](int i) { return i; });
      // SIMD teams read up to the next multiple of the padding.
      if (const int padding = round_up(seeds, float_vector_padding) - seeds; padding > 0) {
        team_.each_cell(rank_ + 1, padding,
                        [&](int c, int i) { rows_[c * capacity + seeds + i] = 0; });
      }
      team_.each(seeds, [&](int i) { set.row_numbers()[i] = nearest[i]; });
      team_.once([&] {
        set.header().size = seeds;
        set.header().cursor = seeds % capacity;
      });
      write_target(kernel_.nudge);
      simplex_.set_target(at(kernel_.layout.target));
    }

    HULLSCOPE_PORTABLE void write_target(double nudge) {
      team_.each(kernel_.layout.simplex.stride, [&, target = at(kernel_.layout.target)](int c) {
        target[c] = c < rank_ ? nudge * (kernel_.lifting.centre[c] - query_[c]) * inverse_unit_
                              : static_cast<double>(c == rank_);
      });
    }

    /// The distance of the circumsphere's centre from the query.
    HULLSCOPE_PORTABLE double centre_distance() {
      return std::sqrt(team_.dot(simplex_.duals(), simplex_.duals(), rank_)) / 2;
    }

    /// A site whose gain is above minus this may tie with the basis.
    HULLSCOPE_PORTABLE double tie_margin() {
      if (simplex_.artificials() > 0) return 0;
      const double centre = centre_distance();
      const double radius = std::sqrt(larger(square(centre) + simplex_.duals()[rank_], 0.0));
      const double farthest = smaller(centre + radius, 2 * kernel_.lifting.radius * inverse_unit_);
      // The error is capped, because a larger one would make ties common by chance alone.
      const double site_error = smaller(kernel_.site_error * inverse_unit_, 0x1p-14 * farthest);
      const auto extent = [&](int c) {
        return smaller(farthest, kernel_.lifting.ranges[c] * inverse_unit_);
      };
      return simplex_.gain_error(extent) + site_error * farthest;
    }

    /// Whether the circumsphere lies clearly within the ball around the query that holds only the
    /// seeds, so that no pricing is needed. A site at distance t from the query gains at most
    /// 2 centre t + duals[rank] - t^2 - perturbation, and the spacing that limits its perturbation
    /// is at most t plus the ball's radius. That bound on the gain must be negative at the ball's
    /// edge, and must fall beyond it.
    HULLSCOPE_PORTABLE bool seeds_suffice() {
      if (!kernel_.round.is_first() || simplex_.artificials() > 0) return false;
      const double centre = centre_distance();
      const double edge = seed_radius_ * inverse_unit_ * (1 - 1e-9);
      const double spacing = 2 * edge;
      const double share = kernel_.sites.perturbation_share;
      const double gain =
          (2 * centre - edge) * edge + simplex_.duals()[rank_] + share * square(spacing);
      return centre + share * spacing < edge && gain < -margin_;
    }

    /// Whether a site outside the basis may tie with it. Pricing has bounded those that are not in
    /// the working set, unless the seeds sufficed.
    HULLSCOPE_PORTABLE bool is_tied() {
      const BasicWorkingSet<double>& set = simplex_.working_set();
      const double tie = simplex_.score_below_basis(margin_);
      if (kernel_.round.is_first() || set.complete()) return simplex_.has_nonbasic_above(tie);
      return !(set.header().bound <= tie);
    }

    /// Expanding |x - query|^2 about the centre makes a score linear in the scan's coordinates.
    HULLSCOPE_PORTABLE void request_pricing() {
      const BasicWorkingSet<double>& set = simplex_.working_set();
      const Lifting& lifting = kernel_.lifting;
      const double* local = set.direction();
      const double lift = local[rank_] * inverse_unit_ * inverse_unit_;
      const auto from_centre = [&](int c) { return query_[c] - lifting.centre[c]; };
      double* scanned = at(kernel_.layout.weights);
      team_.each(rank_ + 1, [&](int c) {
        scanned[c] =
            c < rank_ ? (local[c] * inverse_unit_ - 2 * lift * from_centre(c)) / lifting.scales[c]
                      : lift / lifting.cost_scale;
      });
      const double gain = std::sqrt(team_.dot(scanned, scanned, rank_ + 1));
      team_.each(rank_ + 1, [&](int c) { scanned[c] /= gain; });
      const double offset = lift * lifting.mean_cost + team_.sum(rank_, [&](int c) {
        return from_centre(c) * (lift * from_centre(c) - local[c] * inverse_unit_);
      });
      // The scan's coordinates are at most about 1,024, so this covers the rounding here.
      const double rounding = 1e-9 * gain + 1e-13 * std::fabs(offset);
      const Wanted wanted = simplex_.wanted(slack);
      const double tie = simplex_.score_below_basis(margin_);
      team_.once([&] {
        *kernel_.layout.frame.in(fields_) = {query_, inverse_unit_, gain, offset + rounding, tie};
      });
      const double threshold = (wanted.threshold - offset - 2 * rounding) / gain;
      set.request(team_, kernel_.round.queue, index_, {threshold, wanted.target, 1e30}, scanned);
    }

    /// Writes the barycentric weights, and says whether the simplex is found or tied. With a nudge,
    /// the weights are those of the point at which the line from the query to the target enters the
    /// simplex.
    HULLSCOPE_PORTABLE Location finish() {
      const int count = rank_ + 1;
      double* own = at(kernel_.layout.weights);
      double* nudged = kernel_.nudge > 0 ? at(kernel_.layout.nudged_weights) : own;
      double* target = at(kernel_.layout.target);
      simplex_.solve_weights(nudged, target);
      const auto is_feasible = [=](int r) { return nudged[r] > -1e-11; };
      if (team_.count(count, is_feasible) < count) return Location::failed;
      double share = 0;
      if (kernel_.nudge > 0) {
        write_target(0);
        simplex_.solve_weights(own, target);
        team_.each(count, [=](int r) { target[r] = entry_share(own[r], nudged[r]); });
        share = team_.maximum(target, count).value;
      }

      const std::int64_t first_seed = std::int64_t{index_} * kernel_.seeds;
      const std::int64_t coincident =
          kernel_.distances[first_seed] == 0 ? kernel_.nearest[first_seed] : -1;
      const bool at_vertex = team_.count(count, [&](int r) { return site(r) == coincident; }) > 0;
      if (coincident >= 0 && !at_vertex) return Location::failed;
      team_.each(count, [&](int r) {
        target[r] = at_vertex ? static_cast<double>(site(r) == coincident)
                              : larger(own[r] + share * (nudged[r] - own[r]), 0.0);
      });
      const double total = team_.sum(count, [=](int r) { return target[r]; });
      team_.each(count, [&, first = std::int64_t{index_} * count](int r) {
        kernel_.weights[first + r] = target[r] / total;
      });
      return is_tied() ? Location::tied : Location::found;
    }

    /// Pricing also fetches the sites whose gain is negative by less than this.
    static constexpr double slack = 0.5;

    Team& team_;
    const LocateQuery& kernel_;
    int index_;
    int rank_;
    const double* query_;
    /// The distance of the farthest seed. The unit is the power of two below it.
    double seed_radius_;
    double inverse_unit_;
    /// `tie_margin` for the basis that the solver has reached.
    double margin_ = 0;
    std::byte* fields_;
    double* rows_;
    Simplex<Team, double> simplex_;
  };
};

}  // namespace hullscope::detail
