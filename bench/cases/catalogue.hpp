#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hullscope/matrix_view.hpp"

namespace hullscope::bench {

/// Raise it when a case's name comes to stand for other work, so that old results are refused.
inline constexpr int workload_version = 1;

/// Rows in one piece of memory, and whatever keeps them alive.
struct Held {
  std::shared_ptr<const void> owner;
  MatrixView view;

  [[nodiscard]] std::size_t bytes() const {
    return view.rows * view.columns * element_size(view.type);
  }
};

/// An input, and the jobs to time on it.
struct Workload {
  std::string name;
  std::function<Held()> train;
  /// Unset if no job needs test rows.
  std::function<Held()> test;
  std::vector<std::string> jobs;
  /// Whether it is sized to fill a big card.
  bool large = false;
};

std::vector<Workload> synthetic_workloads();

/// One for each pair NAME_train.npy and NAME_test.npy, and for each other .npy file, by name.
std::vector<Workload> workloads_in(const std::filesystem::path& folder);

/// Sixteen hexadecimal digits that tell one input from another.
std::string digest(const Held& train, const Held& test);

}  // namespace hullscope::bench
