#pragma once

// A team runs one item of a kernel. Every member executes the kernel's code, with equal values in
// its local variables, and memory is written only inside the operations below. Each operation
// synchronises before and after, so kernels contain no barriers of their own.
//
// `CooperativeTeam` is the form for many threads: a GPU warp or block, or real threads in tests.
// The CPU back end has the same operations for one thread with SIMD.

#include <type_traits>

#include "host/base/portable.hpp"

namespace hullscope::detail {

/// Rows of the matrices and the vectors given to `combine` and `subtract_outer` are padded with
/// zeros to a multiple of this, and a team may process the padding.
inline constexpr int vector_padding = 4;
/// The same for float matrices, which are aligned to 16 bytes.
inline constexpr int float_vector_padding = 16;
/// `row_sums` adds term c into partial sum c % 8, then adds those in a butterfly.
inline constexpr int partial_sums = 8;

template <class T>
struct Maximum {
  T value;
  int index;
};

/// The higher of two maxima, and of equal ones the first.
struct HigherOf {
  template <class T>
  HULLSCOPE_PORTABLE Maximum<T> operator()(Maximum<T> a, Maximum<T> b) const {
    return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
  }
};

/// Two factors of a term in a sum.
struct Factors {
  double left;
  double right;
};

/// Orders by key, then by row.
struct KeyedRow {
  double key;
  std::int64_t row;

  HULLSCOPE_PORTABLE bool operator<(const KeyedRow& other) const {
    return key < other.key || (key == other.key && row < other.row);
  }
};

/// How many members before this one, and in all, raised a flag.
struct FlagCount {
  int before;
  int total;
};

/// The definition of every team's `squared_distances`.
template <class Team, class RowAt>
HULLSCOPE_PORTABLE void squared_distances_by_sums(Team& team, double* out, int count, int length,
                                                  RowAt row_at, const double* point, double scale) {
  team.row_sums(
      count, length,
      [&](int i) {
        return [row = row_at(i), point, scale](int c) {
          const double difference = (static_cast<double>(row[c]) - point[c]) * scale;
          return Factors{difference, difference};
        };
      },
      [&](int i, double total) { out[i] = total; });
}

/// `Lanes` provides rank(), size() (a multiple of 8) and sync() for the team, and within each warp
/// reduce(value, operation), count(flag), and exchange(value, mask), which returns the value of
/// member rank ^ mask. Every warp repeats a whole reduction, which is faster than a barrier.
template <class Lanes>
class CooperativeTeam {
 public:
  /// Whether `products` and `subtract_rows` also take a `HalfRow` for a float32 row.
  static constexpr bool reads_half_rows = false;

  HULLSCOPE_PORTABLE explicit CooperativeTeam(Lanes lanes) : lanes_(lanes) {}

  /// Calls body(i) for each i below count; the calls must be independent.
  template <class Body>
  HULLSCOPE_PORTABLE void each(int count, Body body) {
    lanes_.sync();
    HULLSCOPE_UNROLL(1)
    for (int i = lanes_.rank(); i < count; i += lanes_.size()) body(i);
    lanes_.sync();
  }

  /// Calls body(row, column) over a grid; the calls must be independent.
  template <class Body>
  HULLSCOPE_PORTABLE void each_cell(int rows, int columns, Body body) {
    lanes_.sync();
    const int row_step = lanes_.size() / columns;
    const int column_step = lanes_.size() % columns;
    int column = lanes_.rank() % columns;
    for (int row = lanes_.rank() / columns; row < rows; row += row_step) {
      body(row, column);
      column += column_step;
      if (column >= columns) {
        column -= columns;
        ++row;
      }
    }
    lanes_.sync();
  }

  /// Calls body() on one member.
  template <class Body>
  HULLSCOPE_PORTABLE void once(Body body) {
    each(1, [&](int) { body(); });
  }

  /// The sum of term(i), which writes nothing.
  template <class Term>
  HULLSCOPE_PORTABLE double sum(int count, Term term) {
    double total = 0;
    for (int i = lane(); i < count; i += warp_size()) total += term(i);
    return lanes_.reduce(total, [](double a, double b) { return a + b; });
  }

