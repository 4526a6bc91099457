#pragma once

// The sizes past which a job is refused before any of its work. docs/reference/guarantees.md lists
// them.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace hullscope::detail {

inline constexpr std::int64_t most_rows = (std::int64_t{1} << 31) - 1;
inline constexpr std::int64_t most_columns = 1 << 20;
/// A solver indexes its working rows, about 2 width^2 values, with 32 bits.
inline constexpr int most_hull_columns = 16384;
inline constexpr int most_neighbours = 1 << 20;
/// Sums over all the rows stay finite.
inline constexpr double largest_value = 1e290;
/// How far a query's value may be from a training column's mean, in multiples of that column's
/// deviation. Its square then stays finite in every system of coordinates.
inline constexpr double farthest_query = 1e130;

/// Throws `InvalidInput` if there are more than `most_rows`.
void require_rows_within_limit(std::int64_t rows, std::string_view name);

/// What Linux's control groups allow. Docker, Kubernetes and Slurm set their limits there, and
/// neither the affinity mask nor /proc/meminfo shows them. Each is infinite if nothing limits it.
struct ContainerLimits {
  /// The CPU quota, which may be a fraction.
  double cores = std::numeric_limits<double>::infinity();
  double memory = std::numeric_limits<double>::infinity();
  /// The bytes of `memory` that are unused or hold file cache.
  double free_memory = std::numeric_limits<double>::infinity();
};

/// The tightest limits of the process's groups and of their ancestors, in cgroup version 1 or 2.
/// `root` is put before /proc and /sys.
ContainerLimits container_limits(const std::string& root = "");

/// The bytes that `ulimit -v` allows, or infinity.
double address_space_limit();

/// The machine's memory and swap, or less under a container's limit or `ulimit -v`.
std::size_t installed_memory();

/// What the system could give now without swapping, file cache included, within those limits.
std::size_t available_memory();

/// Throws `OutOfMemory` if `what` cannot fit. Linux would grant it piece by piece, and then kill
/// the process.
void require_host_memory(double bytes, std::string_view what);

}  // namespace hullscope::detail
