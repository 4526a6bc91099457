#pragma once

// The active set of the projection solvers. Wolfe ("Finding the nearest point in a polytope", 1976)
// calls it a corral: a set of independent columns whose least-squares weights are all positive. It
// is kept here as in the non-negative least squares of Lawson and Hanson ("Solving Least Squares
// Problems", 1974), with a QR factorisation that Gram-Schmidt extends and Givens rotations repair.

#include "host/kernels/solver_state.hpp"

namespace hullscope::detail {

struct CorralLayout {
  /// The length of a column, padded.
  int stride = 0;
  int capacity = 0;
  Field<int> slots;
  Field<double> weights;
  Field<double> trial;
  Field<double> coefficients;
  Field<double> residual;
  Field<double> column;
  Field<double> spare;
  Field<double> triangle;
  Field<double> basis;

  CorralLayout() = default;

  CorralLayout(StatePlanner& planner, int length, int capacity)
      : stride(round_up(length, vector_padding)),
        capacity(capacity),
        slots(planner.add<int>(capacity)),
        weights(planner.add<double>(capacity)),
        trial(planner.add<double>(capacity)),
        coefficients(planner.add<double>(capacity)),
        residual(planner.add<double>(stride)),
        column(planner.add<double>(stride)),
        spare(planner.add<double>(stride)),
        triangle(planner.add<double>(std::size_t{1} * capacity * (capacity + 1) / 2)),
        basis(planner.add<double>(std::size_t{1} * capacity * stride)) {}
};

/// The active columns of min |A w - e| over w >= 0, where e is the unit vector of one coordinate.
/// QR keeps nearly coplanar rows apart where Cholesky would not, because it does not square their
/// condition number.
///
/// With `Graded`, coordinates may differ in size by more than float64's precision. A vector is then
/// orthogonalised again for as long as it shrinks, which keeps each coordinate accurate relative to
/// itself.
template <class Team, bool Graded = false>
class Corral {
 public:
  HULLSCOPE_PORTABLE Corral(Team& team, const CorralLayout& layout, std::byte* fields,
                            int unit_coordinate, int size)
      : team_(team), layout_(layout), fields_(fields), unit_(unit_coordinate), size_(size) {}

  [[nodiscard]] HULLSCOPE_PORTABLE int size() const { return size_; }
  [[nodiscard]] HULLSCOPE_PORTABLE int* slots() const { return layout_.slots.in(fields_); }
  [[nodiscard]] HULLSCOPE_PORTABLE double* weights() const { return layout_.weights.in(fields_); }
  /// e - A w.
  [[nodiscard]] HULLSCOPE_PORTABLE double* residual() const { return layout_.residual.in(fields_); }
  /// Where the caller writes a column, with its padding, before `add`.
  [[nodiscard]] HULLSCOPE_PORTABLE double* column() const { return layout_.column.in(fields_); }

  HULLSCOPE_PORTABLE void clear() {
    size_ = 0;
    team_.each(layout_.stride, [&](int c) { residual()[c] = c == unit_ ? 1 : 0; });
  }

  /// Adds `column`, moves to the best weights, and drops the columns whose weights reach zero,
  /// keeping `pinned` in step. Returns false, with nothing changed, if rounding leaves no gain.
  HULLSCOPE_PORTABLE bool add(int slot, std::uint8_t* pinned) {
    if (!append(slot, 0, pinned)) return false;
    settle(pinned);
    return true;
  }

