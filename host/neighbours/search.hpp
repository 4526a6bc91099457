#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/kernels/rank_neighbours.hpp"
#include "host/neighbours/filter.hpp"

namespace hullscope::detail {

/// Owns the neighbour lists of a set of queries.
struct NeighbourBuffers {
  NeighbourBuffers(Backend& backend, std::int64_t queries, int k)
      : distances(backend, queries * k), rows(backend, queries * k), k(k) {}

  [[nodiscard]] NeighbourLists view() const { return {distances.data(), rows.data(), k}; }

  Buffer<double> distances;
  Buffer<std::int64_t> rows;
  int k;
};

/// Exact nearest neighbours among a data set's rows. A scan in low precision lists candidates and
/// bounds all other rows; float64 ranks the candidates; and a query for which that bound proves
/// too little is scanned again: from a centre near it, then with longer lists, and at last it is
/// measured against every row.
class NeighbourSearch {
 public:
  /// `queries` and `k` describe the expected use, and only affect speed.
  NeighbourSearch(const Dataset& data, std::int64_t queries, int k);

  /// If `queries` is the searched data itself, a row is not its own neighbour.
  void find(const Dataset& queries, NeighbourLists lists) const;

  /// Replaces the lists of the rows marked in `wanted`, leaving out the rows marked in `dropped`.
  void find_again(const std::vector<std::uint8_t>& wanted, const std::vector<std::uint8_t>& dropped,
                  NeighbourLists lists) const;

 private:
  /// A block in the filter's coordinates.
  struct Filtered {
    RowBlock rows;
    Buffer<float> values;
    Buffer<double> norms;
  };

  /// A block that is ready to be searched.
  struct Target {
    const Filtered* block = nullptr;
    const std::uint8_t* dropped = nullptr;
    std::unique_ptr<Scanner> scanner;
  };

  /// Queries of one block, each with the score that its scan must reach down to, if known.
  struct Pending {
    Buffer<int> picks;
    Buffer<float> thresholds;
    int count = 0;
    /// `RankNeighbours::retry_repeated`, if the thresholds are known.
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
  void prepare(const Filter& filter);
  [[nodiscard]] bool choose_surplus(int k);
  [[nodiscard]] Filtered filtered(const RowBlock& rows) const;
  [[nodiscard]] Target target(const Filtered& block, const std::uint8_t* dropped) const;
  [[nodiscard]] int first_keep(int k) const;
  void search_block(const Filtered& queries, const std::vector<int>& picks,
                    const std::vector<Target>& targets, bool same_set, NeighbourLists lists,
                    std::int64_t total_queries) const;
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
  /// Returns the queries that are not proven. A `keep` of 0 measures every row.
  [[nodiscard]] Pending attempt(const Pass& pass, const Pending& pending, int keep) const;

  const Dataset& data_;
  Backend& backend_;
  Filter filter_;
  std::unique_ptr<Mapper> mapper_;
  ScanError error_;
  /// Candidates per neighbour that the filter's tail calls for.
  double surplus_ = 1;
  std::vector<Filtered> blocks_;
  std::vector<Target> targets_;
};

}  // namespace hullscope::detail
