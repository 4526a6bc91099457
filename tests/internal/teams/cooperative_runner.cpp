#include "tests/internal/teams/cooperative_runner.hpp"

#include <algorithm>
#include <bit>

#include "host/kernels/all.hpp"
#include "tests/internal/teams/thread_lanes.hpp"

namespace hullscope::test {
namespace {

constexpr int teams = 2;
constexpr std::size_t items_per_launch = 2 * teams;

}  // namespace

CooperativeRunner::CooperativeRunner(MockDevice& device, int team_size, int launches)
    : device_(device), team_size_(team_size), launches_(launches) {
  device_.runner = [this](const auto&... arguments) { return run(arguments...); };
}

std::size_t CooperativeRunner::run(const detail::AnyKernel& kernel, const detail::Launch& shape,
                                   std::span<const std::int64_t> items) {
  const int launch = device_.counts().launches[kernel.index()];
  if (launch > launches_ && !std::has_single_bit(static_cast<unsigned>(launch))) return 0;
  const std::size_t count = std::min(items.size(), items_per_launch);
  std::array<std::byte*, teams> scratch{};
  for (std::byte*& own : scratch) own = device_.memory().allocate(shape.scratch_bytes);
  run_teams(teams, team_size_, [&](int number, ThreadLanes lanes) {
    ThreadTeam team(lanes);
    for (std::size_t i = number; i < count; i += teams) {
      std::visit([&](const auto* body) { (*body)(team, items[i], scratch[number]); }, kernel);
    }
  });
  for (std::byte* own : scratch) device_.memory().release(own, shape.scratch_bytes);
  items_run_[kernel.index()] += count;
  return count;
}

}  // namespace hullscope::test
