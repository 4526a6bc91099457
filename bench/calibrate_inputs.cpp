#include "bench/calibrate_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "bench/workloads.hpp"
#include "host/base/statistics.hpp"
#include "hullscope/volume.hpp"

namespace hullscope::bench {
namespace {

using detail::log_factorial;

Points widened(const Rows& rows) { return {rows.width, {rows.values.begin(), rows.values.end()}}; }

Points simplex(int d) {
  Points body{d, std::vector<double>(std::size_t{1} * d * (d + 1)), -log_factorial(d)};
  for (std::size_t i = 0; i + 1 < body.count(); ++i) body.values[i * d + i] = 1;
  return body;
}

Points cross_polytope(int d) {
  Points body{d, std::vector<double>(std::size_t{2} * d * d), d * std::log(2.0) - log_factorial(d)};
  for (std::size_t i = 0; i < body.count(); ++i) body.values[i * d + i / 2] = i % 2 == 0 ? 1 : -1;
  return body;
}

Points product(const Points& a, const Points& b) {
  Points body{a.width + b.width, {}, a.log_volume + b.log_volume};
  for (auto i = a.values.begin(); i != a.values.end(); i += a.width) {
    for (auto j = b.values.begin(); j != b.values.end(); j += b.width) {
      body.values.insert(body.values.end(), i, i + a.width);
      body.values.insert(body.values.end(), j, j + b.width);
    }
  }
  return body;
}

Points cube(int d) { return d == 1 ? simplex(1) : product(cube(d - 1), simplex(1)); }

Points pyramid(const Points& base) {
  Points body = product(base, {1, {0.0}, -std::log(base.width + 1)});
  body.values.resize(body.values.size() + body.width);
  body.values.back() = 1;
  return body;
}

Points measured_by_qhull(Points points) {
  Context context({.device = "cpu"});
  points.log_volume =
      hull_volume(context, points.view(), {.method = VolumeMethod::exact}).log_volume;
  return points;
}

/// Normal rows, each changed by edit(row, its number).
template <class Edit>
Points edited_gaussian(int count, int width, std::uint64_t seed, Edit edit) {
  Points points = widened(gaussian(count, width, seed));
  for (int i = 0; i < count; ++i)
    edit(std::span(points.values).subspan(std::size_t{1} * i * width, width), i);
  return points;
}

Points log_normal(int count, int width, std::uint64_t seed) {
  return edited_gaussian(count, width, seed, [](std::span<double> row, int) {
    for (double& value : row) value = std::exp(value);
  });
}

/// Adds 100 points that crowd towards one vertex, and applies a shear of determinant 1. Each point
/// mixes that vertex with all the others or, if `on_faces`, with two: most of those are on the
/// boundary, where they make the solver's bases ambiguous.
Points skewed(Points body, bool on_faces = false) {
  constexpr int added = 100;
  const std::size_t d = body.width;
  const std::size_t vertices = body.count();
  Points mixtures = log_normal(added, static_cast<int>(vertices), 7);
  for (std::size_t i = 0; i < added; ++i) {
    const std::span weights = std::span(mixtures.values).subspan(i * vertices, vertices);
    double total = 0;
    for (std::size_t v = 0; v < vertices; ++v) {
      if (on_faces && v != i * 7 % vertices && v != i * i % vertices) weights[v] = 0;
      total += weights[v];
    }
    const double share = 0.1 + 0.4 * static_cast<double>(i) / added;
    for (std::size_t c = 0; c < d; ++c) {
      double value = (1 - share) * body.values[c];
      for (std::size_t v = 0; v < vertices; ++v) {
        value += share * weights[v] / total * body.values[v * d + c];
      }
      body.values.push_back(value);
    }
  }
  const Points shear = widened(gaussian(body.width, body.width, 8, 2 / std::sqrt(body.width)));
  for (std::size_t i = 0; i < body.count(); ++i) {
    double* row = &body.values[i * d];
    for (std::size_t c = 0; c < d; ++c) {
      for (std::size_t j = c + 1; j < d; ++j) row[c] += shear.values[c * d + j] * row[j];
    }
  }
  return body;
}

Points uniform(int count, int width, std::uint64_t seed) {
  return edited_gaussian(count, width, seed, [](std::span<double> row, int) {
    for (double& value : row) value = std::erf(value / std::sqrt(2.0));
  });
}

Points sphere(int count, int width, std::uint64_t seed) {
  return edited_gaussian(count, width, seed, [](std::span<double> row, int) {
    double length = 0;
    for (const double value : row) length = std::hypot(length, value);
    for (double& value : row) value /= length;
  });
}

/// Each row falls into a random one of these far-apart clusters, of the given dimensions.
Points clusters(int count, const std::vector<int>& dimensions, std::uint64_t seed) {
  const int width = std::ranges::max(dimensions) + 1;
  return edited_gaussian(count, width, seed, [&](std::span<double> row, int) {
    const double place = std::erfc(row.back() / std::sqrt(2.0)) / 2;
    const auto cluster = static_cast<std::size_t>(place * static_cast<double>(dimensions.size()));
    std::ranges::fill(row.subspan(dimensions[cluster]), 0);
    row.back() = 30.0 * static_cast<double>(cluster);
  });
}

}  // namespace

std::vector<Body> bodies() {
  struct Entry {
    std::string family;
    std::string name;
    /// The seeds of the body, of its skewed image, and of one with points on its faces.
    std::array<int, 3> seeds;
    std::function<Points()> make;
  };
  const auto cross = cross_polytope;
  const std::vector<Entry> entries{
      {"cubes", "cube 5", {200, 200, 0}, [] { return cube(5); }},
      {"cubes", "cube 10", {100, 50, 0}, [] { return cube(10); }},
      {"cross-polytopes", "cross-polytope 10", {200, 200, 200}, [=] { return cross(10); }},
      {"cross-polytopes", "cross-polytope 30", {100, 50, 0}, [=] { return cross(30); }},
      {"cross-polytopes", "cross-polytope 100", {10, 5, 0}, [=] { return cross(100); }},
      {"simplices", "simplex 8", {200, 200, 100}, [] { return simplex(8); }},
      {"simplices", "simplex 16", {100, 50, 10}, [] { return simplex(16); }},
      {"simplices", "simplex 30", {60, 20, 0}, [] { return simplex(30); }},
      {"simplices", "simplex 60", {12, 5, 0}, [] { return simplex(60); }},
      {"simplices", "simplex 100", {8, 3, 0}, [] { return simplex(100); }},
      {"products",
       "simplex 4 x simplex 5",
       {200, 200, 0},
       [] { return product(simplex(4), simplex(5)); }},
      {"products",
       "simplex 6 x cross-polytope 8",
       {20, 10, 0},
       [=] { return product(simplex(6), cross(8)); }},
      {"pyramids", "pyramid over cube 6", {200, 200, 0}, [] { return pyramid(cube(6)); }},
      {"pyramids",
       "pyramid over cross-polytope 15",
       {100, 50, 0},
       [=] { return pyramid(cross(15)); }},
      {"clouds",
       "Gaussian cloud 7",
       {100, 50, 0},
       [] { return measured_by_qhull(widened(gaussian(150, 7, 1))); }},
      {"clouds",
       "curved cloud 6",
       {100, 50, 0},
       [] { return measured_by_qhull(widened(manifold(300, 6, 3, 1))); }},
      {"clouds",
       "log-normal cloud 7",
       {100, 50, 0},
       [] { return measured_by_qhull(log_normal(300, 7, 1)); }},
      {"clouds", "24 log-normal points in 16", {100, 50, 0}, [] {
         return measured_by_qhull(log_normal(24, 16, 1));
       }}};
  std::vector<Body> all;
  for (const Entry& entry : entries)
    all.push_back({entry.family, entry.name, entry.seeds[0], entry.make});
  for (const Entry& entry : entries) {
    for (const bool on_faces : {false, true}) {
      all.push_back({"skewed " + entry.family, entry.name + (on_faces ? ", points on faces" : ""),
                     entry.seeds[on_faces ? 2 : 1],
                     [make = entry.make, on_faces] { return skewed(make(), on_faces); }});
    }
  }
  return all;
}

std::vector<Body> bodies_to_interrupt() {
  const std::string family = "stopped by a time limit";
  return {{family, "cross-polytope 10", 200, [] { return cross_polytope(10); }},
          {family, "simplex 4 x simplex 5", 200, [] { return product(simplex(4), simplex(5)); }}};
}

std::vector<Distribution> distributions() {
  using Seed = std::uint64_t;
  std::vector<Distribution> all;
  for (const int d : {1, 4, 50}) {
    all.push_back({fmt::format("3,000 normal rows in {}", d), 20,
                   [=](Seed seed) { return widened(gaussian(3000, d, seed)); }});
  }
  all.insert(
      all.end(),
      {{"3,000 rows on a surface of 2", 60,
        [](Seed seed) { return widened(manifold(3000, 32, 2, seed)); }},
       {"3,000 rows on a surface of 10", 5,
        [](Seed seed) { return widened(manifold(3000, 32, 10, seed)); }},
       {"1,000 rows in a cube of 3", 10, [](Seed seed) { return uniform(1000, 3, seed); }},
       {"500 rows in a cube of 20", 30, [](Seed seed) { return uniform(500, 20, seed); }},
       {"2,000 rows on a sphere of 7", 40, [](Seed seed) { return sphere(2000, 8, seed); }},
       {"200 rows on a sphere of 2", 20, [](Seed seed) { return sphere(200, 3, seed); }},
       {"2,000 log-normal rows in 12", 20, [](Seed seed) { return log_normal(2000, 12, seed); }},
       {"2,000 rows in clusters of 2 and 12", 20,
        [](Seed seed) {
          return clusters(2000, {2, 12}, seed);
        }},
       {"2,000 rows in clusters of 4 to 7", 50, [](Seed seed) {
          return clusters(2000, {4, 5, 6, 7}, seed);
        }}});
  return all;
}

}  // namespace hullscope::bench
