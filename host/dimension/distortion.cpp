// Every estimator assumes that rows are drawn independently from a smooth density. Then the log of
// the number of rows expected within the j-th neighbour's distance averages digamma(j), and a
// method is a rise in that over a rise in log distance. Coarse values break the assumption in two
// ways:
//
// - Rounding scatters the rows off their manifold, which lengthens short distances the most.
// - A grid holds one row in a cell, and puts neighbours in shells at equal distances. All the rows
//   of a shell have the count of its middle, not of their own ranks.
//
// Each gives a factor by which a method is too high. The second is known well enough to divide the
// MLE by it. Otherwise a method whose factors pass a limit has no estimate. The limits come from
// rounded Gaussians, cubes and curved surfaces, on which they keep the error within about 15%.

#include "host/dimension/distortion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/dimension/rounding_steps.hpp"
#include "host/dimension/sampled_lists.hpp"

namespace hullscope::detail {
namespace {

/// The largest factors that a method bears.
struct Limits {
  double rounding;
  double grid;
  /// For a grid that the rows do not crowd.
  double sparse_grid;
};

Limits limits_of(DimensionMethod method) {
  // TwoNN's line gives little weight to the smallest ratios, which coarse values move the most.
  if (method == DimensionMethod::twonn) return {1.12, 1.3, 1.3};
  // MADA leaves out the rows whose two distances tie.
  if (method == DimensionMethod::mada) return {1.05, 1.11, 1.11};
  return {method == DimensionMethod::gride ? 1.05 : 1.09, 1.11, 1.6};
}

/// In more dimensions than this, no set is large enough to crowd a grid. Flags and counts then tie
/// by chance, which does no harm until it nearly empties the range that a method compares.
constexpr double most_crowded_dimension = 10;

/// Whether a method compares the last neighbour with all the others, and not with one.
bool compares_all(DimensionMethod method) {
  using enum DimensionMethod;
  return method == mle || method == mom || method == tle;
}

/// To within 0.003 from 1 up.
double digamma(double x) { return std::log(x - 0.5 + 1 / (24 * x - 7.75)); }

/// `Item::log_counts` for the first k distances, of which those within `width` of the one before
/// share its shell. `own_cell` is the number of rows that the row's own cell stands for.
std::vector<double> shell_log_counts(std::span<const double> distances, int k, double width,
                                     double own_cell) {
  std::vector<double> logs;
  for (std::size_t first = 0; std::ssize(logs) < k; first = logs.size()) {
    std::size_t end = first + 1;
    while (end < distances.size() && distances[end] - distances[end - 1] <= width) ++end;
    logs.resize(end, digamma(static_cast<double>(first + 1 + end) / 2 + own_cell));
  }
  logs.resize(k);
  return logs;
}

}  // namespace

void Distortion::measure(const Neighbourhoods& survey, const NeighbourSearch& search) {
  k_ = survey.k();
  const SampledLists sample = SampledLists::draw(survey);
  if (sample.items.empty()) return;
  const Dataset& data = *survey.data;
  const std::vector<double> rounding = squared_rounding(data, sample.rows, sample.nearest);
  // Errors along the manifold only move rows within it.
  const auto varying = std::ranges::count_if(
      data.columns(), [](const Column& column) { return column.deviation > 0; });
  const double across = std::max(1 - sample.dimension / static_cast<double>(varying), 0.0);
  const double scale = data.scan_scale();
  std::vector<double> step_shares;
  for (std::size_t i = 0; i < sample.items.size(); ++i) {
    step_shares.push_back(std::sqrt(6 * rounding[i] / sample.dimension) /
                          (sample.list(i).back() * scale));
    Item& item = items_.emplace_back();
    item.index = sample.items[i];
    item.logs.reserve(k_);
    item.noisier_logs.reserve(k_);
    for (const double distance : sample.list(i)) {
      item.logs.push_back(std::log(distance * scale));
      const double share = across * rounding[i] / (distance * scale) / (distance * scale);
      item.noisier_logs.push_back(item.logs.back() + std::log1p(share) / 2);
    }
  }
  step_share_ = quantile(step_shares, 0.5);
  on_grid_ = sample.ties > 0.05 || sample.has_shells();
  if (!on_grid_) return;
  sparse_ = sample.dimension > most_crowded_dimension && across > 0;

  HostLists longer;
  if (sample.has_shells()) {
    const std::int64_t length = std::min<std::int64_t>(4 * k_ + 1, survey.distinct_rows);
    longer = (survey.distinct ? *survey.distinct : search)
                 .lists_of(replica_for_search(data, sample.rows), static_cast<int>(length));
  }
  std::vector<double> firsts;
  for (std::size_t i = 0; i < items_.size(); ++i) firsts.push_back(sample.list(i).front());
  // A ball of this radius has about the volume of a cell, whose side is the shortest distance.
  const double cell = 0.58 * quantile(firsts, 0.02);
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const std::span<const double> list = sample.list(i);
    const double own_cell =
        std::clamp(k_ * std::pow(cell / list.back(), sample.dimension), sample.regularity, 1.0);
    own_cell_ += own_cell / static_cast<double>(items_.size());
    const double rough = sample.tie_share * sample.mean_gap(i);
    const double width = std::max(survey.tie_widths[items_[i].index], rough);
    items_[i].log_counts = shell_log_counts(
        longer.k == 0
            ? list
            : std::span(std::as_const(longer.distances)).subspan(i * longer.k + 1, longer.k - 1),
        k_, width, own_cell);
  }

