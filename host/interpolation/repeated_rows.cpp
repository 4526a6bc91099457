// Rows of x that coincide, exactly or to within rounding, must have one value of y. This file finds
// them, and checks or averages their values.

#include "host/interpolation/repeated_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/base/assert.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::detail {
namespace {

/// The relative error that a short formula can leave, in roundings.
constexpr double formula_roundings = 32;

/// Tells whether two rows of y differ by more than rounding.
class ValueComparison {
 public:
  explicit ValueComparison(const HostRows& y) : y_(y) {}

  /// The first column in which they do, or -1.
  int mismatch(std::int64_t a, std::int64_t b) {
    for (int c = 0; c < y_.width(); ++c) {
      const double first = y_.row(a)[c];
      const double second = y_.row(b)[c];
      if (first == second) continue;
      const double size = std::max({std::fabs(first), std::fabs(second), typical(c)});
      const double roundoff = std::max(y_.columns[c].roundoff, float64_roundoff);
      if (std::fabs(first - second) > formula_roundings * roundoff * size) return c;
    }
    return -1;
  }

 private:
  /// A value near 0, such as sin(pi), has the rounding of the terms that cancelled. The upper
  /// quartile of the column's magnitudes stands for those, since a few huge values cannot raise it.
  double typical(int column) {
    typical_.resize(y_.width(), -1);
    if (typical_[column] >= 0) return typical_[column];
    std::vector<double> sizes;
    for (std::size_t i = column; i < y_.values.size(); i += y_.width()) {
      if (y_.values[i] != 0) sizes.push_back(std::fabs(y_.values[i]));
    }
    const auto quartile = sizes.begin() + (std::ssize(sizes) - 1) * 3 / 4;
    std::ranges::nth_element(sizes, quartile);
    return typical_[column] = *quartile;
  }

  const HostRows& y_;
  std::vector<double> typical_;
};

void require_agreement(const Sites& sites, const HostRows& x, const HostRows& y,
                       ValueComparison& values) {
  for (std::int64_t row = 0; row < std::ssize(sites.site_of_row); ++row) {
    const std::int64_t first = sites.rows[sites.site_of_row[row]];
    const int column = values.mismatch(first, row);
    if (column < 0) continue;
    const bool equal = std::equal(x.row(row), x.row(row) + x.width(), x.row(first));
    throw InvalidInput(fmt::format(
        "rows {} and {} of x (counting from 0) are equal{}, but column {} of y has {} for one and "
        "{} for the other; no function fits both, so drop one, or set repeats to \"mean\"",
        first, row, equal ? "" : " except along directions in which x is flat", column,
        y.row(first)[column], y.row(row)[column]));
  }
}

/// Returns each site's representative: the site itself, or another that is within rounding of it
/// and for which may_merge(the other's row, its own row) holds. The sites are sorted along a random
/// direction, so that only a few neighbours in that order have to be compared.
std::vector<int> representatives(const Sites& sites, const HostRows& x, const auto& may_merge) {
  struct Entry {
    double key;
    /// The row's rounding, as a share of each column's magnitude.
    double rounding;
    int site;
  };
  std::vector<double> direction(x.width());
  for (std::uint32_t c = 0; c < direction.size(); ++c) {
    direction[c] = (1 + RandomStream{0, 2, 0, 0}.uniforms(c).first) / (2 * x.width());
  }
  std::vector<Entry> entries;
  entries.reserve(sites.count());
  for (int site = 0; site < sites.count(); ++site) {
    Entry& entry = entries.emplace_back(Entry{0, 0, site});
    for (int c = 0; c < x.width(); ++c) {
      if (x.columns[c].deviation == 0) continue;
      const double value = x.row(sites.rows[site])[c] / x.columns[c].magnitude;
      entry.key += direction[c] * value;
      entry.rounding =
          std::max(entry.rounding, formula_roundings * float64_roundoff * std::fabs(value));
    }
  }
  std::ranges::sort(entries, {}, &Entry::key);

  const auto coincide = [&](std::int64_t a, std::int64_t b, double rounding) {
    for (int c = 0; c < x.width(); ++c) {
      // In a column that spans only a few roundings, as timestamps may, a single rounding is a real
      // difference.
      const double most =
          std::min(rounding * x.columns[c].magnitude, 0x1p-30 * x.columns[c].deviation);
      if (std::fabs(x.row(a)[c] - x.row(b)[c]) > most) return false;
    }
    return true;
  };
  std::vector<int> kept(sites.count());
  std::iota(kept.begin(), kept.end(), 0);
  for (auto own = entries.begin(); own != entries.end(); ++own) {
    if (kept[own->site] != own->site) continue;
    const std::int64_t row = sites.rows[own->site];
    for (auto other = own + 1; other != entries.end(); ++other) {
      if (other->key - own->key > 2 * own->rounding) break;
      const std::int64_t other_row = sites.rows[other->site];
      if (kept[other->site] == other->site && coincide(row, other_row, own->rounding) &&
          may_merge(row, other_row)) {
        kept[other->site] = own->site;
      }
    }
  }
  return kept;
}

/// Merges the sites that share a representative into the first of them, and renumbers the rest.
void merge_sites(Sites& sites, const std::vector<int>& representative) {
  const std::size_t rank = sites.rank();
  std::vector<int> numbers(sites.count(), -1);
  int count = 0;
  for (int site = 0; site < sites.count(); ++site) {
    if (numbers[representative[site]] >= 0) continue;
    numbers[representative[site]] = count;
    sites.rows[count] = sites.rows[site];
    if (count < site) std::copy_n(sites.at(site), rank, sites.coordinates.data() + count * rank);
    ++count;
  }
  sites.rows.resize(count);
  sites.coordinates.resize(count * rank);
  for (int& site : sites.site_of_row) site = numbers[representative[site]];
}

/// Replaces the y of each site's first row by the mean over the site's rows. A running mean leaves
/// equal values exactly as they are.
void average(const Sites& sites, HostRows& y) {
  std::vector<double> copies(sites.count());
  for (std::int64_t row = 0; row < std::ssize(sites.site_of_row); ++row) {
    const int site = sites.site_of_row[row];
    const double count = ++copies[site];
    double* mean = &y.values[sites.rows[site] * y.width()];
    for (int c = 0; c < y.width(); ++c) mean[c] += y.row(row)[c] / count - mean[c] / count;
  }
}

}  // namespace

HostRows::HostRows(const Dataset& rows)
    : values(Mapper(rows.backend(), AffineMap::identity(rows.width()))
                 .collect(rows, &CoordinateOutputs::exact, rows.width())),
      columns(rows.columns()) {}

void merge_repeats(Sites& sites, const HostRows& x, HostRows& y, RepeatPolicy repeats) {
  HULLSCOPE_ASSERT(x.values.size() == sites.site_of_row.size() * x.width());
  HULLSCOPE_ASSERT(y.values.size() == sites.site_of_row.size() * y.width());
  HULLSCOPE_ASSERT(std::ranges::is_sorted(sites.rows));
  ValueComparison values(y);
  if (repeats == RepeatPolicy::error) require_agreement(sites, x, y, values);
  merge_sites(sites, representatives(sites, x, [&](std::int64_t a, std::int64_t b) {
                return repeats == RepeatPolicy::mean || values.mismatch(a, b) < 0;
              }));
  if (repeats == RepeatPolicy::mean) average(sites, y);
}

}  // namespace hullscope::detail
