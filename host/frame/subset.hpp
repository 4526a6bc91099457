#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/frame/dataset.hpp"

namespace hullscope::detail {

/// A copy of some rows of a data set, in their own type, in the back end's memory.
class Subset {
 public:
  /// `rows` is ascending.
  Subset(const Dataset& data, std::span<const std::int64_t> rows);

  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  Buffer<std::byte> values_;
  MatrixView view_;
};

/// The first `count` of a random order of the numbers below `rows`. Each `stream` has its own.
std::vector<std::int64_t> random_rows(std::int64_t rows, std::int64_t count, std::uint64_t seed,
                                      std::uint32_t stream = 0);

}  // namespace hullscope::detail
