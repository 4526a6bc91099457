#pragma once

#include <cstdint>
#include <vector>

namespace hullscope::detail {

/// An integer of any length times a power of two. Every finite double is one, and sums and
/// products are exact.
class Dyadic {
 public:
  Dyadic() = default;
  explicit Dyadic(double value);

  /// -1, 0 or 1.
  [[nodiscard]] int sign() const { return sign_; }
  void negate() { sign_ = -sign_; }

  friend Dyadic operator+(const Dyadic& a, const Dyadic& b) { return sum(a, b, b.sign_); }
  friend Dyadic operator-(const Dyadic& a, const Dyadic& b) { return sum(a, b, -b.sign_); }
  friend Dyadic operator*(const Dyadic& a, const Dyadic& b);
  /// The quotient, which must be a dyadic number itself.
  friend Dyadic exact_quotient(Dyadic a, const Dyadic& b);
  /// a / b, to within 6 roundings.
  friend double ratio(const Dyadic& a, const Dyadic& b);

 private:
  /// a + sign |b|.
  static Dyadic sum(const Dyadic& a, const Dyadic& b, int sign);
  void normalise();

  /// The integer's digits in base 2^64, lowest first. It is odd, or has no digits.
  std::vector<std::uint64_t> digits_;
  int exponent_ = 0;
  int sign_ = 0;
};

}  // namespace hullscope::detail
