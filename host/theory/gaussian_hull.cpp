// The probability that a normal point of variance v is outside the hull of n standard normal points
// in d dimensions, from Kabluchko and Zaporozhets, "Absorption probabilities for Gaussian polytopes
// and regular spherical simplices" (2020). With r = v / (1 + k v), the terms of their series are
//
//     b_k = C(n, k) g_k(-r) g_{n-k}(r),     g_m(r) = E[Phi(sqrt(r) Z)^m] for a standard normal Z.
//
// The odd terms sum to 1/2, as do the even ones, and P(outside) = 2 (b_{d-1} + b_{d-3} + ...). Each
// g is found by quadrature, as a logarithm, because the terms can be far too small for float64.

#include "host/theory/gaussian_hull.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "host/base/assert.hpp"
#include "host/base/statistics.hpp"

namespace hullscope::detail {
namespace {

using Complex = std::complex<double>;
using std::numbers::ln2, std::numbers::pi, std::numbers::sqrt2;

/// A term below this fraction of a sum is lost in its rounding.
constexpr double negligible = 1e-18;

/// log C(n, k). For large n, a difference of log factorials would lose the digits of n log n.
double log_binomial(double n, double k) {
  k = std::min(k, n - k);
  const double rest = n - k;
  if (rest < 200) return log_factorial(n) - log_factorial(rest) - log_factorial(k);
  const auto stirling = [](double m) { return (1 - 1 / (30 * m * m)) / (12 * m); };
  return (rest + 0.5) * std::log1p(k / rest) + k * (std::log(n) - 1) + stirling(n) -
         stirling(rest) - log_factorial(k);
}

/// Faddeeva's w(z) = (i / pi) * integral of exp(-t^2) / (z - t), for Im z >= 0: the trapezoid rule
/// on nodes that straddle Re z, plus the pole's residue. It errs by about exp(-(pi / step)^2).
Complex faddeeva(Complex z) {
  constexpr double step = 0.5;
  constexpr int reach = 15;
  const double offset = std::fmod(z.real(), step) + step / 2;
  Complex sum = 0;
  for (int node = -reach; node <= reach; ++node) {
    const double t = offset + node * step;
    sum += std::exp(-t * t) / (z - t);
  }
  const Complex rule = Complex(0, step / pi) * sum;
  if (z.imag() >= pi / step) return rule;
  return rule + 2.0 * std::exp(-z * z) / (1 + std::exp(2 * pi * z.imag() / step));
}

/// Where a concave function is largest in [0, high].
double peak(const auto& function, double high) {
  double low = 0;
  for (int round = 0; round < 80; ++round) {
    const double third = (high - low) / 3;
    if (function(low + third) < function(high - third)) {
      low += third;
    } else {
      high -= third;
    }
  }
  return (low + high) / 2;
}

/// The log of the integral of Re exp(exponent(u)) / sqrt(2 pi) over the real line, for an integrand
/// whose modulus falls on both sides of a peak at 0, with no feature narrower than about `width`.
/// It is the trapezoid rule in t, where u = width sinh(t), with the step halved until it settles.
double log_integral(const auto& exponent, double width) {
  const double top = std::real(exponent(0.0));
  const auto sum_from = [&](double start, double stride) {
    double sum = 0;
    for (double t = start;; t += stride) {
      const auto value = std::exp(exponent(width * std::sinh(t)) - top) * std::cosh(t);
      if (!(std::abs(value) > negligible)) return sum;
      sum += std::real(value);
    }
  };
  double step = 0.25;
  double integral = step * (sum_from(0, step) + sum_from(-step, -step));
  for (int halving = 0; halving < 8; ++halving) {
    const double between = step * (sum_from(step / 2, step) + sum_from(-step / 2, -step));
    const bool settled = std::abs(between - integral) < 1e-10 * integral;
    integral = (integral + between) / 2;
    step /= 2;
    if (settled) break;
  }
  return top + std::log(integral * width / std::sqrt(2 * pi));
}

/// log g_m(r) for r >= 0.
double log_g_positive(double m, double r) {
  if (m == 0 || r == 0) return -m * ln2;
  const double root = std::sqrt(r);
  const auto exponent = [&](double x) {
    const double tail = std::erfc(std::abs(root * x) / sqrt2) / 2;
    return m * (x > 0 ? std::log1p(-tail) : std::log(tail)) - x * x / 2;
  };
  // Beyond the first bound the integrand is below its value at 0; beyond the second, Phi is 1.
  const double mode = peak(exponent, std::min(std::sqrt(2 * m), 40 / root));
  const double width = 1 / (std::hypot(1, root * mode) * std::max(1.0, root));
  return log_integral([&](double u) { return exponent(mode + u); }, width);
}

/// log g_k(-v / (1 + k v)), which is sqrt(1 + k v) 2^-k E[w(sqrt(v / 2) Z)^k]. On the real line
/// that integrand oscillates and cancels every digit, so the contour is moved up to pass through
/// its saddle point, which lies on the imaginary axis below sqrt(k).
double log_g_negative(double k, double variance) {
  if (k == 0 || variance == 0) return -k * ln2;
  const double root = std::sqrt(variance / 2);
  const auto exponent = [&](Complex t) { return k * std::log(faddeeva(root * t)) - t * t / 2.0; };
  const double saddle = peak([&](double c) { return -exponent({0, c}).real(); }, std::sqrt(k));
  return std::log1p(k * variance) / 2 - k * ln2 +
         log_integral(
             [&](double u) {
               return exponent({u, saddle});
             },
             1);
}

}  // namespace

LogProbabilities gaussian_hull_log_probabilities(std::int64_t n, std::int64_t d, double variance) {
  HULLSCOPE_ASSERT(d >= 1 && variance >= 0);
  if (n <= d) return {.inside = -std::numeric_limits<double>::infinity(), .outside = 0};
  const auto log_term = [&](std::int64_t index) {
    const auto k = static_cast<double>(index);
    const auto rest = static_cast<double>(n - index);
    return log_binomial(k + rest, k) + log_g_negative(k, variance) +
           log_g_positive(rest, variance / (1 + k * variance));
  };
  // The terms rise to one peak. Summing away from it gives the smaller probability, or one near a
  // half, so its complement loses nothing.
  const double below = log_term(d - 1);
  const double above = log_term(d + 1);
  const int direction = above < below ? 1 : -1;
  const double first = std::min(below, above);
  double sum = 1;
  for (std::int64_t k = d + 3 * direction; 0 <= k && k <= n; k += 2 * direction) {
    const double term = std::exp(log_term(k) - first);
    sum += term;
    if (term < negligible * sum) break;
  }
  const double summed = ln2 + first + std::log(sum);
  const double complement = std::log1p(-std::exp(summed));
  if (direction == 1) return {.inside = summed, .outside = complement};
  return {.inside = complement, .outside = summed};
}

}  // namespace hullscope::detail
