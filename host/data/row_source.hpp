#pragma once

#include <memory>
#include <span>
#include <string>

#include "host/data/collective.hpp"
#include "host/data/row_store.hpp"

namespace hullscope::detail {

/// Where a set's rows are. This class is the case in which one process has them all;
/// host/distributed/ derives the one in which each process has a consecutive part.
class RowSource {
 public:
  /// Throws `InvalidInput`, with this name, if there are no rows.
  RowSource(const RowStore& store, const std::string& name);
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  /// This process's rows, which are numbered from `own().first` in the whole set.
  [[nodiscard]] const RowStore& store() const { return store_; }
  [[nodiscard]] Range own() const { return {first_, store_.rows()}; }
  /// The whole set's shape and type, without its data.
  [[nodiscard]] const MatrixView& shape() const { return shape_; }
  [[nodiscard]] Collective& collective() const { return *collective_; }

  [[nodiscard]] virtual bool is_divided() const { return false; }
  /// Copies some of this process's rows, ascending, to contiguous back-end memory.
  void copy_own(std::span<const std::int64_t> rows, std::byte* out) const;
  /// The same for any rows.
  virtual void copy(std::span<const std::int64_t> rows, std::byte* out) const {
    copy_own(rows, out);
  }
  /// A source like this one, in which each process has these rows instead. It is a collective.
  [[nodiscard]] virtual std::shared_ptr<const RowSource> with_rows(const RowStore& store,
                                                                   const std::string& name) const {
    return std::make_shared<RowSource>(store, name);
  }
  /// Words for an error message that help the caller find a row, if its number is not enough.
  [[nodiscard]] virtual std::string place_of(std::int64_t /*row*/) const { return ""; }

 protected:
  RowSource(RowStore store, const std::string& name, const MatrixView& shape, std::int64_t first,
            std::shared_ptr<Collective> collective);

 private:
  RowStore store_;
  MatrixView shape_;
  std::int64_t first_;
  std::shared_ptr<Collective> collective_;
};

}  // namespace hullscope::detail
