// Albergante, Bac and Zinovyev, "Estimating the effective dimension of large biological datasets
// using Fisher separability analysis" (2019). The rows are whitened in their major components and
// scaled to length 1. A row is inseparable from another if their product reaches a level alpha. On
// a sphere in n dimensions that has the probability (1 - alpha^2)^((n - 1) / 2) / (alpha
// sqrt(2 pi n)), which is solved for n. The rows' own estimates are those of Bac and Zinovyev,
// "Local intrinsic dimensionality estimators based on concentration of measure" (2020).

#include "host/dimension/separability.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "host/dimension/principal_components.hpp"
#include "host/dimension/unrepeated.hpp"
#include "host/kernels/count_above.hpp"

namespace hullscope::detail {
namespace {

/// A component is major if it has more than this share of the first one's variance.
constexpr double major_share = 0.1;
/// The levels are multiples of one over this. The paper's are those from `usual_first_step` on.
constexpr int steps = 50;
constexpr int usual_first_step = 30;

/// For each row and each level, how many other rows it is inseparable from.
struct Inseparable {
  std::vector<double> levels;
  std::vector<int> counts;
  /// For each level, the sum over the rows.
  std::vector<double> totals;

  [[nodiscard]] int count(std::int64_t row, std::size_t level) const {
    return counts[row * levels.size() + level];
  }
};

/// The counts of this process's share of the `directions`, which are the columns of a matrix.
std::vector<int> count_products(const Dataset& data, const Matrix& directions,
                                const std::vector<double>& levels) {
  Backend& backend = data.backend();
  const auto width = static_cast<int>(directions.rows());
  const Range own = data.collective().share(directions.cols());
  // A tile of products stays in a CPU's cache, or is large enough to keep a GPU busy.
  const std::size_t longest = backend.traits().cuda_device == host_memory ? 768 : 8192;
  const std::size_t room = backend.budget().bytes_for(Share::batch) / sizeof(double);
  const std::size_t side = std::min(
      {longest, static_cast<std::size_t>(std::sqrt(room / 2)), room / 4 / (width + levels.size())});
  const int batch = backend.part_size(own.count, side);
  const int tile = round_up(backend.part_size(directions.cols(), side), Backend::dense_padding);
  // The other rows go to the back end in groups of tiles, once for all of this process's rows.
  const std::int64_t group = std::max<std::size_t>(room / 4 / width / tile, 1) * tile;
  const Buffer<double> uploaded_levels(backend, levels);
  const Buffer<double> products(backend, std::size_t{1} * batch * tile);
  const Buffer<double> some(backend, std::size_t{1} * batch * width);
  const Buffer<int> tallies(backend, batch * levels.size());
  std::vector<int> counts(own.count * levels.size());

  for (std::int64_t start = 0; start < directions.cols(); start += group) {
    const std::int64_t size = std::min(group, directions.cols() - start);
    std::vector<double> tiles(round_up<std::int64_t>(size, tile) * width);
    for (std::int64_t first = 0; first < size; first += tile) {
      const std::int64_t filled = std::min<std::int64_t>(tile, size - first);
      Matrix::Map(&tiles[first * width], tile, width).topRows(filled) =
          directions.middleCols(start + first, filled).transpose();
    }
    const Buffer<double> others(backend, tiles);
    for (std::int64_t done = 0; done < own.count; done += batch) {
      const auto rows = static_cast<int>(std::min<std::int64_t>(batch, own.count - done));
      int* running = &counts[done * levels.size()];
      backend.copy(some.data(), &directions(0, own.first + done), sizeof(double) * rows * width);
      backend.copy(tallies.data(), running, sizeof(int) * rows * levels.size());
      for (std::int64_t first = 0; first < size; first += tile) {
        backend.multiply(some.data(), others.data() + first * width, rows, width, tile,
                         products.data(), Update::assign);
        backend.launch(CountAbove{products.data(), tile, uploaded_levels.data(),
                                  static_cast<int>(levels.size()), tallies.data()},
                       {rows, 0, 32});
      }
      backend.copy(running, tallies.data(), sizeof(int) * rows * levels.size());
      backend.monitor().report(static_cast<double>(start * own.count + size * (done + rows)) /
                               static_cast<double>(directions.cols() * own.count));
    }
  }
  return counts;
}

/// At the levels from step `first` to before step `end`. It is a collective.
Inseparable find_inseparable(const Dataset& data, const Matrix& directions, int first, int end) {
  Inseparable found;
  for (int step = first; step < end; ++step) found.levels.push_back(1.0 * step / steps);
  data.backend().monitor().begin_stage("separability");
  found.counts = data.collective().concatenate(count_products(data, directions, found.levels));
  found.totals.resize(found.levels.size());
  for (auto count = found.counts.begin(); count != found.counts.end();) {
    for (double& total : found.totals) {
      // A row has counted itself, unless it lies at the centre and has counted nothing.
      *count = std::max(*count - 1, 0);
      total += *count++;
    }
  }
  return found;
}

/// The n for which a sphere's points are inseparable at this level with this probability.
double sphere_dimension(double level, double probability) {
  const double rate = -std::log1p(-square(level));
  // w = n rate solves w + log w = target, as Lambert's W does. In log w the left side is convex,
  // so Newton's method converges from above.
  const double target =
      std::log(rate / (2 * std::numbers::pi * square(probability * level) * (1 - square(level))));
  double log_w = std::log(std::max(target, 1.0));
  for (double step = 1; step > 1e-13; log_w -= step) {
    step = (std::exp(log_w) + log_w - target) / (std::exp(log_w) + 1);
  }
  return std::exp(log_w) / rate;
}

/// The place of the level that is nearest to 0.9 times the highest that any pair reaches.
std::size_t chosen_level(const Inseparable& found) {
  const auto reached = std::ranges::count_if(found.totals, [](double total) { return total > 0; });
  const auto first = std::lround(found.levels.front() * steps);
  const auto highest = first + reached - 1;
  return std::max<std::int64_t>((9 * highest + 5) / 10 - first, 0);
}

/// Each row's estimate, at the highest level at which every row is inseparable from some other, or
/// else at the lowest. A row that is separable there has the highest estimate that can be measured.
std::vector<double> row_estimates(const Inseparable& found, std::int64_t rows) {
  std::size_t level = found.levels.size() - 1;
  for (std::int64_t row = 0; row < rows; ++row) {
    while (level > 0 && found.count(row, level) == 0) --level;
  }
  const auto all = static_cast<double>(rows);
  std::vector<double> by_count(rows);
  std::vector<double> estimates;
  for (std::int64_t row = 0; row < rows; ++row) {
    const int count = found.count(row, level);
    if (by_count[count] == 0) {
      by_count[count] =
          sphere_dimension(found.levels[level], count > 0 ? count / (all - 1) : 1 / all);
    }
    estimates.push_back(by_count[count]);
  }
  return estimates;
}

/// The rows in their whitened major components, as the columns of a matrix. It is a collective.
Matrix whiten_major(const Dataset& data) {
  const auto components = PrincipalComponents::measure(data, SymmetricEigen::Wanted::vectors);
  const auto major = static_cast<int>((components.shares().array() > major_share).count());
  const int count = std::max(components.without_flat(major), 1);
  return Matrix::Map(components.whitened_rows(count).data(), count, data.rows());
}

Matrix directions_from(Matrix whitened) {
  for (auto row : whitened.colwise()) row.normalize();
  return whitened;
}

/// Whether any rows are near-copies in their major components, where a search costs little.
bool shows_near_copies(const Dataset& data, const Matrix& whitened) {
  const Dataset rows(data.backend(), {whitened.data(), whitened.cols(), whitened.rows()},
                     data.name());
  bool shows = true;
  try {
    Unrepeated distinct = Unrepeated::find(rows, {});
    shows = distinct.rows().rows() < rows.rows() || distinct.search();
  } catch (const InvalidInput&) {
    // So many of them coincide there that too few were left for a search.
    shows = true;
  }
  return data.collective().agree(shows);
}

}  // namespace

void estimate_by_separability(TrainingSet& set, const DimensionOptions& options,
                              DimensionResult& result) {
  Unrepeated distinct =
      Unrepeated::find(set.prepare_rows(options.metric), options.duplicate_tolerance);
  const Dataset& data = distinct.rows();
  // Among few rows a search costs far less than finding the components a second time would.
  if (data.rows() <= data.width()) distinct.search();
  Matrix whitened;
  Inseparable found;
  // One pair of near-copies can change the chosen level. They would reach the highest.
  do {
    whitened = whiten_major(data);
    found = find_inseparable(data, directions_from(whitened), usual_first_step, steps);
  } while (distinct.may_have_near_copies() && found.totals.back() > 0 &&
           shows_near_copies(data, whitened) && distinct.search());
  // From about 80 dimensions, a few thousand rows are all separable at the usual levels.
  if (found.totals.front() == 0) {
    found = find_inseparable(data, directions_from(whitened), 1, usual_first_step);
  }
  if (found.totals.front() == 0) {
    throw InvalidInput(
        "fisher_s has no estimate: the rows are too few for their major components, so that each "
        "is separable from all the others; use more rows, or mle");
  }

  const auto rows = static_cast<double>(data.rows());
  for (std::size_t level = 0; level < found.levels.size() && found.totals[level] > 0; ++level) {
    result.curve_x.push_back(found.levels[level]);
    result.curve_y.push_back(
        sphere_dimension(found.levels[level], found.totals[level] / (rows * (rows - 1))));
  }
  result.value = result.curve_y[chosen_level(found)];
  result.duplicates = result.rows - data.rows();
  const std::vector<double> local = row_estimates(found, data.rows());
  const auto estimates = Vector::Map(local.data(), data.rows());
  result.mean = estimates.mean();
  result.harmonic = 1 / estimates.cwiseInverse().mean();
  result.local = distinct.for_all(local);
}

}  // namespace hullscope::detail
