// The neighbour search across ranks. Each rank first searches its own rows. For queries, the ranks'
// lists are then merged. For a self-join, each rank sends its rows to the others a block at a time,
// with the distance that each list reaches, and merges the nearer rows that come back.

#include <algorithm>
#include <utility>

#include "host/distributed/divided_rows.hpp"

namespace hullscope::detail {
namespace {

/// The message leaves out the empty slots.
Message pack_lists(const HostLists& lists) {
  std::vector<int> sizes(lists.rows.size() / lists.k);
  std::vector<KeyedRow> entries;
  for (std::size_t i = 0; i < lists.rows.size(); ++i) {
    if (lists.rows[i] == RankNeighbours::no_row) continue;
    ++sizes[i / lists.k];
    entries.push_back({lists.distances[i], lists.rows[i]});
  }
  return pack(sizes, entries);
}

/// If there are `places`, list i of the message becomes list places[i] of `count`.
HostLists unpack_lists(const Message& message, int k, std::span<const std::int64_t> places = {},
                       std::size_t count = 0) {
  Unpacker in(message);
  const auto sizes = in.vector<int>();
  const auto entries = in.vector<KeyedRow>();
  HostLists lists =
      HostLists::within(std::vector(places.empty() ? sizes.size() : count, infinity), k);
  auto entry = entries.begin();
  for (std::size_t list = 0; list < sizes.size(); ++list) {
    const std::size_t first = (places.empty() ? list : places[list]) * k;
    for (std::size_t i = first; i < first + sizes[list]; ++i, ++entry) {
      lists.distances[i] = entry->key;
      lists.rows[i] = entry->row;
    }
  }
  return lists;
}

/// One self-join's exchanges. If it goes `both_ways`, the rank that serves a block adds that
/// block's rows to its own lists too, so that each pair of rows is computed once.
class RemoteJoin {
 public:
  RemoteJoin(Ranks& ranks, const NeighbourSearch& search, NeighbourStore& lists,
             PairProgress& progress, bool both_ways)
      : search_(search),
        data_(search.data()),
        lists_(lists),
        progress_(progress),
        both_ways_(both_ways),
        service_(ranks, one_by_one([this](const Message& request) { return serve(request); })) {}

  /// For the rows marked in `wanted`, or if that is null for all.
  void run(Ranks& ranks, const Shapes& shapes, const std::vector<std::uint8_t>* wanted) {
    const int size = ranks.size();
    // This collective also makes sure that every rank is ready to serve.
    const int most = ranks.min(search_.block_rows(data_.rows(), lists_));
    for (int step = 1; step <= (both_ways_ ? size / 2 : size - 1); ++step) {
      const int rank = (ranks.rank() + step) % size;
      Range sent = data_.own();
      Range searched = shapes.range_of(rank);
      // Two ranks that send to each other each take half of the lower one's rows.
      if (both_ways_ && 2 * step == size && ranks.rank() < rank) sent.count /= 2;
      if (both_ways_ && 2 * step == size && ranks.rank() > rank) {
        searched = {searched.first + searched.count / 2, searched.count - searched.count / 2};
      }
      if (searched.count == 0) continue;
      // A block is at most half of a shard, so that no rank ever has all the rows.
      const int block = data_.backend().part_size(divide_up<std::int64_t>(sent.count, 2), most);
      for (std::int64_t first = sent.first; first < sent.end(); first += block) {
        send(ranks, rank, searched, {first, std::min<std::int64_t>(block, sent.end() - first)},
             wanted);
      }
    }
    ranks.barrier();
  }

 private:
  /// Has `rank` search its rows `searched` for the wanted rows of `block`.
  void send(const Ranks& ranks, int rank, Range searched, Range block,
            const std::vector<std::uint8_t>* wanted) {
    const std::vector<double> last = lists_.download(block).reach();
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> places;
    std::vector<double> reach;
    for (std::int64_t i = 0; i < block.count; ++i) {
      if (wanted != nullptr && (*wanted)[block.first + i] == 0) continue;
      rows.push_back(block.first + i);
      places.push_back(i);
      reach.push_back(last[i]);
    }
    if (rows.empty()) return;
    std::vector<Message> questions(ranks.size());
    questions[rank] = pack(searched, block.first, reach, data_.take_own(rows).copy.download());
    const Message reply = service_.ask(std::move(questions))[rank];
    // Serving other ranks may have changed the lists meanwhile.
    HostLists merged = lists_.download(block);
    merged.merge(unpack_lists(reply, lists_.k(), places, block.count));
    lists_.upload(block.first, merged);
  }

  Message serve(const Message& request) {
    Unpacker in(request);
    const auto searched = in.value<Range>();
    const auto first = in.value<std::int64_t>();
    const auto reach = in.vector<double>();
    return pack_lists(search_.join_foreign_rows(data_.adopt(in.vector<std::byte>(), first), reach,
                                                searched, lists_, both_ways_, progress_));
  }

  const NeighbourSearch& search_;
  const Dataset& data_;
  NeighbourStore& lists_;
  PairProgress& progress_;
  bool both_ways_;
  Ranks::Service service_;
};

}  // namespace

// Each rank merges its share of the queries, and then all take the merged lists.
void DividedRows::merge_lists(NeighbourStore& lists, bool found_any) const {
  Ranks& ranks = *ranks_;
  const int k = lists.k();
  const std::int64_t total = lists.queries().count;
  const std::int64_t step = divide_up(1 << 22, k);
  for (std::int64_t first = 0; first < total; first += step) {
    const std::int64_t count = std::min(step, total - first);
    std::vector<Message> parts(ranks.size());
    for (int rank = 0; rank < ranks.size() && found_any; ++rank) {
      const Range share = ranks.share_of(rank, count);
      parts[rank] = pack_lists(lists.download({first + share.first, share.count}));
    }
    HostLists merged = HostLists::within(std::vector(ranks.share(count).count, infinity), k);
    for (const Message& part : ranks.all_to_all(std::move(parts))) {
      if (!part.empty()) merged.merge(unpack_lists(part, k));
    }
    const std::vector<Message> shares = ranks.all_gather(pack_lists(merged));
    for (int rank = 0; rank < ranks.size(); ++rank) {
      lists.upload(first + ranks.share_of(rank, count).first, unpack_lists(shares[rank], k));
    }
  }
}

void DividedRows::join(const NeighbourSearch& search, NeighbourStore& lists, PairProgress& progress,
                       bool both_ways, const std::vector<std::uint8_t>* wanted) const {
  RemoteJoin(*ranks_, search, lists, progress, ranks_->all(both_ways))
      .run(*ranks_, shapes_, wanted);
}

}  // namespace hullscope::detail
