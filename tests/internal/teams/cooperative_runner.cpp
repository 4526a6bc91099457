#include "tests/internal/teams/cooperative_runner.hpp"

#include <bit>

#include "host/kernels/all.hpp"

namespace hullscope::test {

CooperativeRunner::CooperativeRunner(MockDevice& device, int team_size, int launches)
    : device_(device), team_size_(team_size), launches_(launches) {
  device_.runner = [this](const auto&... arguments) { return run(arguments...); };
}

std::size_t CooperativeRunner::run(const detail::AnyKernel& kernel, const detail::Launch& shape,
                                   std::span<const std::int64_t> items) {
  const int launch = device_.counts().launches[kernel.index()];
  if (launch > launches_ && !std::has_single_bit(static_cast<unsigned>(launch))) return 0;
  const std::size_t count = run_sample(device_.memory(), team_size_, kernel, shape, items);
  items_run_[kernel.index()] += count;
  return count;
}

}  // namespace hullscope::test