  HULLSCOPE_PORTABLE double dot(const double* a, const double* b, int count) {
    return sum(count, [&](int i) { return a[i] * b[i]; });
  }

  /// The largest value and its first position; minus infinity if there is none.
  template <class T>
  HULLSCOPE_PORTABLE Maximum<T> maximum(const T* values, int count) {
    Maximum<T> best{static_cast<T>(-infinity), 0};
    for (int i = lane(); i < count; i += warp_size()) {
      if (values[i] > best.value) best = {values[i], i};
    }
    return lanes_.reduce(best, HigherOf{});
  }

  /// How many i pass test(i), which writes nothing.
  template <class Test>
  HULLSCOPE_PORTABLE int count(int count, Test test) {
    int total = 0;
    for (int first = 0; first < count; first += warp_size()) {
      total += lanes_.count(first + lane() < count && test(first + lane())).total;
    }
    return total;
  }

  /// Calls emit(position, i) for the i that pass test(i), numbered in order, and counts them.
  /// `test` reads nothing that `emit` writes.
  template <class Test, class Emit>
  HULLSCOPE_PORTABLE int compact(int count, Test test, Emit emit) {
    lanes_.sync();
    int total = 0;
    for (int first = 0; first < count; first += warp_size()) {
      const int i = first + lane();
      const bool passes = i < count && test(i);
      const FlagCount flags = lanes_.count(passes);
      if (passes && lanes_.rank() < warp_size()) emit(total + flags.before, i);
      total += flags.total;
    }
    lanes_.sync();
    return total;
  }

  /// Calls store(i, sum over c of the product of row_of(i)(c)'s factors). The order of summation
  /// is the same for every kind of team, so the bits are too.
  template <class RowOf, class Store>
  HULLSCOPE_PORTABLE void row_sums(int count, int length, RowOf row_of, Store store) {
    lanes_.sync();
    const int part = lanes_.rank() % partial_sums;
    for (int first = 0; first < count; first += lanes_.size() / partial_sums) {
      const int i = first + lanes_.rank() / partial_sums;
      double total = 0;
      if (i < count) {
        const auto term = row_of(i);
        HULLSCOPE_UNROLL(4)
        for (int c = part; c < length; c += partial_sums) {
          const Factors factors = term(c);
          total = std::fma(factors.left, factors.right, total);
        }
      }
      total = add_parts(total);
      if (i < count && part == 0) store(i, total);
    }
    lanes_.sync();
  }

  /// out[i] = |(row_at(i) - point) scale|^2, with the bits of `row_sums`.
  template <class RowAt>
  HULLSCOPE_PORTABLE void squared_distances(double* out, int count, int length, RowAt row_at,
                                            const double* point, double scale) {
    lanes_.sync();
    const int part = lanes_.rank() % partial_sums;
    for (int first = 0; first < count; first += lanes_.size() / partial_sums) {
      const int i = first + lanes_.rank() / partial_sums;
      const auto row = row_at(smaller(i, count - 1));
      double total = 0;
      const auto add = [&](auto value, int c) {
        const double difference = (static_cast<double>(value) - point[c]) * scale;
        total = std::fma(difference, difference, total);
      };
      // The rows are seldom in cache, so each member keeps many loads in flight.
      constexpr int together = 16;
      int c = part;
      for (; c + (together - 1) * partial_sums < length; c += together * partial_sums) {
        std::remove_cvref_t<decltype(row[0])> values[together];
        HULLSCOPE_UNROLL()
        for (int j = 0; j < together; ++j) values[j] = row[c + j * partial_sums];
        HULLSCOPE_UNROLL()
        for (int j = 0; j < together; ++j) add(values[j], c + j * partial_sums);
      }
      HULLSCOPE_UNROLL(4)
      for (; c < length; c += partial_sums) add(row[c], c);
      total = add_parts(total);
      if (i < count && part == 0) out[i] = total;
    }
    lanes_.sync();
  }

