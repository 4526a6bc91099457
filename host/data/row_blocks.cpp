#include "host/data/row_blocks.hpp"

#include <algorithm>

#include "host/kernels/coordinates.hpp"

namespace hullscope::detail {

HeldRows RowBlocks::completed(HeldRows rows) const {
  if (!normalised_) return rows;
  rows.factors = Buffer<double>(*backend_, rows.block.count);
  backend_->launch(InvertLengths{rows.block, rows.factors.data()}, {rows.block.count});
  rows.block.factors = rows.factors.data();
  return rows;
}

HeldRows RowBlocks::load(Range range) const {
  HeldRows loaded;
  in_blocks(range, static_cast<int>(range.count), [&](HeldRows rows) { loaded = std::move(rows); });
  return loaded;
}

HeldRows RowBlocks::allocate(std::size_t count, std::int64_t first) const {
  HeldRows held;
  held.copy = Buffer<std::byte>(*backend_, stored_bytes() * count);
  held.block = {held.copy.data(), type(), static_cast<int>(count), width(), width(), first};
  return held;
}

HeldRows RowBlocks::take(std::span<const std::int64_t> rows) const {
  HULLSCOPE_ASSERT(std::ranges::is_sorted(rows));
  HeldRows held = allocate(rows.size());
  source_->copy(rows, held.copy.data());
  return completed(std::move(held));
}

HeldRows RowBlocks::take_own(std::span<const std::int64_t> rows) const {
  HULLSCOPE_ASSERT(std::ranges::is_sorted(rows));
  HeldRows held = allocate(rows.size());
  source_->copy_own(rows, held.copy.data());
  return completed(std::move(held));
}

HeldRows RowBlocks::adopt(const std::vector<std::byte>& values, std::int64_t first) const {
  HULLSCOPE_ASSERT(values.size() % stored_bytes() == 0);
  HeldRows held = allocate(values.size() / stored_bytes(), first);
  held.copy.upload(values);
  return completed(std::move(held));
}

void RowBlocks::in_blocks(Range range, int size, const std::function<void(HeldRows)>& use) const {
  HULLSCOPE_ASSERT(range.count == 0 || (range.first >= own().first && range.end() <= own().end()));
  RowStore::Arrival next;
  const auto begin = [&](std::int64_t first) {
    if (first >= range.end()) return;
    const auto count = static_cast<int>(std::min<std::int64_t>(size, range.end() - first));
    source_->store().begin(first - own().first, count, next);
  };
  begin(range.first);
  for (std::int64_t first = range.first; first < range.end(); first += size) {
    HeldRows rows = next.wait();
    rows.block.first = first;
    begin(first + size);
    use(completed(std::move(rows)));
  }
}

std::size_t RowBlocks::loaded_bytes() const {
  return (source_->store().in_place() ? 0 : source_->store().row_bytes()) +
         (normalised_ ? sizeof(double) : 0);
}

int RowBlocks::slice_rows(std::size_t row_bytes, int unit) const {
  // Rows that cost nothing still come in slices, between which the progress is reported.
  const std::size_t bytes =
      std::max(row_bytes + 2 * loaded_bytes(), source_->store().row_bytes() / 8);
  const int size = backend_->batch_size(own().count, bytes + 1);
  return size >= own().count || size < unit ? size : size / unit * unit;
}

void RowBlocks::in_slices(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use,
                          std::optional<Range> range) const {
  in_blocks(range.value_or(own()), slice_rows(row_bytes, 128),
            [&](const HeldRows& rows) { use(rows.block); });
}

void RowBlocks::pass(const char* stage, std::size_t row_bytes,
                     const std::function<void(const RowBlock&)>& use) const {
  backend_->monitor().begin_stage(stage);
  in_slices(row_bytes, [&](const RowBlock& block) {
    use(block);
    backend_->monitor().report(share_done(block));
  });
}

double RowBlocks::share_done(const RowBlock& block) const {
  return static_cast<double>(block.first + block.count - own().first) /
         static_cast<double>(own().count);
}

RowBlock slice(const RowBlock& block, int first, int count, int step) {
  HULLSCOPE_ASSERT(first >= 0 && first + std::int64_t{count - 1} * step < block.count);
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
