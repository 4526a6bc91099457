// The host side of the GPU scan. Keeping a sorted list for each query inside the matrix product
// would be slow, so the product only compares each score with the query's threshold and appends the
// few that pass, the survivors. This file plans the passes over the rows, and between them launches
// the selection that cuts each list back and raises its threshold.

#include "cuda/scan/staged_scanner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "host/backend/buffer.hpp"
#include "host/base/assert.hpp"

namespace hullscope::detail {
namespace {

using Kind = ProductPass::Kind;
using Step = SelectSurvivors::Step;

/// The room for one query's survivors. A pass is expected to leave at most about 4.6 keep, and
/// their number spreads like a gamma variable.
int usual_capacity(int keep) { return 10 * keep + 64; }

int pruned_capacity(int keep) { return std::max(usual_capacity(keep), position_padding + keep); }

constexpr int block_tiles = position_padding / tile_rows;

/// A self-join goes just over half way round, in whole blocks of queries.
int half_way(const Operand& rows) { return (rows.tiles() / block_tiles / 2 + 1) * block_tiles; }

struct OwnedOperand {
  Buffer<std::uint16_t> values;
  Buffer<float> bias;
  Operand view;
};

/// How one scan proceeds.
struct Plan {
  int capacity = 0;
  /// The groups and tiles of the sampling pass that sets the first thresholds. Without that pass
  /// every row is a survivor, and the capacity allows for that.
  int groups = 0;
  int sample_tiles = 0;
  /// The fraction of the rows that each query has been scored against by the end of each collecting
  /// pass.
  std::vector<double> shares{1};
  /// From this share on, passes skip the tiles that boxes rule out.
  double boxes_from = 1;
};

class StagedScanner final : public Scanner {
 public:
  StagedScanner(Backend& backend, ScanDevice& device, const ScanRows& rows)
      : backend_(backend), device_(device), source_(rows), rows_(pack(rows, true)) {}

  void scan(const ScanRequest& request) override {
    HULLSCOPE_ASSERT(request.lists.keep > 0);
    const Plan plan = make_plan(request);
    if (is_nearest() && request.queries == source_.values && request.count == source_.count &&
        source_.dropped == nullptr && plan.groups > 0) {
      if (can_prune(request.lists.keep)) return run_pruned(request);
      return run(request, plan, rows_.view, rows_.view, device_.is_fused());
    }
    const int size =
        backend_.batch_size(request.count, sizeof(ScoreKey) * plan.capacity +
                                               sizeof(std::uint16_t) * rows_.view.columns);
    for (std::ptrdiff_t first = 0; first < request.count; first += size) {
      ScanRequest part = request;
      part.queries += first * source_.width;
      part.count = std::min(size, request.count - static_cast<int>(first));
      if (part.thresholds != nullptr) part.thresholds += first;
      part.lists = request.lists.from(first);
      run(part, plan, pack({part.queries, part.count, source_.width}, false).view, rows_.view,
          false);
    }
  }

 private:
  [[nodiscard]] bool is_nearest() const { return source_.bias == nullptr; }

  /// The multiply-adds of some tiles, counting the comparisons as more columns.
  [[nodiscard]] double work(int queries, int tiles) const {
    return 1.0 * round_up(queries, tile_rows) * tiles * tile_rows * (rows_.view.columns + 32);
  }

  OwnedOperand pack(const ScanRows& rows, bool scattered, const OrderKey* order = nullptr) {
    Operand view{.count = rows.count,
                 .positions = round_up(rows.count, position_padding),
                 .columns = round_up(rows.width, step_columns),
                 .tiled = device_.is_fused(),
                 .order = order};
    // Steps of the golden ratio spread every run of positions most evenly.
    if (scattered) view.scatter = std::llround(rows.count * 0.6180339887);
    while (std::gcd(view.scatter, rows.count) != 1) ++view.scatter;
    OwnedOperand owned{
        Buffer<std::uint16_t>(backend_, std::size_t{1} * view.positions * view.columns),
        Buffer<float>(backend_, view.positions), view};
    owned.view.values = owned.values.data();
    owned.view.bias = owned.bias.data();
    const PackOperand kernel{rows.values, rows.width,   rows.dropped,
                             rows.bias,   is_nearest(), owned.view};
    device_.run_teams(&kernel, {view.positions});
    return owned;
  }

  [[nodiscard]] Plan make_plan(const ScanRequest& request) const {
    constexpr double small_work = 2e10;
    const int keep = request.lists.keep;
    const int tiles = source_.count / tile_rows;
    const int runs = std::min(divide_up(4 * keep, ProductPass::groups_per_run), tiles);
    if (runs * ProductPass::groups_per_run < 2 * keep) return {source_.count};
    Plan plan{usual_capacity(keep), runs * ProductPass::groups_per_run, tiles / runs * runs};
    if (work(request.count, tiles) > small_work && tiles >= 8 * runs) {
      plan.sample_tiles = round_up(divide_up(tiles, 32), runs);
      plan.shares = {0.125, 0.375, 1};
      if (plan.sample_tiles * 12 >= tiles) plan.shares = {0.33, 1};
    }
    return plan;
  }

  /// Whether a self-join may skip tiles. Its first pass has no thresholds, so a list must have room
  /// for the query's whole block, and that block must have at least 2 keep rows to give a useful
  /// threshold.
  [[nodiscard]] bool can_prune(int keep) const {
    const std::size_t tiles = rows_.view.tiles();
    const std::size_t bytes =
        tiles * tiles / 8 + sizeof(ScoreKey) * source_.count * (pruned_capacity(keep) + 2);
    return source_.prunable && device_.is_fused() && 2 * keep <= position_padding &&
           source_.count <= 1 << order_row_bits && backend_.budget().fits(Share::whole, bytes);
  }

