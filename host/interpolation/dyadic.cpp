// Schoolbook arithmetic, with Jebelean's exact division ("An algorithm for exact division", 1993),
// which finds the quotient from its lowest digit up and needs no trial digits.

#include "host/interpolation/dyadic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/base/assert.hpp"

namespace hullscope::detail {
namespace {

using Digits = std::vector<std::uint64_t>;
__extension__ using TwoDigits = unsigned __int128;

std::uint64_t low_digit(TwoDigits value) { return static_cast<std::uint64_t>(value); }
std::uint64_t high_digit(TwoDigits value) { return static_cast<std::uint64_t>(value >> 64U); }

/// Digit i of `digits` times 2^shift.
std::uint64_t shifted_digit(const Digits& digits, std::size_t shift, std::size_t i) {
  // An index below 0 wraps round to one that is past the end.
  const auto at = [&](std::size_t k) { return k < digits.size() ? digits[k] : 0; };
  const std::size_t k = i - shift / 64;
  return high_digit((TwoDigits{at(k)} << 64U | at(k - 1)) << (shift % 64));
}

/// The integer over 2^(64 (its length - 1)).
double leading_value(const Digits& digits) {
  const double next = digits.size() > 1 ? static_cast<double>(digits[digits.size() - 2]) : 0;
  return static_cast<double>(digits.back()) + next * 0x1p-64;
}

}  // namespace

Dyadic::Dyadic(double value) {
  HULLSCOPE_ASSERT(std::isfinite(value));
  if (value == 0) return;
  const double fraction = std::frexp(std::fabs(value), &exponent_);
  digits_ = {static_cast<std::uint64_t>(fraction * 0x1p53)};
  exponent_ -= 53;
  sign_ = value > 0 ? 1 : -1;
  normalise();
}

void Dyadic::normalise() {
  const auto lowest = std::ranges::find_if(digits_, [](std::uint64_t digit) { return digit != 0; });
  if (lowest == digits_.end()) {
    *this = {};
    return;
  }
  const unsigned bits = std::countr_zero(*lowest);
  exponent_ += static_cast<int>(64 * (lowest - digits_.begin()) + bits);
  digits_.erase(digits_.begin(), lowest);
  for (std::size_t i = 0; bits > 0 && i < digits_.size(); ++i) {
    const std::uint64_t above = i + 1 < digits_.size() ? digits_[i + 1] : 0;
    digits_[i] = digits_[i] >> bits | above << (64 - bits);
  }
  while (digits_.back() == 0) digits_.pop_back();
}

Dyadic Dyadic::sum(const Dyadic& a, const Dyadic& b, int sign) {
  if (sign == 0) return a;
  Dyadic total;
  total.exponent_ = a.sign_ == 0 ? b.exponent_ : std::min(a.exponent_, b.exponent_);
  const std::size_t a_shift = a.sign_ == 0 ? 0 : a.exponent_ - total.exponent_;
  const std::size_t b_shift = b.exponent_ - total.exponent_;
  total.digits_.resize(std::max(a.digits_.size() + a_shift / 64, b.digits_.size() + b_shift / 64) +
                       1);
  // This is |b| + |a| or |b| - |a|, in two's complement.
  const bool subtracts = a.sign_ != sign;
  std::uint64_t carry = subtracts ? 1 : 0;
  for (std::size_t i = 0; i < total.digits_.size(); ++i) {
    const std::uint64_t term = shifted_digit(a.digits_, a_shift, i);
    const TwoDigits digit =
        TwoDigits{shifted_digit(b.digits_, b_shift, i)} + (subtracts ? ~term : term) + carry;
    total.digits_[i] = low_digit(digit);
    carry = high_digit(digit);
  }
  total.sign_ = sign;
  if (subtracts && carry == 0) {
    total.negate();
    carry = 1;
    for (std::uint64_t& digit : total.digits_) {
      digit = ~digit + carry;
      if (digit != 0) carry = 0;
    }
  }
  total.normalise();
  return total;
}

Dyadic operator*(const Dyadic& a, const Dyadic& b) {
  Dyadic product;
  if (a.sign_ == 0 || b.sign_ == 0) return product;
  product.sign_ = a.sign_ * b.sign_;
  product.exponent_ = a.exponent_ + b.exponent_;
  product.digits_.resize(a.digits_.size() + b.digits_.size());
  for (std::size_t i = 0; i < a.digits_.size(); ++i) {
    std::uint64_t carry = 0;
    for (std::size_t j = 0; j < b.digits_.size(); ++j) {
      const TwoDigits digit =
          TwoDigits{a.digits_[i]} * b.digits_[j] + product.digits_[i + j] + carry;
      product.digits_[i + j] = low_digit(digit);
      carry = high_digit(digit);
    }
    product.digits_[i + b.digits_.size()] = carry;
  }
  if (product.digits_.back() == 0) product.digits_.pop_back();
  return product;
}

Dyadic exact_quotient(Dyadic a, const Dyadic& b) {
  HULLSCOPE_ASSERT(b.sign_ != 0);
  if (a.sign_ == 0) return a;
  // An odd number is its own inverse modulo 8, and each of Newton's steps doubles the right bits.
  std::uint64_t reciprocal = b.digits_[0];
  for (int step = 0; step < 5; ++step) reciprocal *= 2 - b.digits_[0] * reciprocal;
  HULLSCOPE_ASSERT(a.digits_.size() >= b.digits_.size());
  Digits& rest = a.digits_;
  rest.resize(rest.size() - b.digits_.size() + 1);
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const std::uint64_t digit = rest[i] * reciprocal;
    std::uint64_t borrow = 0;
    for (std::size_t j = 0; i + j < rest.size(); ++j) {
      const TwoDigits taken = TwoDigits{digit} * (j < b.digits_.size() ? b.digits_[j] : 0) + borrow;
      borrow = high_digit(taken) + (rest[i + j] < low_digit(taken) ? 1 : 0);
      rest[i + j] -= low_digit(taken);
    }
    rest[i] = digit;
  }
  a.sign_ *= b.sign_;
  a.exponent_ -= b.exponent_;
  a.normalise();
  return a;
}

double ratio(const Dyadic& a, const Dyadic& b) {
  if (a.sign_ == 0) return 0;
  const auto longer = static_cast<int>(std::ssize(a.digits_) - std::ssize(b.digits_));
  return std::ldexp(a.sign_ * b.sign_ * leading_value(a.digits_) / leading_value(b.digits_),
                    a.exponent_ - b.exponent_ + 64 * longer);
}

}  // namespace hullscope::detail
