#pragma once

// The two kernels that settle in float64 what the float32 projection cannot: non-negative least
// squares on a few rows (Lawson and Hanson, "Solving Least Squares Problems", 1974), and the
// pricing that looks for further rows to add. host/hull/ alternates between them.

#include "host/kernels/corral.hpp"

namespace hullscope::detail {

struct NonNegativeProgress {
  int corral_size;
  /// The columns that have been looked at for their starting weights.
  int started;
  int pivots;
  bool done;
};

/// Item i minimises |A w - e| over w >= 0, by Lawson and Hanson's method, where e is the unit
/// vector of the last coordinate and A has columns starts[i] to starts[i + 1] - 1. The coordinates
/// may differ greatly in size. A large problem takes several launches.
struct SolveNonNegative {
  Field<NonNegativeProgress> progress;
  CorralLayout corral;
  Field<double> gains;
  Field<std::uint8_t> tried;
  StateArray states;
  /// A column's coordinates, without their padding to `corral.stride`.
  int length = 0;
  const double* columns = nullptr;
  const int* starts = nullptr;
  /// One for each column. The solver starts from these, and replaces them when it ends.
  double* weights = nullptr;
  /// For each item, e - A w, with a column's stride.
  double* residuals = nullptr;
  /// Whether the states are those that an earlier launch left.
  bool resumes = false;
  /// Each item that needs another launch adds 1 to this.
  int* paused = nullptr;

  SolveNonNegative(int length, int most_columns) : length(length) {
    StatePlanner planner;
    progress = planner.add<NonNegativeProgress>();
    corral = CorralLayout(planner, length, smaller(length, most_columns));
    gains = planner.add<double>(most_columns);
    tried = planner.add<std::uint8_t>(most_columns);
    states = {nullptr, planner.bytes(), planner.bytes(), 0};
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    states.open(team, item, scratch, [&](std::byte* fields, const float* /*rows*/) {
      Solver<Team>(team, *this, item, fields).advance();
    });
  }

  template <class Team>
  class Solver {
   public:
    HULLSCOPE_PORTABLE Solver(Team& team, const SolveNonNegative& kernel, std::int64_t item,
                              std::byte* fields)
        : team_(team),
          kernel_(kernel),
          item_(item),
          fields_(fields),
          count_(kernel.starts[item + 1] - kernel.starts[item]),
          stride_(kernel.corral.stride),
          columns_(kernel.columns + std::int64_t{kernel.starts[item]} * stride_),
          weights_(kernel.weights + kernel.starts[item]),
          in_corral_(kernel.tried.in(fields)),
          progress_(kernel.resumes ? *kernel.progress.in(fields) : NonNegativeProgress{}),
          corral_(team, kernel.corral, fields, kernel.length - 1, progress_.corral_size) {}

    HULLSCOPE_PORTABLE void advance() {
      if (progress_.done) return;
      if (!kernel_.resumes) {
        corral_.clear();
        team_.each(count_, [&](int j) { in_corral_[j] = 0; });
      }
      for (int steps = 0; !progress_.done && !should_pause(steps, count_, stride_); ++steps) {
        if (progress_.started < count_) {
          start_from(progress_.started++);
        } else {
          progress_.done = !pivot();
        }
      }
      if (progress_.done) finish();
      progress_.corral_size = corral_.size();
      team_.once([&] {
        *kernel_.progress.in(fields_) = progress_;
        if (!progress_.done) take_ticket(*kernel_.paused);
      });
    }

   private:
    [[nodiscard]] HULLSCOPE_PORTABLE const double* column(int j) const {
      return columns_ + std::int64_t{j} * stride_;
    }

    HULLSCOPE_PORTABLE void offer(int j) {
      team_.each(stride_, [&](int c) { corral_.column()[c] = column(j)[c]; });
    }

    /// Gives column j its starting weight. The corral is settled once all the columns have theirs.
    HULLSCOPE_PORTABLE void start_from(int j) {
      if (weights_[j] > 0 && corral_.size() < kernel_.corral.capacity) {
        offer(j);
        corral_.append(j, weights_[j], in_corral_);
      }
      if (j + 1 < count_) return;
      corral_.settle(in_corral_);
      refine();
    }

    /// Each step gains about 16 digits in a coordinate that is far smaller than the others.
    HULLSCOPE_PORTABLE void refine() {
      for (int step = 0; step < 20 && corral_.refine_residual(columns_);) ++step;
    }

