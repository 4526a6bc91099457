// The CPU's team, which is one thread with SIMD. This has no include guard, because
// simd_kernels.cpp includes it once for each instruction set.

#include <hwy/highway.h>
// This must follow the one above.
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <array>

#include "host/kernels/half_rows.hpp"
#include "host/kernels/team.hpp"

/// The kernels' code names no instruction set, so a function that runs it inlines all that it
/// calls, and that is then compiled for this target. The compiler's time grows with the square of a
/// function's size, so the team's long operations are such functions too, and not part of a kernel.
#define HULLSCOPE_COMPILED_APART [[gnu::flatten, gnu::noinline]]

HWY_BEFORE_NAMESPACE();
namespace hullscope::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A vector of a row's coordinates, from column c on.
template <class Tag, class Half>
HWY_INLINE hn::Vec<Tag> load_coordinates(Tag tag, const HalfRow<Half>& row, int c) {
  using Stored = std::conditional_t<std::is_same_v<Half, Float16>, hwy::float16_t, hwy::bfloat16_t>;
  const auto stored =
      hn::LoadU(hn::Rebind<Stored, Tag>(), reinterpret_cast<const Stored*>(row.values + c));
  return hn::MulAdd(hn::PromoteTo(tag, stored), hn::Set(tag, row.scale),
                    hn::LoadU(tag, row.shift + c));
}

/// `CooperativeTeam` documents the operations.
class SimdTeam {
 public:
  static constexpr bool reads_half_rows = true;

