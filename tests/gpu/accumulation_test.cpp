// Tensor cores do not round as IEEE does. This measures their sums against the scan's bound, on
// float16 values, so that accumulation is the only error.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "host/api/engine.hpp"
#include "host/backend/buffer.hpp"
#include "tests/support/generators.hpp"

namespace hullscope::test {
namespace {

using detail::Buffer;

/// The worst error of q . row over the queries, as a share of its bound. A scan that keeps one of
/// two equal rows reports that row's score as its ceiling.
double worst_share(detail::Backend& backend, const Matrix& row, const Matrix& queries) {
  const Matrix twice = stack(row, row);
  const Buffer<float> rows(backend, std::vector<float>(twice.values.begin(), twice.values.end()));
  const Buffer<float> bias(backend, std::vector<float>(2));
  const Buffer<float> asked(backend,
                            std::vector<float>(queries.values.begin(), queries.values.end()));
  const detail::ListBuffers lists(backend, queries.rows, 1);
  backend.make_scanner({rows.data(), 2, row.columns, bias.data()})
      ->scan({.queries = asked.data(), .count = queries.rows, .lists = lists.view()});
  std::vector<float> scores(queries.rows);
  backend.copy(scores.data(), lists.view().ceilings, sizeof(float) * scores.size());

  double worst = 0;
  for (int i = 0; i < queries.rows; ++i) {
    const double lengths =
        std::sqrt(dot(row.row(0), row.row(0)) * dot(queries.row(i), queries.row(i)));
    const double bound = backend.scan_error(row.columns).accumulation * lengths;
    worst = std::max(worst, std::abs(scores[i] - dot(row.row(0), queries.row(i))) / bound);
  }
  return worst;
}

Matrix in_float16(const Matrix& x) { return Stored(x, ElementType::float16).values(); }

/// One large product, then terms of every size near the last place of the sum, where truncation
/// loses the most.
double worst_after_a_large_term(detail::Backend& backend, int width) {
  Matrix row = Matrix(1, width) + 0.25;
  Matrix queries(64, width);
  for (int i = 0; i < queries.rows; ++i) {
    const double size = std::ldexp(i / 16 % 2 == 0 ? 2 - 0x1p-10 : 1.5, i % 16 - 7);
    for (int c = 1; c < width; ++c) queries(i, c) = i < 32 ? size : -size;
    queries(i, 0) = 4096;
  }
  row(0, 0) = 4096;
  return worst_share(backend, row, queries);
}

TEST(TensorCores, AccumulateWithinHalfOfTheBound) {
  const std::vector<std::string> paths = list_devices().at(1).kernel_paths;
  ASSERT_FALSE(paths.empty());
  for (const std::string& path : paths) {
    const Context context({.device = "cuda", .kernel_path = path});
    detail::Backend& backend = *context.engine().place(0, {}).backend;
    Random random(3);
    double worst = 0;
    for (const int width : {2, 16, 33, 128, 768, 4096}) {
      worst = std::max({worst, worst_after_a_large_term(backend, width),
                        worst_share(backend, in_float16(random.uniform(1, width) + 1),
                                    in_float16(random.uniform(200, width) + 1)),
                        worst_share(backend, in_float16(random.gaussian(1, width)),
                                    in_float16(random.gaussian(200, width)))});
    }
    std::cout << path << ": the worst error is " << worst << " of the bound\n";
    EXPECT_GT(worst, 0);
    EXPECT_LT(worst, 0.5);
  }
}

}  // namespace
}  // namespace hullscope::test
