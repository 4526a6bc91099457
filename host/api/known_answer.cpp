#include "host/api/known_answer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "host/hull/membership.hpp"
#include "host/search/knn.hpp"

namespace hullscope::detail {
namespace {

// Enough rows to take the scan's main path.
constexpr int points = 1536;

// More columns than one step of the product takes.
constexpr int width = 40;

/// The first `count` corners of a regular polygon, turned by `turn` of a step.
std::vector<double> circle(int count, double radius, double turn) {
  std::vector<double> rows(std::size_t{1} * count * width);
  for (std::size_t i = 0; i < rows.size() / width; ++i) {
    const double angle = 2 * std::numbers::pi * (static_cast<double>(i) + turn) / points;
    rows[i * width + 1] = radius * std::cos(angle);
    rows[i * width + width - 1] = radius * std::sin(angle);
  }
  return rows;
}

/// The estimators fall back on float64 when a scan proves nothing, so they alone would pass with a
/// scan that does nothing.
bool scan_finds_each_row_itself(Backend& backend) {
  std::vector<float> grid(std::size_t{points} * width);
  for (std::size_t i = 0; i < points; ++i) {
    for (std::size_t bit = 0; bit < 11; ++bit)
      grid[i * width + 3 * bit + 9] = static_cast<float>(i >> bit & 1U);
  }
  const Buffer<float> rows(backend, grid);
  const ListBuffers lists(backend, points, 1);
  backend.make_scanner({rows.data(), points, width})
      ->scan({.queries = rows.data(), .count = points, .lists = lists.view()});
  std::vector<int> nearest(points);
  backend.copy(nearest.data(), lists.view().rows, sizeof(int) * points);
  const std::vector<int> counts = lists.counts().download();
  for (int i = 0; i < points; ++i) {
    if (counts[i] != 1 || nearest[i] != i) return false;
  }
  return true;
}

/// On a square lattice, the points on either side of a tree's first splits are far apart in its
/// order, and only the boxes bring their tiles together.
bool scan_skips_no_needed_tile(Backend& backend) {
  constexpr int side = 64;
  constexpr int count = side * side;
  constexpr int keep = 8;
  std::vector<float> lattice;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x)
      lattice.insert(lattice.end(), {static_cast<float>(x), static_cast<float>(y)});
  }
  const Buffer<float> rows(backend, lattice);
  const ListBuffers lists(backend, count, keep);
  backend.make_scanner({.values = rows.data(), .count = count, .width = 2, .prunable = true})
      ->scan({.queries = rows.data(), .count = count, .lists = lists.view()});
  if (lists.counts().download() != std::vector(count, keep)) return false;
  std::vector<std::array<int, keep>> listed(count);
  backend.copy(listed.data(), lists.view().rows, sizeof(int) * count * keep);
  const auto meet = [&](int a, int b) {
    return std::ranges::count(listed[a], b) == 1 && std::ranges::count(listed[b], a) == 1;
  };
  for (int i = 0; i < count; ++i) {
    if ((i % side > 0 && !meet(i, i - 1)) || (i >= side && !meet(i, i - side))) return false;
  }
  return true;
}

}  // namespace

void check_known_answers(Backend& backend) {
  const auto require = [&](bool right, const char* what) {
    if (right) return;
    throw DeviceError(fmt::format("{} gave wrong {} in the known-answer run of its {} scan",
                                  backend.traits().device, what, backend.traits().kernel_path));
  };
  require(scan_finds_each_row_itself(backend) && scan_skips_no_needed_tile(backend), "candidates");
  const std::vector<double> polygon = circle(points, 1, 0);
  TrainingSet train({&backend, ""},
                    Dataset(backend, MatrixView{polygon.data(), points, width}, "train"));

  const KnnResult neighbours = measure_knn(train, std::nullopt, {.k = 2});
  const double side = 2 * std::sin(std::numbers::pi / points);
  for (int i = 0; i < 2 * points; ++i) {
    const std::int64_t steps = (neighbours.indices[i] - i / 2 + points) % points;
    require((steps == 1 || steps == points - 1) && std::abs(neighbours.distances[i] - side) < 1e-12,
            "neighbours");
  }

  for (const double radius : {0.9, 1.1}) {
    constexpr int queries = 8;
    const std::vector<double> ring = circle(queries, radius, 0.5);
    const MembershipResult verdicts =
        measure_membership(train, train.load_queries({ring.data(), queries, width}, "test"), {});
    require(verdicts.undecided == 0 && verdicts.inside_count == (radius < 1 ? queries : 0),
            "verdicts");
  }
}

}  // namespace hullscope::detail
