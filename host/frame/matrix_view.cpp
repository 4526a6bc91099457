#include "hullscope/matrix_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "hullscope/errors.hpp"

namespace hullscope {
namespace {

std::string describe(const MatrixView& view) {
  constexpr std::array types{"float64", "float32", "float16", "bfloat16"};
  return fmt::format(
      "{} columns of {}{}", view.columns, types.at(static_cast<int>(view.type)),
      view.cuda_device == host_memory ? "" : fmt::format(" on cuda:{}", view.cuda_device));
}

}  // namespace

MatrixView concatenate(std::span<const MatrixView> shards) {
  if (shards.empty()) throw InvalidInput("there are no shards");
  const auto first = std::ranges::find_if(shards, &MatrixView::rows);
  if (first == shards.end()) return shards.front();
  MatrixView whole(nullptr, first->type, 0, first->columns, first->cuda_device);
  for (const MatrixView& shard : shards) {
    const std::ptrdiff_t index = &shard - shards.data();
    if (shard.rows < 0) throw InvalidInput(fmt::format("shard {} has {} rows", index, shard.rows));
    if (shard.rows > 0 && describe(shard) != describe(whole)) {
      throw InvalidInput(fmt::format("shard {} has {}, but shard {} has {}", index, describe(shard),
                                     first - shards.begin(), describe(whole)));
    }
    whole.rows += shard.rows;
  }
  whole.shards = shards.data();
  whole.shard_count = shards.size();
  return whole;
}

}  // namespace hullscope
