#pragma once

// Bodies of known volume, and distributions to resample, for hullscope-calibrate.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "hullscope/matrix_view.hpp"

namespace hullscope::bench {

/// float64 keeps the closed forms exact under a skewing map.
struct Points {
  int width = 0;
  std::vector<double> values;
  /// Of their hull, where that is known.
  double log_volume = 0;

  [[nodiscard]] std::size_t count() const { return values.size() / width; }
  [[nodiscard]] MatrixView view() const {
    return {values.data(), std::ssize(values) / width, width};
  }
};

struct Body {
  std::string family;
  std::string name;
  /// How many of every 200 seeds it gets; fewer for the slow ones.
  int seeds;
  std::function<Points()> make;
};

/// The bodies of one family are adjacent.
std::vector<Body> bodies();
/// Quick ones, for runs that a time limit ends.
std::vector<Body> bodies_to_interrupt();

struct Distribution {
  std::string name;
  int k;
  std::function<Points(std::uint64_t seed)> draw;
};

std::vector<Distribution> distributions();

}  // namespace hullscope::bench
