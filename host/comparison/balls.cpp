// Counts the rows of one set in the balls around another's, without keeping their distances. A ball
// that holds few rows gets them from a scan whose threshold is its radius. One that holds too many
// for a list, or whose rows the scan cannot tell apart, is compared with every row by a float64
// matrix product.

#include "host/comparison/balls.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/frame/affine_map.hpp"
#include "host/kernels/count_in_balls.hpp"
#include "host/search/search.hpp"

namespace hullscope::detail {
namespace {

/// Centres on the first set's mean, at a scale at which no row of either set is clamped.
AffineMap shared_centring(const Dataset& a, const Dataset& b) {
  double shift = 0;
  for (int c = 0; c < a.width(); ++c) {
    shift = std::hypot(shift, a.columns()[c].mean - b.columns()[c].mean);
  }
  const ColumnStatistics both{a.columns(), 0, std::max(a.extent(), b.extent() + shift)};
  AffineMap map = AffineMap::centring(a);
  std::ranges::fill(map.scale, both.scan_scale());
  return map;
}

class BallCounter {
 public:
  BallCounter(Balls& a, Balls& b, int keep)
      : a_(a),
        b_(b),
        backend_(a.centres.backend()),
        width_(a.centres.width()),
        keep_(keep),
        map_(shared_centring(a.centres, b.centres)),
        mapper_(backend_, map_),
        error_(backend_.scan_error(width_)) {
    // Centring errs by a float64 rounding in each column.
    error_.relative += 4 * float64_roundoff;
  }

  void run() {
    const auto pairs_of = [](auto some, auto others) { return 1.0 * some * others; };
    PairProgress pairs(backend_.monitor(), pairs_of(a_.centres.rows(), b_.centres.rows()));
    const int a_rows = block_rows(a_.centres);
    const int b_rows = block_rows(b_.centres);
    a_.centres.in_blocks(a_.centres.own(), a_rows, [&](HeldRows outer) {
      const Block a = prepare(a_, std::move(outer), b_);
      b_.centres.in_blocks(b_.centres.own(), b_rows, [&](HeldRows inner) {
        const Block b = prepare(b_, std::move(inner), a_);
        compare(a, b, pairs.next(pairs_of(a.count(), b.count())));
        collect(b, b_);
      });
      collect(a, a_);
    });
  }

 private:
  using Report = std::function<void(double)>;

  /// A block of one set in the scan's coordinates, and what has been found for it.
  struct Block {
    HeldRows rows;
    Buffer<float> values;
    Buffer<double> norms;
    Buffer<int> counts;
    /// Each is empty if the set's own is.
    Buffer<int> held;
    Buffer<int> on_surface;
    Buffer<int> inner_counts;
    double inner_radius;
    /// These three are empty if the set has no balls. `everyone` counts from 0.
    Buffer<double> radii{};
    Buffer<int> everyone{};
    Buffer<float> thresholds{};
    /// Null if the other set has no balls.
    std::unique_ptr<Scanner> scanner{};

    [[nodiscard]] int count() const { return rows.block.count; }
  };

  /// Some of a block's balls.
  struct Picks {
    Buffer<int> rows;
    int count = 0;
  };

  [[nodiscard]] int block_rows(const Dataset& data) const {
    const std::size_t bytes = 2 * data.loaded_bytes() + scanned_row_bytes(width_) + 32 +
                              ListBuffers::bytes_per_query(backend_, width_, keep_);
    const std::size_t fit = backend_.budget().bytes_for(Share::search_block) / 2 / bytes;
    // With smaller blocks, running out of memory is the better outcome.
    return backend_.part_size(data.rows(), std::max<std::size_t>(fit, 32));
  }

  [[nodiscard]] Block prepare(const Balls& set, HeldRows rows, const Balls& other) const {
    const std::size_t count = rows.block.count;
    Block block{std::move(rows),
                Buffer<float>(backend_, count * width_),
                Buffer<double>(backend_, count),
                Buffer<int>(backend_, count),
                Buffer<int>(backend_, set.held.empty() ? 0 : count),
                Buffer<int>(backend_, set.on_surface.empty() ? 0 : count),
                Buffer<int>(backend_, set.inner_counts.empty() ? 0 : count),
                set.inner_radius};
    if (!set.radii.empty()) {
      block.radii = Buffer<double>(backend_, count);
      block.radii.upload(std::span(set.radii).subspan(block.rows.block.first, count));
      block.everyone = Buffer<int>(backend_, first_numbers(block.count()));
    }
    block.counts.zero();
    block.held.zero();
    block.on_surface.zero();
    block.inner_counts.zero();
    mapper_.apply(block.rows.block, {.rounded = block.values.data(), .norms = block.norms.data()});
    block.thresholds = thresholds(block, block.everyone.data(), block.everyone.size());
    if (!other.radii.empty()) {
      block.scanner = backend_.make_scanner({block.values.data(), block.count(), width_});
    }
    return block;
  }