  /// Adds `column` with this weight, and leaves the other weights as they are, so `settle` must
  /// follow the last such call. Returns false, with nothing changed, if the column depends on the
  /// others, or if its weight is 0 and raising it would gain nothing.
  HULLSCOPE_PORTABLE bool append(int slot, double weight, std::uint8_t* pinned) {
    double* incoming = column();
    double* factors = triangle_column(size_);
    const int last = size_;
    const double* coefficients = layout_.coefficients.in(fields_);
    const double squared_before = team_.dot(incoming, incoming, layout_.stride);
    orthogonalise(incoming);
    team_.each(last, [&](int i) { factors[i] = coefficients[i]; });
    double squared = team_.dot(incoming, incoming, layout_.stride);
    double previous = squared_before;
    for (int pass = 1; pass < (Graded ? 16 : 2) && squared < 0.05 * previous; ++pass) {
      previous = squared;
      orthogonalise(incoming);
      team_.each(last, [&](int i) { factors[i] += coefficients[i]; });
      squared = team_.dot(incoming, incoming, layout_.stride);
    }
    const double length = std::sqrt(squared);
    const double gain = team_.dot(incoming, residual(), layout_.stride) / length;
    // Only a gain shows that a remainder as small as rounding is more than rounding.
    const double least = Graded && weight == 0 ? 1e-280 : 1e-28;
    if (!(squared > least * squared_before && (weight > 0 || gain > 0))) return false;

    team_.each(layout_.stride, [&, inverse = 1 / length](int c) {
      basis(last)[c] = incoming[c] * inverse;
      residual()[c] -= gain * basis(last)[c];
    });
    team_.once([&] {
      factors[last] = length;
      slots()[last] = slot;
      weights()[last] = weight;
      pinned[slot] = 1;
    });
    ++size_;
    return true;
  }

  /// Moves to the best weights, and drops the columns whose weights reach zero.
  HULLSCOPE_PORTABLE void settle(std::uint8_t* pinned) {
    minor_cycles(pinned);
    // A small residual is the result of cancellation, so its direction is inaccurate. Projecting it
    // once more restores that.
    if (Graded || team_.dot(residual(), residual(), layout_.stride) < 1e-4)
      orthogonalise(residual());
    if constexpr (Graded) orthogonalise(residual());
  }

  /// One step of iterative refinement, which makes the residual orthogonal to the columns
  /// themselves rather than to their factors. Slot s has its column at `columns` + s * stride.
  /// Returns whether any column's product with it was more than the rounding of its own terms.
  HULLSCOPE_PORTABLE bool refine_residual(const double* columns) {
    double* steps = layout_.coefficients.in(fields_);
    double* part = layout_.spare.in(fields_);
    bool changed = false;
    for (int j = 0; j < size_; ++j) {
      const double* factors = triangle_column(j);
      const double* own = columns + std::int64_t{slots()[j]} * layout_.stride;
      const double error = team_.dot(own, residual(), layout_.stride);
      const double terms =
          team_.sum(layout_.stride, [&](int c) { return std::fabs(own[c] * residual()[c]); });
      // Correcting mere rounding would put as much again into the smallest coordinates.
      const bool matters = std::fabs(error) > 0x1p-49 * terms;
      changed = changed || matters;
      const double step = ((matters ? error : 0) - team_.dot(factors, steps, j)) / factors[j];
      team_.once([&] { steps[j] = step; });
    }
    if (!changed) return false;
    team_.combine(part, basis(0), size_, layout_.stride, steps, layout_.stride);
    team_.each(layout_.stride, [&](int c) { residual()[c] -= part[c]; });
    return true;
  }

  /// How far e may move before a weight reaches zero, if the columns are a basis. As e moves by 1,
  /// weight i falls by at most the length of row i of R's inverse. This overwrites the
  /// factorisation, so the corral cannot be used afterwards.
  HULLSCOPE_PORTABLE double distance_to_leave() {
    double* part = layout_.spare.in(fields_);
    double* squares = layout_.trial.in(fields_);
    for (int j = 0; j < size_; ++j) {
      // Column j of the inverse replaces basis vector j.
      const double* factors = triangle_column(j);
      team_.combine(part, basis(0), j, layout_.stride, factors, layout_.stride);
      team_.each(layout_.stride, [&, inverse = 1 / factors[j]](int i) {
        basis(j)[i] = (i < j ? -part[i] : static_cast<double>(i == j)) * inverse;
      });
      team_.each(j + 1,
                 [&](int i) { squares[i] = (i < j ? squares[i] : 0) + square(basis(j)[i]); });
    }
    team_.each(size_, [&](int i) { squares[i] = -weights()[i] / std::sqrt(squares[i]); });
    return -team_.maximum(squares, size_).value;
  }

