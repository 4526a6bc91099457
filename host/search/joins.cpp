// The order in which a search's blocks meet: within this rank, and among the ranks.

#include <algorithm>
#include <utility>

#include "host/search/search.hpp"

namespace hullscope::detail {
namespace {

double as_real(std::int64_t count) { return static_cast<double>(count); }

/// Replaces each rank's lists among its own rows by those among all the rows.
void merge_among(Ranks& ranks, NeighbourStore& lists, bool found_any) {
  const int k = lists.k();
  const std::int64_t total = lists.queries().count;
  const std::int64_t step = divide_up(1 << 22, k);
  for (std::int64_t first = 0; first < total; first += step) {
    const std::int64_t count = std::min(step, total - first);
    std::vector<Message> parts(ranks.size());
    for (int rank = 0; rank < ranks.size() && found_any; ++rank) {
      const Range share = ranks.share(count, rank);
      parts[rank] = lists.download({first + share.first, share.count}).packed();
    }
    HostLists merged = HostLists::within(std::vector(ranks.share(count).count, infinity), k);
    for (const Message& part : ranks.trade(std::move(parts))) {
      if (!part.empty()) merged.merge(HostLists::unpack(part, k));
    }
    const std::vector<Message> shares = ranks.gather(merged.packed());
    for (int rank = 0; rank < ranks.size(); ++rank) {
      lists.upload(first + ranks.share(count, rank).first, HostLists::unpack(shares[rank], k));
    }
  }
}

}  // namespace

/// Reports the share of the pairs that have met.
class NeighbourSearch::Tally {
 public:
  Tally(CallMonitor& monitor, double pairs) : monitor_(monitor), pairs_(pairs) {}

  /// For the next meeting, of this many pairs.
  std::function<void(double)> next(double pairs) {
    return [this, pairs, before = std::exchange(met_, met_ + pairs)](double share) {
      monitor_.report(std::min((before + share * pairs) / pairs_, 1.0));
    };
  }

 private:
  CallMonitor& monitor_;
  double pairs_;
  double met_ = 0;
};

/// Takes this rank's rows to the others, a block at a time, with the distance that each list
/// reaches, and merges the nearer rows that come back. In a *mutual* visit the host's lists gain
/// the visitors too, so that each pair of rows is computed once.
class NeighbourSearch::Visits {
 public:
  /// A collective, so every rank's lists have been started before the first visit.
  Visits(const NeighbourSearch& search, NeighbourStore& lists, Tally& tally, bool mutual)
      : search_(search),
        data_(search.data_),
        lists_(lists),
        tally_(tally),
        mutual_(mutual),
        service_(data_.ranks(), one_by_one([this](const Message& visit) { return host(visit); })) {}

  /// For the rows marked in `wanted`, or if that is null for all. It is a collective.
  void pay(const std::vector<std::uint8_t>* wanted) {
    Ranks& ranks = data_.ranks();
    const int size = ranks.size();
    const int most = std::ranges::min(ranks.collect(search_.block_rows(data_.rows(), lists_)));
    for (int step = 1; step <= (mutual_ ? size / 2 : size - 1); ++step) {
      const int rank = (ranks.rank() + step) % size;
      Range visitors = data_.own();
      Range hosts = data_.division().range_of(rank);
      // Ranks that visit each other divide the lower one's rows.
      if (mutual_ && 2 * step == size && ranks.rank() < rank) visitors.count /= 2;
      if (mutual_ && 2 * step == size && ranks.rank() > rank) {
        hosts = {hosts.first + hosts.count / 2, hosts.count - hosts.count / 2};
      }
      if (hosts.count == 0) continue;
      // Half at most, so that no rank ever has all the rows.
      const int block = data_.backend().part_size(divide_up<std::int64_t>(visitors.count, 2), most);
      for (std::int64_t first = visitors.first; first < visitors.end(); first += block) {
        visit(rank, hosts, {first, std::min<std::int64_t>(block, visitors.end() - first)}, wanted);
      }
    }
    ranks.gather();
  }

 private:
  void visit(int rank, Range hosts, Range visitors, const std::vector<std::uint8_t>* wanted) {
    const std::vector<double> last = lists_.download(visitors).reach();
    std::vector<std::int64_t> rows;
    std::vector<double> reach;
    for (std::int64_t i = 0; i < visitors.count; ++i) {
      if (wanted != nullptr && (*wanted)[visitors.first + i] == 0) continue;
      rows.push_back(visitors.first + i);
      reach.push_back(last[i]);
    }
    if (rows.empty()) return;
    std::vector<Message> questions(data_.ranks().size());
    questions[rank] = pack(hosts, visitors.first, reach, data_.take_own(rows).copy.download());
    const HostLists found = HostLists::unpack(service_.ask(std::move(questions))[rank], lists_.k());

    const std::size_t k = lists_.k();
    HostLists placed = HostLists::within(std::vector(visitors.count, infinity), lists_.k());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t place = (rows[i] - visitors.first) * k;
      std::copy_n(&found.distances[i * k], k, &placed.distances[place]);
      std::copy_n(&found.rows[i * k], k, &placed.rows[place]);
    }
    // Other visitors may have changed the lists meanwhile.
    HostLists merged = lists_.download(visitors);
    merged.merge(placed);
    lists_.upload(visitors.first, merged);
  }