  /// No row that scores below its entry is in a picked ball.
  [[nodiscard]] Buffer<float> thresholds(const Block& balls, const int* picks,
                                         std::size_t count) const {
    Buffer<float> least(backend_, count);
    const NeighbourLists radii{balls.radii.data(), nullptr, 1};
    backend_.launch(
        BoundByLists{radii, 0, picks, balls.norms.data(), map_.scale[0], error_, least.data()},
        {static_cast<std::int64_t>(count)});
    return least;
  }

  static void collect(const Block& block, Balls& set) {
    const auto each = [&](const Buffer<int>& found, auto use) {
      for (std::int64_t row = block.rows.block.first; const int value : found.download())
        use(row++, value);
    };
    each(block.counts, [&](std::int64_t row, int count) { set.counts[row] += count; });
    each(block.on_surface, [&](std::int64_t row, int count) { set.on_surface[row] += count; });
    each(block.inner_counts, [&](std::int64_t row, int count) { set.inner_counts[row] += count; });
    each(block.held, [&](std::int64_t row, int flag) { set.held[row] |= flag; });
  }

  void compare(const Block& a, const Block& b, const Report& progress) const {
    Picks a_open;
    Picks b_open;
    const auto request = [](const Block& block, const ListBuffers& lists, Report report) {
      return ScanRequest{block.values.data(), block.count(),    block.thresholds.data(), nullptr, 0,
                         lists.view(),        std::move(report)};
    };
    if (a.scanner && b.scanner && keep_ <= std::min(a.count(), b.count()) &&
        b.scanner->wants_both_ways(keep_)) {
      const ListBuffers for_a(backend_, a.count(), keep_);
      const ListBuffers for_b(backend_, b.count(), keep_);
      b.scanner->scan_both_ways(request(a, for_a, progress), *a.scanner, request(b, for_b, {}));
      a_open = count_listed(a, b, a.everyone.data(), a.count(), for_a);
      b_open = count_listed(b, a, b.everyone.data(), b.count(), for_b);
    } else {
      const auto one_way = [&](const Block& balls, const Block& rows, const Report& report) {
        if (!rows.scanner) return Picks{};
        const ListBuffers lists(backend_, balls.count(), std::min(keep_, rows.count()));
        rows.scanner->scan(request(balls, lists, report));
        return count_listed(balls, rows, balls.everyone.data(), balls.count(), lists);
      };
      const double first = a.scanner ? 0.5 : 1;
      a_open = one_way(a, b, [&](double share) { progress(first * share); });
      b_open = one_way(b, a, [&](double share) { progress(first + (1 - first) * share); });
    }
    count_crowded(a, b, a_open);
    count_crowded(b, a, b_open);
    progress(1);
  }

  [[nodiscard]] CountInBalls kernel(const Block& balls, const Block& rows, const int* picks) const {
    return {balls.rows.block,
            picks,
            balls.radii.data(),
            balls.norms.data(),
            rows.norms.data(),
            rows.rows.block,
            map_.scale[0],
            error_,
            balls.counts.data(),
            balls.on_surface.data(),
            rows.held.data(),
            balls.inner_radius,
            balls.inner_counts.data(),
            nullptr,
            nullptr};
  }

  /// Counts from a scan's lists, and returns the balls whose lists may be incomplete.
  [[nodiscard]] Picks count_listed(const Block& balls, const Block& rows, const int* picks,
                                   int count, const ListBuffers& lists) const {
    Picks open{Buffer<int>(backend_, count)};
    Buffer<int> open_count(backend_, 1);
    open_count.zero();
    CountInBalls counting = kernel(balls, rows, picks);
    counting.candidates = lists.view();
    counting.retry_count = open_count.data();
    counting.retry_picks = open.rows.data();
    backend_.launch(counting, {count, counting.scratch_bytes(), 32});
    open.count = open_count.download().front();
    return open;
  }

  /// Counts for the balls that the first scan left open.
  void count_crowded(const Block& balls, const Block& rows, const Picks& open) const {
    const int keep = 8 * keep_;
    // A long list pays only if it is a small part of the rows, and if most balls needed none.
    if (32 * keep > rows.count() || 2 * open.count > balls.count()) {
      return count_by_products(balls, rows, open);
    }
    const int size = backend_.batch_size(
        open.count, ListBuffers::bytes_per_query(backend_, width_, keep) + sizeof(float) * width_);
    for (int first = 0; first < open.count; first += size) {
      const int count = std::min(size, open.count - first);
      const int* picks = open.rows.data() + first;
      Picks still_open;
      {
        const ListBuffers lists(backend_, count, keep);
        const Buffer<float> queries =
            gather_rows(backend_, balls.values.data(), width_, picks, count);
        const Buffer<float> least = thresholds(balls, picks, count);
        rows.scanner->scan({queries.data(), count, least.data(), nullptr, 0, lists.view(), {}});
        still_open = count_listed(balls, rows, picks, count, lists);
      }
      count_by_products(balls, rows, still_open);
    }
  }

