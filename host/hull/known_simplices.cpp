#include "host/hull/known_simplices.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "host/kernels/known_simplices.hpp"

namespace hullscope::detail {
namespace {

struct CandidateSimplex {
  /// A column for each vertex, with a last row of ones.
  Matrix corners;
  double volume;
};

}  // namespace

void KnownSimplices::add(const ProjectionBatch& batch, double margin) {
  const std::vector<std::int64_t> supports = batch.support_rows.download();
  const int corners = rows_.width() + 1;
  // More than this at once would cost a query more than solving it.
  constexpr std::size_t most_fresh = 256;
  const std::vector<double> normals = batch.normals.download();
  const std::vector<double> offsets = batch.offsets.download();
  for (std::size_t i = 0; i < batch.picks.size() && half_spaces_.size() < most_fresh; ++i) {
    if (batch.outcomes[i] != Outcome::separated) continue;
    // The hyperplane lies midway between its query and the rows, so at least half the margin from
    // them.
    Vector plane(corners);
    plane << Vector::Map(&normals[i * rows_.width()], rows_.width()), -offsets[i] - margin / 2;
    half_spaces_.emplace_back(plane.transpose().replicate(corners, 1));
  }
  if (batch.support_capacity < corners) return;
  for (std::size_t i = 0; i < batch.picks.size() && known_.size() - searched_ < most_fresh; ++i) {
    const auto support = std::span(supports).subspan(i * batch.support_capacity, corners);
    if (batch.outcomes[i] != Outcome::inside || support.back() < 0) continue;
    std::vector<std::int64_t> simplex(support.begin(), support.end());
    std::ranges::sort(simplex);
    if (std::ranges::find(known_, simplex) == known_.end()) known_.push_back(std::move(simplex));
  }
}

std::vector<int> KnownSimplices::take_inside(const double* queries, double depth,
                                             std::vector<int>& picks) {
  const auto fresh = std::span(known_).subspan(std::exchange(searched_, known_.size()));
  if (fresh.empty() || picks.empty()) return {};
  std::vector<std::int64_t> used;
  for (const auto& simplex : fresh) used.insert(used.end(), simplex.begin(), simplex.end());
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  const std::vector<double> coordinates = rows_.download(used);

  const int width = rows_.width();
  const int corners = width + 1;
  std::vector<CandidateSimplex> simplices;
  for (const auto& rows : fresh) {
    Matrix matrix = Matrix::Ones(corners, corners);
    for (int j = 0; j < corners; ++j) {
      const auto place = std::ranges::lower_bound(used, rows[j]) - used.begin();
      std::copy_n(&coordinates[place * width], width, matrix.col(j).data());
    }
    const double volume = std::abs(determinant(matrix));
    // The rows are whitened, so a simplex this small is not worth trying.
    if (volume > 1e-3) simplices.push_back({std::move(matrix), volume});
  }
  std::ranges::sort(simplices, std::greater(), &CandidateSimplex::volume);

  std::vector<Matrix> maps;
  for (const CandidateSimplex& simplex : simplices) {
    Matrix& map = maps.emplace_back(inverse(simplex.corners));
    // Each facet moves inwards by the depth.
    map.col(width) -= depth * map.leftCols(width).rowwise().norm();
  }
  return take_within(maps, queries, picks);
}

std::vector<int> KnownSimplices::take_outside(const double* queries, std::vector<int>& picks) {
  return take_within(std::exchange(half_spaces_, {}), queries, picks);
}

std::vector<int> KnownSimplices::take_within(const std::vector<Matrix>& maps, const double* queries,
                                             std::vector<int>& picks) const {
  if (maps.empty() || picks.empty()) return {};
  const int width = rows_.width();
  const int corners = width + 1;
  constexpr std::size_t group = SearchSimplices::group;
  const std::size_t groups = divide_up(maps.size(), group);
  std::vector<float> weight_maps(groups * corners * corners * group);
  std::vector<double> exact_maps;
  for (std::size_t s = 0; s < groups * group; ++s) {
    // The last group is filled with copies.
    const Matrix& map = maps[std::min(s, maps.size() - 1)];
    for (int j = 0; j < corners; ++j) {
      for (int c = 0; c < corners; ++c) {
        exact_maps.push_back(map(j, c));
        weight_maps[((s / group * corners + c) * corners + j) * group + s % group] =
            static_cast<float>(map(j, c));
      }
    }
  }

  Backend& backend = rows_.backend();
  const Buffer<int> device_picks(backend, picks);
  const Buffer<float> device_maps(backend, weight_maps);
  const Buffer<double> device_exact_maps(backend, exact_maps);
  const Buffer<std::uint8_t> found(backend, picks.size());
  const SearchSimplices search{queries,
                               device_picks.data(),
                               width,
                               static_cast<int>(groups),
                               device_maps.data(),
                               device_exact_maps.data(),
                               found.data()};
  backend.launch(search, {std::ssize(picks), search.scratch_bytes()});
  const std::vector<std::uint8_t> is_inside = found.download();
  std::vector<int> inside;
  std::vector<int> open;
  for (std::size_t i = 0; i < picks.size(); ++i)
    (is_inside[i] != 0 ? inside : open).push_back(picks[i]);
  picks = std::move(open);
  return inside;
}

}  // namespace hullscope::detail
