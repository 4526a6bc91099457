#include "host/interpolation/sites.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/frame/linear_algebra.hpp"
#include "host/frame/random_rows.hpp"
#include "host/interpolation/lattice.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::detail {
namespace {

AffineMap site_map(const Dataset& x, const Subspace& space) {
  const int width = x.width();
  const auto exponent = [](double spread) { return std::max(std::ilogb(spread), -1000); };
  const int widest = exponent(std::ranges::max(x.columns(), {}, &Column::deviation).deviation);
  AffineMap map{std::vector(width, 0.0), std::vector(width, 0.0), {}, space.rank(), space.rank()};
  std::vector<int> varying;
  for (int c = 0; c < width; ++c) {
    if (x.columns()[c].deviation == 0) continue;
    const int own = exponent(x.columns()[c].deviation);
    map.scale[c] = std::ldexp(1.0, widest - own > most_narrowing ? -own : -widest);
    varying.push_back(c);
  }
  if (map.kept == width || map.kept == 0) return map;

  Matrix axes = Matrix::Zero(width, map.kept);
  if (std::ssize(varying) == map.kept) {
    for (int i = 0; i < map.kept; ++i) axes(varying[i], i) = 1;
  } else {
    // The whitening's axes are orthogonal in units of the columns' noise, and span the hull there.
    axes = from_row_major(space.whitening.matrix, width).leftCols(map.kept);
    for (const int c : varying) {
      const double deviation = x.columns()[c].deviation;
      // Stretching a column that holds only noise would make that the geometry.
      if (deviation < space.noise[c]) map.scale[c] = std::ldexp(1.0, -widest);
      map.centre[c] = x.columns()[c].mean;
      axes.row(c) *= space.noise[c] * map.scale[c];
    }
    axes.colwise().normalize();
    for (int pass = 0; pass < 2; ++pass) {
      axes = product(axes, cholesky_whitening(product(axes.transpose(), axes)));
    }
  }
  map.matrix = to_row_major(axes);
  return map;
}

/// The squared diagonal of a cell, if the sites are a lattice with these axes; 0 if no column
/// repeats its values.
double squared_cell_size(const Sites& sites) {
  const std::vector<std::int64_t> sample =
      random_rows(sites.count(), std::min(sites.count(), 1024), 0);
  std::vector<double> values(sample.size());
  double squared = 0;
  for (int c = 0; c < sites.rank(); ++c) {
    std::ranges::transform(sample, values.begin(), [&](auto site) { return sites.at(site)[c]; });
    std::ranges::sort(values);
    std::vector<double> gaps;
    for (std::size_t i = 1; i < values.size(); ++i) {
      if (values[i] > values[i - 1]) gaps.push_back(values[i] - values[i - 1]);
    }
    if (gaps.empty() || gaps.size() >= values.size() * 3 / 4) continue;
    const auto middle = gaps.begin() + std::ssize(gaps) / 2;
    std::ranges::nth_element(gaps, middle);
    squared += square(*middle);
  }
  return squared;
}

/// In squared radius, for coordinates that spread over about 1.
constexpr double sphere_thickness = 0x1p-40;

/// Fits a sphere through the first site to a sample, and tries it on all of them.
bool lie_on_a_sphere(const Sites& sites) {
  const int rank = sites.rank();
  const auto offset = [&](std::int64_t site) -> Vector {
    return Eigen::Map<const Vector>(sites.at(site), rank) -
           Eigen::Map<const Vector>(sites.at(0), rank);
  };
  const std::vector<std::int64_t> sample =
      random_rows(sites.count(), std::min(sites.count(), 2 * rank + 32), 0);
  Matrix offsets(rank, sample.size());
  for (Eigen::Index i = 0; i < offsets.cols(); ++i) offsets.col(i) = offset(sample[i]);
  const Matrix transposed = offsets.transpose();
  const Matrix solver = inverse(product(offsets, transposed));
  Vector diameter = Vector::Zero(rank);
  for (int step = 0; step < 3; ++step) {
    const Vector excess = transposed.rowwise().squaredNorm() - transposed.lazyProduct(diameter);
    diameter += solver.lazyProduct(Vector(offsets.lazyProduct(excess)));
  }
  for (int site = 0; site < sites.count(); ++site) {
    const Vector own = offset(site);
    if (!(std::fabs(own.dot(own - diameter)) < sphere_thickness)) return false;
  }
  return true;
}

void even_out_lattice(const Dataset& x, Sites& sites) {
  std::vector<int> varying;
  for (int c = 0; c < x.width(); ++c) {
    if (x.columns()[c].deviation > 0) varying.push_back(c);
  }
  if (std::ssize(varying) != sites.rank()) return;
  const std::vector<double> stretch = lattice_stretch(sites, varying);
  for (std::size_t c = 0; c < stretch.size(); ++c) {
    sites.map.scale[varying[c]] *= stretch[c];
    for (std::size_t i = c; i < sites.coordinates.size(); i += stretch.size()) {
      sites.coordinates[i] *= stretch[c];
    }
  }
}

}  // namespace