  /// The rows in the order of a k-d tree, built a level at a time.
  [[nodiscard]] Buffer<OrderKey> tree_order() const {
    HULLSCOPE_ASSERT(source_.count <= 1 << order_row_bits);
    const int count = source_.count;
    const Buffer<OrderKey> keys(backend_, count);
    Buffer<OrderKey> order(backend_, count);
    const int root = std::max(static_cast<int>(std::bit_ceil<unsigned>(count)), 2 * tile_rows);
    for (int span = root; span > tile_rows; span /= 2) {
      const SplitCells split{
          source_.values, count, source_.width, span, span < root ? order.data() : nullptr,
          keys.data()};
      device_.run_teams(&split,
                        {divide_up(count, tile_rows), SplitCells::scratch_bytes, tile_rows});
      device_.sort(keys.data(), order.data(), count);
    }
    return order;
  }

  /// The self-join that skips tiles. In the tree's order it scores near rows first, so it needs no
  /// sampling pass, and after a few blocks the thresholds are almost final.
  void run_pruned(const ScanRequest& request) {
    const Buffer<OrderKey> order = tree_order();
    const OwnedOperand rows = pack(source_, false, order.data());
    const double blocks = half_way(rows.view) / double{block_tiles};
    // The quarter block keeps rounding from cutting a pass short.
    const auto share = [&](int scanned) { return (scanned + 0.25) / blocks; };
    Plan plan{.capacity = pruned_capacity(request.lists.keep),
              .shares = {},
              .boxes_from = share(blocks > 16 ? 8 : 2)};
    for (const int scanned : {1, 2, 8, 64, 512}) {
      if (scanned < blocks) plan.shares.push_back(share(scanned));
    }
    plan.shares.push_back(1);
    run(request, plan, rows.view, rows.view, true);
  }

  [[nodiscard]] Buffer<std::uint32_t> mark_tiles(ProductPass& pass) const {
    const int tiles = pass.rows.tiles();
    const int words = divide_up(tiles, 32);
    const Buffer<float> boxes(backend_, std::size_t{1} * tiles * box_floats);
    Buffer<std::uint32_t> bits(backend_, std::size_t{1} * tiles * words);
    pass.marks = {bits.data(), words};
    const FitBoxes fit{pass.rows, boxes.data()};
    device_.run_teams(&fit, {tiles});
    const MarkTiles mark{pass.rows, boxes.data(), pass.survivors.thresholds, pass.marks};
    device_.run_teams(&mark, {tiles, MarkTiles::scratch_bytes, std::min(words, 256)});
    return bits;
  }

  void run(const ScanRequest& request, const Plan& plan, const Operand& queries,
           const Operand& rows, bool symmetric) {
    const Buffer<ScoreKey> keys(backend_, std::size_t{1} * queries.count * plan.capacity);
    const Buffer<int> counts(backend_, queries.positions);
    const Buffer<float> thresholds(backend_, queries.positions);
    const Survivors survivors{keys.data(), counts.data(), thresholds.data(), plan.capacity};
    const auto select = [&](Step step) {
      const SelectSurvivors kernel{step,         plan.groups,        queries,   rows,
                                   is_nearest(), request.thresholds, survivors, request.lists};
      device_.run_teams(&kernel,
                        {queries.positions, kernel.scratch_bytes(), request.lists.keep / 2});
    };
    ProductPass pass{Kind::group_maxima, queries,    rows, survivors, 0,
                     plan.sample_tiles,  plan.groups};
    if (plan.groups > 0) device_.product(pass);
    select(Step::begin);

    const int total = symmetric ? half_way(rows) : rows.tiles();
    // Launches are kept to a fraction of a second, so that the call can be stopped between them.
    constexpr double most_work = 4e13;
    const int most_tiles =
        static_cast<int>(std::clamp<double>(most_work / work(queries.count, 1), 1, total));
    pass.kind = symmetric ? Kind::collect_both_ways : Kind::collect;
    pass.last_tile = 0;
    Buffer<std::uint32_t> marks;
    for (const double share : plan.shares) {
      while (pass.last_tile < static_cast<int>(share * total)) {
        pass.first_tile = pass.last_tile;
        pass.last_tile = std::min(pass.first_tile + most_tiles, static_cast<int>(share * total));
        device_.product(pass);
        if (most_tiles == total) continue;
        backend_.synchronize();
        if (request.progress) request.progress(1.0 * pass.last_tile / total);
        backend_.monitor().poll();
      }
      select(share < 1 ? Step::tighten : Step::finish);
      if (share < 1 && share == plan.boxes_from) {
        marks = mark_tiles(pass);
        pass.kind = Kind::collect_marked;
      }
    }
  }

  Backend& backend_;
  ScanDevice& device_;
  ScanRows source_;
  OwnedOperand rows_;
};

}  // namespace

std::unique_ptr<Scanner> make_staged_scanner(Backend& backend, ScanDevice& device,
                                             const ScanRows& rows) {
  return std::make_unique<StagedScanner>(backend, device, rows);
}

// Values are rounded to float32 and then to float16, whose subnormal numbers are 2^-24 apart.
// Their products are exact. Tensor cores add them by aligning to the largest and truncating, which
// loses up to a unit in the last place, 2^-23, for each term; the bound allows twice that.
ScanError staged_scan_error(int width) {
  return {0x1p-11 + 0x1p-23, std::sqrt(width) * 0x1p-25, (width + 16) * 0x1p-22};
}

std::size_t staged_scan_bytes(int width, int keep) {
  return sizeof(ScoreKey) * (usual_capacity(keep) + 2) +
         sizeof(std::uint16_t) * round_up(width, step_columns);
}

}  // namespace hullscope::detail
