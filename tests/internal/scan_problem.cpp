#include "tests/internal/scan_problem.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <span>

#include "host/backend/buffer.hpp"
#include "tests/internal/score_range.hpp"

namespace hullscope::test {
namespace {

using detail::Buffer;
using detail::float_infinity;

/// Fills the outputs before a scan. It is no row, no count and no true ceiling.
constexpr int unwritten = -0x7a7a7a7a;

/// A problem's values as a scan receives them, with the range of each score.
class Scores {
 public:
  Scores(const ScanProblem& problem, const detail::ScanError& error)
      : problem_(problem),
        error_(error),
        width_(problem.rows.columns),
        rows_(problem.rows.values.begin(), problem.rows.values.end()),
        queries_(problem.queries.values.begin(), problem.queries.values.end()) {
    if (queries_.empty()) queries_ = rows_;
    for (std::size_t i = 0; i < rows_.size(); i += width_) {
      lengths_.push_back(length_of(&rows_[i], width_));
    }
  }

  [[nodiscard]] const std::vector<float>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<float>& queries() const { return queries_; }
  [[nodiscard]] int query_count() const { return static_cast<int>(queries_.size()) / width_; }

  /// By row; minus infinity for a dropped one.
  [[nodiscard]] std::vector<ScoreRange> of(std::size_t query) const {
    const float* values = &queries_[query * width_];
    const ScanVector asked{values, length_of(values, width_)};
    std::vector<ScoreRange> ranges(lengths_.size(), {-float_infinity, -float_infinity});
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (!problem_.dropped.empty() && problem_.dropped[i] != 0) continue;
      ranges[i] = score_range(error_, asked, {&rows_[i * width_], lengths_[i]}, width_,
                              problem_.bias.empty() ? nullptr : &problem_.bias[i]);
    }
    return ranges;
  }

 private:
  const ScanProblem& problem_;
  detail::ScanError error_;
  int width_;
  std::vector<float> rows_;
  std::vector<float> queries_;
  std::vector<double> lengths_;
};

long double high_at_rank(std::vector<ScoreRange> ranges, int rank) {
  if (rank >= std::ssize(ranges)) return -float_infinity;
  std::ranges::nth_element(ranges, ranges.begin() + rank, std::greater(), &ScoreRange::high);
  return ranges[rank].high;
}

struct Answer {
  std::span<const int> listed;
  const float* scores;
  float ceiling;
};

testing::AssertionResult is_truthful(Answer answer, const std::vector<ScoreRange>& ranges) {
  std::vector<bool> listed(ranges.size());
  long double lowest_so_far = float_infinity;
  for (std::size_t slot = 0; slot < answer.listed.size(); ++slot) {
    const int row = answer.listed[slot];
    if (row < 0 || row >= std::ssize(ranges) || listed[row] || std::isinf(ranges[row].high)) {
      return testing::AssertionFailure() << "row " << row << " is invalid, repeated or dropped";
    }
    if (ranges[row].low > lowest_so_far) {
      return testing::AssertionFailure() << "row " << row << " is listed after a worse one";
    }
    const float score = answer.scores[slot];
    if (!(score >= ranges[row].low &&
          score <= ranges[row].high + 1e-6 * std::fabs(score) + 1e-30) ||
        (slot > 0 && score > answer.scores[slot - 1])) {
      return testing::AssertionFailure() << "row " << row << " cannot have the score " << score;
    }
    listed[row] = true;
    lowest_so_far = std::min(lowest_so_far, ranges[row].high);
  }
  for (std::size_t row = 0; row < ranges.size(); ++row) {
    if (listed[row] || ranges[row].low <= answer.ceiling) continue;
    return testing::AssertionFailure() << "unlisted row " << row << " scores at least "
                                       << ranges[row].low << ", above " << answer.ceiling;
  }
  return testing::AssertionSuccess();
}

/// A true ceiling this low implies that the best rows are listed.
bool is_sharp(Answer answer, const std::vector<ScoreRange>& ranges, const ScanProblem& problem,
              int query) {
  if (answer.ceiling == float_infinity) {
    return !problem.sufficient.empty() && std::ranges::count_if(answer.listed, [&](int row) {
                                            return ranges[row].high > problem.sufficient[query];
                                          }) >= problem.quota;
  }
  const int count = static_cast<int>(answer.listed.size());
  if (std::isinf(high_at_rank(ranges, count))) return answer.ceiling == -float_infinity;
  const double threshold = problem.thresholds.empty() ? -float_infinity : problem.thresholds[query];
  const double needed = std::max<double>(high_at_rank(ranges, problem.keep - 1), threshold);
  return answer.ceiling <= needed + 1e-6 * std::fabs(needed) + 1e-30;
}

/// The lists of a scan, with room for one more query, which must stay unwritten.
struct Outputs {
  Outputs(detail::Backend& backend, std::size_t queries, int keep)
      : rows(backend, std::vector((queries + 1) * keep, unwritten)),
        scores(backend, (queries + 1) * keep),
        counts(backend, std::vector(queries + 1, unwritten)),
        ceilings(backend, std::vector(queries + 1, detail::bits_as<float>(unwritten))) {}

