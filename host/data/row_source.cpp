#include "host/data/row_source.hpp"

#include <fmt/format.h>

#include "host/base/limits.hpp"

namespace hullscope::detail {

RowSource::RowSource(const RowStore& store, const std::string& name)
    : RowSource(store, name, {nullptr, store.type(), store.rows(), store.width()}, 0,
                std::make_shared<Collective>()) {}

RowSource::RowSource(RowStore store, const std::string& name, const MatrixView& shape,
                     std::int64_t first, std::shared_ptr<Collective> collective)
    : store_(std::move(store)), shape_(shape), first_(first), collective_(std::move(collective)) {
  if (shape.rows < 1) throw InvalidInput(fmt::format("{} has no rows", name));
  require_rows_within_limit(shape.rows, name);
  store_.settle();
}

void RowSource::copy_own(std::span<const std::int64_t> rows, std::byte* out) const {
  HULLSCOPE_ASSERT(rows.empty() || (rows.front() >= first_ && rows.back() < own().end()));
  std::vector<std::int64_t> stored(rows.begin(), rows.end());
  for (std::int64_t& row : stored) row -= first_;
  store_.gather(stored, out);
}

}  // namespace hullscope::detail
