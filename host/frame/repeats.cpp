#include "host/frame/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>
#include <utility>

#include "host/frame/distinct_numbers.hpp"
#include "host/kernels/match_rows.hpp"

namespace hullscope::detail {
namespace {

/// For each row of a set, the first row that is found to equal it. It is a gather.
std::vector<int> first_copies(const Dataset& data) {
  Backend& backend = data.backend();
  std::vector<double> weights;
  for (const Column& column : data.columns()) {
    weights.push_back(std::sin(static_cast<double>(weights.size() + 1)) /
                      std::max(column.magnitude, 1e-290));
  }
  const Buffer<double> uploaded(backend, weights);
  const auto match = [&](const RowBlock& rows, const RowBlock& others, const Buffer<int>& picks) {
    const Buffer<double> out(backend, rows.count);
    backend.launch(MatchRows{rows, others, picks.data(), uploaded.data(), out.data()},
                   {rows.count});
    return out.download();
  };

  std::vector<double> hashes;
  data.in_slices(sizeof(double), [&](const RowBlock& rows) {
    std::ranges::copy(match(rows, {}, {}), std::back_inserter(hashes));
  });
  hashes = data.ranks().concatenate(std::move(hashes));
  std::vector<std::pair<double, int>> keyed(hashes.size());
  for (int row = 0; row < std::ssize(hashes); ++row) keyed[row] = {hashes[row], row};
  std::ranges::sort(keyed);
  std::vector<std::int64_t> likely(keyed.size());
  for (std::size_t i = 0; i < keyed.size(); ++i) {
    const bool same = i > 0 && keyed[i].first == keyed[i - 1].first;
    likely[keyed[i].second] = same ? likely[keyed[i - 1].second] : keyed[i].second;
  }

  std::vector<int> firsts;
  data.in_slices(4 * element_size(data.type()) * data.width() + 16, [&](const RowBlock& rows) {
    const DistinctNumbers others({&likely[rows.first], std::size_t(rows.count)});
    const std::vector<double> differences =
        match(rows, data.take(others.distinct).block, Buffer<int>(backend, others.places));
    for (std::int64_t row = rows.first; const double different : differences) {
      firsts.push_back(static_cast<int>(different != 0 ? row : likely[row]));
      ++row;
    }
  });
  return data.ranks().concatenate(std::move(firsts));
}

int count_repeats(const std::vector<int>& firsts) {
  int count = 0;
  for (int row = 0; row < std::ssize(firsts); ++row) count += firsts[row] != row ? 1 : 0;
  return count;
}

}  // namespace

std::optional<Repeats> find_many_repeats(const Dataset& data) {
  const auto rows = static_cast<int>(data.rows());
  // If an eighth of the rows are repeats, a sample this large has about six or more.
  std::vector<std::int64_t> picks(static_cast<std::size_t>(7 * std::sqrt(rows)));
  std::minstd_rand random(rows);
  std::ranges::generate(picks, [&] { return static_cast<int>(random() % rows); });
  const Dataset sample = data.subset(DistinctNumbers(picks).distinct, "a sample");
  if (count_repeats(first_copies(sample)) < 3) return std::nullopt;

  const std::vector<int> firsts = first_copies(data);
  if (count_repeats(firsts) < rows / 8) return std::nullopt;
  Repeats repeats;
  for (int row = 0; row < rows; ++row) {
    repeats.places.push_back(firsts[row] < row ? repeats.places[firsts[row]]
                                               : static_cast<int>(repeats.originals.size()));
    if (firsts[row] == row) repeats.originals.push_back(row);
  }
  return repeats;
}

}  // namespace hullscope::detail
