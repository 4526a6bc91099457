#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/data/row_store.hpp"
#include "host/distributed/ranks.hpp"

namespace hullscope::detail {

/// A collective of the shapes of the ranks' rows.
struct Shapes {
  /// Throws `InvalidInput`, with this name, unless the ranks that have rows agree in width and
  /// type.
  Shapes(Ranks& ranks, const RowStore& own, const std::string& name);

  std::vector<MatrixView> each;
  /// Of them all, as contiguous rows on the host, without its data.
  MatrixView whole;
};

/// The rows of all the ranks' stores, numbered in the order of the ranks.
class DividedRows {
 public:
  /// A collective. Throws `InvalidInput`, with this name, if there are no rows or the ranks' differ
  /// in width or type.
  DividedRows(Backend& backend, RowStore store, const std::string& name,
              std::shared_ptr<Ranks> ranks);
  DividedRows(const DividedRows&) = delete;
  DividedRows& operator=(const DividedRows&) = delete;

  [[nodiscard]] const std::shared_ptr<Ranks>& ranks() const { return ranks_; }
  [[nodiscard]] const RowStore& store() const { return store_; }
  [[nodiscard]] std::int64_t rows() const { return starts_.back(); }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] Range range_of(int rank) const {
    return {starts_[rank], starts_[rank + 1] - starts_[rank]};
  }

  /// Writes the values for some of this rank's rows, ascending, to back-end memory.
  using Provider = std::function<void(std::span<const std::int64_t>, std::byte*)>;

  /// Something of one size for each row, which any rank may fetch from the row's owner.
  class Lookup {
   public:
    /// A collective.
    Lookup(const DividedRows& rows, std::size_t row_bytes, Provider provider);

    /// `rows` is ascending, and `out` is in back-end memory.
    void fetch(std::span<const std::int64_t> rows, std::byte* out) const;

   private:
    const DividedRows& rows_;
    std::size_t row_bytes_;
    Provider provider_;
    Ranks::Service service_;
  };

  /// A copy of some rows, ascending, as a block that starts at 0. Unless it may `ask`, they are
  /// this rank's.
  [[nodiscard]] HeldRows take(std::span<const std::int64_t> rows, bool ask = true) const;

 private:
  void provide(std::span<const std::int64_t> rows, std::byte* out) const;

  Backend& backend_;
  RowStore store_;
  std::shared_ptr<Ranks> ranks_;
  ElementType type_ = ElementType::float32;
  int width_ = 0;
  std::vector<std::int64_t> starts_{0};
  std::unique_ptr<Lookup> values_;
};

}  // namespace hullscope::detail
