#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/search/filter.hpp"
#include "host/search/lists.hpp"

namespace hullscope::detail {

/// Exact nearest neighbours among a data set's rows. A scan in low precision lists candidates and
/// bounds all other rows; float64 ranks the candidates; and a query for which that bound proves
/// too little is scanned again: from a centre near it, then with longer lists, and at last it is
/// measured against every row.
///
/// It keeps this rank's rows prepared if the data set allows that, and otherwise prepares a block
/// at a time. `find`, `join` and `join_again` are gathers.
class NeighbourSearch {
 public:
  /// `queries` and `k` describe the expected use, and only affect speed.
  NeighbourSearch(const Dataset& data, std::int64_t queries, int k);

  /// The same search without the rows marked in `dropped`.
  [[nodiscard]] NeighbourSearch without(std::vector<std::uint8_t> dropped) const;

  /// The lists of this rank's queries, which must be all of them if the searched rows are divided.
  void find(const Dataset& queries, NeighbourStore& lists) const;
  /// The same, on the host.
  [[nodiscard]] HostLists lists_of(const Dataset& queries, int length) const;
  /// The lists of this rank's own rows, in which a row is not its own neighbour.
  void join(NeighbourStore& lists) const;
  /// Replaces those of the rows marked in `wanted`.
  void join_again(const std::vector<std::uint8_t>& wanted, NeighbourStore& lists) const;

 private:
  class Tally;
  class Visits;

  /// A block in the filter's coordinates.
  struct Filtered {
    HeldRows held;
    Buffer<float> values;
    Buffer<double> norms;

    [[nodiscard]] const RowBlock& rows() const { return held.block; }
    [[nodiscard]] Range range() const { return {held.block.first, held.block.count}; }
  };

  /// A block that is ready to be searched.
  struct Target {
    std::shared_ptr<const Filtered> block;
    Buffer<std::uint8_t> dropped;
    /// Null if every row is dropped.
    std::unique_ptr<Scanner> scanner;
  };

  /// Queries of one block, each with the score that its scan must reach down to, if known.
  struct Pending {
    Buffer<int> picks;
    Buffer<float> thresholds;
    int count = 0;
    /// For a retry, `RankNeighbours::retry_repeated`. Otherwise the picks are ascending.
    Buffer<std::uint8_t> repeated;
  };

  /// One block of queries against one block of rows.
  struct Pass {
    const Filtered& queries;
    const Target& target;
    bool same_set;
    bool first_block;
    NeighbourLists lists;
    std::function<void(double)> progress;
  };

  /// A search with no block prepared.
  NeighbourSearch(const Dataset& data, const Filter& filter);

  void use(const Filter& filter);
  void prepare(const Filter& filter, Use use);
  [[nodiscard]] bool choose_surplus(int k);
  [[nodiscard]] std::shared_ptr<const Filtered> filtered(HeldRows rows) const;
  [[nodiscard]] Target target(std::shared_ptr<const Filtered> block) const;
  /// What a row takes while its block is prepared.
  [[nodiscard]] std::size_t row_bytes() const;
  /// How many rows to prepare at a time, if they are not kept.
  [[nodiscard]] int block_rows(std::int64_t rows, const NeighbourStore& lists) const;
  /// Calls use(target) for the blocks of a range of this rank's rows, which have `size` rows unless
  /// they are the kept ones.
  void each_target(Range range, int size, const std::function<void(const Target&)>& use) const;
  [[nodiscard]] int first_keep(int k) const;

  /// The picked queries, or all of them, with the thresholds that their lists give.
  [[nodiscard]] Pending pending_for(const Pass& pass,
                                    const std::vector<int>* picks = nullptr) const;
  /// Merges the target's rows into the lists of the picked queries, or of all.
  void meet(Pass pass, const std::vector<int>* picks = nullptr) const;
  /// Merges each block into the lists of the other's rows.
  void meet_both_ways(const Target& a, NeighbourLists a_lists, const Target& b,
                      NeighbourLists b_lists, const std::function<void(double)>& progress) const;
  /// Returns the queries that are not proven. A `keep` of 0 measures every row. `scanned` may hold
  /// the candidates of the whole block of queries.
  [[nodiscard]] Pending attempt(const Pass& pass, const Pending& pending, int keep,
                                const ListBuffers* scanned = nullptr) const;

  /// Searches again for the pending queries in clusters of at least `least`, and returns the
  /// others.
  [[nodiscard]] Pending search_clusters(const Pass& pass, Pending pending, int least) const;
  /// Searches the `open` queries near one of them from there, and returns those.
  std::vector<int> search_around(const Pass& pass, int centre, const std::vector<double>& norms,
                                 const std::vector<int>& open) const;
  /// A pick that has about `least` others close to it.
  [[nodiscard]] std::optional<int> find_cluster(const Filtered& queries,
                                                const std::vector<double>& norms,
                                                const std::vector<int>& picks, int least) const;
  /// Takes a pass's pending queries through ever longer lists, until all are proven.
  void persist(const Pass& pass, Pending pending, bool by_clusters) const;

  const Dataset& data_;
  Backend& backend_;
  Filter filter_;
  std::unique_ptr<Mapper> mapper_;
  ScanError error_;
  /// Candidates per neighbour that the filter's tail calls for.
  double surplus_ = 1;
  /// If not null, it marks the rows that are left out.
  std::shared_ptr<const std::vector<std::uint8_t>> dropped_;
  /// All of this rank's blocks, or none.
  std::vector<Target> kept_;
};

}  // namespace hullscope::detail
