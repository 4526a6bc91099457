#pragma once

// Sums over the pairs of a row's neighbours, for the estimators of dimension that need more than
// each neighbour's distance. All of them follow from the products of the neighbours' offsets from
// one origin. The offsets are taken in float64 and kept as float32, so their error is relative to
// the neighbourhood, however far it lies from 0.

#include "host/kernels/rank_neighbours.hpp"

namespace hullscope::detail {

enum class PairStatistic {
  /// For TLE: the sum of the log ratios of the pairs' measurements, and their number.
  tight_distances,
  /// For ESS: the areas that pairs of offsets from the neighbours' mean span, and the products of
  /// their lengths.
  areas,
  /// For DANCo: the sines and the cosines of the angles at the row.
  angles
};

struct PairSums {
  double first = 0;
  double second = 0;
};

/// Item i sums a statistic over the pairs among the first `count` neighbours in list i.
struct SumNeighbourPairs {
  PairStatistic statistic;
  /// The lists' rows are numbered within this block.
  RowBlock rows;
  NeighbourLists lists;
  int count;
  /// Each list's own row. If this is null, they are consecutive from `lists.first`.
  const std::int64_t* own_rows;
  PairSums* sums;

  /// The offsets that are multiplied by all the earlier ones at a time.
  static constexpr int strip = 8;

  [[nodiscard]] HULLSCOPE_PORTABLE int stride() const { return round_up(rows.width, 8); }
  [[nodiscard]] HULLSCOPE_PORTABLE int padded_count() const { return round_up(count, 8); }
  [[nodiscard]] std::size_t scratch_bytes() const {
    return sizeof(double) * (stride() + (2 * strip + 2) * padded_count()) +
           sizeof(float) * stride() * count;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* origin = reinterpret_cast<double*>(scratch);
    double* squares = origin + stride();
    double* listed_squares = squares + padded_count();
    double* first_terms = listed_squares + padded_count();
    double* second_terms = first_terms + strip * padded_count();
    auto* offsets = reinterpret_cast<float*>(second_terms + strip * padded_count());
    const double* distances = lists.distances + item * lists.k;
    // The inverse of a subnormal number would overflow.
    const double unit = larger(distances[count - 1], 0x1p-1022);
    load_offsets(team, item, 1 / unit, origin, offsets);
    team.each(count, [&](int j) { listed_squares[j] = square(distances[j] / unit); });

    PairSums total;
    for (int first = 0; first < count; first += strip) {
      const int end = smaller(first + strip, count);
      const int cells = (end - first) * end;
      const auto offset = [=, step = std::int64_t{stride()}](int j) -> const float* {
        return offsets + j * step;
      };
      team.products(
          end - first, end, stride(), [&](int i) { return offset(first + i); }, offset,
          [&](int i, int j, double product) {
            first_terms[i * end + j] = product;
            if (first + i == j) squares[j] = product;
          });
      // Replaces the product of each pair by its terms, and of every other cell by `neutral`.
      const auto set_terms = [&](double neutral, auto terms_of) {
        team.each_cell(end - first, end, [&](int row, int j) {
          const int i = first + row;
          const int cell = row * end + j;
          const PairSums terms = terms_of(i, j, first_terms[cell]);
          first_terms[cell] = j < i ? terms.first : neutral;
          second_terms[cell] = j < i ? terms.second : 0;
        });
      };
      if (statistic == PairStatistic::tight_distances) {
        set_terms(1, [&](int i, int j, double product) {
          return tight_terms(listed_squares[i], listed_squares[j], squares[i] + squares[j],
                             product);
        });
        team.take_logs(first_terms, cells);
      } else {
        set_terms(0, [&, areas = statistic == PairStatistic::areas](int i, int j, double product) {
          const double lengths = std::sqrt(squares[i] * squares[j]);
          const double area = std::sqrt(larger(squares[i] * squares[j] - square(product), 0.0));
          return PairSums{areas ? area : area / lengths, areas ? lengths : product / lengths};
        });
      }
      total.first += team.sum(cells, [&](int cell) { return first_terms[cell]; });
      total.second += team.sum(cells, [&](int cell) { return second_terms[cell]; });
    }
    team.once([&] { sums[item] = total; });
  }

  /// Writes each neighbour's offset from the statistic's origin, times `scale`.
  template <class Team>
  HULLSCOPE_PORTABLE void load_offsets(Team& team, std::int64_t item, double scale, double* origin,
                                       float* offsets) const {
    const std::int64_t* neighbours = lists.rows + item * lists.k;
    const int width = rows.width;
    if (statistic == PairStatistic::areas) {
      team.each(width, [&](int c) { origin[c] = 0; });
      for (int j = 0; j < count; ++j) {
        rows.visit([&, factor = rows.factor(neighbours[j]) / count](const auto* values) {
          const auto* row = values + neighbours[j] * rows.stride;
          team.each(width, [&](int c) { origin[c] += static_cast<double>(row[c]) * factor; });
        });
      }
    } else {
      load_row(team, rows, own_rows != nullptr ? own_rows[item] : lists.first + item, origin);
    }
    for (int j = 0; j < count; ++j) {
      float* out = offsets + std::int64_t{j} * stride();
      rows.visit([&, factor = rows.factor(neighbours[j])](const auto* values) {
        const auto* row = values + neighbours[j] * rows.stride;
        team.each(width, [&](int c) {
          out[c] = static_cast<float>((static_cast<double>(row[c]) * factor - origin[c]) * scale);
        });
      });
      team.each(stride() - width, [&](int c) { out[width + c] = 0; });
    }
  }

  /// In a ball of radius 1, the ray from one point through another reaches the surface this many
  /// times as far away. The arguments are the squares of the points' radii and of their distance.
  HULLSCOPE_PORTABLE static double stretch(double from, double to, double apart) {
    const double slant = from + apart - to;
    return (std::sqrt(square(slant) + 4 * apart * (1 - from)) + slant) / (2 * apart);
  }

  /// The product of a pair's four ratios: from each neighbour to the other, and to the other's
  /// reflection in the centre. A pair that nearly coincides in either way has no measurements.
  HULLSCOPE_PORTABLE static PairSums tight_terms(double one, double other, double both,
                                                 double product) {
    const double apart = both - 2 * product;
    const double mirrored = both + 2 * product;
    const double ratios = stretch(one, other, apart) * stretch(other, one, apart) *
                          stretch(one, other, mirrored) * stretch(other, one, mirrored);
    const bool distinct = smaller(apart, mirrored) > 1e-8;
    return {distinct ? ratios : 1, distinct ? 4.0 : 0.0};
  }
};

}  // namespace hullscope::detail