  template <class Body>
  void each(int count, Body body) {
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  void each_cell(int rows, int columns, Body body) {
    for (int row = 0; row < rows; ++row) each(columns, [&](int column) { body(row, column); });
  }

  template <class Body>
  void once(Body body) {
    body();
  }

  template <class Term>
  double sum(int count, Term term) {
    double total = 0;
    for (int i = 0; i < count; ++i) total += term(i);
    return total;
  }

  static double dot(const double* a, const double* b, int count) {
    auto even = hn::Zero(Doubles());
    auto odd = even;
    int i = 0;
    for (; i + 2 * lanes <= count; i += 2 * lanes) {
      even = hn::MulAdd(load(a + i), load(b + i), even);
      odd = hn::MulAdd(load(a + i + lanes), load(b + i + lanes), odd);
    }
    if (i + lanes <= count) {
      even = hn::MulAdd(load(a + i), load(b + i), even);
      i += lanes;
    }
    double total = hn::GetLane(hn::SumOfLanes(Doubles(), hn::Add(even, odd)));
    for (; i < count; ++i) total += a[i] * b[i];
    return total;
  }

  template <class T>
  Maximum<T> maximum(const T* values, int count) {
    const hn::CappedTag<T, 32 / sizeof(T)> tag;
    constexpr int step = hn::MaxLanes(tag);
    Maximum<T> best{static_cast<T>(-infinity), 0};
    if (count < step) {
      for (int i = 0; i < count; ++i) {
        if (values[i] > best.value) best = {values[i], i};
      }
      return best;
    }
    // The last vector overlaps the one before it.
    const int last = count - step;
    auto largest = hn::LoadU(tag, values + last);
    for (int i = 0; i < last; i += step) largest = hn::Max(hn::LoadU(tag, values + i), largest);
    largest = hn::MaxOfLanes(tag, largest);
    for (int i = 0; i < count; i += step) {
      const int first = std::min(i, last);
      const auto lane = hn::FindFirstTrue(tag, hn::Eq(hn::LoadU(tag, values + first), largest));
      if (lane >= 0) return {hn::GetLane(largest), first + static_cast<int>(lane)};
    }
    return best;
  }

  template <class Test>
  int count(int count, Test test) {
    int total = 0;
    for (int i = 0; i < count; ++i) total += test(i) ? 1 : 0;
    return total;
  }

  template <class Test, class Emit>
  int compact(int count, Test test, Emit emit) {
    int total = 0;
    for (int i = 0; i < count; ++i) {
      if (test(i)) emit(total++, i);
    }
    return total;
  }

  template <class RowOf, class Store>
  void row_sums(int count, int length, RowOf row_of, Store store) {
    if (length < partial_sums) return sum_short_rows(count, length, row_of, store);
    int i = 0;
    for (; i + 4 <= count; i += 4) {
      sum_rows(std::array{row_of(i), row_of(i + 1), row_of(i + 2), row_of(i + 3)}, i, length,
               store);
    }
    for (; i < count; ++i) sum_rows(std::array{row_of(i)}, i, length, store);
  }

  /// Float32 rows get a path of their own, with prefetching, because they are most of a search's
  /// float64 work and are seldom in cache.
  template <class RowAt>
  HULLSCOPE_COMPILED_APART void squared_distances(double* out, int count, int length, RowAt row_at,
                                                  const double* point, double scale) {
    int done = 0;
    if constexpr (fuses && std::is_same_v<decltype(row_at(0)), const float*>) {
      for (; done < count && scale == 1 && length >= partial_sums; done += 4) {
        const float* rows[8];
        for (int i = 0; i < 8; ++i) rows[i] = row_at(std::min(done + i, count - 1));
        double totals[4];
        four_distances(totals, rows, length, point);
        for (int i = 0; i < 4; ++i) out[std::min(done + i, count - 1)] = totals[i];
      }
    }
    if (done == 0) squared_distances_by_sums(*this, out, count, length, row_at, point, scale);
  }

  template <class RowAt, class OtherAt, class Store>
  HULLSCOPE_COMPILED_APART static void products(int count, int others, int length, RowAt row_at,
                                                OtherAt other_at, Store store) {
    // A tile of sums must fit in the registers.
    constexpr int together = hn::MaxLanes(Widest()) == 8 ? 4 : 2;
    for (int i = 0; i < count; i += 4) {
      decltype(row_at(0)) rows[8];
      for (int r = 0; r < 8; ++r) rows[r] = row_at(std::min(i + r, count - 1));
      const auto multiply_by = [&]<int Others>(int first) {
        decltype(other_at(0)) columns[Others];
        for (int j = 0; j < Others; ++j) columns[j] = other_at(first + j);
        double totals[4][Others];
        multiply_tile<Others>(totals, rows, columns, length);
        for (int r = 0; r < std::min(4, count - i); ++r) {
          for (int j = 0; j < Others; ++j) store(i + r, first + j, totals[r][j]);
        }
      };
      int j = 0;
      for (; j + together <= others; j += together) multiply_by.template operator()<together>(j);
      for (; j < others; ++j) multiply_by.template operator()<1>(j);
    }
  }

  template <class RowAt>
  HULLSCOPE_COMPILED_APART static void subtract_rows(double* out, int count, int length,
                                                     const double* weights, RowAt row_at) {
    const Widest tag;
    constexpr int step = hn::MaxLanes(tag);
    for (int i = 0; i < count; i += 4) {
      decltype(row_at(0)) rows[4];
      double factors[4];
      for (int r = 0; r < 4; ++r) {
        rows[r] = row_at(std::min(i + r, count - 1));
        factors[r] = i + r < count ? weights[i + r] : 0;
      }
      int c = 0;
      for (; c + step <= length; c += step) {
        auto value = hn::LoadU(tag, out + c);
#pragma GCC unroll 4
        for (int r = 0; r < 4; ++r) {
          value = hn::NegMulAdd(hn::Set(tag, factors[r]), widen(rows[r], c), value);
        }
        hn::StoreU(value, tag, out + c);
      }
      for (; c < length; ++c) {
        for (int r = 0; r < 4; ++r) out[c] -= factors[r] * rows[r][c];
      }
    }
  }

  static void take_logs(double* values, int count) {
    const hn::CappedTag<double, vector_padding> tag;
    for (int i = 0; i < count; i += lanes) {
      const auto value =
          hn::IfThenElse(hn::FirstN(tag, count - i), load(values + i), hn::Set(tag, 1));
      hn::StoreU(hn::IfThenElse(hn::Lt(value, hn::Set(tag, infinity)), hn::Log(tag, value), value),
                 tag, values + i);
    }
  }

  HULLSCOPE_COMPILED_APART static void multiply(double* out, const double* matrix, int rows,
                                                int stride, const double* vector) {
    by_rows(out, matrix, rows, stride, [=](const double* /*row*/, int c) { return vector + c; });
  }

  HULLSCOPE_COMPILED_APART static void squared_norms(double* out, const double* matrix, int rows,
                                                     int stride) {
    by_rows(out, matrix, rows, stride, [](const double* row, int c) { return row + c; });
  }

  template <class Out, class Element>
  HULLSCOPE_COMPILED_APART void combine(Out* out, const Element* matrix, int rows, int stride,
                                        const Out* weights, int length) {
    constexpr int padding = sizeof(Element) == 4 ? float_vector_padding : vector_padding;
    const hn::CappedTag<Out, padding> tag;
    constexpr int step = hn::MaxLanes(tag);
    int c = 0;
    for (; c + 7 * step < length; c += 8 * step) {
      combine_strip<8>(tag, out + c, matrix + c, rows, stride, weights);
    }
    for (; c + 3 * step < length; c += 4 * step) {
      combine_strip<4>(tag, out + c, matrix + c, rows, stride, weights);
    }
    for (; c + step < length; c += 2 * step) {
      combine_strip<2>(tag, out + c, matrix + c, rows, stride, weights);
    }
    if (c < length) combine_strip<1>(tag, out + c, matrix + c, rows, stride, weights);
  }

  HULLSCOPE_COMPILED_APART static void subtract_outer(double* matrix, int rows, int stride,
                                                      const double* left, const double* right,
                                                      double* norms = nullptr) {
    with_longest_vector(stride, [=](auto tag) {
      constexpr int step = hn::MaxLanes(decltype(tag)());
      for (int r = 0; r < rows; ++r) {
        double* row = matrix + r * stride;
        const auto weight = hn::Set(tag, left[r]);
        auto squares = hn::Zero(tag);
#pragma GCC unroll 4
        for (int c = 0; c < stride; c += step) {
          const auto cells =
              hn::NegMulAdd(weight, hn::LoadU(tag, right + c), hn::LoadU(tag, row + c));
          hn::StoreU(cells, tag, row + c);
          squares = hn::MulAdd(cells, cells, squares);
        }
        if (norms != nullptr) norms[r] = hn::GetLane(hn::SumOfLanes(tag, squares));
      }
    });
  }

  /// A scan's candidates arrive nearly sorted, which suits insertion.
  HULLSCOPE_COMPILED_APART static void sort(KeyedRow* entries, int count) {
    std::int64_t moves_left = std::int64_t{16} * count;
    for (int i = 1; i < count; ++i) {
      const KeyedRow entry = entries[i];
      int j = i;
      for (; j > 0 && entry < entries[j - 1]; --j) entries[j] = entries[j - 1];
      entries[j] = entry;
      moves_left -= i - j;
      if (moves_left < 0) return std::sort(entries, entries + count);
    }
  }

 private:
  using Doubles = hn::CappedTag<double, vector_padding>;
  static constexpr int lanes = hn::MaxLanes(Doubles());
  /// Whether `MulAdd` rounds once, as `row_sums` does.
  static constexpr bool fuses = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

  static hn::Vec<Doubles> load(const double* from) { return hn::LoadU(Doubles(), from); }

  using Widest = hn::CappedTag<double, 8>;
  using WidestFloats = hn::Rebind<float, Widest>;

  /// A vector of a row's values, from column c on.
  static hn::Vec<Widest> widen(const double* row, int c) { return hn::LoadU(Widest(), row + c); }
  static hn::Vec<Widest> widen(const float* row, int c) {
    return hn::PromoteTo(Widest(), hn::LoadU(WidestFloats(), row + c));
  }
  template <class Half>
  static hn::Vec<Widest> widen(const HalfRow<Half>& row, int c) {
    return hn::PromoteTo(Widest(), load_coordinates(WidestFloats(), row, c));
  }

  static void prefetch(const float* row, int c) { __builtin_prefetch(row + c, 0, 2); }
  template <class Half>
  static void prefetch(const HalfRow<Half>& row, int c) {
    __builtin_prefetch(row.values + c, 0, 2);
  }

  /// Multiplies four rows by each of `others`, and prefetches the four rows after them.
  template <int Others, class Row, class Other>
  static void multiply_tile(double (*totals)[Others], const Row* rows, const Other* others,
                            int length) {
    const Widest tag;
    constexpr int step = hn::MaxLanes(tag);
    hn::Vec<Widest> sums[4][Others];
#pragma GCC unroll 16
    for (int k = 0; k < 4 * Others; ++k) sums[k / Others][k % Others] = hn::Zero(tag);
    int c = 0;
    for (; c + step <= length; c += step) {
      hn::Vec<Widest> factors[Others];
#pragma GCC unroll 4
      for (int j = 0; j < Others; ++j) factors[j] = widen(others[j], c);
#pragma GCC unroll 4
      for (int r = 0; r < 4; ++r) {
        if constexpr (Others == 1) prefetch(rows[4 + r], c);
        const auto values = widen(rows[r], c);
#pragma GCC unroll 4
        for (int j = 0; j < Others; ++j) sums[r][j] = hn::MulAdd(values, factors[j], sums[r][j]);
      }
    }
#pragma GCC unroll 16
    for (int k = 0; k < 4 * Others; ++k) {
      totals[k / Others][k % Others] =
          hn::GetLane(hn::SumOfLanes(tag, sums[k / Others][k % Others]));
    }
    for (; c < length; ++c) {
      for (int r = 0; r < 4; ++r) {
        for (int j = 0; j < Others; ++j) totals[r][j] += double{rows[r][c]} * others[j][c];
      }
    }
  }

  static double add_parts(const double* p) {
    return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
  }

  template <class RowOf, class Store>
  static void sum_short_rows(int count, int length, RowOf row_of, Store store) {
    for (int i = 0; i < count; ++i) {
      const auto term = row_of(i);
      double parts[partial_sums] = {};
#pragma GCC unroll 7
      for (int c = 0; c < partial_sums - 1; ++c) {
        if (c >= length) break;
        const Factors factors = term(c);
        parts[c] = std::fma(factors.left, factors.right, 0.0);
      }
      store(i, add_parts(parts));
    }
  }

  /// Summing several rows at a time overlaps their cache misses and their chains of additions.
  template <class Term, std::size_t Rows, class Store>
  static void sum_rows(const std::array<Term, Rows>& terms, int first_row, int length,
                       Store store) {
    double parts[Rows][partial_sums] = {};
    const auto add = [&](std::size_t row, int first, int part) {
      const Factors factors = terms[row](first + part);
      parts[row][part] = std::fma(factors.left, factors.right, parts[row][part]);
    };
    int first = 0;
    for (; first + partial_sums <= length; first += partial_sums) {
#pragma GCC unroll 4
      for (std::size_t row = 0; row < Rows; ++row) {
        // As a loop this is vectorised; unrolled, it would not be.
#pragma GCC unroll 1
        for (int part = 0; part < partial_sums; ++part) add(row, first, part);
      }
    }
    for (std::size_t row = 0; row < Rows; ++row) {
      for (int part = 0; first + part < length; ++part) add(row, first, part);
      store(first_row + static_cast<int>(row), add_parts(parts[row]));
    }
  }

  /// Measures four rows, and prefetches the four after them.
  static void four_distances(double* totals, const float* const* rows, int length,
                             const double* point) {
    const hn::CappedTag<double, partial_sums> tag;
    constexpr int step = hn::MaxLanes(tag);
    constexpr int vectors = partial_sums / step;
    hn::Vec<decltype(tag)> sums[4][vectors];
    for (auto& row : sums) {
      for (auto& sum : row) sum = hn::Zero(tag);
    }
    int c = 0;
    for (; c + partial_sums <= length; c += partial_sums) {
      for (int i = 0; i < 2; ++i) __builtin_prefetch(rows[4 + (c & 8) / 4 + i] + c, 0, 2);
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) {
        const auto centre = hn::LoadU(tag, point + c + v * step);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
          const auto stored = hn::LoadU(hn::Rebind<float, decltype(tag)>(), rows[i] + c + v * step);
          const auto difference = hn::Sub(hn::PromoteTo(tag, stored), centre);
          sums[i][v] = hn::MulAdd(difference, difference, sums[i][v]);
        }
      }
    }
    for (int i = 0; i < 4; ++i) {
      double parts[partial_sums];
      for (int v = 0; v < vectors; ++v) hn::StoreU(sums[i][v], tag, parts + v * step);
      for (int part = 0; c + part < length; ++part) {
        const double difference = rows[i][c + part] - point[c + part];
        parts[part] = std::fma(difference, difference, parts[part]);
      }
      totals[i] = add_parts(parts);
    }
  }

  /// Calls body(tag) with the longest vectors that divide a padded length.
  template <class Body>
  static void with_longest_vector(int length, Body body) {
    if constexpr (hn::MaxLanes(Widest()) > lanes) {
      if (length % hn::MaxLanes(Widest()) == 0) return body(Widest());
    }
    body(Doubles());
  }

  /// out[r] = row r . the vector at other(row, c), four rows at a time.
  template <class Other>
  static void by_rows(double* out, const double* matrix, int rows, int stride, Other other) {
    with_longest_vector(stride, [=](auto tag) {
      constexpr int step = hn::MaxLanes(decltype(tag)());
      for (int first = 0; first < rows; first += 4) {
        const double* row[4];
        hn::Vec<decltype(tag)> sums[4];
        for (int i = 0; i < 4; ++i) {
          row[i] = matrix + std::min(first + i, rows - 1) * stride;
          sums[i] = hn::Zero(tag);
        }
        for (int c = 0; c < stride; c += step) {
          for (int i = 0; i < 4; ++i) {
            sums[i] =
                hn::MulAdd(hn::LoadU(tag, row[i] + c), hn::LoadU(tag, other(row[i], c)), sums[i]);
          }
        }
        for (int i = 0; i < 4; ++i) {
          out[std::min(first + i, rows - 1)] = hn::GetLane(hn::SumOfLanes(tag, sums[i]));
        }
      }
    });
  }

  template <int Vectors, class Tag, class Out, class Element>
  static void combine_strip(Tag tag, Out* out, const Element* matrix, int rows, int stride,
                            const Out* weights) {
    constexpr int step = hn::MaxLanes(Tag());
    hn::Vec<Tag> sums[Vectors];
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (int r = 0; r < rows; ++r, matrix += stride) {
      const auto weight = hn::Set(tag, weights[r]);
      for (int v = 0; v < Vectors; ++v) {
        const auto stored = hn::LoadU(hn::Rebind<Element, Tag>(), matrix + v * step);
        if constexpr (sizeof(Element) == sizeof(Out)) {
          sums[v] = hn::MulAdd(weight, stored, sums[v]);
        } else {
          sums[v] = hn::MulAdd(weight, hn::PromoteTo(tag, stored), sums[v]);
        }
      }
    }
    for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[v], tag, out + v * step);
  }
};

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
