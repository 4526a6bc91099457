// Where the lists hold a large share of the rows, a scan rules out too few to pay for itself, and
// the candidates are then measured one by one, at the speed of the cache. Measuring every pair in
// tiles, like a matrix product, is several times faster a pair, and serves both rows of a pair.

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <span>
#include <vector>

#include "host/backend/buffer.hpp"
#include "host/cpu/cpu_backend.hpp"
#include "host/cpu/simd_pairs.hpp"
#include "host/kernels/rank_neighbours.hpp"

namespace hullscope::detail {
namespace {

constexpr int pair_tile = PairKernel::tile_rows;

/// Sorts the lowest entries of lists, by distributing them into about as many buckets as there are
/// entries. Keys are not negative, so their bits are in their order. Equal keys keep their order.
class LowestSorter {
 public:
  /// Afterwards the first `wanted` entries are the lowest, ascending, and the others are lost.
  void sort(std::span<KeyedRow> entries, int wanted) {
    const int kept = distribute(entries, wanted);
    for (int i = 1; i < kept; ++i) {
      const KeyedRow entry = entries[i];
      int j = i;
      for (; j > 0 && entry.key < entries[j - 1].key; --j) entries[j] = entries[j - 1];
      entries[j] = entry;
    }
  }

 private:
  static constexpr int most_unsorted = 16;

  /// Moves at least `wanted` of the lowest entries to the front, each nearly to its place, and
  /// returns their number.
  int distribute(std::span<KeyedRow> entries, int wanted) {
    const auto count = static_cast<int>(entries.size());
    const auto bits = [](const KeyedRow& entry) { return std::bit_cast<std::uint64_t>(entry.key); };
    std::uint64_t low = -1;
    std::uint64_t high = 0;
    for (const KeyedRow& entry : entries) {
      low = std::min(low, bits(entry));
      high = std::max(high, bits(entry));
    }
    if (count <= most_unsorted || low == high) return count;
    const auto shift = std::bit_width((high - low) / (2 * entries.size()));
    std::vector<int> ends(((high - low) >> shift) + 2);
    for (const KeyedRow& entry : entries) ++ends[((bits(entry) - low) >> shift) + 1];
    std::size_t buckets = 0;
    for (; ends[buckets] < std::min(wanted, count); ++buckets) ends[buckets + 1] += ends[buckets];
    // The entries of the later buckets are left out first, with no branch to mispredict.
    copy_.resize(std::max(copy_.size(), entries.size()));
    int kept = 0;
    for (const KeyedRow& entry : entries) {
      copy_[kept] = entry;
      kept += (bits(entry) - low) >> shift < buckets ? 1 : 0;
    }
    for (const KeyedRow& entry : std::span(copy_).first(kept))
      entries[ends[(bits(entry) - low) >> shift]++] = entry;
    for (int bucket = 0, first = 0; first < kept; first = ends[bucket++]) {
      const int size = ends[bucket] - first;
      if (size > most_unsorted)
        kept -= size - distribute(entries.subspan(first, size), wanted - first);
    }
    return kept;
  }

  std::vector<KeyedRow> copy_;
};

/// As much of a team as the kernels' loading of a row and writing of a list need.
struct PlainTeam {
  static void each(int count, auto body) {
    for (int i = 0; i < count; ++i) body(i);
  }
};

class AllPairs {
 public:
  AllPairs(CpuBackend& backend, const RankNeighbours& job, bool self_join)
      : backend_(backend),
        job_(job),
        self_join_(self_join),
        part_columns_(divide_up(job.rows.width, partial_sums)),
        stride_(round_up(job.rows.count, pair_tile)),
        // In narrow rows, a pair is measured sooner than its distance is stored for later.
        symmetric_(self_join && job.rows.width >= 96 && fits(sizeof(double) * stride_ * stride_)) {}

  /// Whether this is likely to be faster than a scan and the measuring of its candidates.
  [[nodiscard]] bool pays() const {
    // These are processor cycles, as measured with AVX-512. Other paths scale both sides alike.
    const double width = job_.rows.width;
    const double rows = job_.rows.count;
    const double queries = round_up(job_.queries.count, pair_tile);
    const double packing = 3 * width * (self_join_ ? rows : rows + queries);
    const double each_pair = 10 + width / (symmetric_ ? 28 : 14);
    const double each_scanned = width / (self_join_ ? 110 : 55);
    // Beside the measuring, keeping a scan's lists costs more the longer they are.
    const double each_candidate = width / 4 + job_.lists.k / 7.0;
    return fits(0) &&
           packing + queries * rows * each_pair <
               job_.queries.count * (rows * each_scanned + job_.lists.k * each_candidate);
  }

  void run(const PairKernel& kernel, const std::function<void(double)>& progress) const {
    const Buffer<double> rows = pack(job_.rows);
    const Buffer<double> others = self_join_ ? Buffer<double>() : pack(job_.queries);
    const double* queries = self_join_ ? rows.data() : others.data();
    const int tiles = divide_up(job_.queries.count, pair_tile);
    const auto measure = [&](std::int64_t tile, std::int64_t row_tile, double* lines) {
      kernel.measure_tile(queries + tile * tile_values(), rows.data() + row_tile * tile_values(),
                          part_columns_, lines + row_tile * pair_tile, stride_);
    };
    if (!symmetric_) {
      const auto list_tile = [&](std::int64_t tile) {
        const auto lines = std::make_unique_for_overwrite<double[]>(pair_tile * stride_);
        for (int other = 0; other < stride_ / pair_tile; ++other) measure(tile, other, lines.get());
        write_lists(tile, lines.get());
      };
      return backend_.parallel(tiles, list_tile, progress);
    }
    const Buffer<double> table(backend_, stride_ * stride_);
    const auto measure_onwards = [&](std::int64_t tile) {
      double* lines = table.data() + tile * pair_tile * stride_;
      for (std::int64_t other = tile; other < tiles; ++other) {
        measure(tile, other, lines);
        for (auto row = other * pair_tile; other > tile && row < (other + 1) * pair_tile; ++row) {
          double* mirrored = table.data() + row * stride_ + tile * pair_tile;
          for (int i = 0; i < pair_tile; ++i) mirrored[i] = lines[i * stride_ + row];
        }
      }
    };
    backend_.parallel(tiles, measure_onwards, [&](double share) {
      if (progress) progress(share * (2 - share));
    });
    backend_.parallel(tiles, [&](std::int64_t tile) {
      write_lists(tile, table.data() + tile * pair_tile * stride_);
    });
  }

