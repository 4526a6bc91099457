#pragma once

#include <algorithm>
#include <array>
#include <variant>

#include "tests/internal/mock/mock_device.hpp"
#include "tests/internal/teams/thread_lanes.hpp"

namespace hullscope::test {

/// Runs the first few items of a launch on two teams of threads, and returns how many. `kernel` is
/// a variant of pointers.
template <class Kernel>
std::size_t run_sample(DeviceMemory& memory, int team_size, const Kernel& kernel,
                       const detail::Launch& shape, std::span<const std::int64_t> items) {
  constexpr int teams = 2;
  const std::size_t count = std::min<std::size_t>(items.size(), 2 * teams);
  std::array<std::byte*, teams> scratch{};
  for (std::byte*& own : scratch) own = memory.allocate(shape.scratch_bytes);
  run_teams(teams, team_size, [&](int number, ThreadLanes lanes) {
    ThreadTeam team(lanes);
    for (std::size_t i = number; i < count; i += teams) {
      std::visit([&](const auto* body) { (*body)(team, items[i], scratch[number]); }, kernel);
    }
  });
  for (std::byte* own : scratch) memory.release(own, shape.scratch_bytes);
  return count;
}

/// Runs kernels in their cooperative form for a mock device, on two unordered teams of threads, so
/// that ThreadSanitizer sees races within an item, between a team's items, and between teams.
///
/// A barrier among threads takes many microseconds, so only a sample runs this way: a few items of
/// a launch, from launches that thin out as a kernel is used again and again.
class CooperativeRunner {
 public:
  /// Serves `device` from now on. It samples each of a kernel's first `launches` launches, and then
  /// one whenever their number has doubled.
  CooperativeRunner(MockDevice& device, int team_size, int launches);
  CooperativeRunner(const CooperativeRunner&) = delete;
  CooperativeRunner& operator=(const CooperativeRunner&) = delete;
  ~CooperativeRunner() { device_.runner = nullptr; }

  /// How many items it has run, by alternative of `AnyKernel`.
  [[nodiscard]] const auto& items_run() const { return items_run_; }

 private:
  std::size_t run(const detail::AnyKernel& kernel, const detail::Launch& shape,
                  std::span<const std::int64_t> items);

  MockDevice& device_;
  int team_size_;
  int launches_;
  std::array<std::size_t, std::variant_size_v<detail::AnyKernel>> items_run_{};
};

}  // namespace hullscope::test
