#pragma once

// The active set of Wolfe's method ("Finding the nearest point in a polytope", 1976), kept as the
// Cholesky factor of its rows' Gram matrix. Only the products of an entering row cost the rows'
// width, and those are computed for several entering rows at once. This squares the rows' condition
// number, so the caller must check the weights against the rows; corral.hpp is the accurate form.
//
// With rows X, query q and G = X X' + lift^2 = R'R, the nearest point of the rows' affine hull has
// the weights w that solve G w = X q + m, for the multiplier m at which they sum to 1. The constant
// `lift` makes G invertible whenever the rows are affinely independent, and does not change w.

#include "host/kernels/priced_block.hpp"

namespace hullscope::detail {

/// The most rows that enter a corral at once.
inline constexpr int entering_rows = 16;

struct GramCorralLayout {
  int capacity = 0;
  Field<int> rows;
  Field<double> weights;
  /// The solutions y of R'y = X q and of R'y = 1.
  Field<double> query_part;
  Field<double> unit_part;
  /// R, packed by rows.
  Field<double> triangle;

  GramCorralLayout() = default;

  GramCorralLayout(StatePlanner& planner, int capacity)
      : capacity(capacity),
        rows(planner.add<int>(capacity)),
        weights(planner.add<double>(capacity)),
        query_part(planner.add<double>(capacity)),
        unit_part(planner.add<double>(capacity)),
        triangle(planner.add<double>(std::size_t{1} * capacity * (capacity + 1) / 2)) {}

  /// How many doubles of scratch memory a corral needs.
  [[nodiscard]] HULLSCOPE_PORTABLE int scratch_size() const {
    return (capacity + entering_rows + 4) * entering_rows;
  }
};

/// The rows that have positive weights in the nearest point so far.
template <class Team>
class GramCorral {
 public:
  HULLSCOPE_PORTABLE GramCorral(Team& team, const GramCorralLayout& layout, std::byte* fields,
                                const PricedBlock& block, int size, double* scratch)
      : team_(team),
        layout_(layout),
        fields_(fields),
        block_(block),
        size_(size),
        scratch_(scratch) {}

  [[nodiscard]] HULLSCOPE_PORTABLE int size() const { return size_; }
  [[nodiscard]] HULLSCOPE_PORTABLE int* rows() const { return layout_.rows.in(fields_); }
  [[nodiscard]] HULLSCOPE_PORTABLE double* weights() const { return layout_.weights.in(fields_); }

  /// Adds those of `count` candidates that help, moves to the best weights, and drops the rows
  /// whose weights reach zero. There must be room for them all. Returns false if rounding leaves no
  /// gain.
  HULLSCOPE_PORTABLE bool add(const int* candidates, int count, const double* query, double lift) {
    const int before = size_;
    const Entering entering = multiply(candidates, count, query, lift);
    for (int j = 0; j < before; ++j) {
      double* column = factors(j);
      team_.each(entering_rows, [&, inverse = 1 / triangle(j)[j]](int c) { column[c] *= inverse; });
      team_.subtract_outer(factors(j + 1), before - j - 1, entering_rows, triangle(j) + j + 1,
                           column);
      eliminate(entering, j);
    }
    while (size_ < before + count) {
      const int chosen = size_ == 0 ? 0 : most_helpful(entering);
      if (chosen < 0) break;
      append(entering, chosen, candidates[chosen]);
    }
    if (size_ == before) return false;
    minor_cycles();
    return size_ > 0;
  }

 private:
  /// What is left of the candidates' entries of G, X q and 1 once the corral's rows are eliminated.
  /// Each row of these has `entering_rows` values.
  struct Entering {
    int count;
    double* gram;
    double* query_part;
    double* unit_part;
    /// The diagonal of G before elimination.
    double* diagonal;
    double* gains;
  };

