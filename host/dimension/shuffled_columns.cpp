// Horn's parallel analysis (1965) with the permutations of Buja and Eyuboglu (1992), and the rule
// of Aparicio, Bordyuh, Blumberg and Rabadan, "A random matrix theory approach to denoise
// single-cell data" (2020).

#include "host/dimension/shuffled_columns.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/base/limits.hpp"
#include "host/base/statistics.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::detail {
namespace {

/// All the rows, in the units of `AffineMap::centring`. Each column is contiguous.
Matrix centred_on_host(const Dataset& data) {
  require_host_memory(3.0 * sizeof(double) * data.width() * static_cast<double>(data.rows()),
                      "shuffling the columns");
  const std::vector<double> values = Mapper(data.backend(), AffineMap::centring(data))
                                         .collect(data, &CoordinateOutputs::exact, data.width());
  return Matrix::Map(values.data(), data.width(), data.rows()).transpose();
}

/// The eigenvalues of the smaller of the centred rows' two products, descending.
Vector sums_of_squares(const DenseWorkers& workers, const Matrix& rows) {
  Matrix products =
      rows.rows() < rows.cols() ? gram(workers, rows.transpose()) : gram(workers, rows);
  return SymmetricEigen(workers, std::move(products), SymmetricEigen::Wanted::values).values();
}

/// The same after each column is shuffled. Each `copy` has shuffles of its own.
Vector shuffled_sums(const DenseWorkers& workers, const Matrix& rows, std::uint64_t seed,
                     int copy) {
  Matrix shuffled = large_matrix(rows.rows(), rows.cols());
  workers.in_ranges(rows.cols(), 8 * rows.rows(), [&](Eigen::Index first, Eigen::Index count) {
    for (Eigen::Index c = first; c < first + count; ++c) {
      const RandomStream random{seed, static_cast<std::uint32_t>(copy),
                                static_cast<std::uint32_t>(c), 0};
      RandomStream::Pair draws{};
      for (Eigen::Index r = 0; r < rows.rows(); ++r) {
        if (r % 2 == 0) draws = random.uniforms(static_cast<std::uint32_t>(r / 2));
        const auto place = static_cast<Eigen::Index>((r % 2 == 0 ? draws.first : draws.second) *
                                                     static_cast<double>(r + 1));
        shuffled(r, c) = rows(r, c);
        std::swap(shuffled(r, c), shuffled(place, c));
      }
    }
  });
  return sums_of_squares(workers, shuffled);
}

/// A law of Marchenko and Pastur.
struct Bulk {
  double mean;
  double ratio;

  /// The one with the first two moments of `count` values that have these sums.
  static Bulk of(double count, double sum, double squares) {
    return {sum / count, std::max(squares * count / square(sum) - 1, 0.0)};
  }
  [[nodiscard]] double lower() const { return mean * square(1 - std::sqrt(ratio)); }
  [[nodiscard]] double upper() const { return mean * square(1 + std::sqrt(ratio)); }
  /// The law of those of the values that lie within this one, or this one if none does.
  [[nodiscard]] Bulk refitted(const Vector& values) const {
    const Eigen::ArrayXd within =
        (values.array() > lower() && values.array() < upper()).cast<double>();
    if (within.sum() == 0) return *this;
    return of(within.sum(), (within * values.array()).sum(),
              (within * values.array().square()).sum());
  }
};

}  // namespace

int parallel_analysis(const Dataset& data, const PrincipalComponents& components, double level,
                      std::uint64_t seed) {
  constexpr int copies = 100;
  const Matrix rows = centred_on_host(data);
  const Vector& shares = components.shares();
  const Range own = data.collective().share(copies);
  CallMonitor& monitor = data.backend().monitor();
  monitor.begin_stage("shuffled copies");
  std::vector<double> all;
  for (int copy = 0; copy < own.count; ++copy) {
    const Vector sums =
        shuffled_sums(data.backend().workers(), rows, seed, static_cast<int>(own.first) + copy);
    all.insert(all.end(), sums.begin(), sums.end());
    monitor.report((copy + 1.0) / static_cast<double>(own.count));
  }
  all = data.collective().concatenate(std::move(all));
  Matrix by_place = Matrix::Map(all.data(), shares.size(), copies).transpose();
  const double first = components.largest() * static_cast<double>(data.rows());
  int count = 0;
  // A shuffle leaves a single column's variance as it is, but for rounding.
  while (count < shares.size() &&
         (shares[count] - 1e-12) * first > quantile({&by_place(0, count), copies}, level)) {
    ++count;
  }
  return data.collective().agree(count);
}

int beyond_fitted_bulk(const Dataset& data, std::uint64_t seed) {
  const DenseWorkers& workers = data.backend().workers();
  const auto count = static_cast<double>(data.rows());
  Matrix rows = centred_on_host(data);
  double varying = 0;
  for (int c = 0; c < data.width(); ++c) {
    if (!(data.columns()[c].deviation > 0)) continue;
    rows.col(c).stableNormalize();
    ++varying;
  }
  // The paper's matrix is that of the rows' products, whose other eigenvalues are 0.
  const Vector values = sums_of_squares(workers, rows) * (count / varying);
  const Vector noise = shuffled_sums(workers, rows, seed, 0) * (count / varying);
  Bulk bulk = Bulk::of(count, noise.sum(), noise.squaredNorm());
  for (int round = 0; round < 1000; ++round) {
    const double before = bulk.upper();
    bulk = bulk.refitted(values);
    if (std::abs(1 - bulk.upper() / before) <= 1e-3) break;
  }
  bulk = bulk.refitted(values);
  // The largest value of the noise fluctuates on this scale, by the law of Tracy and Widom.
  const double scale = std::pow(bulk.ratio, 1.5) * std::pow(1 + std::sqrt(bulk.ratio), 4.0 / 3) /
                       std::pow(count, 2.0 / 3);
  return data.collective().agree(static_cast<int>((values.array() > bulk.upper() + scale).count()));
}

}  // namespace hullscope::detail
