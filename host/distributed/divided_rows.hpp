#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/distributed/ranks.hpp"
#include "host/hull/pricer.hpp"
#include "host/search/search.hpp"

namespace hullscope::detail {

/// The shapes of the ranks' rows.
struct Shapes {
  /// Rank r has the rows from starts[r] to starts[r + 1] - 1.
  std::vector<std::int64_t> starts{0};
  /// Of them all, as contiguous rows on the host, without its data.
  MatrixView whole;

  [[nodiscard]] Range range_of(int rank) const {
    return {starts[rank], starts[rank + 1] - starts[rank]};
  }
};

/// Throws `InvalidInput`, with this name, unless the ranks that have rows agree in width and type.
Shapes gather_shapes(Ranks& ranks, const RowStore& own, const std::string& name);

/// Something of one size for each row, which any rank may fetch from the row's owner.
class RowLookup {
 public:
  /// Writes the values for some of this rank's rows, ascending, to back-end memory.
  using Provider = std::function<void(std::span<const std::int64_t>, std::byte*)>;

  /// Every rank must have made its own, and passed a `Ranks::barrier`, before any fetches.
  RowLookup(Ranks& ranks, Backend& backend, const Shapes& shapes, std::size_t row_bytes,
            Provider provider);

  /// `rows` is ascending, and `out` is in back-end memory.
  void fetch(std::span<const std::int64_t> rows, std::byte* out) const;

 private:
  Ranks& ranks_;
  Backend& backend_;
  const Shapes& shapes_;
  std::size_t row_bytes_;
  Provider provider_;
  Ranks::Service service_;
};

/// The rows of all the ranks' stores, numbered in the order of the ranks. Through the interfaces
/// that it implements, the estimators search and price them without knowing of ranks.
class DividedRows final : public RowSource, public RemoteSearch, public RemotePricing {
 public:
  /// Use `divide_rows`.
  DividedRows(Backend& backend, RowStore store, const std::string& name, Shapes shapes,
              const std::shared_ptr<Ranks>& ranks);

  [[nodiscard]] bool is_divided() const override { return true; }
  void copy(std::span<const std::int64_t> rows, std::byte* out) const override {
    values_.fetch(rows, out);
  }
  [[nodiscard]] std::shared_ptr<const RowSource> with_rows(const RowStore& store,
                                                           const std::string& name) const override;
  [[nodiscard]] std::string place_of(std::int64_t row) const override;

  // These are in remote_search.cpp.
  void merge_lists(NeighbourStore& lists, bool found_any) const override;
  void join(const NeighbourSearch& search, NeighbourStore& lists, PairProgress& progress,
            bool both_ways, const std::vector<std::uint8_t>* wanted) const override;

  // These are in remote_pricer.cpp.
  [[nodiscard]] std::unique_ptr<Pricer> open_pricer(const PricedRows& rows) const override;
  [[nodiscard]] std::vector<HighestRow> price_everywhere(
      const ExactRequests& requests,
      const std::function<std::vector<HighestRow>(const ExactRequests&)>& price_own) const override;

 private:
  Backend& backend_;
  std::shared_ptr<Ranks> ranks_;
  Shapes shapes_;
  RowLookup values_;
};

/// Joins this rank's rows with the others'. Throws `InvalidInput`, with this name, if there are no
/// rows or the ranks' differ in width or type.
std::shared_ptr<const RowSource> divide_rows(const std::shared_ptr<Ranks>& ranks, Backend& backend,
                                             const RowStore& own, const std::string& name);

}  // namespace hullscope::detail