    /// Adds the best column whose gain is more than the rounding of its own terms, if there is one.
    HULLSCOPE_PORTABLE bool pivot() {
      const double* residual = corral_.residual();
      if (++progress_.pivots > 20 * (count_ + 10) || corral_.size() == kernel_.corral.capacity ||
          team_.dot(residual, residual, stride_) < 0x1p-104) {
        return false;
      }
      double* gain = kernel_.gains.in(fields_);
      team_.multiply(gain, columns_, count_, stride_, residual);
      team_.each(count_, [&](int j) { gain[j] = in_corral_[j] != 0 ? 0 : gain[j]; });
      while (true) {
        const Maximum<double> best = team_.maximum(gain, count_);
        if (!(best.value > 0)) return false;
        const double terms = team_.sum(
            stride_, [&](int c) { return std::fabs(column(best.index)[c] * residual[c]); });
        if (best.value > 0x1p-49 * terms) {
          offer(best.index);
          if (corral_.add(best.index, in_corral_)) break;
        }
        team_.once([&] { gain[best.index] = 0; });
      }
      refine();
      return true;
    }

    HULLSCOPE_PORTABLE void finish() {
      team_.each(count_, [&](int j) { weights_[j] = 0; });
      team_.each(corral_.size(),
                 [&](int i) { weights_[corral_.slots()[i]] = corral_.weights()[i]; });
      team_.each(stride_,
                 [&](int c) { kernel_.residuals[item_ * stride_ + c] = corral_.residual()[c]; });
    }

    Team& team_;
    const SolveNonNegative& kernel_;
    std::int64_t item_;
    std::byte* fields_;
    int count_;
    int stride_;
    const double* columns_;
    double* weights_;
    std::uint8_t* in_corral_;
    NonNegativeProgress progress_;
    Corral<Team, true> corral_;
  };
};

/// The highest row of one bucket, for one request.
struct HighestRow {
  /// The value by which rows are ranked; see `PriceDifferences::relative`.
  double key = -infinity;
  std::int64_t row = -1;
  /// The greatest height of any row of the bucket.
  double height = -infinity;
};

/// Item i finds each row's height normal . (row - query) for request i, and the margin by which the
/// tolerance could change it. Subtracting the query first keeps both as accurate as the row itself,
/// however far away other rows are. Row r belongs to bucket r % `buckets`.
struct PriceDifferences {
  static constexpr int buckets = 128;
  static constexpr std::size_t scratch_bytes = 2 * sizeof(double) * buckets;

  /// `count` rows, of which the first has the number `first`, stored column by column.
  const double* values;
  int count;
  int width;
  std::int64_t first;
  /// For each request: a query, a normal, a row to leave out or -1, and the margin that all rows
  /// have.
  const double* queries;
  const double* normals;
  const std::int64_t* excluded_rows;
  const double* least_margins;
  /// A value may move by tolerances[column] of itself, and by `slack` of its difference.
  const double* tolerances;
  double slack;
  /// Whether a row's key is its height over its margin, or else its height less its margin.
  bool relative;
  /// For each request, the highest row so far of each bucket. The kernel updates these.
  HighestRow* highest;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* heights = reinterpret_cast<double*>(scratch);
    double* margins = heights + buckets;
    for (int done = 0; done < count;) {
      const auto bucket = static_cast<int>((first + done) % buckets);
      const int strip = smaller(buckets - bucket, count - done);
      team.each(strip, [&, least = least_margins[item]](int i) {
        heights[i] = 0;
        margins[i] = least;
      });
      for (int c = 0; c < width; ++c) {
        const double normal = normals[item * width + c];
        if (normal == 0) continue;
        team.each(strip, [=, from = values + std::int64_t{c} * count + done,
                          query = queries[item * width + c],
                          own = tolerances[c] * std::fabs(normal), share = slack](int i) {
          const double term = normal * (from[i] - query);
          heights[i] += term;
          margins[i] += own * std::fabs(from[i]) + share * std::fabs(term);
        });
      }
      team.each(strip, [&](int i) {
        const std::int64_t row = first + done + i;
        HighestRow& best = highest[item * buckets + bucket + i];
        if (row == excluded_rows[item]) return;
        const double key = relative ? heights[i] / (margins[i] + 1e-305) : heights[i] - margins[i];
        best.height = larger(best.height, heights[i]);
        if (key > best.key) best = {key, row, best.height};
      });
      done += strip;
    }
  }
};

}  // namespace hullscope::detail