 private:
  [[nodiscard]] HULLSCOPE_PORTABLE double* basis(int i) const {
    return layout_.basis.in(fields_) + i * layout_.stride;
  }

  /// Column j of R, which has j + 1 entries.
  [[nodiscard]] HULLSCOPE_PORTABLE double* triangle_column(int j) const {
    return layout_.triangle.in(fields_) + j * (j + 1) / 2;
  }

  /// Removes the basis's part of `vector`, and leaves its coefficients in their field.
  HULLSCOPE_PORTABLE void orthogonalise(double* vector) {
    double* coefficients = layout_.coefficients.in(fields_);
    double* part = layout_.spare.in(fields_);
    team_.multiply(coefficients, basis(0), size_, layout_.stride, vector);
    team_.combine(part, basis(0), size_, layout_.stride, coefficients, layout_.stride);
    team_.each(layout_.stride, [&](int c) { vector[c] -= part[c]; });
  }

  /// Wolfe's minor cycles: moves the weights towards the unconstrained optimum, drops the first
  /// column whose weight reaches zero, and repeats until the optimum's weights are all positive.
  HULLSCOPE_PORTABLE void minor_cycles(std::uint8_t* pinned) {
    double* trial = layout_.trial.in(fields_);
    double* steps = layout_.coefficients.in(fields_);
    double* current = weights();
    while (size_ > 0) {
      team_.each(size_, [&](int i) { steps[i] = basis(i)[unit_]; });
      for (int j = size_ - 1; j >= 0; --j) {
        const double* factors = triangle_column(j);
        const double weight = steps[j] / factors[j];
        team_.each(j, [&](int i) { steps[i] -= weight * factors[i]; });
      }
      team_.each(size_, [&](int i) {
        trial[i] = steps[i] / triangle_column(i)[i];
        steps[i] = trial[i] > 0 ? -infinity : -current[i] / (current[i] - trial[i] + 1e-300);
      });
      const Maximum<double> blocking = team_.maximum(steps, size_);
      if (blocking.value == -infinity) {
        team_.each(size_, [&](int i) { current[i] = trial[i]; });
        return;
      }
      team_.each(size_, [&](int i) {
        current[i] = larger(current[i] - blocking.value * (trial[i] - current[i]), 0.0);
      });
      remove(blocking.index, pinned);
    }
  }

  /// Deletes a column, and restores the triangle by Givens rotations.
  HULLSCOPE_PORTABLE void remove(int position, std::uint8_t* pinned) {
    team_.once([&] {
      pinned[slots()[position]] = 0;
      for (int i = position; i + 1 < size_; ++i) {
        slots()[i] = slots()[i + 1];
        weights()[i] = weights()[i + 1];
      }
    });
    for (int j = position; j + 1 < size_; ++j) {
      const double* next = triangle_column(j + 1);
      const double length = std::sqrt(square(next[j]) + square(next[j + 1]));
      const double cosine = next[j] / length;
      const double sine = next[j + 1] / length;
      const auto rotate = [=](double& upper, double& lower) {
        const double rotated = cosine * upper + sine * lower;
        lower = cosine * lower - sine * upper;
        upper = rotated;
      };
      team_.each(j + 1, [&](int i) { triangle_column(j)[i] = i < j ? next[i] : length; });
      team_.each(size_ - j - 2, [&](int i) {
        double* later = triangle_column(j + 2 + i);
        rotate(later[j], later[j + 1]);
      });
      team_.each(layout_.stride, [&, upper = basis(j), lower = basis(j + 1)](int c) {
        rotate(upper[c], lower[c]);
      });
    }
    --size_;
    const double* freed = basis(size_);
    team_.each(layout_.stride, [&](int c) { residual()[c] += freed[unit_] * freed[c]; });
  }

  Team& team_;
  const CorralLayout& layout_;
  std::byte* fields_;
  int unit_;
  int size_;
};

}  // namespace hullscope::detail
