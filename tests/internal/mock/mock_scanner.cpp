#include "tests/internal/mock/mock_scanner.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "tests/internal/score_range.hpp"

namespace hullscope::test {
namespace {

using detail::float_infinity;
using detail::ScanRequest;
using detail::ScanRows;

std::vector<float> rounded_to_float16(std::span<const float> values) {
  std::vector<float> rounded;
  for (const float value : values) {
    EXPECT_LE(std::fabs(value), detail::largest_scan_value) << "a scan was given this value";
    const float step = std::ldexp(1.0F, std::max(std::ilogb(value), -14) - 10);
    rounded.push_back(std::nearbyint(value / step) * step);
  }
  return rounded;
}

/// Which way one query's scores are pushed.
enum class Push { nowhere, down, up, at_random, best_down_others_up, kinds };

class MockScanner final : public detail::Scanner {
 public:
  MockScanner(MockDevice& device, const ScanRows& rows)
      : device_(device), rows_(rows), error_(device.scan_error(rows.width)) {
    const DeviceMemory::Access access(device_.memory());
    require_rows();
    halves_ = rounded_to_float16({rows.values, std::size_t{1} * rows.count * rows.width});
    for (int i = 0; i < rows.count; ++i) lengths_.push_back(length_of(row(i), rows.width));
  }

  void scan(const ScanRequest& request) override {
    device_.begin_operation();
    require_rows();
    require_request(request);
    {
      const DeviceMemory::Access access(device_.memory());
      for (int query = 0; query < request.count; ++query) answer(request, query);
    }
    if (request.progress) request.progress(1);
  }

  [[nodiscard]] bool wants_both_ways(int /*keep*/) override { return rows_.width % 2 == 0; }

 private:
  /// A score and its row.
  using Scored = std::pair<long double, int>;

  [[nodiscard]] const float* row(std::ptrdiff_t i) const { return rows_.values + i * rows_.width; }

  template <class T>
  void require(const T* values, std::size_t count, const char* what) const {
    device_.memory().require(values, count * sizeof(T), what);
  }

  void require_rows() const {
    const std::size_t count = rows_.count;
    require(rows_.values, count * rows_.width, "a scanner's rows");
    if (rows_.bias != nullptr) require(rows_.bias, count, "a scanner's bias");
    if (rows_.dropped != nullptr) require(rows_.dropped, count, "a scanner's mask");
  }

  void require_request(const ScanRequest& request) const {
    const std::size_t count = request.count;
    require(request.queries, count * rows_.width, "a scan's queries");
    require(request.lists.rows, count * request.lists.keep, "a scan's lists");
    if (request.lists.scores != nullptr)
      require(request.lists.scores, count * request.lists.keep, "a scan's scores");
    require(request.lists.counts, count, "a scan's counts");
    require(request.lists.ceilings, count, "a scan's ceilings");
    if (request.thresholds != nullptr) require(request.thresholds, count, "a scan's thresholds");
    if (request.sufficient != nullptr) require(request.sufficient, count, "a scan's targets");
  }

  /// The rows that are not dropped, in order.
  std::vector<Scored> scores(const float* query, int keep) {
    const int width = rows_.width;
    const std::vector<float> half = rounded_to_float16({query, static_cast<std::size_t>(width)});
    const auto bias = [&](int i) { return rows_.bias != nullptr ? rows_.bias + i : nullptr; };
    std::vector<Scored> scored;
    for (int i = 0; i < rows_.count; ++i) {
      if (rows_.dropped != nullptr && rows_.dropped[i] != 0) continue;
      scored.emplace_back(
          exact_score(half.data(), &halves_[std::size_t{1} * i * width], width, bias(i)), i);
    }
    const auto push = static_cast<Push>(device_.random()() % static_cast<int>(Push::kinds));
    if (push == Push::nowhere || scored.empty()) return scored;

    std::vector<Scored> ranked = scored;
    const auto last_of_best = ranked.begin() + std::min<int>(keep, std::ssize(ranked)) / 2;
    std::ranges::nth_element(ranked, last_of_best, std::greater());
    const ScanVector asked{query, length_of(query, width)};
    for (auto& [score, i] : scored) {
      const ScoreRange range = score_range(error_, asked, {row(i), lengths_[i]}, width, bias(i));
      const bool down = push == Push::down ||
                        (push == Push::at_random && device_.random()() % 2 == 0) ||
                        (push == Push::best_down_others_up && score >= last_of_best->first);
      // Not quite all the way: the caller's rounding to float32 has used a little of the bound.
      score += 0.99L * ((down ? range.low : range.high) - score);
    }
    return scored;
  }

  /// Cuts the rows off where the quota is met, and says whether it was.
  static bool stop_early(std::vector<Scored>& scored, float sufficient, int quota) {
    for (std::size_t seen = 0; seen < scored.size(); ++seen) {
      if (scored[seen].first > sufficient && --quota == 0) {
        scored.resize(seen + 1);
        return true;
      }
    }
    return false;
  }

  void answer(const ScanRequest& request, std::ptrdiff_t query) {
    const detail::ScanLists& lists = request.lists;
    int* listed = lists.rows + query * lists.keep;
    int& count = lists.counts[query] = 0;
    float& ceiling = lists.ceilings[query] = float_infinity;
    device_.memory().poison(reinterpret_cast<std::byte*>(listed), sizeof(int) * lists.keep);
    if (std::bernoulli_distribution(device_.options().overflow_share)(device_.random())) {
      ++device_.counts().overflows;
      return;
    }

    std::vector<Scored> scored = scores(request.queries + query * rows_.width, lists.keep);
    const bool stopped = request.sufficient != nullptr &&
                         stop_early(scored, request.sufficient[query], request.quota);
    const int most = std::min<int>(lists.keep, std::ssize(scored));
    std::ranges::partial_sort(scored, scored.begin() + std::min<int>(most + 1, std::ssize(scored)),
                              std::greater());
    const float threshold =
        request.thresholds != nullptr ? request.thresholds[query] : -float_infinity;
    for (; count < most && scored[count].first >= threshold; ++count) {
      listed[count] = scored[count].second;
      if (lists.scores != nullptr)
        lists.scores[query * lists.keep + count] = static_cast<float>(scored[count].first);
    }
    if (stopped) {
      ++device_.counts().early_stops;
    } else {
      ceiling =
          count < std::ssize(scored) ? static_cast<float>(scored[count].first) : -float_infinity;
    }
  }

  MockDevice& device_;
  ScanRows rows_;
  detail::ScanError error_;
  std::vector<float> halves_;
  std::vector<double> lengths_;
};

}  // namespace

std::unique_ptr<detail::Scanner> make_mock_scanner(MockDevice& device, const ScanRows& rows) {
  ++device.counts().scanners;
  return std::make_unique<MockScanner>(device, rows);
}

}  // namespace hullscope::test