  /// Row j of R, indexed by column. Only columns from j on exist.
  [[nodiscard]] HULLSCOPE_PORTABLE double* triangle(int j) const {
    return layout_.triangle.in(fields_) + std::int64_t{j} * (2 * layout_.capacity - j - 1) / 2;
  }
  /// Row j of the columns that the candidates would have in R.
  [[nodiscard]] HULLSCOPE_PORTABLE double* factors(int j) const {
    return scratch_ + j * entering_rows;
  }
  [[nodiscard]] HULLSCOPE_PORTABLE double* query_part() const {
    return layout_.query_part.in(fields_);
  }
  [[nodiscard]] HULLSCOPE_PORTABLE double* unit_part() const {
    return layout_.unit_part.in(fields_);
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double multiplier() const {
    return (1 - team_.dot(unit_part(), query_part(), size_)) /
           team_.dot(unit_part(), unit_part(), size_);
  }

  /// Computes the candidates' products with the corral's rows, with each other and with the query.
  HULLSCOPE_PORTABLE Entering multiply(const int* candidates, int count, const double* query,
                                       double lift) {
    double* gram = factors(layout_.capacity);
    double* vectors = gram + entering_rows * entering_rows;
    const Entering entering{count,
                            gram,
                            vectors,
                            vectors + entering_rows,
                            vectors + 2 * entering_rows,
                            vectors + 3 * entering_rows};
    team_.each(size_ * entering_rows, [&](int i) { scratch_[i] = 0; });
    team_.each((entering_rows + 4) * entering_rows, [&](int i) { gram[i] = 0; });
    block_.visit<Team>([&](auto values_of) {
      const auto candidate = [&](int c) { return values_of(candidates[c]); };
      team_.products(
          count, 1, block_.width, candidate, [&](int) { return query; },
          [&](int c, int, double product) { entering.query_part[c] = product; });
      team_.products(
          size_ + count, count, block_.width,
          [&](int i) { return i < size_ ? values_of(rows()[i]) : candidate(i - size_); }, candidate,
          [&](int i, int c, double product) {
            (i < size_ ? factors(i) : gram + (i - size_) * entering_rows)[c] =
                product + lift * lift;
          });
    });
    team_.each(count, [&](int c) {
      entering.unit_part[c] = 1;
      entering.diagonal[c] = gram[c * entering_rows + c];
    });
    return entering;
  }

  HULLSCOPE_PORTABLE void eliminate(const Entering& entering, int j) {
    const double* column = factors(j);
    team_.subtract_outer(entering.gram, entering.count, entering_rows, column, column);
    team_.each(entering_rows,
               [&, along_query = query_part()[j], along_unit = unit_part()[j]](int c) {
                 entering.query_part[c] -= along_query * column[c];
                 entering.unit_part[c] -= along_unit * column[c];
               });
  }

  /// The candidate that would shorten the distance to the affine hull most with a positive weight,
  /// or -1. One that is nearly in that hull already is passed over.
  HULLSCOPE_PORTABLE int most_helpful(const Entering& entering) {
    team_.each(entering.count, [&, shift = multiplier()](int c) {
      const double slope = entering.query_part[c] + shift * entering.unit_part[c];
      const double squared = entering.gram[c * entering_rows + c];
      const bool helps = slope > 0 && squared > 1e-12 * entering.diagonal[c];
      entering.gains[c] = helps ? slope * slope / squared : -1;
    });
    const Maximum<double> best = team_.maximum(entering.gains, entering.count);
    return best.value > 0 ? best.index : -1;
  }

  HULLSCOPE_PORTABLE void append(const Entering& entering, int chosen, int row) {
    const int last = size_++;
    const double* products = entering.gram + chosen * entering_rows;
    const double inverse = 1 / std::sqrt(products[chosen]);
    team_.each(entering_rows, [&](int c) { factors(last)[c] = products[c] * inverse; });
    team_.each(size_, [&](int j) { triangle(j)[last] = factors(j)[chosen]; });
    team_.once([&] {
      rows()[last] = row;
      weights()[last] = last == 0 ? 1 : 0;
      query_part()[last] = entering.query_part[chosen] * inverse;
      unit_part()[last] = entering.unit_part[chosen] * inverse;
    });
    eliminate(entering, last);
  }

  /// Wolfe's minor cycles: moves the weights towards the optimum in the affine hull, drops the
  /// first row whose weight reaches zero, and repeats until the optimum's weights are all positive.
  HULLSCOPE_PORTABLE void minor_cycles() {
    double* trial = scratch_;
    double* steps = scratch_ + layout_.capacity;
    double* current = weights();
    while (size_ > 0) {
      const double shift = multiplier();
      for (int j = size_ - 1; j >= 0; --j) {
        const double later = team_.dot(triangle(j) + j + 1, trial + j + 1, size_ - j - 1);
        team_.once([&] {
          trial[j] = (query_part()[j] + shift * unit_part()[j] - later) / triangle(j)[j];
        });
      }
      team_.each(size_, [&](int i) {
        steps[i] = trial[i] > 0 ? -infinity : -current[i] / (current[i] - trial[i] + 1e-300);
      });
      const Maximum<double> blocking = team_.maximum(steps, size_);
      if (!(blocking.value > -infinity)) {
        const double total = team_.sum(size_, [&](int i) { return trial[i]; });
        team_.each(size_, [&](int i) { current[i] = trial[i] / total; });
        return;
      }
      team_.each(size_, [&](int i) {
        current[i] = larger(current[i] - blocking.value * (trial[i] - current[i]), 0.0);
      });
      remove(blocking.index);
    }
  }

  /// Deletes a row's column of R, and restores the triangle by Givens rotations.
  HULLSCOPE_PORTABLE void remove(int position) {
    const auto close_gap = [&](auto* values) {
      for (int i = position; i + 1 < size_; ++i) values[i] = values[i + 1];
    };
    team_.once([&] {
      close_gap(rows());
      close_gap(weights());
    });
    team_.each(position, [&](int j) { close_gap(triangle(j)); });
    // This is the row that each rotation leaves for the next.
    double* carried = scratch_;
    team_.each(size_ - position,
               [&](int i) { carried[position + i] = triangle(position)[position + i]; });
    for (int j = position; j + 1 < size_; ++j) {
      double* upper = triangle(j) + j;
      const double* lower = triangle(j + 1) + j + 1;
      double* rest = carried + j + 1;
      const double inverse = 1 / std::sqrt(square(rest[0]) + square(lower[0]));
      const double cosine = rest[0] * inverse;
      const double sine = lower[0] * inverse;
      team_.each(size_ - j - 1, [&](int i) {
        upper[i] = cosine * rest[i] + sine * lower[i];
        rest[i] = cosine * lower[i] - sine * rest[i];
      });
      const auto rotate = [&](double* pair) {
        const double first = cosine * pair[0] + sine * pair[1];
        pair[1] = cosine * pair[1] - sine * pair[0];
        pair[0] = first;
      };
      team_.once([&] {
        rotate(query_part() + j);
        rotate(unit_part() + j);
      });
    }
    --size_;
  }

  Team& team_;
  const GramCorralLayout& layout_;
  std::byte* fields_;
  const PricedBlock& block_;
  int size_;
  double* scratch_;
};

}  // namespace hullscope::detail
