// The two-stage reduction of Bischof, Lang and Sun, "A framework for symmetric band reduction"
// (2000), as in LAPACK's dsyev_2stage. Blocks of Householder reflections reduce the matrix to a
// band, which is nearly all the work and consists of matrix products. Chasing bulges makes the band
// tridiagonal, and the implicit QL iteration makes that diagonal. Every step is recorded, and an
// eigenvector is a unit vector with the steps undone. Where no vectors are wanted, bisection takes
// the place of the QL iteration, because it works on many eigenvalues at once.

#include "host/base/symmetric_eigen.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "host/base/assert.hpp"
#include "host/base/portable.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::detail {
namespace {

using Eigen::Index;

constexpr Index band = band_width;
/// The columns of one task in the reduction to the band.
constexpr Index task_columns = 6 * band;
/// Eigenvectors go through the rotations and the chase this many at a time, side by side.
constexpr Index strip_vectors = 32;
/// The call can be stopped after this many sweeps.
constexpr Index sweeps_per_step = 64;
/// Beside a matrix whose largest element is about 1, this is as good as 0, and its square is
/// still in range.
constexpr double vanishing = 1e-100;

DenseBlock block_of(Eigen::Ref<Matrix> block) {
  return {block.data(), block.outerStride(), static_cast<int>(block.rows()),
          static_cast<int>(block.cols())};
}

/// Finds the reflection I - tau v v' that leaves only the first element of x, applies it to x, and
/// returns tau. The first element of v is 1.
double make_reflection(Eigen::Ref<Vector> x, Eigen::Ref<Vector> v) {
  const Index rest = x.size() - 1;
  const double head = x[0];
  v = x;
  v[0] = 1;
  x.tail(rest).setZero();
  const double squares = v.tail(rest).squaredNorm();
  if (squares < square(vanishing)) return 0;
  x[0] = -std::copysign(std::sqrt(square(head) + squares), head);
  v.tail(rest) *= 1 / (head - x[0]);
  return (x[0] - head) / x[0];
}

/// Householder QR of a panel. It leaves R in the panel and the reflections in `v`, and returns the
/// T for which Q = I - V T V'.
Matrix factorise_panel(const DenseKernels& kernels, Eigen::Ref<Matrix> panel, Matrix& v) {
  const Index count = std::min(panel.rows(), panel.cols());
  v.setZero(panel.rows(), count);
  Matrix t = Matrix::Zero(count, count);
  for (Index j = 0; j < count; ++j) {
    const Index length = panel.rows() - j;
    t(j, j) = make_reflection(panel.col(j).tail(length), v.col(j).tail(length));
    kernels.reflect_left(block_of(panel.bottomRightCorner(length, panel.cols() - j - 1)), &v(j, j),
                         t(j, j));
  }
  Matrix angles(count, count);
  kernels.multiply(product_into(angles, v.transpose(), v));
  for (Index j = 1; j < count; ++j) {
    for (Index i = 0; i < j; ++i) {
      t(i, j) = -t(j, j) * t.row(i).segment(i, j - i).dot(angles.col(j).segment(i, j - i));
    }
  }
  return t;
}

void poll(const DenseWorkers& workers) {
  workers.parallel(1, [](std::int64_t) {});
}

/// The largest magnitude in D symmetric D, where D has the diagonal `scales`. It is above 0.
double largest_element(const DenseWorkers& workers, const Matrix& symmetric, const Vector& scales) {
  Vector largest(scales.size());
  workers.in_ranges(scales.size(), scales.size(), [&](Index first, Index count) {
    for (Index c = first; c < first + count; ++c) {
      largest[c] =
          scales.head(c + 1).cwiseProduct(symmetric.col(c).head(c + 1)).cwiseAbs().maxCoeff() *
          scales[c];
    }
  });
  return std::max(largest.maxCoeff(), 1e-300);
}

/// By Gershgorin's theorem no eigenvalue of a tridiagonal matrix is larger than this.
double reach_of(const Vector& diagonal, const Vector& subdiagonal) {
  return diagonal.cwiseAbs().maxCoeff() + 2 * subdiagonal.cwiseAbs().maxCoeff();
}

/// A tridiagonal matrix's eigenvalues, in descending order. The last of `subdiagonal` is 0. The
/// errors are a few roundings of `reach`, and a value that exceeds `reach` may come out too low.
Vector bisect(const DenseWorkers& workers, const Vector& diagonal, const Vector& subdiagonal,
              double reach) {
  const Index size = diagonal.size();
  if (!(reach > 0)) return Vector::Zero(size);
  const double unit = std::ldexp(2.0, std::ilogb(reach));
  const Vector scaled = diagonal / unit;
  Vector couplings = Vector::Ones(size);
  couplings.tail(size - 1) = (subdiagonal.head(size - 1) / unit).cwiseAbs2().cwiseMax(1e-36);
  const Tridiagonal matrix{scaled.data(), couplings.data(), static_cast<int>(size)};
  Vector values(size);
  constexpr Index step = 64;
  workers.parallel(divide_up(size, step), [&](std::int64_t task) {
    const Index first = task * step;
    workers.kernels.bisect(matrix, static_cast<int>(first),
                           static_cast<int>(std::min(step, size - first)), &values[first]);
  });
  // Rounding can leave nearly equal values out of order.
  std::sort(values.begin(), values.end(), std::greater());
  return unit * values;
}

Vector with_first(double first, const Vector& rest) {
  Vector whole(rest.size() + 1);
  whole << first, rest;
  return whole;
}

/// Calls undo(strip, first, end) on every strip for ranges of `sweeps`, from the last to the first.
void in_reverse_steps(const DenseWorkers& workers, std::vector<Matrix>& strips, Index sweeps,
                      const std::function<void(Index, Index)>& prepare,
                      const std::function<void(Matrix&, Index)>& undo) {
  for (Index end = sweeps; end > 0; end -= sweeps_per_step) {
    const Index first = std::max<Index>(end - sweeps_per_step, 0);
    if (prepare) prepare(first, end);
    workers.parallel(std::ssize(strips), [&](std::int64_t task) {
      for (Index sweep = end - 1; sweep >= first; --sweep) undo(strips[task], sweep);
    });
  }
}

}  // namespace

