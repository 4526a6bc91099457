#pragma once

// One particle of the volume sampler. With g the hull's gauge, which the simplex solver evaluates,
// Hamiltonian Monte Carlo samples the density exp(-h^2 / 2), h = |x|^(1 - b) g(x)^b. The direction
// u of x then has a density proportional to r(u)^(b d), where r = 1 / g(u) is the ray's length.

#include "host/kernels/glide.hpp"
#include "host/kernels/simplex.hpp"

namespace hullscope::detail {

/// A run of moves at one temperature. A run of no moves draws new, uniform directions.
struct Moves {
  double temperature = 0;
  double step_size = 0;
  int leapfrog_steps = 0;
  int count = 0;
  /// The number of the first move, among all of a particle's moves.
  std::uint32_t first = 0;
};

struct ParticleProgress {
  double start_energy;
  double step_size;
  int move;
  int step;
};

struct ParticleLayout {
  SimplexLayout simplex;
  Field<ParticleProgress> progress;
  /// The trajectory in flight.
  Field<double> position, momentum;
  StateArray states;

  ParticleLayout(const SimplexProblem& problem, int working_capacity, std::int64_t total_rows) {
    StatePlanner planner;
    simplex = SimplexLayout(planner, problem, working_capacity, total_rows);
    progress = planner.add<ParticleProgress>();
    position = planner.add<double>(problem.dimension);
    momentum = planner.add<double>(problem.dimension);
    states = simplex.working.states(planner);
  }
};

/// Each item carries one particle through a run of moves, until it ends or needs pricing.
/// Particles do not wait for each other between leapfrog steps. A glide takes one round.
struct AdvanceParticle {
  ParticleLayout layout;
  PlaceLayout places;
  Populations populations;
  Moves moves;
  /// If it has sweeps, it takes the place of the moves, and `scratch` is its own.
  Glide glide;
  /// If not null, the direction that every new particle takes instead of a random one.
  const double* given_direction;

  ParticleReport* reports;
  Round round;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    if (glide.sweeps > 0) return Glider{places, populations, glide, reports}(team, item, scratch);
    const int index = round.state_of(item);
    layout.states.open(team, index, scratch, [&](std::byte* fields, const float* rows) {
      Particle<Team>(team, *this, index, fields, rows).advance();
    });
  }

  template <class Team>
  class Particle {
   public:
    HULLSCOPE_PORTABLE Particle(Team& team, const AdvanceParticle& kernel, int index,
                                std::byte* fields, const float* rows)
        : team_(team),
          kernel_(kernel),
          fields_(fields),
          place_(kernel.places.states.at(index)),
          index_(index),
          dimension_(kernel.layout.simplex.problem.dimension),
          simplex_(team, kernel.layout.simplex, fields, rows, is_newborn()),
          progress_(is_newborn() ? ParticleProgress{} : *kernel.layout.progress.in(fields)),
          report_(is_newborn() ? ParticleReport{} : kernel.reports[index]) {}

    HULLSCOPE_PORTABLE void advance() {
      if (is_newborn()) {
        draw_direction();
        look_ahead();
      } else {
        travel();
      }
      simplex_.save();
      team_.once([&] {
        *kernel_.layout.progress.in(fields_) = progress_;
        kernel_.reports[index_] = report_;
      });
    }

   private:
    /// Without scans to wait for, a particle still pauses this often, so that a call can be
    /// stopped.
    static constexpr int rays_per_round = 16;
    /// `Simplex::request_pricing`'s slack.
    static constexpr double slack = 0.1;
    /// How much farther than the ray a guess at its facet's normal turns. Overshooting brings rows
    /// from the far side of the new facet, so that they surround it with the old ones.
    static constexpr double turn = 2.5;

    [[nodiscard]] HULLSCOPE_PORTABLE bool is_newborn() const {
      return kernel_.round.is_first() && kernel_.moves.count == 0;
    }

