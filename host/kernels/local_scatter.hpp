#pragma once

// The costly part of a principal component analysis of each row's neighbours: their scatter matrix,
// and its reduction to tridiagonal form by Householder reflections.

#include "host/kernels/rows.hpp"
#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// Item i takes the k rows picks[i * k], ... and writes a tridiagonal matrix that has the
/// eigenvalues of their scatter about their mean: `size` diagonal elements, then as many from
/// beside the diagonal, of which the last is 0.
struct ReduceLocalScatter {
  RowBlock rows;
  const int* picks;
  int k;
  /// Differences between the rows are multiplied by this.
  double scale;
  double* out;

  /// The products of the rows and those of the columns have the same eigenvalues, and the fewer
  /// are taken.
  [[nodiscard]] HULLSCOPE_PORTABLE int size() const { return smaller(k, rows.width); }
  [[nodiscard]] HULLSCOPE_PORTABLE int stride() const { return round_up(size(), partial_sums); }
  /// The columns that are centred at a time.
  [[nodiscard]] HULLSCOPE_PORTABLE int run() const { return k < rows.width ? 128 : rows.width; }
  /// The length of the vectors whose products are taken.
  [[nodiscard]] HULLSCOPE_PORTABLE int length() const {
    return round_up(k < rows.width ? run() : k, partial_sums);
  }

  [[nodiscard]] std::size_t scratch_bytes() const {
    return sizeof(double) * ((size() + std::size_t{2}) * (stride() + length()) + run());
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* matrix = reinterpret_cast<double*>(scratch);
    double* v = matrix + std::int64_t{size()} * stride();
    double* w = v + stride();
    double* vectors = w + stride();
    team.each_cell(size() + 2, stride(), [&](int r, int c) { matrix[r * stride() + c] = 0; });
    for (int first = 0; first < rows.width; first += run()) {
      centre(team, picks + item * k, first, vectors);
      for (int r = 0; r < size(); ++r) {
        team.multiply(w, vectors, r + 1, length(), vectors + r * length());
        team.each(r + 1,
                  [&](int c) { matrix[c * stride() + r] = matrix[r * stride() + c] += w[c]; });
      }
    }
    reduce(team, matrix, v, w, out + item * 2 * size());
  }

  /// Writes a run of the listed rows' centred columns, as `size` vectors padded with zeros.
  template <class Team>
  HULLSCOPE_PORTABLE void centre(Team& team, const int* listed, int first, double* vectors) const {
    const int columns = smaller(run(), rows.width - first);
    const int row_step = k < rows.width ? length() : 1;
    const int column_step = k < rows.width ? 1 : length();
    double* means = vectors + size() * length();
    team.each(size() * length() + columns, [&](int i) { vectors[i] = 0; });
    rows.visit([&](const auto* values) {
      const auto at = [&](int r) {
        return [row = values + listed[r] * rows.stride + first, factor = rows.factor(listed[r])](
                   int c) { return rounded_product(static_cast<double>(row[c]), factor); };
      };
      // Differences from the first row are exact where the rows are far from the origin.
      for (int r = 1; r < k; ++r) {
        team.each(columns, [&, row = at(r), origin = at(0)](int c) {
          means[c] += vectors[r * row_step + c * column_step] = (row(c) - origin(c)) * scale;
        });
      }
    });
    const double share = 1.0 / k;
    for (int r = 0; r < k; ++r) {
      team.each(columns,
                [&](int c) { vectors[r * row_step + c * column_step] -= means[c] * share; });
    }
  }

  /// Each step applies the reflection I - v v' that clears one row beyond its next element.
  template <class Team>
  HULLSCOPE_PORTABLE void reduce(Team& team, double* matrix, double* v, double* w,
                                 double* result) const {
    for (int next = 1; next <= size(); ++next) {
      const double* row = matrix + (next - 1) * stride();
      const int rest = size() - next;
      const double norm = std::sqrt(team.dot(row + next, row + next, rest));
      team.once([&] {
        result[next - 1] = row[next - 1];
        result[size() + next - 1] = norm;
      });
      if (rest < 2 || norm < 1e-140) continue;
      const double head = std::copysign(norm, row[next]);
      const double unit = 1 / std::sqrt(head * (head + row[next]));
      team.each(size(), [&](int c) {
        v[c] = c < next ? 0 : (row[c] + (c == next ? head : 0)) * unit;
        w[c] = 0;
      });
      double* trailing = matrix + next * stride();
      team.multiply(w + next, trailing, rest, stride(), v);
      const double half = team.dot(v, w, size()) / 2;
      team.each(size(), [&](int c) { w[c] -= half * v[c]; });
      team.subtract_outer(trailing, rest, stride(), v + next, w);
      team.subtract_outer(trailing, rest, stride(), w + next, v);
    }
  }
};

}  // namespace hullscope::detail