SymmetricEigen::SymmetricEigen(const DenseWorkers& workers, Matrix symmetric, Wanted wanted)
    : workers_(&workers), wanted_(wanted) {
  if (solve_on_device(symmetric, Vector::Ones(symmetric.rows()))) return;
  reflections_ = std::move(symmetric);
  solve_on_host();
}

SymmetricEigen::SymmetricEigen(const DenseWorkers& workers, const Matrix& symmetric,
                               const Vector& scales, Wanted wanted)
    : workers_(&workers), wanted_(wanted) {
  if (solve_on_device(symmetric, scales)) return;
  reflections_ = large_matrix(symmetric.rows(), symmetric.cols());
  workers.in_ranges(symmetric.cols(), symmetric.rows(), [&](Index first, Index count) {
    for (Index c = first; c < first + count; ++c) {
      reflections_.col(c) = scales.cwiseProduct(symmetric.col(c)) * scales[c];
    }
  });
  solve_on_host();
}

SymmetricEigen::SymmetricEigen(const DenseWorkers& workers, Matrix symmetric, const Change& change)
    : workers_(&workers), wanted_(Wanted::values) {
  const Index size = symmetric.rows();
  if (!solve_on_device(symmetric, Vector::Ones(size))) {
    reflections_ = std::move(symmetric);
    solve_on_host(change);
    return;
  }
  // A device does not give out its tridiagonal matrix, so it solves the changed one afresh.
  if (change.border) {
    Matrix bordered = Matrix::Zero(size + 1, size + 1);
    bordered.bottomRightCorner(size, size) = symmetric;
    bordered(0, 1) = bordered(1, 0) = *change.border;
    symmetric = std::move(bordered);
  }
  symmetric(0, 0) += change.corner;
  const SymmetricEigen changed(workers, std::move(symmetric), Wanted::values);
  changed_values_ = changed.values().tail(changed.values().size() - 1);
}

