#pragma once

// The team kernels around the GPU's product: packing before it, and selection after it.

#include "cuda/scan/operands.hpp"
#include "host/kernels/rows.hpp"
#include "host/kernels/scan_lists.hpp"
#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// Item i fills position i of an operand.
struct PackOperand {
  const float* values;
  int width;
  /// `ScanRows::dropped`.
  const std::uint8_t* dropped;
  /// The bias is -|row|^2 / 2 for `nearest`, and otherwise this, or 0 if this is null.
  const float* bias;
  bool nearest;
  Operand out;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const auto position = static_cast<int>(item);
    const bool real = position < out.count;
    const int row = real ? out.row_at(position) : 0;
    const auto rounded = [&](int c) {
      return Float16{float16_bits(real && c < width ? values[std::int64_t{row} * width + c] : 0)};
    };
    const double squared = team.sum(nearest ? width : 0,
                                    [&](int c) { return square(static_cast<double>(rounded(c))); });
    team.each(out.columns, [&](int c) { out.values[out.offset(position, c)] = rounded(c).bits; });
    team.once([&] {
      const bool absent = !real || (dropped != nullptr && dropped[row] != 0);
      const float present = bias != nullptr ? bias[row] : static_cast<float>(-squared / 2);
      out.bias[position] = absent ? -float_infinity : present;
    });
  }
};

/// Item i brings query position i's list down to its best `out.keep` and raises its threshold.
struct SelectSurvivors {
  enum class Step {
    /// Sets the first threshold, from the request's and from `groups` maxima in the list.
    begin,
    tighten,
    /// Also writes the request's output.
    finish,
  };

  Step step;
  int groups;
  Operand queries;
  Operand rows;
  /// Whether the request's scores include the query's own bias.
  bool nearest;
  const float* given_thresholds;
  Survivors survivors;
  ScanLists out;

  [[nodiscard]] std::size_t scratch_bytes() const { return sizeof(KeyedRow) * out.keep; }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const auto position = static_cast<int>(item);
    if (step == Step::begin) return begin(team, position);
    if (position >= queries.count) return;
    ScoreKey* list = survivors.list(position);
    const int found = survivors.counts[position];
    const bool lost = found > survivors.capacity;
    if (step == Step::tighten && found < out.keep) return;

    auto* best = reinterpret_cast<KeyedRow*>(scratch);
    const ScoreKey least = lost || found <= out.keep ? 0 : cutoff(team, list, found);
    const int count = team.compact(
        lost ? 0 : found, [&](int i) { return list[i] >= least; },
        [&](int place, int i) {
          best[place] = {-key_score(list[i]), key_position(list[i])};
        });
    if (step == Step::finish) return finish(team, position, best, count, found);
    team.each(count, [&](int i) {
      list[i] = score_key(static_cast<float>(-best[i].key), static_cast<int>(best[i].row));
    });
    team.once([&] {
      if (!lost) survivors.counts[position] = count;
      float& threshold = survivors.thresholds[position];
      threshold = lost ? float_infinity : larger(threshold, least_score(least));
    });
  }

  HULLSCOPE_PORTABLE static float least_score(ScoreKey key) {
    return key <= score_key(-float_infinity, 0) ? -float_infinity : key_score(key);
  }

  /// Finds a key that exactly `out.keep` of the distinct keys reach, by a radix selection from the
  /// highest bit down. It always fixes the score's leading bits, so that the result is close below
  /// the last key kept and makes a tight threshold.
  template <class Team>
  HULLSCOPE_PORTABLE ScoreKey cutoff(Team& team, const ScoreKey* list, int count) const {
    ScoreKey least = 0;
    int reached = count;
    for (int bit = 63; bit >= 0 && (reached > out.keep || bit > 43); --bit) {
      const ScoreKey trial = least | ScoreKey{1} << static_cast<unsigned>(bit);
      const int reaching = team.count(count, [&](int i) { return list[i] >= trial; });
      if (reaching < out.keep) continue;
      least = trial;
      reached = reaching;
    }
    return least;
  }

  [[nodiscard]] HULLSCOPE_PORTABLE float given(int position) const {
    return given_thresholds != nullptr ? given_thresholds[queries.row_at(position)]
                                       : -float_infinity;
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double own_term(int position) const {
    return nearest ? queries.bias[position] : 0;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void begin(Team& team, int position) const {
    float threshold = float_infinity;
    if (position < queries.count) {
      const float asked = given(position);
      threshold =
          std::fabs(asked) < float_infinity ? float_below(asked - own_term(position)) : asked;
      const float sampled = groups > 0 ? least_score(cutoff(team, survivors.list(position), groups))
                                       : -float_infinity;
      if (sampled > -float_infinity) threshold = larger(threshold, float_below(sampled));
    }
    team.once([&] {
      survivors.thresholds[position] = threshold;
      survivors.counts[position] = 0;
    });
  }

  template <class Team>
  HULLSCOPE_PORTABLE void finish(Team& team, int position, KeyedRow* best, int count,
                                 int found) const {
    const int query = queries.row_at(position);
    team.sort(best, count);
    team.each(count, [&](int i) {
      const std::int64_t slot = std::int64_t{query} * out.keep + i;
      out.rows[slot] = rows.row_at(static_cast<int>(best[i].row));
      if (out.scores != nullptr) out.scores[slot] = float_above(own_term(position) - best[i].key);
    });
    team.once([&] {
      const double floor =
          count == out.keep ? -best[count - 1].key : survivors.thresholds[position];
      const double bound = floor + own_term(position);
      float ceiling = floor > -infinity ? float_above(bound) : -float_infinity;
      // A threshold that came from the request is reported as it was given.
      if (bound <= given(position)) ceiling = given(position);
      if (count == rows.count) ceiling = -float_infinity;
      out.counts[query] = count;
      out.ceilings[query] = found > survivors.capacity ? float_infinity : ceiling;
    });
  }
};

/// Applies a pass to scores that cuBLAS has left in memory. Item i takes the `count` scores of
/// query first_query + i, which start at position `first`, and collects their survivors or their
/// group maxima.
struct FilterScores {
  ProductPass pass;
  const float* scores;
  int first_query;
  int first;
  int count;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const int query = first_query + static_cast<int>(item);
    const auto score = [&](int i) { return scores[item * count + i] + pass.rows.bias[first + i]; };
    if (pass.kind != ProductPass::Kind::group_maxima) {
      team.each(count, [&](int i) {
        if (score(i) > pass.survivors.thresholds[query])
          pass.survivors.append(query, first + i, score(i));
      });
      return;
    }
    ScoreKey* list = pass.survivors.list(query);
    team.each(pass.groups, [&](int group) {
      float best = first == pass.first_tile * tile_rows ? -float_infinity : key_score(list[group]);
      for (int i = group; i < count; i += pass.groups) best = larger(best, score(i));
      list[group] = score_key(best, group);
    });
  }
};

}  // namespace hullscope::detail