  const double grid = factors(DimensionMethod::mle, k_, {}).grid;
  const Limits limits = limits_of(DimensionMethod::mle);
  if (grid <= (sparse_ ? limits.sparse_grid : limits.grid)) return;
  // Where whole lists tie, the rows that are left are a lattice's rim, which has no usable counts.
  std::int64_t undefined = 0;
  for (std::size_t item = 0; item < survey.size(); ++item) {
    undefined += survey.dropped[item] == 0 && std::isnan(survey.dimensions[item]) ? 1 : 0;
  }
  corrects_ = 10 * undefined < std::ranges::count(survey.dropped, 0);
  doubt_ = (1 - 1 / grid) / (corrects_ ? 4 : 1);
}

Distortion::Factors Distortion::factors(DimensionMethod method, int k,
                                        std::span<const double> values) const {
  // The method compares neighbour `last` with those from `first` to before `end`, counting from 0.
  const bool all = compares_all(method);
  const int last = method == DimensionMethod::twonn ? 1 : k - 1;
  const bool halves = method == DimensionMethod::gride || method == DimensionMethod::mada;
  const int first = halves ? k / 2 - 1 : 0;
  const int end = all ? last : first + 1;
  const auto rise = [&](const std::vector<double>& logs) {
    double sum = 0;
    for (int j = first; j < end; ++j) sum += logs[last] - logs[j];
    return sum;
  };
  double expected = 0;
  for (int j = first; j < end; ++j) expected += digamma(last + 1) - digamma(j + 1);
  double plain = 0;
  double noisier = 0;
  double assumed = 0;
  double counted = 0;
  for (const Item& item : items_) {
    if (!values.empty() && std::isnan(values[item.index])) continue;
    plain += rise(item.logs);
    noisier += rise(item.noisier_logs);
    if (!on_grid_ || (all && rise(item.log_counts) == 0)) continue;
    assumed += expected;
    counted += rise(item.log_counts);
  }
  return {plain > 0 ? plain / noisier : 1, assumed > 0 ? assumed / counted : 1};
}

Distortion::Fault Distortion::fault(DimensionMethod method, std::span<const double> values) const {
  const auto [rounding, grid] = factors(method, k_, values);
  Limits limits = limits_of(method);
  if (sparse_) limits.grid = limits.sparse_grid;
  // Rows that rounding has scattered do not fill a grid as the correction assumes.
  if (rounding > limits.rounding || (rounding > 1.04 && rounding * grid > limits.grid)) {
    return Fault::rounding;
  }
  // A grid in only some of the columns makes no shells to count. It parts the rows into layers, and
  // once those are nearly a neighbourhood apart, the next layer arrives as a sudden crowd.
  const bool whole_list = compares_all(method) || method == DimensionMethod::mind_ml;
  if (doubt_ == 0 && step_share_ > (whole_list ? 0.65 : 0.45)) return Fault::rounding;
  if (method == DimensionMethod::mle) return Fault::none;
  // The moments move much as the MLE does, so a small correction serves them too.
  if (method == DimensionMethod::mom && corrects_) limits.grid = 1.25;
  // TwoNN's nearest neighbours are the first to be missing from a row's own cell.
  if (method == DimensionMethod::twonn && own_cell_ > 0.07) return Fault::grid;
  return std::max(grid, 1 / grid) > limits.grid ? Fault::grid : Fault::none;
}

double Distortion::correction(int k) const {
  return corrects_ ? factors(DimensionMethod::mle, k, {}).grid : 1;
}

}  // namespace hullscope::detail
