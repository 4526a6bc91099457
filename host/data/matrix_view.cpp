#include "hullscope/matrix_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "hullscope/errors.hpp"
#include "hullscope/shards.hpp"

namespace hullscope {
namespace {

std::string describe_layout(const MatrixView& view) {
  constexpr std::array types{"float64", "float32", "float16", "bfloat16"};
  return fmt::format(
      "{} columns of {}{}", view.columns, types.at(static_cast<int>(view.type)),
      view.cuda_device == host_memory ? "" : fmt::format(" on cuda:{}", view.cuda_device));
}

}  // namespace

MatrixView concatenate(std::span<const MatrixView> shards) { return concatenate(shards, {}); }

MatrixView concatenate(std::span<const MatrixView> shards, std::span<const std::string> names) {
  const auto name = [&](const MatrixView& shard) {
    const std::ptrdiff_t index = &shard - shards.data();
    return index < std::ssize(names) ? names[index] : fmt::format("shard {}", index);
  };
  if (shards.empty()) throw InvalidInput("there are no shards");
  const auto first = std::ranges::find_if(shards, &MatrixView::rows);
  if (first == shards.end()) return shards.front();
  MatrixView whole(nullptr, first->type, 0, first->columns, first->cuda_device);
  for (const MatrixView& shard : shards) {
    if (shard.rows < 0) throw InvalidInput(fmt::format("{} has {} rows", name(shard), shard.rows));
    if (shard.rows > 0 && describe_layout(shard) != describe_layout(whole)) {
      throw InvalidInput(fmt::format("{} has {}, but {} has {}", name(shard),
                                     describe_layout(shard), name(*first), describe_layout(whole)));
    }
    whole.rows += shard.rows;
  }
  whole.shards = shards.data();
  whole.shard_count = shards.size();
  return whole;
}

}  // namespace hullscope
