#include "host/distributed/divided_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "hullscope/shards.hpp"

namespace hullscope::detail {

Shapes gather_shapes(Ranks& ranks, const RowStore& own, const std::string& name) {
  const std::vector<MatrixView> each =
      ranks.concatenate(std::vector{MatrixView(nullptr, own.type(), own.rows(), own.width())});
  Shapes shapes;
  std::vector<std::string> names;
  for (const MatrixView& part : each) {
    names.push_back(fmt::format("{} on rank {}", name, names.size()));
    shapes.starts.push_back(shapes.starts.back() + part.rows);
  }
  const MatrixView joined = concatenate(each, names);
  shapes.whole = {nullptr, joined.type, joined.rows, joined.columns};
  return shapes;
}

RowLookup::RowLookup(Ranks& ranks, Backend& backend, const Shapes& shapes, std::size_t row_bytes,
                     Provider provider)
    : ranks_(ranks),
      backend_(backend),
      shapes_(shapes),
      row_bytes_(row_bytes),
      provider_(std::move(provider)),
      service_(ranks, one_by_one([this](const Message& question) {
                 return download_bytes(backend_, Unpacker(question).vector<std::int64_t>(),
                                       row_bytes_, provider_);
               })) {}

void RowLookup::fetch(std::span<const std::int64_t> rows, std::byte* out) const {
  const auto place_of = [&](int rank) {
    return std::ranges::lower_bound(rows, shapes_.starts[rank]) - rows.begin();
  };
  std::vector<Message> questions(ranks_.size());
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    const auto part = rows.subspan(place_of(rank), place_of(rank + 1) - place_of(rank));
    if (part.empty()) continue;
    if (rank == ranks_.rank()) {
      provider_(part, out + row_bytes_ * place_of(rank));
    } else {
      questions[rank] = pack(std::vector(part.begin(), part.end()));
    }
  }
  const std::vector<Message> replies = service_.ask(std::move(questions));
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    if (replies[rank].empty()) continue;
    backend_.copy(out + row_bytes_ * place_of(rank), replies[rank].data(), replies[rank].size());
  }
}

DividedRows::DividedRows(Backend& backend, RowStore store, const std::string& name, Shapes shapes,
                         const std::shared_ptr<Ranks>& ranks)
    : RowSource(std::move(store), name, shapes.whole, shapes.starts[ranks->rank()], ranks),
      backend_(backend),
      ranks_(ranks),
      shapes_(std::move(shapes)),
      values_(*ranks, backend, shapes_, element_size(shape().type) * shape().columns,
              [this](std::span<const std::int64_t> rows, std::byte* out) { copy_own(rows, out); }) {
}

std::shared_ptr<const RowSource> DividedRows::with_rows(const RowStore& store,
                                                        const std::string& name) const {
  return divide_rows(ranks_, backend_, store, name);
}

std::string DividedRows::place_of(std::int64_t row) const {
  const auto rank = std::ranges::upper_bound(shapes_.starts, row) - shapes_.starts.begin() - 1;
  return fmt::format(", which is row {} on rank {}", row - shapes_.starts[rank], rank);
}

std::shared_ptr<const RowSource> divide_rows(const std::shared_ptr<Ranks>& ranks, Backend& backend,
                                             const RowStore& own, const std::string& name) {
  auto rows =
      std::make_shared<DividedRows>(backend, own, name, gather_shapes(*ranks, own, name), ranks);
  ranks->barrier();
  return rows;
}

}  // namespace hullscope::detail