  /// Calls store(i, j, row_at(i) . other_at(j)), summed in float64, for i below `count` and j below
  /// `others`. The order of summation depends on the kind of team, but not on i or j.
  template <class RowAt, class OtherAt, class Store>
  HULLSCOPE_PORTABLE void products(int count, int others, int length, RowAt row_at,
                                   OtherAt other_at, Store store) {
    // Rows are multiplied by one float64 vector, or by several other rows.
    constexpr int together = sizeof(*other_at(0)) == sizeof(float) ? 4 : 1;
    lanes_.sync();
    products_by_tiles<together>(count, others, length, row_at, other_at, store);
    lanes_.sync();
  }

  /// Subtracts weights[i] times the float32 row_at(i) from `out`, for each i below `count`.
  template <class RowAt>
  HULLSCOPE_PORTABLE void subtract_rows(double* out, int count, int length, const double* weights,
                                        RowAt row_at) {
    each(length, [&](int c) {
      double value = out[c];
      HULLSCOPE_UNROLL(8)
      for (int i = 0; i < count; ++i) value -= weights[i] * row_at(i)[c];
      out[c] = value;
    });
  }

  /// Replaces each value, which is not below 1, by its log. A team may process the padding.
  HULLSCOPE_PORTABLE void take_logs(double* values, int count) {
    each(count, [&](int i) { values[i] = std::log(values[i]); });
  }

  /// out = matrix vector, for `rows` rows of padded length `stride`.
  HULLSCOPE_PORTABLE void multiply(double* out, const double* matrix, int rows, int stride,
                                   const double* vector) {
    row_sums(
        rows, stride,
        [&](int i) {
          return [row = matrix + i * stride, vector](int c) { return Factors{row[c], vector[c]}; };
        },
        [&](int i, double total) { out[i] = total; });
  }

  /// out = the squared length of each row.
  HULLSCOPE_PORTABLE void squared_norms(double* out, const double* matrix, int rows, int stride) {
    row_sums(
        rows, stride,
        [&](int i) {
          return [row = matrix + i * stride](int c) { return Factors{row[c], row[c]}; };
        },
        [&](int i, double total) { out[i] = total; });
  }

  /// out = the sum of weights[r] times row r, over the first `length` columns, in Out's precision.
  template <class Out, class Element>
  HULLSCOPE_PORTABLE void combine(Out* out, const Element* matrix, int rows, int stride,
                                  const Out* weights, int length) {
    if constexpr (sizeof(Element) == sizeof(float)) {
      if (length > 2 * lanes_.size())
        return combine_by_fours(out, matrix, rows, stride, weights, length);
    }
    each(length, [&](int c) {
      Out total = 0;
      HULLSCOPE_UNROLL(8)
      for (int r = 0; r < rows; ++r) total += weights[r] * matrix[r * stride + c];
      out[c] = total;
    });
  }

  /// matrix -= left right', for `rows` rows of padded length `stride`. If `norms` is not null, it
  /// gets the squared length of each new row.
  HULLSCOPE_PORTABLE void subtract_outer(double* matrix, int rows, int stride, const double* left,
                                         const double* right, double* norms = nullptr) {
    lanes_.sync();
    // Eight members share a row, as in `row_sums`. Each loads several cells before it stores any.
    constexpr int together = 4;
    const int part = lanes_.rank() % partial_sums;
    for (int first = 0; first < rows; first += lanes_.size() / partial_sums) {
      const int i = first + lanes_.rank() / partial_sums;
      double* row = matrix + smaller(i, rows - 1) * stride;
      const double factor = left[smaller(i, rows - 1)];
      double squares = 0;
      for (int c = i < rows ? part : stride; c < stride; c += together * partial_sums) {
        double cells[together];
        HULLSCOPE_UNROLL()
        for (int j = 0; j < together; ++j) {
          const int column = c + j * partial_sums;
          cells[j] = column < stride ? row[column] - factor * right[column] : 0;
        }
        HULLSCOPE_UNROLL()
        for (int j = 0; j < together; ++j) {
          if (c + j * partial_sums < stride) row[c + j * partial_sums] = cells[j];
          squares += square(cells[j]);
        }
      }
      if (norms == nullptr) continue;
      squares = add_parts(squares);
      if (i < rows && part == 0) norms[i] = squares;
    }
    lanes_.sync();
  }

