#include "host/data/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>
#include <utility>

#include "host/data/distinct_numbers.hpp"
#include "host/kernels/match_rows.hpp"

namespace hullscope::detail {
namespace {

/// Runs `MatchRows`.
class Matcher {
 public:
  explicit Matcher(const Dataset& data) : backend_(data.backend()) {
    std::vector<double> weights;
    for (const Column& column : data.columns()) {
      weights.push_back(std::sin(static_cast<double>(weights.size() + 1)) /
                        std::max(column.magnitude, 1e-290));
    }
    weights_ = Buffer<double>(backend_, weights);
  }

  [[nodiscard]] std::vector<double> operator()(const RowBlock& rows, const RowBlock& others = {},
                                               const Buffer<int>& picks = {}) const {
    const Buffer<double> out(backend_, rows.count);
    backend_.launch(MatchRows{rows, others, picks.data(), weights_.data(), out.data()},
                    {rows.count});
    return out.download();
  }

 private:
  Backend& backend_;
  Buffer<double> weights_;
};

/// If an eighth of the rows are repeats, a sample this large has about six or more. It is a
/// collective.
bool sample_has_repeats(const Dataset& data, const Matcher& match) {
  std::vector<std::int64_t> picks(static_cast<std::size_t>(7 * std::sqrt(data.rows())));
  std::minstd_rand random(data.rows());
  std::ranges::generate(picks, [&] { return static_cast<std::int64_t>(random()) % data.rows(); });
  picks = DistinctNumbers(picks).distinct;
  std::erase_if(
      picks, [own = data.own()](std::int64_t row) { return row < own.first || row >= own.end(); });
  const std::size_t size = data.backend().batch_size(std::ssize(picks), data.stored_bytes() + 32);
  std::vector<double> hashes;
  for (std::size_t first = 0; first < picks.size(); first += size) {
    const HeldRows rows = data.take_own({&picks[first], std::min(size, picks.size() - first)});
    std::ranges::copy(match(rows.block), std::back_inserter(hashes));
  }
  hashes = data.collective().concatenate(std::move(hashes));
  std::ranges::sort(hashes);
  return hashes.end() - std::unique(hashes.begin(), hashes.end()) >= 3;
}

/// Each row's hash and number, in ascending order.
using RowHashes = std::vector<std::pair<double, std::int64_t>>;

/// It is a collective.
RowHashes sorted_hashes(const Dataset& data, const Matcher& match) {
  std::vector<double> hashes;
  data.in_slices(sizeof(double), [&](const RowBlock& rows) {
    std::ranges::copy(match(rows), std::back_inserter(hashes));
  });
  hashes = data.collective().concatenate(std::move(hashes));
  RowHashes keyed(hashes.size());
  for (std::int64_t row = 0; row < std::ssize(hashes); ++row) keyed[row] = {hashes[row], row};
  std::ranges::sort(keyed);
  return keyed;
}

/// For each row, the first row that is found to equal it. It is a collective.
std::vector<int> first_copies(const Dataset& data, const Matcher& match) {
  Backend& backend = data.backend();
  const auto keyed = sorted_hashes(data, match);
  std::vector<std::int64_t> likely(keyed.size());
  for (std::size_t i = 0; i < keyed.size(); ++i) {
    const bool same = i > 0 && keyed[i].first == keyed[i - 1].first;
    likely[keyed[i].second] = same ? likely[keyed[i - 1].second] : keyed[i].second;
  }

  std::vector<int> firsts;
  data.in_slices(4 * data.stored_bytes() + 16, [&](const RowBlock& rows) {
    const DistinctNumbers others({&likely[rows.first], std::size_t(rows.count)});
    const std::vector<double> differences =
        match(rows, data.take(others.distinct).block, Buffer<int>(backend, others.places));
    for (std::int64_t row = rows.first; const double different : differences) {
      firsts.push_back(static_cast<int>(different != 0 ? row : likely[row]));
      ++row;
    }
  });
  return data.collective().concatenate(std::move(firsts));
}

}  // namespace

Repeats find_repeats(const Dataset& data) {
  const auto rows = static_cast<int>(data.rows());
  const std::vector<int> firsts = first_copies(data, Matcher(data));
  Repeats repeats;
  for (int row = 0; row < rows; ++row) {
    repeats.places.push_back(firsts[row] < row ? repeats.places[firsts[row]]
                                               : static_cast<int>(repeats.originals.size()));
    if (firsts[row] == row) repeats.originals.push_back(row);
  }
  return repeats;
}

std::optional<Repeats> find_many_repeats(const Dataset& data) {
  if (!sample_has_repeats(data, Matcher(data))) return std::nullopt;
  Repeats repeats = find_repeats(data);
  if (data.rows() - std::ssize(repeats.originals) < data.rows() / 8) return std::nullopt;
  return repeats;
}

std::vector<bool> find_copies(TrainingSet& set, const Dataset& queries) {
  const Dataset& data = set.data();
  std::vector<bool> copies(queries.rows());
  if (queries.type() != data.type()) return copies;
  Backend& backend = data.backend();
  const Matcher match(data);
  const auto hash_rows = [&] { return sorted_hashes(data, match); };
  const RowHashes for_one_call = data.expects_many_calls() ? RowHashes() : hash_rows();
  const RowHashes& keyed =
      data.expects_many_calls() ? set.cache().keep({}, hash_rows) : for_one_call;
  std::vector<std::int64_t> asked;
  std::vector<std::int64_t> likely;
  queries.in_slices(sizeof(double), [&](const RowBlock& rows) {
    for (std::int64_t query = rows.first; const double hash : match(rows)) {
      const auto found =
          std::ranges::lower_bound(keyed, hash, {}, [](auto one) { return one.first; });
      if (found != keyed.end() && found->first == hash) {
        asked.push_back(query);
        likely.push_back(found->second);
      }
      ++query;
    }
  });
  const std::size_t size = data.collective().min(
      backend.batch_size(std::ssize(asked), data.stored_bytes() + queries.stored_bytes() + 16));
  for (std::size_t first = 0; first < asked.size(); first += size) {
    const std::size_t count = std::min(size, asked.size() - first);
    const DistinctNumbers others({&likely[first], count});
    const std::vector<double> differences =
        match(queries.take({&asked[first], count}).block, data.take(others.distinct).block,
              Buffer<int>(backend, others.places));
    for (std::size_t i = 0; i < count; ++i) copies[asked[first + i]] = differences[i] == 0;
  }
  return copies;
}

}  // namespace hullscope::detail
