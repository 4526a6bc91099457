#include "host/data/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "host/data/random_rows.hpp"
#include "host/kernels/coordinates.hpp"

namespace hullscope::detail {

Dataset::Dataset(Backend& backend, const MatrixView& view, std::string name,
                 std::shared_ptr<Ranks> ranks)
    : Dataset(backend, RowStore(backend, view, name), name, std::move(ranks)) {}

Dataset::Dataset(Backend& backend, RowStore store, std::string name, std::shared_ptr<Ranks> ranks)
    : backend_(&backend),
      name_(std::move(name)),
      rows_(std::make_shared<DividedRows>(backend, std::move(store), name_, std::move(ranks))) {
  summarise();
}

Dataset Dataset::subset(std::span<const std::int64_t> rows, std::string name) const {
  std::vector<std::int64_t> picks(std::ranges::lower_bound(rows, own().first),
                                  std::ranges::lower_bound(rows, own().end()));
  for (std::int64_t& row : picks) row -= own().first;
  Dataset fewer(*backend_, rows_->store().picked(std::move(picks)), std::move(name),
                rows_->ranks());
  if (normalised_) fewer.normalise();
  return fewer;
}

Dataset Dataset::replica(std::span<const std::int64_t> rows, std::string name) const {
  if (ranks().alone()) return subset(rows, std::move(name));
  const std::size_t row_bytes = stored_bytes();
  const auto values = std::make_shared<std::vector<std::byte>>(row_bytes * rows.size());
  const std::size_t size = backend_->batch_size(std::ssize(rows), 2 * row_bytes);
  for (std::size_t first = 0; first < rows.size(); first += size) {
    const HeldRows part = rows_->take(rows.subspan(first, std::min(size, rows.size() - first)));
    backend_->copy(&(*values)[row_bytes * first], part.copy.data(), part.copy.size());
  }
  const MatrixView view(values->data(), type(), std::ssize(rows), width());
  Dataset copy(*backend_, RowStore(*backend_, view, name, values), name);
  if (normalised_) copy.normalise();
  return copy;
}

Dataset Dataset::directions() const {
  Dataset unit = *this;
  unit.normalise();
  return unit;
}

void Dataset::normalise() {
  normalised_ = true;
  std::vector<std::int64_t> zeros;
  in_blocks(own(), slice_rows(0, 1), [&](HeldRows rows) {
    const std::vector<double> factors = rows.factors.download();
    const auto zero = std::ranges::find(factors, 0.0);
    if (zeros.empty() && zero != factors.end()) {
      zeros.push_back(rows.block.first + (zero - factors.begin()));
    }
  });
  zeros = ranks().concatenate(std::move(zeros));
  if (!zeros.empty()) {
    throw InvalidInput(fmt::format(
        "row {} of {} (counting from 0){}{} is zero, so it has no direction for the cosine metric",
        zeros.front(), name_, place_of(zeros.front()), ranks().alone() ? "" : ","));
  }
  // The extremes are now the directions', but the rounding is still that of the stored values.
  const std::vector<Column> stored = std::exchange(columns_, {});
  const int digits = digits_;
  extent_ = 0;
  summarise();
  digits_ = digits;
  for (int c = 0; c < width(); ++c) {
    columns_[c].roundoff = std::max(stored[c].roundoff, 4 * float64_roundoff);
  }
}

std::string Dataset::place_of(std::int64_t row) const {
  if (ranks().alone()) return "";
  int rank = 0;
  while (row >= rows_->range_of(rank).end()) ++rank;
  return fmt::format(", which is row {} on rank {}", row - rows_->range_of(rank).first, rank);
}

HeldRows Dataset::completed(HeldRows rows) const {
  if (!normalised_) return rows;
  rows.factors = Buffer<double>(*backend_, rows.block.count);
  backend_->launch(InvertLengths{rows.block, rows.factors.data()}, {rows.block.count});
  rows.block.factors = rows.factors.data();
  return rows;
}

HeldRows Dataset::load(Range range) const {
  HeldRows loaded;
  in_blocks(range, static_cast<int>(range.count), [&](HeldRows rows) { loaded = std::move(rows); });
  return loaded;
}

HeldRows Dataset::take(std::span<const std::int64_t> rows) const {
  return completed(rows_->take(rows));
}

HeldRows Dataset::sample(int count) const { return take(random_sample(rows(), count)); }

HeldRows Dataset::take_own(std::span<const std::int64_t> rows) const {
  return completed(rows_->take(rows, false));
}

HeldRows Dataset::adopt(const std::vector<std::byte>& values, std::int64_t first) const {
  HeldRows held;
  held.copy = Buffer<std::byte>(*backend_, values);
  const auto count = static_cast<int>(values.size() / stored_bytes());
  held.block = {held.copy.data(), type(), count, width(), width(), first};
  return completed(std::move(held));
}

void Dataset::in_blocks(Range range, int size, const std::function<void(HeldRows)>& use) const {
  RowStore::Arrival next;
  const auto begin = [&](std::int64_t first) {
    if (first >= range.end()) return;
    const auto count = static_cast<int>(std::min<std::int64_t>(size, range.end() - first));
    rows_->store().begin(first - own().first, count, next);
  };
  begin(range.first);
  for (std::int64_t first = range.first; first < range.end(); first += size) {
    HeldRows rows = next.wait();
    rows.block.first = first;
    begin(first + size);
    use(completed(std::move(rows)));
  }
}

std::size_t Dataset::loaded_bytes() const {
  return (rows_->store().in_place() ? 0 : rows_->store().row_bytes()) +
         (normalised_ ? sizeof(double) : 0);
}

int Dataset::slice_rows(std::size_t row_bytes, int unit) const {
  // Rows that cost nothing still come in slices, between which the progress is reported.
  const std::size_t bytes =
      std::max(row_bytes + 2 * loaded_bytes(), rows_->store().row_bytes() / 8);
  const int size = backend_->batch_size(own().count, bytes + 1);
  return size >= own().count || size < unit ? size : size / unit * unit;
}

void Dataset::in_slices(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use,
                        std::optional<Range> range) const {
  in_blocks(range.value_or(own()), slice_rows(row_bytes, 128),
            [&](const HeldRows& rows) { use(rows.block); });
}

void Dataset::pass(const char* stage, std::size_t row_bytes,
                   const std::function<void(const RowBlock&)>& use) const {
  backend_->monitor().begin_stage(stage);
  in_slices(row_bytes, [&](const RowBlock& block) {
    use(block);
    backend_->monitor().report(share_done(block));
  });
}

double Dataset::share_done(const RowBlock& block) const {
  return static_cast<double>(block.first + block.count - own().first) /
         static_cast<double>(own().count);
}

bool Dataset::keeps(std::size_t row_bytes, Use use) const {
  const std::size_t bytes = row_bytes * own().count;
  if (!backend_->budget().fits(Share::whole, bytes)) return false;
  return many_calls_ || bytes <= backend_->budget().caps.prepared ||
         (use == Use::often && element_size(type()) > 2);
}

bool Dataset::keeps_everything() const {
  return ranks().alone() && keeps(scanned_row_bytes(width()), Use::once);
}

RowBlock slice(const RowBlock& block, int first, int count, int step) {
  const auto offset = first * block.stride * static_cast<std::int64_t>(element_size(block.type));
  return {static_cast<const std::byte*>(block.data) + offset,
          block.type,
          count,
          block.width,
          block.stride * step,
          block.first + first,
          block.factors != nullptr ? block.factors + first * block.factor_stride : nullptr,
          block.factor_stride * step};
}

Buffer<float> gather_rows(Backend& backend, const float* values, int width, const int* picks,
                          int count) {
  Buffer<float> out(backend, std::size_t{1} * count * width);
  backend.launch(GatherRows{values, sizeof(float), width, width, 1, picks, out.data()}, {count});
  return out;
}

}  // namespace hullscope::detail