Sites find_sites(const Dataset& x, const Subspace& space) {
  Sites sites;
  sites.map = site_map(x, space);
  const std::size_t rank = sites.rank();
  if (rank == 0) return {sites.map, {0}, std::vector(x.rows(), 0), {}, {0}};
  sites.coordinates = Mapper(x.backend(), sites.map).collect(x, &CoordinateOutputs::exact, rank);

  // An open hash table of sites. Distinct rows move to the front of `coordinates` as they are met.
  const std::size_t size = std::bit_ceil<std::size_t>(2 * x.rows());
  std::vector<int> table(size, -1);
  for (std::int64_t row = 0; row < x.rows(); ++row) {
    const double* own = sites.at(row);
    std::uint64_t hash = 0;
    for (std::size_t c = 0; c < rank; ++c) {
      // Adding zero turns -0 into 0.
      hash = (std::rotl(hash, 29) ^ std::bit_cast<std::uint64_t>(own[c] + 0.0));
      hash = (hash ^ hash >> 32U) * 0x9e3779b97f4a7c15U;
    }
    std::size_t place = hash >> (std::countl_zero(size) + 1);
    while (table[place] >= 0 && !std::equal(own, own + rank, sites.at(table[place]))) {
      place = (place + 1) % size;
    }
    if (table[place] < 0) {
      table[place] = sites.count();
      if (table[place] < row) std::copy_n(own, rank, &sites.coordinates[table[place] * rank]);
      sites.rows.push_back(row);
    }
    sites.site_of_row.push_back(table[place]);
  }
  sites.coordinates.resize(sites.count() * rank);
  even_out_lattice(x, sites);
  return sites;
}

// A perturbation that is a share p of the squared size of the simplices around it changes about
// that share of them, and fails to break a tie with a chance of about 1e-15 / p. So it is larger
// where ties are likely.
std::vector<double> tie_breakers(const Sites& sites, const std::vector<double>& nearest) {
  const double of_lattice = 0x1p-24 * squared_cell_size(sites);
  const bool spherical = lie_on_a_sphere(sites);
  const std::size_t k = nearest.size() / sites.count();
  std::vector<double> perturbations(sites.count());
  for (std::uint32_t site = 0; site < perturbations.size(); ++site) {
    const double squared = square(nearest[site * k]);
    const bool evenly_spaced = square(nearest[site * k + k - 1]) < squared * (1 + 1e-9);
    double most =
        std::min(squared / 4, std::max((evenly_spaced ? 0x1p-16 : 0x1p-28) * squared, of_lattice));
    // A corner of the hull is a vertex whatever its cost.
    if (spherical && squared > 16 * sphere_thickness) most = 0x1p-12;
    perturbations[site] = RandomStream{0, 0, 0, 0}.uniforms(site).first * most;
  }
  return perturbations;
}

}  // namespace hullscope::detail