bool SymmetricEigen::solve_on_device(const Matrix& symmetric, const Vector& scales) {
  HULLSCOPE_ASSERT(symmetric.rows() == symmetric.cols() && scales.size() == symmetric.rows());
  const Index size = symmetric.rows();
  // The divide-and-conquer algorithm works in about three more matrices.
  DenseDevice* device = workers_->device_for(size, 4 * symmetric.size());
  if (device == nullptr) return false;
  // The largest element is brought near 1, so that no square leaves float64's range.
  const double root =
      std::ldexp(1.0, std::ilogb(largest_element(*workers_, symmetric, scales)) / 2);
  const Vector reduced = scales / root;
  values_.resize(size);
  device_vectors_ = device->diagonalise(symmetric.data(), reduced.data(), static_cast<int>(size),
                                        wanted_ == Wanted::vectors, values_.data());
  values_ *= square(root);
  return true;
}

void SymmetricEigen::solve_on_host(const std::optional<Change>& change) {
  if (reflections_.size() == 0) return;
  const Index size = reflections_.rows();
  const double unit =
      std::ldexp(1.0, std::ilogb(largest_element(*workers_, reflections_, Vector::Ones(size))));
  workers_->in_ranges(size, size, [&](Index first, Index count) {
    reflections_.middleCols(first, count) *= 1 / unit;
  });
  reduce_to_band();
  Vector subdiagonal = reduce_to_tridiagonal();
  if (wanted_ == Wanted::values) {
    reflections_ = Matrix();
    Vector diagonal = std::move(values_);
    const double reach = reach_of(diagonal, subdiagonal);
    values_ = unit * bisect(*workers_, diagonal, subdiagonal, reach);
    if (!change) return;
    // No reflection has touched the first axis, so the change is the same here. The old values
    // interlace the new ones, of which only the largest can therefore be out of reach.
    if (change->border) {
      diagonal = with_first(0, diagonal);
      subdiagonal = with_first(*change->border / unit, subdiagonal);
    }
    diagonal[0] += change->corner / unit;
    changed_values_ =
        unit * bisect(*workers_, diagonal, subdiagonal, reach).tail(diagonal.size() - 1);
    return;
  }
  diagonalise(std::move(subdiagonal));
  places_.resize(values_.size());
  std::iota(places_.begin(), places_.end(), 0);
  std::ranges::stable_sort(places_, std::greater(), [&](Index place) { return values_[place]; });
  values_ = Vector(unit * values_(places_));
}

// Only the lower triangle is kept up to date, and the whole of each task's diagonal block.
void SymmetricEigen::reduce_to_band() {
  const DenseKernels& kernels = workers_->kernels;
  Matrix& a = reflections_;
  const Index size = a.rows();
  Matrix v;
  for (Index start = band; start + 1 < size; start += band) {
    const Index rest = size - start;
    auto panel = a.block(start, start - band, rest, band);
    const Matrix& t = triangles_.emplace_back(factorise_panel(kernels, panel, v));
    const Index count = v.cols();
    for (Index j = 0; j < count; ++j) panel.col(j).tail(rest - j - 1) = v.col(j).tail(rest - j - 1);

    auto trailing = a.bottomRightCorner(rest, rest);
    const auto each_block = [&](const auto& work) {
      const Index skipped = start / task_columns;
      workers_->parallel(divide_up(size, task_columns) - skipped, [&](std::int64_t task) {
        const Index edge = (skipped + task) * task_columns - start;
        const Index first = std::max<Index>(edge, 0);
        work(first, std::min(edge + task_columns, rest) - first);
      });
    };
    // With X = A V T and W = X - V T' V' X / 2, Q' A Q is A - V W' - W V'.
    const Matrix scaled = product(*workers_, t.transpose(), v.transpose());
    Matrix sides(rest, 3 * count);
    auto w = sides.middleCols(count, count);
    each_block([&](Index first, Index columns) {
      Matrix below(count, columns);
      kernels.multiply(product_into(below, scaled.rightCols(rest - first),
                                    trailing.block(first, first, rest - first, columns)));
      w.middleRows(first, columns) = below.transpose();
      kernels.multiply(product_into(w.middleRows(first, columns),
                                    trailing.block(first, 0, columns, first),
                                    scaled.leftCols(first).transpose(), Update::add));
    });
    const Matrix half = product(*workers_, scaled, w) / 2;
    workers_->multiply(product_into(w, v, half, Update::subtract));
    sides.leftCols(count) = v;
    sides.rightCols(count) = v;
    each_block([&](Index first, Index columns) {
      kernels.multiply(product_into(trailing.block(first, first, rest - first, columns),
                                    sides.bottomLeftCorner(rest - first, 2 * count),
                                    sides.block(first, count, columns, 2 * count).transpose(),
                                    Update::subtract));
    });
  }
}