    [[nodiscard]] HULLSCOPE_PORTABLE double* at(Field<double> field) const {
      return field.in(fields_);
    }
    [[nodiscard]] HULLSCOPE_PORTABLE double* position() const {
      return at(kernel_.layout.position);
    }
    [[nodiscard]] HULLSCOPE_PORTABLE double* momentum() const {
      return at(kernel_.layout.momentum);
    }
    [[nodiscard]] HULLSCOPE_PORTABLE double* direction() const {
      return kernel_.places.direction.in(place_);
    }
    [[nodiscard]] HULLSCOPE_PORTABLE double* gradient() const {
      return kernel_.places.gradient.in(place_);
    }

    [[nodiscard]] HULLSCOPE_PORTABLE RandomStream random() const {
      return kernel_.populations.stream(index_, kernel_.moves.first + progress_.move);
    }

    HULLSCOPE_PORTABLE double norm(const double* vector) {
      return std::sqrt(team_.dot(vector, vector, dimension_));
    }

    HULLSCOPE_PORTABLE void draw_normals() {
      team_.each(dimension_, [&, stream = random()](int c) {
        const RandomStream::Pair pair = stream.normals(c);
        position()[c] = pair.first;
        momentum()[c] = pair.second;
      });
    }

    HULLSCOPE_PORTABLE void draw_direction() {
      draw_normals();
      if (kernel_.given_direction != nullptr) {
        team_.each(dimension_, [&](int c) { position()[c] = kernel_.given_direction[c]; });
      }
      simplex_.set_target(position());
      team_.each(dimension_, [&](int c) { simplex_.working_set().direction()[c] = position()[c]; });
    }

    /// Fetches the rows around a guess at the ray's facet, whose normal is in the working set's
    /// direction. Without them the old rows often do not even surround the new ray.
    HULLSCOPE_PORTABLE void look_ahead() {
      const WorkingSet& set = simplex_.working_set();
      const double length = norm(set.direction());
      team_.each(dimension_, [&](int c) { set.direction()[c] /= length; });
      set.request(team_, kernel_.round.queue, index_, {-infinity, -infinity, 1 / length});
    }

    HULLSCOPE_PORTABLE void travel() {
      const Moves& moves = kernel_.moves;
      bool between_moves = kernel_.round.is_first();
      if (between_moves) {
        progress_.move = 0;
        report_.acceptance = 0;
        report_.failures = 0;
      }
      for (int rays = 0;; ++rays) {
        if (between_moves) begin_move();
        const bool moved = between_moves || rays > 0;
        const bool lacks_rows = !simplex_.is_solved() && !simplex_.working_set().complete();
        if (moved && (lacks_rows || rays == rays_per_round)) return look_ahead();
        const SimplexStatus status = simplex_.solve();
        if (status == SimplexStatus::needs_pricing) {
          return simplex_.request_pricing(kernel_.round.queue, index_, slack);
        }
        const double gauge = simplex_.objective();
        const bool failed = status == SimplexStatus::failed || !(gauge > 0);
        if (moves.count == 0) {
          report_.log_ray = not_a_number;
          if (!failed) accept(gauge);
          return;
        }
        report_.failures += failed ? 1 : 0;
        between_moves = failed || end_step(gauge);
        if (between_moves && ++progress_.move == moves.count) return;
      }
    }

    /// Given the direction, h has the chi distribution, so the radius is redrawn exactly.
    HULLSCOPE_PORTABLE void begin_move() {
      draw_normals();
      const double height = norm(position());
      const double radius = height * std::exp(kernel_.moves.temperature * report_.log_ray);
      team_.each(dimension_, [&](int c) { position()[c] = radius * direction()[c]; });
      progress_.start_energy = (square(height) + square(norm(momentum()))) / 2;
      // A jittered step avoids resonance, and lets a particle in a sharp corner leave it.
      progress_.step_size = kernel_.moves.step_size * (0.3 + 1.4 * chances().first);
      progress_.step = 0;
      kick(gradient(), radius * std::exp(-report_.log_ray), 0.5);
      drift(gradient());
    }