  /// Sorts ascending, by a bitonic network whose missing inputs count as the largest.
  HULLSCOPE_PORTABLE void sort(KeyedRow* entries, int count) {
    for (int run = 2; run / 2 < count; run *= 2) {
      for (int gap = run / 2; gap > 0; gap /= 2) {
        const int mask = gap == run / 2 ? run - 1 : gap;
        each(count, [&](int i) {
          const int partner = i ^ mask;
          if (partner > i && partner < count && entries[partner] < entries[i]) {
            const KeyedRow lower = entries[partner];
            entries[partner] = entries[i];
            entries[i] = lower;
          }
        });
      }
    }
  }

 private:
  /// The total of the `partial_sums` members that share a row.
  HULLSCOPE_PORTABLE double add_parts(double part) {
    HULLSCOPE_UNROLL()
    for (int mask = partial_sums / 2; mask > 0; mask /= 2) part += lanes_.exchange(part, mask);
    return part;
  }

  /// `products`, in tiles of 4 x `Others` pairs. A value is then loaded and widened once for
  /// several products, and widening is four times slower than multiplying on a GPU.
  template <int Others, class RowAt, class OtherAt, class Store>
  HULLSCOPE_PORTABLE void products_by_tiles(int count, int others, int length, RowAt row_at,
                                            OtherAt other_at, Store store) {
    constexpr int rows = 4;
    const int part = lanes_.rank() % partial_sums;
    const int across = divide_up(others, Others);
    const int tiles = divide_up(count, rows) * across;
    for (int first = 0; first < tiles; first += lanes_.size() / partial_sums) {
      const int tile = first + lanes_.rank() / partial_sums;
      const int i = tile / across * rows;
      const int j = tile % across * Others;
      const float* left[rows];
      decltype(other_at(0)) right[Others];
      for (int r = 0; r < rows; ++r) left[r] = row_at(smaller(i + r, count - 1));
      for (int s = 0; s < Others; ++s) right[s] = other_at(smaller(j + s, others - 1));
      double totals[rows * Others] = {};
      HULLSCOPE_UNROLL(Others == 1 ? 4 : 2)
      for (int c = tile < tiles ? part : length; c < length; c += partial_sums) {
        HULLSCOPE_UNROLL()
        for (int pair = 0; pair < rows * Others; ++pair) {
          totals[pair] += double{left[pair / Others][c]} * double{right[pair % Others][c]};
        }
      }
      // Each member of a tile stores a share of it.
      double own[divide_up(rows * Others, partial_sums)] = {};
      HULLSCOPE_UNROLL()
      for (int pair = 0; pair < rows * Others; ++pair) {
        const double total = add_parts(totals[pair]);
        if (pair % partial_sums == part) own[pair / partial_sums] = total;
      }
      HULLSCOPE_UNROLL()
      for (int k = 0; k < divide_up(rows * Others, partial_sums); ++k) {
        const int r = (k * partial_sums + part) / Others;
        const int s = part % Others;
        if (r < rows && i + r < count && j + s < others) store(i + r, j + s, own[k]);
      }
    }
  }

  /// `combine` with 16-byte loads. A working set in global memory needs that many bytes in flight
  /// to hide the latency.
  template <class Out>
  HULLSCOPE_PORTABLE void combine_by_fours(Out* out, const float* matrix, int rows, int stride,
                                           const Out* weights, int length) {
    struct alignas(16) Four {
      float values[4];
    };
    each(divide_up(length, 4), [&](int group) {
      Out totals[4] = {};
      HULLSCOPE_UNROLL(8)
      for (int r = 0; r < rows; ++r) {
        const Four four = reinterpret_cast<const Four*>(matrix + r * stride)[group];
        for (int i = 0; i < 4; ++i) totals[i] += weights[r] * four.values[i];
      }
      for (int i = 0; i < 4; ++i) out[4 * group + i] = totals[i];
    });
  }

  [[nodiscard]] HULLSCOPE_PORTABLE int warp_size() const { return smaller(lanes_.size(), 32); }
  [[nodiscard]] HULLSCOPE_PORTABLE int lane() const { return lanes_.rank() & (warp_size() - 1); }

  Lanes lanes_;
};

}  // namespace hullscope::detail