// Sweep j clears column j below the subdiagonal. That fills the block under the diagonal one, whose
// first column the next reflection clears, and so on to the end of the band.
Vector SymmetricEigen::reduce_to_tridiagonal() {
  const DenseKernels& kernels = workers_->kernels;
  const Index size = reflections_.rows();
  // The elements of `a` from `band` above the diagonal to twice as far below do not overlap.
  constexpr Index stride = 3 * band;
  Vector storage = Vector::Zero((stride + 1) * size);
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> a(storage.data(), size, size,
                                                Eigen::OuterStride<>(stride));
  for (Index c = 0; c < size; ++c) {
    const Index length = std::min(band + 1, size - c);
    a.col(c).segment(c, length) = reflections_.col(c).segment(c, length);
    a.row(c).segment(c, length) = reflections_.col(c).segment(c, length);
  }
  for (Index sweep = 0; sweep + 2 < size; ++sweep) {
    if (sweep % sweeps_per_step == 0) poll(*workers_);
    Index column = sweep;
    for (Index first = sweep + 1; first < size; column = first, first += band) {
      const Index length = std::min(band, size - first);
      auto v = reflections_.col(size - 1 - sweep).segment(first - sweep - 1, length);
      const double tau = make_reflection(a.col(column).segment(first, length), v);
      kernels.reflect_left(block_of(a.block(first, column + 1, length, first - column - 1)),
                           v.data(), tau);
      auto corner = a.block(first, first, length, length);
      // The last sweep left the corner symmetric, but for the row that has joined it since.
      for (Index r = 0; r + 1 < length; ++r) corner(r, length - 1) = corner(length - 1, r);
      kernels.reflect_both(block_of(corner), v.data(), tau);
      if (const Index below = std::min(band, size - first - length); below > 0) {
        kernels.reflect_right(block_of(a.block(first + length, first, below, length)), v.data(),
                              tau);
      }
      v[0] = tau;
    }
  }
  values_ = a.diagonal();
  Vector subdiagonal = Vector::Zero(size);
  for (Index i = 0; i + 1 < size; ++i) subdiagonal[i] = a(i + 1, i);
  return subdiagonal;
}

void SymmetricEigen::diagonalise(Vector subdiagonal) {
  Vector& d = values_;
  Vector& e = subdiagonal;
  const Index size = d.size();
  // The reductions have left errors that are larger than the second term.
  const auto splits = [&](Index i) {
    return std::abs(e[i]) <= float64_roundoff * (std::abs(d[i]) + std::abs(d[i + 1]) + 1e-3);
  };
  for (Index first = 0; first < size;) {
    Index last = first;
    while (last + 1 < size && !splits(last)) ++last;
    if (last == first) {
      ++first;
      continue;
    }
    if (std::ssize(sweeps_) > 30 * size) throw Error("an eigenvalue iteration did not converge");
    if (std::ssize(sweeps_) % sweeps_per_step == 0) poll(*workers_);
    std::vector<double> tangents(last - first);
    // Wilkinson's shift is the nearer eigenvalue of the first 2 x 2 block.
    const double ratio = (d[first + 1] - d[first]) / (2 * e[first]);
    double g = d[last] - d[first] + e[first] / (ratio + std::copysign(std::hypot(ratio, 1), ratio));
    double sine = 1;
    double cosine = 1;
    double moved = 0;
    for (Index i = last - 1; i >= first; --i) {
      const double f = sine * e[i];
      const double b = cosine * e[i];
      double length = std::sqrt(f * f + g * g);
      if (length < vanishing) length = std::hypot(f, g);
      e[i + 1] = length;
      sine = length > 0 ? f / length : 0;
      cosine = length > 0 ? g / length : 1;
      tangents[i - first] = cosine >= 0 ? sine / (1 + cosine)
                                        : (1 - cosine) / (sine + std::copysign(vanishing, sine));
      g = d[i + 1] - moved;
      const double r = (d[i] - g) * sine + 2 * cosine * b;
      moved = sine * r;
      d[i + 1] = g + moved;
      g = cosine * r - b;
    }
    d[first] -= moved;
    e[first] = g;
    e[last] = 0;
    sweeps_.push_back({first, last, std::move(tangents)});
  }
}

