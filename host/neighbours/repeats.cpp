#include "host/neighbours/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "host/kernels/match_rows.hpp"

namespace hullscope::detail {
namespace {

/// For each of the ascending `picks`, the first of them that is found to equal it.
std::vector<int> first_copies(const Dataset& data, const std::vector<int>& picks) {
  Backend& backend = data.backend();
  std::vector<double> weights;
  for (const Column& column : data.columns()) {
    weights.push_back(std::sin(static_cast<double>(weights.size() + 1)) /
                      std::max(column.magnitude, 1e-290));
  }
  const Buffer<int> uploaded(backend, picks);
  const Buffer<double> out(backend, picks.size());
  const auto match = [&](const Buffer<int>& others) {
    backend.launch(MatchRows{data.blocks().front(), uploaded.data(), others.data(),
                             Buffer<double>(backend, weights).data(), out.data()},
                   {std::ssize(picks)});
    return out.download();
  };

  const std::vector<double> hashes = match({});
  std::vector<std::pair<double, int>> keyed(picks.size());
  for (int i = 0; i < std::ssize(picks); ++i) keyed[i] = {hashes[i], i};
  std::ranges::sort(keyed);
  std::vector<int> firsts = picks;
  for (std::size_t i = 1; i < keyed.size(); ++i) {
    if (keyed[i].first == keyed[i - 1].first) firsts[keyed[i].second] = firsts[keyed[i - 1].second];
  }
  if (firsts == picks) return firsts;
  const std::vector<double> differences = match(Buffer<int>(backend, firsts));
  for (std::size_t i = 0; i < picks.size(); ++i) {
    if (differences[i] != 0) firsts[i] = picks[i];
  }
  return firsts;
}

std::ptrdiff_t count_repeats(const std::vector<int>& picks, const std::vector<int>& firsts) {
  return std::transform_reduce(picks.begin(), picks.end(), firsts.begin(), std::ptrdiff_t{0},
                               std::plus(), std::not_equal_to());
}

}  // namespace

std::optional<Repeats> find_many_repeats(const Dataset& data) {
  if (data.blocks().size() > 1) return std::nullopt;
  const int rows = data.blocks().front().count;
  // If an eighth of the rows are repeats, a sample this large has about six or more.
  std::vector<int> picks(static_cast<std::size_t>(7 * std::sqrt(rows)));
  std::minstd_rand random(rows);
  std::ranges::generate(picks, [&] { return static_cast<int>(random() % rows); });
  std::ranges::sort(picks);
  picks.erase(std::unique(picks.begin(), picks.end()), picks.end());
  if (count_repeats(picks, first_copies(data, picks)) < 3) return std::nullopt;

  picks.resize(rows);
  std::iota(picks.begin(), picks.end(), 0);
  const std::vector<int> firsts = first_copies(data, picks);
  if (count_repeats(picks, firsts) < rows / 8) return std::nullopt;
  Repeats repeats;
  for (int row = 0; row < rows; ++row) {
    repeats.places.push_back(firsts[row] < row ? repeats.places[firsts[row]]
                                               : static_cast<int>(repeats.originals.size()));
    if (firsts[row] == row) repeats.originals.push_back(row);
  }
  return repeats;
}

}  // namespace hullscope::detail