  Message host(const Message& visit) {
    Unpacker in(visit);
    const auto hosts = in.value<Range>();
    const auto first = in.value<std::int64_t>();
    const auto reach = in.vector<double>();
    const auto visitors = search_.filtered(data_.adopt(in.vector<std::byte>(), first));
    const Target as_target = mutual_ ? search_.target(visitors) : Target{};
    NeighbourStore found(data_.backend(), visitors->range(), lists_.k());
    found.upload(first, HostLists::within(reach, lists_.k()));
    const NeighbourStore::Window theirs = found.window(found.queries());
    search_.each_target(hosts, search_.block_rows(hosts.count, lists_), [&](const Target& target) {
      const Range range = target.block->range();
      const auto progress =
          tally_.next(as_real(range.count * std::ssize(reach)) * (mutual_ ? 2 : 1));
      if (!mutual_) return search_.meet({*visitors, target, false, false, theirs.lists, progress});
      const NeighbourStore::Window own = lists_.window(range);
      search_.meet_both_ways(as_target, theirs.lists, target, own.lists, progress);
      own.save();
    });
    theirs.save();
    return found.download(found.queries()).packed();
  }

  const NeighbourSearch& search_;
  const Dataset& data_;
  NeighbourStore& lists_;
  Tally& tally_;
  bool mutual_;
  Ranks::Service service_;
};

void NeighbourSearch::find(const Dataset& queries, NeighbourStore& lists) const {
  const Range own = data_.own();
  Tally tally(backend_.monitor(), as_real(queries.own().count) * as_real(own.count));
  bool found_any = false;
  const std::size_t bytes = sizeof(float) * (filter_.width() + 8) + lists.window_bytes();
  queries.in_slices(bytes, [&](const RowBlock& rows) {
    const auto block = filtered({rows});
    const NeighbourStore::Window window = lists.window(block->range(), true);
    found_any = false;
    each_target(own, block_rows(own.count, lists), [&](const Target& target) {
      meet({*block, target, false, !found_any, window.lists,
            tally.next(1.0 * rows.count * target.block->rows().count)});
      found_any = true;
    });
    window.save();
  });
  if (!data_.ranks().alone()) merge_among(data_.ranks(), lists, found_any);
}

HostLists NeighbourSearch::lists_of(const Dataset& queries, int length) const {
  NeighbourStore lists(backend_, queries.own(), length);
  find(queries, lists);
  return lists.download(queries.own());
}

void NeighbourSearch::join(NeighbourStore& lists) const {
  const Range own = data_.own();
  Tally tally(backend_.monitor(), as_real(own.count) * as_real(data_.rows()));
  const int size = block_rows(own.count, lists);
  bool both_ways = true;
  const auto join_block = [&](const Target& block) {
    const Range range = block.block->range();
    const NeighbourStore::Window window = lists.window(range, true);
    meet({*block.block, block, true, true, window.lists, tally.next(square(as_real(range.count)))});
    each_target({own.first, range.first - own.first}, size, [&](const Target& earlier) {
      const NeighbourStore::Window other = lists.window(earlier.block->range());
      meet_both_ways(block, window.lists, earlier, other.lists,
                     tally.next(2 * as_real(range.count) * earlier.block->rows().count));
      other.save();
    });
    window.save();
    if (!data_.ranks().alone()) both_ways = block.scanner->wants_both_ways(first_keep(lists.k()));
  };
  each_target(own, size, join_block);
  if (data_.ranks().alone()) return;
  const std::vector<int> wishes = data_.ranks().collect(both_ways ? 1 : 0);
  Visits(*this, lists, tally, std::ranges::min(wishes) == 1).pay(nullptr);
}

void NeighbourSearch::join_again(const std::vector<std::uint8_t>& wanted,
                                 NeighbourStore& lists) const {
  const Range own = data_.own();
  Tally tally(backend_.monitor(), as_real(std::ranges::count(wanted, 1)) * as_real(own.count));
  const int size = block_rows(own.count, lists);
  const auto search = [&](const Filtered& queries) {
    std::vector<int> picks;
    for (int row = 0; row < queries.rows().count; ++row) {
      if (wanted[queries.rows().first + row] != 0) picks.push_back(row);
    }
    if (picks.empty()) return;
    const NeighbourStore::Window window = lists.window(queries.range());
    bool first_block = true;
    each_target(own, size, [&](const Target& target) {
      meet({queries, target, true, std::exchange(first_block, false), window.lists,
            tally.next(as_real(std::ssize(picks)) * target.block->rows().count)},
           &picks);
    });
    window.save();
  };
  for (const Target& block : kept_) search(*block.block);
  if (kept_.empty()) {
    data_.in_blocks(own, size, [&](HeldRows rows) { search(*filtered(std::move(rows))); });
  }
  if (!data_.ranks().alone()) Visits(*this, lists, tally, false).pay(&wanted);
}

}  // namespace hullscope::detail