void SymmetricEigen::undo_rotations(std::vector<Matrix>& strips) const {
  Matrix cosines(values_.size(), sweeps_per_step);
  Matrix sines(values_.size(), sweeps_per_step);
  const auto decode = [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      const auto t =
          Eigen::ArrayXd::Map(sweeps_[i].tangents.data(), std::ssize(sweeps_[i].tangents));
      cosines.col(i % sweeps_per_step).head(t.size()) = (1 - t.square()) / (1 + t.square());
      sines.col(i % sweeps_per_step).head(t.size()) = 2 * t / (1 + t.square());
    }
  };
  in_reverse_steps(*workers_, strips, std::ssize(sweeps_), decode, [&](Matrix& strip, Index i) {
    const Sweep& sweep = sweeps_[i];
    workers_->kernels.rotate(block_of(strip.middleCols(sweep.first, sweep.last - sweep.first + 1)),
                             &cosines(0, i % sweeps_per_step), &sines(0, i % sweeps_per_step));
  });
}

void SymmetricEigen::undo_chase(std::vector<Matrix>& strips) const {
  const Index size = values_.size();
  in_reverse_steps(*workers_, strips, size - 2, {}, [&](Matrix& strip, Index sweep) {
    std::array<double, band> v{};
    for (Index first = sweep + 1; first < size; first += band) {
      const Index length = std::min(band, size - first);
      std::copy_n(&reflections_(first - sweep - 1, size - 1 - sweep), length, v.begin());
      const double tau = std::exchange(v[0], 1);
      workers_->kernels.reflect_right(block_of(strip.middleCols(first, length)), v.data(), tau);
    }
  });
}

Matrix SymmetricEigen::vectors(Index count) const {
  const Index size = values_.size();
  HULLSCOPE_ASSERT(count <= size && wanted_ == Wanted::vectors);
  Matrix found = large_matrix(size, count);
  if (count == 0) return found;
  if (device_vectors_) {
    device_vectors_(static_cast<int>(count), found.data());
    return found;
  }
  std::vector<Matrix> strips;
  for (Index first = 0; first < count; first += strip_vectors) {
    // Whole SIMD vectors are faster than a few single values.
    const Index rows = std::min(strip_vectors, count - first);
    Matrix& strip = strips.emplace_back(Matrix::Zero(round_up<Index>(rows, 8), size));
    for (Index i = 0; i < rows; ++i) strip(i, places_[first + i]) = 1;
  }
  undo_rotations(strips);
  undo_chase(strips);
  for (Index first = 0; first < count; first += strip_vectors) {
    const Index rows = std::min(strip_vectors, count - first);
    found.middleCols(first, rows) =
        std::exchange(strips[first / strip_vectors], {}).topRows(rows).transpose();
  }
  for (Index panel = std::ssize(triangles_) - 1; panel >= 0; --panel) {
    const Matrix& t = triangles_[panel];
    const Index start = (panel + 1) * band;
    Matrix v = reflections_.block(start, start - band, size - start, t.rows());
    v.topRows(t.rows()).triangularView<Eigen::StrictlyUpper>().setZero();
    v.diagonal().setOnes();
    auto changed = found.bottomRows(size - start);
    const Matrix along = product(*workers_, t, product(*workers_, v.transpose(), changed));
    workers_->multiply(product_into(changed, v, along, Update::subtract));
  }
  return found;
}

}  // namespace hullscope::detail