  Buffer<int> rows;
  Buffer<float> scores;
  Buffer<int> counts;
  Buffer<float> ceilings;
};

void judge(const ScanProblem& problem, const Scores& scores, const Outputs& outputs, int queries,
           int& sharp) {
  const std::size_t keep = problem.keep;
  const std::vector<int> rows = outputs.rows.download();
  const std::vector<float> listed_scores = outputs.scores.download();
  const std::vector<int> counts = outputs.counts.download();
  const std::vector<float> ceilings = outputs.ceilings.download();
  ASSERT_EQ(std::ranges::count(std::span(rows).last(keep), unwritten), problem.keep);
  ASSERT_EQ(counts.back(), unwritten);
  ASSERT_EQ(detail::bits_as<int>(ceilings.back()), unwritten);
  for (int query = 0; query < queries; query += problem.judged_every) {
    ASSERT_TRUE(counts[query] >= 0 && counts[query] <= problem.keep) << "query " << query;
    const Answer answer{std::span(rows).subspan(query * keep, counts[query]),
                        &listed_scores[query * keep], ceilings[query]};
    const std::vector<ScoreRange> ranges = scores.of(query);
    ASSERT_TRUE(is_truthful(answer, ranges)) << "query " << query;
    if (is_sharp(answer, ranges, problem, query)) ++sharp;
  }
}

}  // namespace

double check_scan(detail::Backend& backend, const ScanProblem& problem) {
  const Scores scores(problem, backend.scan_error(problem.rows.columns));
  const Buffer<float> rows(backend, scores.rows());
  const Buffer<float> queries(backend, scores.queries());
  const Buffer<float> bias(backend, problem.bias);
  const Buffer<std::uint8_t> dropped(backend, problem.dropped);
  const Buffer<float> thresholds(backend, problem.thresholds);
  const Buffer<float> sufficient(backend, problem.sufficient);
  const auto scanner = backend.make_scanner({rows.data(), problem.rows.rows, problem.rows.columns,
                                             bias.data(), dropped.data(), problem.prunable});

  int sharp = 0;
  int asked = 0;
  for (const int count : {std::min(scores.query_count(), 3), scores.query_count()}) {
    const Outputs outputs(backend, count, problem.keep);
    scanner->scan({.queries = problem.queries.rows == 0 ? rows.data() : queries.data(),
                   .count = count,
                   .thresholds = thresholds.data(),
                   .sufficient = sufficient.data(),
                   .quota = problem.quota,
                   .lists = {outputs.rows.data(), outputs.counts.data(), outputs.ceilings.data(),
                             problem.keep, outputs.scores.data()}});
    judge(problem, scores, outputs, count, sharp);
    asked += detail::divide_up(count, problem.judged_every);
  }
  return static_cast<double>(sharp) / asked;
}

std::vector<float> scores_at_rank(const ScanProblem& problem, int rank) {
  const Scores exact(problem, {});
  std::vector<float> scores(exact.query_count());
  for (std::size_t query = 0; query < scores.size(); ++query) {
    scores[query] = static_cast<float>(high_at_rank(exact.of(query), rank));
  }
  return scores;
}

}  // namespace hullscope::test