  /// The picked centres in the scan's coordinates, as float64.
  [[nodiscard]] Buffer<double> centres_of(const Block& balls, const int* picks, int count) const {
    const RowBlock& from = balls.rows.block;
    const std::size_t size = std::size_t{1} * count * width_;
    const Buffer<std::byte> stored(backend_, size * element_size(from.type));
    backend_.launch(GatherRows{from.data, static_cast<int>(element_size(from.type)), width_,
                               from.stride, 1, picks, stored.data()},
                    {count});
    const Buffer<double> factors(backend_, from.factors != nullptr ? count : 0);
    backend_.launch(
        GatherRows{from.factors, sizeof(double), 1, from.factor_stride, 1, picks, factors.data()},
        {static_cast<std::int64_t>(factors.size())});
    Buffer<double> centres(backend_, size);
    mapper_.apply({stored.data(), from.type, count, width_, width_, 0, factors.data()},
                  {.exact = centres.data()});
    return centres;
  }

  /// Some rows in the scan's coordinates, as the `padded` columns of a float64 matrix.
  [[nodiscard]] Buffer<double> as_columns(const RowBlock& rows, int padded) const {
    Buffer<double> mapped(backend_, std::size_t{1} * padded * width_);
    const std::size_t filled = std::size_t{1} * rows.count * width_;
    if (filled < mapped.size()) {
      backend_.zero(mapped.data() + filled, sizeof(double) * (mapped.size() - filled));
    }
    mapper_.apply(rows, {.exact = mapped.data()});
    Buffer<double> columns(backend_, mapped.size());
    backend_.launch(
        GatherRows{mapped.data(), sizeof(double), padded, 1, width_, nullptr, columns.data()},
        {width_, 0, std::min(padded, 256)});
    return columns;
  }

  void count_by_products(const Block& balls, const Block& rows, const Picks& open) const {
    if (open.count == 0) return;
    // The centres take at most a quarter of the room, and a tile of products is about square.
    const std::size_t room = backend_.budget().bytes_for(Share::batch) / sizeof(double);
    const auto side = static_cast<std::size_t>(std::sqrt(room / 4));
    const int batch = backend_.part_size(open.count, std::min(room / 8 / width_, side));
    const int tile =
        round_up(backend_.part_size(rows.count(), room / 2 / (std::size_t{2} * width_ + batch)),
                 Backend::dense_padding);
    const Buffer<double> products(backend_, std::size_t{1} * batch * tile);
    for (int done = 0; done < open.count; done += batch) {
      const int count = std::min(batch, open.count - done);
      CountInBalls counting = kernel(balls, rows, open.rows.data() + done);
      const Buffer<double> centres = centres_of(balls, counting.picks, count);
      for (int first = 0; first < rows.count(); first += tile) {
        const RowBlock part = slice(rows.rows.block, first, std::min(tile, rows.count() - first));
        const int padded = round_up(part.count, Backend::dense_padding);
        backend_.multiply(centres.data(), as_columns(part, padded).data(), count, width_, padded,
                          products.data(), Update::assign);
        counting.products = {products.data(), padded, first, part.count};
        backend_.launch(counting, {count, counting.scratch_bytes(), 32});
      }
    }
  }

  Balls& a_;
  Balls& b_;
  Backend& backend_;
  int width_;
  int keep_;
  AffineMap map_;
  Mapper mapper_;
  ScanError error_;
};

}  // namespace

void count_in_balls(Balls& a, Balls& b, int expected) {
  HULLSCOPE_ASSERT(a.centres.width() == b.centres.width());
  for (Balls* set : {&a, &b}) {
    set->counts.assign(set->centres.rows(), 0);
    set->inner_counts.assign(set->inner_radius > 0 ? set->radii.size() : 0, 0);
    const bool both = !a.radii.empty() && !b.radii.empty();
    set->held.assign(both ? set->radii.size() : 0, 0);
    set->on_surface.assign(both ? 0 : set->radii.size(), 0);
  }
  // The counts have a long tail, and the scan's error admits some rows beyond the radius.
  BallCounter(a, b, round_up(std::min(4 * expected + 44, 1024), 4)).run();
}

}  // namespace hullscope::detail
