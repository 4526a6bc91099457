// With rows centred, |q - x|^2 / 2 = |q|^2 / 2 + (-q) . x + |x|^2 / 2, so the rows farthest from q
// score highest in a scan for -q with the bias |x|^2 / 2. The scan lists them, float64 measures
// them, and the scan's ceiling proves that no other row is as far as the best pair so far.

#include "host/search/diameter.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "host/frame/affine_map.hpp"
#include "host/kernels/farthest_row.hpp"

namespace hullscope::detail {
namespace {

/// Covers the float64 rounding of a length or a distance.
constexpr double slack = 1 + 1e-10;

/// The farthest pair that has been measured.
class FarthestPair {
 public:
  explicit FarthestPair(double scale) : scale_(scale) {}

  [[nodiscard]] const DiameterResult& result() const { return result_; }
  /// In the scan's units, and certainly no more than the pair's true distance.
  [[nodiscard]] double reach() const { return result_.value * scale_ / slack; }

  /// Measures the picked queries against their candidates, or without lists against every row.
  void measure(Backend& backend, const RowBlock& queries, const std::vector<int>& picks,
               const RowBlock& rows, const ScanLists& candidates = {.keep = 512}) {
    const Buffer<int> uploaded(backend, picks);
    const Buffer<KeyedRow> farthest(backend, picks.size());
    const FindFarthestRow kernel{queries, uploaded.data(), rows,
                                 scale_,  candidates,      farthest.data()};
    backend.launch(kernel, {std::ssize(picks), kernel.scratch_bytes(),
                            candidates.rows != nullptr ? 32 : rows.count});
    const std::vector<KeyedRow> found = farthest.download();
    for (std::size_t i = 0; i < picks.size(); ++i) {
      const std::int64_t query = queries.first + picks[i];
      const std::array pair{std::min(query, found[i].row), std::max(query, found[i].row)};
      if (found[i].key > result_.value || (found[i].key == result_.value && pair < result_.pair)) {
        result_.value = found[i].key;
        result_.pair = pair;
      }
    }
  }

 private:
  double scale_;
  DiameterResult result_;
};

/// Searches the rows that may end a diameter against each other.
class PairSearch {
 public:
  PairSearch(const Dataset& rows, AffineMap centring, std::vector<double> lengths, double reach)
      : rows_(rows),
        backend_(rows.backend()),
        centring_(backend_, centring),
        negating_(backend_, negated(centring)),
        lengths_(std::move(lengths)),
        longest_(std::ranges::max(lengths_) * slack),
        error_(backend_.scan_error(rows.width())),
        least_reach_(reach),
        record_(centring.scale[0]) {}

  /// Each run of rows is scanned only for the queries from its own start on, which halves the
  /// pairs.
  DiameterResult run() {
    const int length = backend_.batch_size(
        std::max<std::int64_t>(rows_.rows() / 8 + 1, 256),
        scanned_row_bytes(rows_.width()) + 2 * rows_.loaded_bytes(), Share::scan_block);
    rows_.in_blocks(rows_.own(), length, [&](const HeldRows& rows) { search(rows.block); });
    return record_.result();
  }

 private:
  static constexpr std::array list_lengths{4, 256};

  void search(const RowBlock& block) {
    const Buffer<float> values(backend_, std::size_t{1} * block.count * block.width);
    centring_.apply(block, {.rounded = values.data()});
    std::vector<float> halves(block.count);
    for (int i = 0; i < block.count; ++i) {
      halves[i] = static_cast<float>(square(lengths_[block.first + i]) / 2);
    }
    const Buffer<float> bias(backend_, halves);
    const std::unique_ptr<Scanner> scanner =
        backend_.make_scanner({values.data(), block.count, block.width, bias.data()});
    const std::size_t bytes =
        2 * sizeof(float) * block.width +
        ListBuffers::bytes_per_query(backend_, block.width, list_lengths.front());
    const auto rows = static_cast<double>(rows_.rows());
    const double pairs_left = square(rows - static_cast<double>(block.first)) / 2;
    const auto search_slice = [&](const RowBlock& queries) {
      search(queries, block, *scanner, [&](double share) {
        const double done =
            static_cast<double>(queries.first - block.first) + share * queries.count;
        backend_.monitor().report(
            std::min(1 - 2 * (pairs_left - done * block.count) / square(rows), 1.0));
      });
    };
    rows_.in_slices(bytes, search_slice, Range{block.first, rows_.rows() - block.first});
  }

  static AffineMap negated(AffineMap map) {
    for (double& scale : map.scale) scale = -scale;
    return map;
  }

