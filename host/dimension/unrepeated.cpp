// One projection of the rows onto a line shows the repeats that can move a covariance. Exact ones
// have equal projections, and a crowd of near-copies is a spike in their density.

#include "host/dimension/unrepeated.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/data/repeats.hpp"
#include "host/dimension/neighbourhoods.hpp"
#include "host/kernels/match_rows.hpp"

namespace hullscope::detail {
namespace {

/// Each row's product with a fixed direction. It is a collective.
std::vector<double> project_on_a_line(const Dataset& data) {
  Backend& backend = data.backend();
  std::vector<double> direction;
  for (const Column& column : data.columns()) {
    const auto angle = static_cast<double>(direction.size() + 1);
    direction.push_back(column.deviation > 0 ? std::sin(angle * angle) : 0);
  }
  const Buffer<double> weights(backend, direction);
  std::vector<double> products;
  data.in_blocks(data.own(), data.slice_rows(sizeof(double), 1), [&](HeldRows rows) {
    const Buffer<double> out(backend, rows.block.count);
    backend.launch(MatchRows{rows.block, {}, nullptr, weights.data(), out.data()},
                   {rows.block.count});
    std::vector<double> part = out.download();
    const std::vector<double> factors = rows.factors.download();
    for (std::size_t row = 0; row < factors.size(); ++row) part[row] *= factors[row];
    products.insert(products.end(), part.begin(), part.end());
  });
  return data.collective().concatenate(std::move(products));
}

bool has_equal_values(const std::vector<double>& values) {
  const int bits = static_cast<int>(std::bit_width(values.size())) + 1;
  std::vector<double> table(std::size_t{1} << bits, not_a_number);
  for (const double value : values) {
    // The factor is 2^64 over the golden ratio, which spreads any pattern of bits over the table.
    std::size_t slot = (std::bit_cast<std::uint64_t>(value) * 0x9e3779b97f4a7c15U) >> (64 - bits);
    for (; !std::isnan(table[slot]); slot = (slot + 1) & (table.size() - 1)) {
      if (table[slot] == value) return true;
    }
    table[slot] = value;
  }
  return false;
}

/// Whether 20 of the values fall in one bin, of a width at which Gaussian values put at most a
/// third of a value in each on average.
bool has_crowd(const std::vector<double>& values) {
  constexpr int crowd = 20;
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double deviations = 0;
  for (const double value : values) deviations += std::abs(value - mean);
  if (!(deviations > 0)) return values.size() >= crowd;
  // The bins wrap around after eight mean deviations, where few values are left.
  std::vector<std::uint8_t> bins(std::bit_ceil(8 * values.size()));
  return std::ranges::any_of(values, [&](double value) {
    const auto bin =
        static_cast<std::int64_t>((value - mean) / deviations * count * count + 0x1p40);
    return ++bins[static_cast<std::size_t>(bin) & (bins.size() - 1)] == crowd;
  });
}

}  // namespace

Unrepeated Unrepeated::find(const Dataset& data, std::optional<double> tolerance) {
  Unrepeated found(data, tolerance);
  std::vector<double> line = project_on_a_line(data);
  if (has_equal_values(line)) {
    Repeats repeats = find_repeats(data);
    std::ranges::transform(repeats.originals, line.begin(),
                           [&](std::int64_t row) { return line[row]; });
    line.resize(repeats.originals.size());
    found.keep(repeats.originals, std::move(repeats.places));
  }
  if (tolerance || has_crowd(line)) found.search();
  return found;
}

bool Unrepeated::search() {
  if (std::exchange(complete_, true)) return false;
  // The MLE's lists, unless so few rows might be left that they could not be filled.
  const auto k = static_cast<int>(std::min<std::int64_t>(20, rows_.rows() / 4));
  if (k < 2) return false;
  std::vector<std::int64_t> originals;
  std::vector<int> places(rows_.rows());
  {
    rows_.backend().monitor().begin_stage("neighbours");
    const NeighbourSearch search(rows_, rows_.rows(), k);
    const Neighbourhoods survey = survey_rows(rows_, search, k, tolerance_);
    if (survey.twins.empty()) return false;
    for (std::int64_t row = 0; row < rows_.rows(); ++row) {
      places[row] = static_cast<int>(originals.size());
      if (survey.dropped[row] == 0) originals.push_back(row);
    }
    for (const auto& [row, twin] : survey.twins) places[row] = places[twin];
  }
  keep(originals, std::move(places));
  return true;
}

void Unrepeated::keep(const std::vector<std::int64_t>& originals, std::vector<int> places) {
  if (originals.size() == places.size()) return;
  rows_ = subset(rows_, originals, rows_.name());
  for (int& place : places_) place = places[place];
  if (places_.empty()) places_ = std::move(places);
}

std::vector<double> Unrepeated::for_all(std::vector<double> values) const {
  if (places_.empty()) return values;
  std::vector<double> all(places_.size());
  std::ranges::transform(places_, all.begin(), [&](int place) { return values[place]; });
  return all;
}

}  // namespace hullscope::detail
