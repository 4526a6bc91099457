#include "host/hull/priced_rows.hpp"

#include <algorithm>
#include <cmath>

#include "host/data/longest_rows.hpp"
#include "host/data/prepared_cache.hpp"
#include "host/hull/pricer.hpp"

namespace hullscope::detail {

namespace {

/// Whether a map only centres and scales half-precision rows, in a way that float32 can repeat.
bool suits_half_rows(const Dataset& data, const AffineMap& map) {
  if (element_size(data.type()) != 2 || !map.matrix.empty() || map.kept != data.width())
    return false;
  const double scale = map.scale[0];
  for (int c = 0; c < map.kept; ++c) {
    if (map.scale[c] != scale || !(data.columns()[c].magnitude * scale < 0x1p100)) return false;
  }
  return scale == std::ldexp(1.0, std::clamp(std::ilogb(scale), -100, 100));
}

/// The map, with its centre rounded as `HalfRows` needs. The coordinates then have the same bits
/// whether they are stored or not.
AffineMap with_float32_centre(const Dataset& data, AffineMap map) {
  if (!suits_half_rows(data, map)) return map;
  for (double& centre : map.centre)
    centre = static_cast<float>(centre * map.scale[0]) / map.scale[0];
  return map;
}

bool reads_half_rows(const Dataset& data, const AffineMap& map) {
  return data.backend().traits().reads_half_rows && data.loaded_bytes() == 0 &&
         suits_half_rows(data, map);
}

}  // namespace

PricedRows::PricedRows(const Dataset& data, const AffineMap& map)
    : data_(data), map_(with_float32_centre(data, map)), mapper_(data.backend(), map_) {}

bool PricedRows::keeps_all(const Dataset& data, const AffineMap& map) {
  const std::size_t spared = reads_half_rows(data, map) ? sizeof(float) * map.kept : 0;
  return worth_keeping(data, scanned_row_bytes(map.kept) - spared, Use::often);
}

std::shared_ptr<PricedRows> PricedRows::prepare(const Dataset& data, const AffineMap& map) {
  std::shared_ptr<PricedRows> rows(new PricedRows(data, map));
  if (keeps_all(data, map)) {
    rows->keep_all();
  } else {
    rows->keep_longest();
  }
  Lengths all;
  for (const Lengths& part : data.collective().concatenate(std::vector{rows->lengths_})) {
    all = {all.squares + part.squares, std::max(all.largest, part.largest),
           std::max(all.rounding, part.rounding)};
  }
  rows->lengths_ = all;
  if (const auto* remote = dynamic_cast<const RemotePricing*>(data.source().get())) {
    rows->pricer_ = remote->open_pricer(*rows);
  } else if (rows->streams()) {
    rows->pricer_ = make_local_pricer(*rows);
  }
  return rows;
}

PricedRows::~PricedRows() = default;

double PricedRows::typical_norm() const {
  return std::sqrt(lengths_.squares / static_cast<double>(rows()));
}

PricedRows::Block PricedRows::allocate(int count) const {
  Block block;
  block.values = Buffer<float>(backend(), std::size_t{1} * count * width());
  block.margins = Buffer<float>(backend(), count);
  block.view = {block.values.data(), count, width()};
  return block;
}

PricedRows::Block PricedRows::refer_to(const RowBlock& rows) const {
  Block block;
  block.margins = Buffer<float>(backend(), rows.count);
  block.view = {.count = rows.count,
                .width = width(),
                .halves = {rows.data, rows.stride, shift_.data(), static_cast<float>(map_.scale[0]),
                           rows.type}};
  return block;
}

CoordinateOutputs PricedRows::outputs(const Block& block, std::size_t first) const {
  return {.rounded = block.values.size() > 0 ? block.values.data() + first * width() : nullptr,
          .margins = block.margins.data() + first,
          .scan_error = backend().scan_error(width())};
}

std::unique_ptr<Scanner> PricedRows::make_scanner(const PricedBlock& view,
                                                  const float* bias) const {
  return backend().make_scanner({.values = view.values,
                                 .count = view.count,
                                 .width = width(),
                                 .bias = bias,
                                 .halves = view.halves});
}

void PricedRows::add_scanner(Block& block) const {
  if (width() > 0) block.scanner = make_scanner(block.view, block.margins.data());
}

std::vector<double> PricedRows::measure(const RowBlock& rows, CoordinateOutputs out) {
  const std::size_t count = rows.count;
  const Buffer<double> lengths(backend(), 2 * count);
  out.norms = lengths.data();
  out.rounding = lengths.data() + count;
  mapper_.apply(rows, out);
  std::vector<double> measured = lengths.download();
  for (std::size_t i = 0; i < count; ++i) {
    lengths_.squares += square(measured[i]);
    lengths_.largest = std::max(lengths_.largest, measured[i]);
    lengths_.rounding = std::max(lengths_.rounding, measured[count + i]);
  }
  measured.resize(count);
  return measured;
}

void PricedRows::keep_all() {
  const Range own = data_.own();
  const std::int64_t step = backend().traits().block_rows;
  if (reads_half_rows(data_, map_)) {
    std::vector<float> shift;
    for (const double centre : map_.centre)
      shift.push_back(static_cast<float>(-centre * map_.scale[0]));
    shift_ = Buffer<float>(backend(), shift);
  }
  for (std::int64_t first = own.first; first < own.end(); first += step) {
    const auto count = static_cast<int>(std::min(step, own.end() - first));
    blocks_.push_back(shift_.size() > 0 ? refer_to(data_.load({first, count}).block)
                                        : allocate(count));
    blocks_.back().view.first = first;
  }
  data_.pass("coordinates", 8 * sizeof(double), [&](const RowBlock& rows) {
    for (int done = 0; done < rows.count;) {
      const Block& block = blocks_[(rows.first + done - own.first) / step];
      const std::int64_t place = rows.first + done - block.view.first;
      const int count = std::min(rows.count - done, block.view.count - static_cast<int>(place));
      measure(slice(rows, done, count), outputs(block, place));
      done += count;
    }
  });
  for (Block& block : blocks_) add_scanner(block);
}

void PricedRows::keep_longest() {
  LongestRows longest(
      backend().batch_size(data_.own().count - 1, row_bytes() + 16, Share::kept_rows));
  data_.pass("coordinates", 8 * sizeof(double),
             [&](const RowBlock& rows) { longest.add(rows.first, measure(rows, {})); });
  longest_ = longest.rows();
  streamed_norm_ = std::max(longest.others_norm(), 0.0);
  blocks_.push_back(make_block(longest_));
}

PricedRows::Block PricedRows::make_block(const RowBlock& rows) const {
  Block block = allocate(rows.count);
  block.view.first = rows.first;
  mapper_.apply(rows, outputs(block, 0));
  add_scanner(block);
  return block;
}

PricedRows::Block PricedRows::make_block(const std::vector<std::int64_t>& rows) const {
  Block block = allocate(static_cast<int>(rows.size()));
  fill(block, rows, nullptr);
  return block;
}

void PricedRows::fill(Block& block, const std::vector<std::int64_t>& rows, double* norms) const {
  block.numbers = Buffer<std::int64_t>(backend(), rows);
  block.view.numbers = block.numbers.data();
  in_batches(rows, [&](const RowBlock& part, std::size_t first) {
    CoordinateOutputs out = outputs(block, first);
    if (norms != nullptr) out.norms = norms + first;
    mapper_.apply(part, out);
  });
  add_scanner(block);
}

const PricedRows::Sample& PricedRows::sample() const {
  HULLSCOPE_ASSERT(pricer_ == nullptr);
  if (sample_) return *sample_;
  // A prime step seldom falls in with a period of the rows, such as the length of a sequence.
  constexpr std::int64_t step = 7;
  std::vector<std::int64_t> numbers;
  for (std::int64_t row = 0; row < rows(); row += step) numbers.push_back(row);
  const auto count = static_cast<int>(numbers.size());
  Sample sample{shift_.size() > 0 ? refer_to(slice(data_.load(data_.own()).block, 0, count, step))
                                  : allocate(count)};
  const Buffer<double> norms(backend(), count);
  fill(sample.block, numbers, norms.data());
  std::vector<float> bias;
  for (const double norm : norms.download()) bias.push_back(static_cast<float>(-norm * norm / 2));
  sample.bias = Buffer<float>(backend(), bias);
  sample.nearest = make_scanner(sample.block.view, sample.bias.data());
  return sample_.emplace(std::move(sample));
}

void PricedRows::in_batches(std::span<const std::int64_t> rows,
                            const std::function<void(const RowBlock&, std::size_t)>& use) const {
  const std::size_t size = backend().batch_size(std::ssize(rows), 4 * data_.stored_bytes());
  for (std::size_t first = 0; first < rows.size(); first += size) {
    use(data_.take_own(rows.subspan(first, std::min(size, rows.size() - first))).block, first);
  }
}

void PricedRows::copy_own(std::span<const std::int64_t> rows, float* out) const {
  const auto copy = [&](const Block& block, const std::vector<int>& picks) {
    const Buffer<int> uploaded(backend(), picks);
    backend().launch(
        GatherRows{block.values.data(), sizeof(float), width(), width(), 1, uploaded.data(), out},
        {std::ssize(picks)});
    out += picks.size() * width();
  };
  if (streams()) {
    std::vector<int> picks;
    for (const std::int64_t row : rows) {
      const auto kept = std::ranges::lower_bound(longest_, row);
      if (kept == longest_.end() || *kept != row) break;
      picks.push_back(static_cast<int>(kept - longest_.begin()));
    }
    if (picks.size() == rows.size()) return copy(blocks_.front(), picks);
  }
  if (streams() || shift_.size() > 0) {
    return in_batches(rows, [&](const RowBlock& part, std::size_t first) {
      mapper_.apply(part, {.rounded = out + first * width()});
    });
  }
  auto next = rows.begin();
  for (const Block& block : blocks_) {
    std::vector<int> picks;
    for (; next != rows.end() && *next < block.view.first + block.view.count; ++next) {
      picks.push_back(static_cast<int>(*next - block.view.first));
    }
    copy(block, picks);
  }
}

Buffer<float> PricedRows::fetch(const std::vector<std::int64_t>& rows) const {
  Buffer<float> values(backend(), rows.size() * width());
  HULLSCOPE_ASSERT(std::ranges::is_sorted(rows));
  pricer_ ? pricer_->fetch(rows, values.data()) : copy_own(rows, values.data());
  return values;
}

std::vector<double> PricedRows::download(const std::vector<std::int64_t>& rows) const {
  const std::vector<float> values = fetch(rows).download();
  return {values.begin(), values.end()};
}

}  // namespace hullscope::detail
