#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace hullscope::detail {

/// Row numbers with repeats, as places among the distinct ones, so that each row is fetched once.
struct DistinctNumbers {
  /// Ascending.
  std::vector<std::int64_t> distinct;
  /// -1 for a negative number.
  std::vector<int> places;

  explicit DistinctNumbers(std::span<const std::int64_t> numbers) : places(numbers.size(), -1) {
    const std::int64_t end = numbers.empty() ? 0 : std::ranges::max(numbers) + 1;
    if (end / 256 > std::ssize(numbers)) {
      by_sorting(numbers);
    } else {
      by_marking(numbers, end);
    }
  }

 private:
  void by_sorting(std::span<const std::int64_t> numbers) {
    distinct.assign(numbers.begin(), numbers.end());
    std::erase_if(distinct, [](std::int64_t number) { return number < 0; });
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] < 0) continue;
      places[i] =
          static_cast<int>(std::ranges::lower_bound(distinct, numbers[i]) - distinct.begin());
    }
  }

  void by_marking(std::span<const std::int64_t> numbers, std::int64_t end) {
    const auto bit_of = [](std::uint64_t number) { return std::uint64_t{1} << (number % 64); };
    std::vector<std::uint64_t> words((end + 63) / 64);
    for (const std::int64_t number : numbers) {
      if (number >= 0) words[number / 64] |= bit_of(number);
    }
    std::vector<int> before(words.size());
    for (std::int64_t word = 0; word < std::ssize(words); ++word) {
      before[word] = static_cast<int>(distinct.size());
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        distinct.push_back(64 * word + std::countr_zero(bits));
      }
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] < 0) continue;
      const std::int64_t word = numbers[i] / 64;
      places[i] = before[word] + std::popcount(words[word] & (bit_of(numbers[i]) - 1));
    }
  }
};

}  // namespace hullscope::detail