 private:
  [[nodiscard]] std::size_t tile_values() const {
    return std::size_t{1} * pair_tile * partial_sums * part_columns_;
  }

  /// Whether there is memory for the packed rows, each thread's distances, and this much more.
  [[nodiscard]] bool fits(std::size_t bytes) const {
    const std::size_t tiles =
        stride_ / pair_tile + (self_join_ ? 0 : divide_up(job_.queries.count, pair_tile));
    const std::size_t values = tiles * tile_values() + backend_.threads() * pair_tile * stride_;
    return backend_.budget().fits(Share::search_block, 2 * (bytes + sizeof(double) * values));
  }

  /// The rows' values in the order of `PairKernel`.
  [[nodiscard]] Buffer<double> pack(const RowBlock& rows) const {
    constexpr int panel = PairKernel::panel_rows;
    const int tiles = divide_up(rows.count, pair_tile);
    const std::ptrdiff_t padded = std::ptrdiff_t{partial_sums} * part_columns_;
    Buffer<double> packed(backend_, tiles * tile_values());
    backend_.parallel(tiles, [&](std::int64_t tile) {
      PlainTeam team;
      std::vector<double> loaded(panel * padded);
      for (auto first = tile * pair_tile; first < (tile + 1) * pair_tile; first += panel) {
        // The last row stands in for those that are missing from the last tile.
        for (int i = 0; i < panel; ++i)
          load_row(team, rows, std::min<std::int64_t>(first + i, rows.count - 1),
                   &loaded[i * padded]);
        for (std::ptrdiff_t c = 0; c < padded; ++c) {
          const std::ptrdiff_t place = c % partial_sums * part_columns_ + c / partial_sums;
          double* to = packed.data() + first * padded + place * panel;
          for (int i = 0; i < panel; ++i) to[i] = loaded[i * padded + c];
        }
      }
    });
    return packed;
  }

  /// Lists the nearest rows of a tile's queries, from their distances to all the rows.
  void write_lists(std::int64_t tile, const double* lines) const {
    const int k = job_.lists.k;
    LowestSorter sorter;
    std::vector<KeyedRow> entries(job_.rows.count);
    PlainTeam team;
    const auto end = std::min<std::int64_t>((tile + 1) * pair_tile, job_.queries.count);
    for (auto query = tile * pair_tile; query < end; ++query, lines += stride_) {
      const std::int64_t own_row = job_.same_set ? job_.queries.first + query : -1;
      int count = 0;
      for (int row = 0; row < job_.rows.count; ++row) {
        entries[count] = {lines[row], job_.rows.first + row};
        const bool dropped = job_.dropped != nullptr && job_.dropped[row] != 0;
        count += dropped || job_.rows.first + row == own_row ? 0 : 1;
      }
      sorter.sort(std::span(entries).first(count), k);
      job_.write_list(team, query, entries.data(), std::min(count, k));
    }
  }

  CpuBackend& backend_;
  const RankNeighbours& job_;
  bool self_join_;
  int part_columns_;
  /// The number of rows, in whole tiles.
  std::ptrdiff_t stride_;
  bool symmetric_;
};

/// Whether the square of any difference of two values is 0, or within float64's range with all its
/// digits. That holds for narrower types; `measure_distances` rescales the others.
bool has_plain_squares(CpuBackend& backend, const RowBlock& rows) {
  if (rows.type != ElementType::float64) return true;
  std::atomic<bool> plain = true;
  backend.parallel(divide_up(rows.count, pair_tile), [&](std::int64_t tile) {
    const auto end = std::min<std::int64_t>((tile + 1) * pair_tile, rows.count);
    for (auto row = tile * pair_tile; row < end; ++row) {
      const std::span values(static_cast<const double*>(rows.data) + row * rows.stride, rows.width);
      const auto is_extreme = [factor = rows.factor(row)](double value) {
        const double size = std::abs(value * factor);
        return size != 0 && (size < 0x1p-180 || size > 0x1p180);
      };
      if (std::ranges::any_of(values, is_extreme)) plain = false;
    }
  });
  return plain;
}

}  // namespace

bool CpuBackend::rank_all_pairs(const RankNeighbours& job, bool self_join,
                                const std::function<void(double)>& progress) {
  HULLSCOPE_ASSERT(job.first_block);
  const PairKernel kernel = pair_kernel(path_);
  const AllPairs pairs(*this, job, self_join);
  if (kernel.measure_tile == nullptr || !pairs.pays() || !has_plain_squares(*this, job.rows) ||
      !(self_join || has_plain_squares(*this, job.queries))) {
    return false;
  }
  pairs.run(kernel, progress);
  return true;
}

}  // namespace hullscope::detail
