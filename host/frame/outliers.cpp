#include "host/frame/outliers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/frame/decimal_rounding.hpp"
#include "host/frame/linear_algebra.hpp"
#include "host/kernels/column_summary.hpp"

namespace hullscope::detail {
namespace {

/// The membership tolerance is about 3e-7 of the extent, so at this ratio 1% of the bulk's radius.
constexpr double largest_extent_over_radius = 5e4;
/// A direction is certainly not flat if it varies by this share of the columns' spread.
constexpr double clear_thickness = 100 * Frame::default_rank_tolerance;

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// About `count` evenly spaced rows, the most ordinary first. A row is as far out as its farthest
/// value is from the column's median, over the median of such distances that are not zero.
Matrix ranked_sample(const Dataset& data, int count) {
  const HeldRows sample = data.sample(count);
  const RowBlock& block = sample.block;
  const Matrix rows = from_row_major(download_rows(data.backend(), block), data.width());
  Vector remoteness = Vector::Zero(block.count);
  for (const auto& column : rows.colwise()) {
    const Vector distances = (column.array() - median({column.begin(), column.end()})).abs();
    std::vector<double> nonzero(distances.begin(), distances.end());
    std::erase(nonzero, 0.0);
    if (!nonzero.empty()) remoteness = remoteness.cwiseMax(distances / median(std::move(nonzero)));
  }
  std::vector<int> order(block.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int row) { return remoteness[row]; });
  return rows(order, Eigen::all);
}

/// The ordinary rows of a sample.
class Bulk {
 public:
  Bulk(const Dataset& data, const Matrix& rows)
      : data_(data),
        centred_(rows.rowwise() - rows.row(0)),
        magnitudes_(data.width()),
        spreads_(data.width()) {
    // Subtracting a row first leaves a constant column exactly zero.
    const Eigen::RowVectorXd shift = centred_.colwise().mean();
    centred_.rowwise() -= shift;
    means_ = (rows.row(0) + shift).transpose();
    for (int c = 0; c < data.width(); ++c) {
      magnitudes_[c] = rows.col(c).cwiseAbs().maxCoeff();
      spreads_[c] = centred_.col(c).stableNorm() / std::sqrt(rows.rows());
      if (spreads_[c] > 0) varying_.push_back(c);
    }
  }

  /// A column in which only the far rows vary holds nothing to lose, whatever its units.
  [[nodiscard]] bool is_dwarfed() const {
    double extent = 0;
    for (const int c : varying_) extent = std::hypot(extent, data_.columns()[c].deviation);
    return extent > largest_extent_over_radius * spreads_.stableNorm();
  }

  /// Whether these rows clearly span more dimensions than all the rows were found to.
  [[nodiscard]] bool outranks(const Subspace& space) const {
    if (std::min<Eigen::Index>(centred_.rows() - 1, std::ssize(varying_)) <= space.rank())
      return false;
    Matrix scaled = centred_(Eigen::all, varying_) / std::sqrt(centred_.rows());
    const DecimalRounding decimal = find_decimal_rounding(data_);
    const double rounding =
        Frame::default_rank_tolerance + 2 * data_.half_roundoff() + decimal.relative;
    bool inflated = false;
    for (Eigen::Index i = 0; i < scaled.cols(); ++i) {
      const int c = varying_[i];
      const double thickness =
          clear_thickness * spreads_[c] + rounding * magnitudes_[c] + decimal.absolute;
      scaled.col(i) /= thickness;
      inflated = inflated || (space.noise[c] > thickness && thickness * data_.scan_scale() > 1e-60);
    }
    if (!inflated) return false;
    if (scaled.rows() < scaled.cols()) scaled.transposeInPlace();
    return symmetric_spectrum(product(scaled.transpose(), scaled)).values[space.rank()] > 1;
  }

  /// Names a value at least half as far out as the farthest.
  [[noreturn]] void refuse() const {
    const int column = std::ranges::max(
        varying_, {}, [&](int c) { return data_.columns()[c].deviation / spreads_[c]; });
    const double mean = means_[column];
    const double reach = data_.columns()[column].deviation / 2;
    const Dataset::Entry far = data_.find([&](const ColumnSummary& values, int c) {
      return c == column && std::max(values.highest - mean, mean - values.lowest) >= reach;
    });
    throw InvalidInput(fmt::format(
        "{} has rows so far out that the hull of the others would be lost in rounding: row {}, "
        "column {} (counting from 0) is {:g}, where most rows have {:.3g} +- {:.2g}; remove such "
        "rows, or set rank_tolerance to go on regardless",
        data_.name(), far.row, column, far.value, mean, spreads_[column]));
  }

 private:
  const Dataset& data_;
  Matrix centred_;
  Vector magnitudes_;
  Vector spreads_;
  Vector means_;
  std::vector<int> varying_;
};

}  // namespace

void require_no_overwhelming_rows(const Dataset& data, const Subspace& space) {
  const auto varying = std::ranges::count_if(
      data.columns(), [](const Column& column) { return column.deviation > 0; });
  const std::int64_t highest_rank =
      std::min<std::int64_t>({varying, data.rows() - 1, space.components.value_or(data.width())});
  const bool lowered = space.rank() < highest_rank;
  // In a small set, a far vertex is just its shape.
  const bool large = data.rows() >= 4 * data.width() + 20;
  if (!lowered && !large) return;

  const Matrix sample = ranked_sample(data, 128 + (lowered ? 5 * space.rank() : 0));
  const Bulk most(data, sample.topRows(sample.rows() * 9 / 10));
  if ((large && most.is_dwarfed()) || (lowered && most.outranks(space))) most.refuse();
  if (!lowered) return;
  const Bulk half(data, sample.topRows(sample.rows() / 2));
  if (half.outranks(space)) half.refuse();
}

}  // namespace hullscope::detail
