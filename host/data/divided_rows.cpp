#include "host/data/divided_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "host/base/limits.hpp"
#include "hullscope/shards.hpp"

namespace hullscope::detail {

Shapes::Shapes(Ranks& ranks, const RowStore& own, const std::string& name)
    : each(ranks.collect(MatrixView(nullptr, own.type(), own.rows(), own.width()))) {
  std::vector<std::string> names(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    names[rank] = fmt::format("{} on rank {}", name, rank);
  }
  const MatrixView joined = concatenate(each, names);
  whole = {nullptr, joined.type, joined.rows, joined.columns};
}

DividedRows::DividedRows(Backend& backend, RowStore store, const std::string& name,
                         std::shared_ptr<Ranks> ranks)
    : backend_(backend), store_(std::move(store)), ranks_(std::move(ranks)) {
  const auto [shapes, whole] = Shapes(*ranks_, store_, name);
  if (whole.rows < 1) throw InvalidInput(fmt::format("{} has no rows", name));
  require_rows_within_limit(whole.rows, name);
  type_ = whole.type;
  width_ = static_cast<int>(whole.columns);
  for (const MatrixView& shape : shapes) starts_.push_back(starts_.back() + shape.rows);
  store_.settle();
  values_ = std::make_unique<Lookup>(
      *this, element_size(type_) * width_,
      [this](std::span<const std::int64_t> rows, std::byte* out) { provide(rows, out); });
}

void DividedRows::provide(std::span<const std::int64_t> rows, std::byte* out) const {
  std::vector<std::int64_t> own(rows.begin(), rows.end());
  for (std::int64_t& row : own) row -= starts_[ranks_->rank()];
  store_.gather(own, out);
}

HeldRows DividedRows::take(std::span<const std::int64_t> rows, bool ask) const {
  HeldRows held;
  held.copy = Buffer<std::byte>(backend_, element_size(type_) * width_ * rows.size());
  held.block = {held.copy.data(), type_, static_cast<int>(rows.size()), width_, width_, 0};
  if (ask) {
    values_->fetch(rows, held.copy.data());
  } else {
    provide(rows, held.copy.data());
  }
  return held;
}

DividedRows::Lookup::Lookup(const DividedRows& rows, std::size_t row_bytes, Provider provider)
    : rows_(rows),
      row_bytes_(row_bytes),
      provider_(std::move(provider)),
      service_(*rows.ranks_, one_by_one([this](const Message& question) {
        const auto wanted = Unpacker(question).vector<std::int64_t>();
        Backend& backend = rows_.backend_;
        Message reply(row_bytes_ * wanted.size());
        const std::size_t size = backend.batch_size(std::ssize(wanted), row_bytes_ + sizeof(int));
        for (std::size_t first = 0; first < wanted.size(); first += size) {
          const std::size_t count = std::min(size, wanted.size() - first);
          const Buffer<std::byte> values(backend, row_bytes_ * count);
          provider_({&wanted[first], count}, values.data());
          backend.copy(&reply[row_bytes_ * first], values.data(), values.size());
        }
        return reply;
      })) {}

void DividedRows::Lookup::fetch(std::span<const std::int64_t> rows, std::byte* out) const {
  const Ranks& ranks = *rows_.ranks_;
  if (ranks.alone()) return provider_(rows, out);
  const auto place_of = [&](int rank) {
    return std::ranges::lower_bound(rows, rows_.starts_[rank]) - rows.begin();
  };
  std::vector<Message> questions(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const auto part = rows.subspan(place_of(rank), place_of(rank + 1) - place_of(rank));
    if (part.empty()) continue;
    if (rank == ranks.rank()) {
      provider_(part, out + row_bytes_ * place_of(rank));
    } else {
      questions[rank] = pack(std::vector(part.begin(), part.end()));
    }
  }
  const std::vector<Message> replies = service_.ask(std::move(questions));
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (replies[rank].empty()) continue;
    rows_.backend_.copy(out + row_bytes_ * place_of(rank), replies[rank].data(),
                        replies[rank].size());
  }
}

}  // namespace hullscope::detail