    /// Completes a leapfrog step with the gauge at its end. Returns whether the move is over.
    HULLSCOPE_PORTABLE bool end_step(double gauge) {
      const bool last = ++progress_.step == kernel_.moves.leapfrog_steps;
      const double potential = kick(simplex_.duals(), gauge, last ? 0.5 : 1);
      if (!last) {
        drift(simplex_.duals());
        return false;
      }
      const double energy = potential + square(norm(momentum())) / 2;
      const double probability = std::exp(smaller(progress_.start_energy - energy, 0.0));
      report_.acceptance += probability;
      if (chances().second < probability) accept(gauge);
      return true;
    }

    [[nodiscard]] HULLSCOPE_PORTABLE RandomStream::Pair chances() const {
      return random().uniforms(dimension_);
    }

    /// Applies the force at `position` for a share of a step, and returns the potential there.
    HULLSCOPE_PORTABLE double kick(const double* gauge_gradient, double gauge, double share) {
      const double temperature = kernel_.moves.temperature;
      const double squared = team_.dot(position(), position(), dimension_);
      const double height_squared = squared * std::pow(square(gauge) / squared, temperature);
      const double impulse = share * progress_.step_size * height_squared;
      const double radial = impulse * (1 - temperature) / squared;
      const double facial = impulse * temperature / gauge;
      team_.each(dimension_, [&](int c) {
        momentum()[c] -= radial * position()[c] + facial * gauge_gradient[c];
      });
      return height_squared / 2;
    }

    /// Takes a step, from a point whose facet has this normal.
    HULLSCOPE_PORTABLE void drift(const double* normal) {
      const double before = norm(position());
      const double length = norm(normal);
      double* guess = simplex_.working_set().direction();
      team_.each(dimension_, [&](int c) {
        guess[c] = normal[c] - turn * length * position()[c] / before;
        position()[c] += progress_.step_size * momentum()[c];
      });
      const double after = norm(position());
      team_.each(dimension_, [&](int c) { guess[c] += turn * length * position()[c] / after; });
      simplex_.set_target(position());
    }

    HULLSCOPE_PORTABLE void accept(double gauge) {
      const double length = norm(position());
      team_.each(dimension_, [&](int c) {
        direction()[c] = position()[c] / length;
        gradient()[c] = simplex_.duals()[c];
      });
      report_.log_ray = std::log(length / gauge);
      report_.can_glide = simplex_.is_unique();
      if (report_.can_glide) keep_facet();
    }

    /// The solver leaves the facet at the next step, whether or not that move is accepted.
    HULLSCOPE_PORTABLE void keep_facet() {
      const PlaceLayout& places = kernel_.places;
      const WorkingSet& set = simplex_.working_set();
      const int d = dimension_;
      std::int64_t* numbers = places.row_numbers.in(place_);
      int* slots = places.slots.in(place_);
      team_.each(d, [&](int r) { numbers[r] = set.row_numbers()[simplex_.basic_slots()[r]]; });
      team_.each(d, [&](int r) {
        std::int64_t rank = 0;
        for (int other = 0; other < d; ++other) rank += numbers[other] < numbers[r] ? 1 : 0;
        slots[rank] = simplex_.basic_slots()[r];
        places.weights.in(place_)[rank] = larger(simplex_.weights()[r], 0.0);
      });
      team_.each_cell(d, d, [&, vertices = places.vertices.in(place_)](int i, int c) {
        vertices[i * d + c] = set.value(slots[i], c);
      });
    }

    Team& team_;
    const AdvanceParticle& kernel_;
    std::byte* fields_;
    std::byte* place_;
    int index_;
    int dimension_;
    Simplex<Team> simplex_;
    ParticleProgress progress_;
    ParticleReport report_;
  };
};

}  // namespace hullscope::detail