  /// A row that is as far from the query as the record scores above this.
  [[nodiscard]] float threshold(std::int64_t query) const {
    const double length = lengths_[query] * slack;
    const double moved =
        (length + error_.movement(length)) * (longest_ + error_.movement(longest_));
    const double bias = square(longest_) / 2;
    // The last term is for the bias's own rounding, and for that of the centring.
    const double error = moved - length * longest_ + error_.accumulation * (moved + bias) +
                         2 * float32_roundoff * bias;
    const double reach = std::max(least_reach_, record_.reach());
    return float_below((square(reach) - square(length)) / 2 - error);
  }

  void search(const RowBlock& queries, const RowBlock& block, Scanner& scanner,
              std::function<void(double)> progress) {
    const Buffer<float> values(backend_, std::size_t{1} * queries.count * block.width);
    negating_.apply(queries, {.rounded = values.data()});
    std::vector<int> open(queries.count);
    std::iota(open.begin(), open.end(), 0);
    for (const int length : list_lengths) {
      const int keep = std::min(length, block.count);
      const std::size_t size = backend_.batch_size(
          std::ssize(open),
          sizeof(float) * block.width + ListBuffers::bytes_per_query(backend_, block.width, keep));
      std::vector<int> unproven;
      for (std::size_t first = 0; first < open.size(); first += size) {
        const auto batch = std::span(open).subspan(first, std::min(size, open.size() - first));
        const std::vector<int> picks(batch.begin(), batch.end());
        const std::vector<float> ceilings =
            scan(queries, values, picks, block, scanner, keep, progress);
        for (std::size_t i = 0; i < picks.size(); ++i) {
          if (ceilings[i] >= threshold(queries.first + picks[i])) unproven.push_back(picks[i]);
        }
      }
      open = std::move(unproven);
      progress = nullptr;
    }
    record_.measure(backend_, queries, open, block);
  }

  /// Measures the picked queries' best rows, and returns the ceilings on the others.
  std::vector<float> scan(const RowBlock& queries, const Buffer<float>& values,
                          const std::vector<int>& picks, const RowBlock& block, Scanner& scanner,
                          int keep, const std::function<void(double)>& progress) {
    const int count = static_cast<int>(picks.size());
    std::vector<float> wanted(count);
    // A ceiling may equal its threshold, so that is set lower than a proof needs.
    for (int i = 0; i < count; ++i) wanted[i] = float_below(threshold(queries.first + picks[i]));
    const Buffer<float> thresholds(backend_, wanted);
    const Buffer<int> uploaded(backend_, picks);
    const Buffer<float> gathered =
        gather_rows(backend_, values.data(), block.width, uploaded.data(), count);
    const ListBuffers lists(backend_, count, keep);
    scanner.scan({.queries = gathered.data(),
                  .count = count,
                  .thresholds = thresholds.data(),
                  .lists = lists.view(),
                  .progress = progress});
    record_.measure(backend_, queries, picks, block, lists.view());
    std::vector<float> ceilings(count);
    backend_.copy(ceilings.data(), lists.view().ceilings, sizeof(float) * count);
    return ceilings;
  }

  const Dataset& rows_;
  Backend& backend_;
  Mapper centring_;
  Mapper negating_;
  std::vector<double> lengths_;
  double longest_;
  ScanError error_;
  double least_reach_;
  FarthestPair record_;
};

DiameterResult farthest_pair(const Dataset& data) {
  if (data.extent() == 0) {
    DiameterResult result;
    result.pair = {0, data.rows() > 1 ? 1 : 0};
    return result;
  }
  Backend& backend = data.backend();
  const AffineMap centring = AffineMap::centring(data);
  std::vector<double> lengths = Mapper(backend, centring).collect(data, &CoordinateOutputs::norms);

  // The farthest row from the outermost one gives a lower bound that rules out most rows.
  const auto outermost = std::ranges::max_element(lengths) - lengths.begin();
  const HeldRows home = data.load({outermost, 1});
  FarthestPair first(data.scan_scale());
  data.in_slices(0, [&](const RowBlock& block) { first.measure(backend, home.block, {0}, block); });
  const double shortest = first.reach() / slack - lengths[outermost];
  std::vector<std::int64_t> ends;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    if (lengths[row] >= shortest) ends.push_back(row);
  }
  // A copy of most of the rows would save little.
  if (2 * std::ssize(ends) > data.rows()) {
    return PairSearch(data, centring, std::move(lengths), first.reach()).run();
  }
  std::erase_if(lengths, [&](double length) { return length < shortest; });
  const Dataset outer = subset(data, ends, "the outer rows");
  DiameterResult result = PairSearch(outer, centring, std::move(lengths), first.reach()).run();
  for (std::int64_t& row : result.pair) row = ends[row];
  return result;
}

}  // namespace

DiameterResult measure_diameter(TrainingSet& set) {
  HULLSCOPE_ASSERT(!set.data().source()->is_divided());
  const CallMonitor::Interruptible interruptible(set.monitor());
  set.cache().make_room();
  set.monitor().begin_stage("diameter");
  return set.stamped(farthest_pair(set.data()));
}

}  // namespace hullscope::detail
