#include "host/base/spline.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/base/assert.hpp"

namespace hullscope::detail {
namespace {

/// The spline's second derivative at each knot.
std::vector<double> curvatures(std::span<const double> x, std::span<const double> y) {
  const std::size_t last = x.size() - 1;
  const auto step = [&](std::size_t i) { return x[i + 1] - x[i]; };
  const auto bend = [&](std::size_t i) {
    return 6 * ((y[i + 1] - y[i]) / step(i) - (y[i] - y[i - 1]) / step(i - 1));
  };
  std::vector<double> found(x.size(), last == 2 ? bend(1) / (3 * (x[2] - x[0])) : 0);
  if (last < 3) return found;

  // The slope is continuous at each inner knot, which gives a tridiagonal system.
  std::vector<double> below(last);
  std::vector<double> diagonal(last);
  std::vector<double> above(last);
  for (std::size_t i = 1; i < last; ++i) {
    below[i] = step(i - 1);
    above[i] = step(i);
    diagonal[i] = 2 * (below[i] + above[i]);
    found[i] = bend(i);
  }
  // The two pieces at each end are one cubic, so the end's curvature follows from the next two.
  const double left = step(0) / step(1);
  const double right = step(last - 1) / step(last - 2);
  diagonal[1] += step(0) * (1 + left);
  above[1] -= step(0) * left;
  diagonal[last - 1] += step(last - 1) * (1 + right);
  below[last - 1] -= step(last - 1) * right;
  for (std::size_t i = 2; i < last; ++i) {
    const double factor = below[i] / diagonal[i - 1];
    diagonal[i] -= factor * above[i - 1];
    found[i] -= factor * found[i - 1];
  }
  for (std::size_t i = last - 1; i > 0; --i) {
    found[i] = (found[i] - above[i] * found[i + 1]) / diagonal[i];
  }
  found[0] = found[1] + left * (found[1] - found[2]);
  found[last] = found[last - 1] + right * (found[last - 1] - found[last - 2]);
  return found;
}

}  // namespace

double minimum_of_spline(std::span<const double> x, std::span<const double> y) {
  HULLSCOPE_ASSERT(x.size() >= 2 && x.size() == y.size());
  const std::vector<double> second = curvatures(x, y);
  const std::size_t lowest = std::ranges::min_element(y) - y.begin();
  double place = x[lowest];
  double least = y[lowest];
  for (std::size_t i = lowest > 0 ? lowest - 1 : 0; i <= lowest && i + 1 < x.size(); ++i) {
    // The piece is y + a t + b t^2 + c t^3, where t is the distance from its left knot.
    const double step = x[i + 1] - x[i];
    const double a = (y[i + 1] - y[i]) / step - step * (2 * second[i] + second[i + 1]) / 6;
    const double b = second[i] / 2;
    const double c = (second[i + 1] - second[i]) / (6 * step);
    const double t = -a / (b + std::sqrt(b * b - 3 * a * c));
    const double value = y[i] + t * (a + t * (b + t * c));
    if (t > 0 && t < step && value < least) {
      place = x[i] + t;
      least = value;
    }
  }
  return place;
}

}  // namespace hullscope::detail
