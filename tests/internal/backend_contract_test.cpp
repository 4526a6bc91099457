// The scan and the dense products, on every kernel path of every device that this machine has,
// and on the host's model of each of the GPU's scans.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "host/api/engine.hpp"
#include "host/backend/buffer.hpp"
#include "tests/internal/gpu_model/model_device.hpp"
#include "tests/internal/scan_problem.hpp"
#include "tests/support/generators.hpp"

namespace hullscope::test {
namespace {

using detail::Buffer;

/// On generic data a back end may fall short for a few queries, as one that sets its thresholds
/// from a sample does.
constexpr double least_sharp_share = 0.9;

struct Path {
  std::string device;
  std::string kernel_path;
  std::optional<ModelProduct> model;
};

std::vector<Path> every_path() {
  std::vector<Path> paths;
  for (const DeviceInfo& device : list_devices()) {
    for (const std::string& path : device.kernel_paths) paths.push_back({device.device, path});
  }
  for (const auto model : {ModelProduct::mma, ModelProduct::wgmma, ModelProduct::row_by_row}) {
    paths.push_back({"model", name_of(model), model});
  }
  return paths;
}

class BackendContract : public testing::TestWithParam<Path> {
 protected:
  /// Calls `check` with a scan for nearest rows, and then with a linear one.
  template <class Check>
  void in_both_modes(ScanProblem problem, Check check) {
    SCOPED_TRACE(testing::Message()
                 << problem.rows.rows << " rows, " << problem.queries.rows << " queries, width "
                 << problem.rows.columns << ", keep " << problem.keep);
    check(problem);
    SCOPED_TRACE("with a bias");
    const Matrix bias = random.gaussian(problem.rows.rows, 1) * (0.1 * radius(problem.rows));
    problem.bias.assign(bias.values.begin(), bias.values.end());
    check(problem);
  }

  void expect_sharp(const ScanProblem& problem) {
    EXPECT_GE(check_scan(backend, problem), least_sharp_share);
  }

  void expect_sharp_in_both_modes(const ScanProblem& problem) {
    in_both_modes(problem, [&](const ScanProblem& each) { expect_sharp(each); });
  }

  ScanProblem generic(int rows, int queries, int width, int keep) {
    return {random.gaussian(rows, width), random.gaussian(queries, width), std::min(keep, rows)};
  }

  detail::Backend& open(const Path& path) {
    if (path.model) {
      mock.emplace(ModelScanDevice::roomy);
      model.emplace(mock->device, *path.model);
      return mock->device;
    }
    context = Context({.device = path.device, .kernel_path = path.kernel_path});
    return *context->engine().place(0, {}).backend;
  }

  std::optional<Context> context;
  std::optional<MockContext> mock;
  std::optional<ModelScanDevice> model;
  detail::Backend& backend = open(GetParam());
  Random random{1};
};

INSTANTIATE_TEST_SUITE_P(, BackendContract, testing::ValuesIn(every_path()), [](const auto& info) {
  std::string name = info.param.device + "_" + info.param.kernel_path;
  std::erase(name, ':');
  return name;
});

TEST_P(BackendContract, ScansAnyNumberOfRows) {
  for (const int rows : {1, 2, 15, 16, 17, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1025, 4099}) {
    expect_sharp_in_both_modes(generic(rows, 37, 11, 12));
  }
}

TEST_P(BackendContract, ScansAnyNumberOfQueries) {
  for (const int queries : {1, 2, 15, 16, 17, 63, 64, 65, 127, 128, 129, 255, 256, 257}) {
    expect_sharp_in_both_modes(generic(queries % 2 == 0 ? 300 : 1100, queries, 7, 8));
  }
}

TEST_P(BackendContract, ScansRowsThatBoxesCanRuleOut) {
  expect_sharp({.rows = random.gaussian(1500, 2), .keep = 12, .judged_every = 3, .prunable = true});
}

TEST_P(BackendContract, ScansAnyWidth) {
  for (const int width : {1, 2, 3, 15, 16, 17, 31, 33, 63, 64, 65, 127, 128, 129, 256, 257, 770}) {
    expect_sharp_in_both_modes(generic(width % 4 == 0 ? 150 : 1100, 17, width, 20));
  }
}

TEST_P(BackendContract, ListsAnyNumberOfRows) {
  for (const int keep : {1, 3, 31, 32, 33, 64, 129, 256, 1099, 1100}) {
    expect_sharp_in_both_modes(generic(1100, 20, 9, keep));
  }
}

TEST_P(BackendContract, JoinsRowsWithThemselves) {
  for (const int rows : {1, 17, 64, 129, 257}) expect_sharp_in_both_modes(generic(rows, 0, 20, 8));
  // No row can be skipped among wide, isotropic ones; most can be among narrow ones.
  expect_sharp(generic(1601, 0, 40, 6));
  expect_sharp(generic(1601, 0, 2, 24));
}

TEST_P(BackendContract, NeverListsDroppedRows) {
  for (const int queries : {0, 40}) {
    for (const double share : {0.3, 0.99}) {
      ScanProblem problem = generic(queries == 0 ? 400 : 2000, queries, 10, 24);
      for (int row = 0; row < problem.rows.rows; ++row) {
        problem.dropped.push_back(row != 5 && random.uniform() < share ? 1 + row % 255 : 0);
      }
      expect_sharp_in_both_modes(problem);
    }
  }
}

TEST_P(BackendContract, ListsDownToEachQuerysThreshold) {
  for (const int queries : {0, 70}) {
    in_both_modes(generic(queries == 0 ? 300 : 2100, queries, 18, 16), [&](ScanProblem problem) {
      // Within the list, beyond it, above every row, and none at all.
      const std::vector<float> within = scores_at_rank(problem, 5);
      const std::vector<float> beyond = scores_at_rank(problem, 40);
      for (std::size_t i = 0; i < within.size(); ++i) {
        const std::array choices{within[i], beyond[i], 1000.0F, -detail::float_infinity};
        problem.thresholds.push_back(choices[i % choices.size()]);
      }
      expect_sharp(problem);
    });
  }
}

TEST_P(BackendContract, StopsEarlyOnlyWithAFullQuota) {
  in_both_modes(generic(4000, 40, 12, 16), [&](ScanProblem problem) {
    problem.quota = 6;
    for (const int rank : {3, 500}) {
      problem.sufficient = scores_at_rank(problem, rank);
      expect_sharp(problem);
    }
  });
}

// The best row's twin is not listed, so a sharp and true ceiling pins down the computed score.
TEST_P(BackendContract, ScoresStayWithinTheDeclaredError) {
  for (const int width : {1, 16, 130, 770}) {
    // From float16's subnormal numbers to the largest value. Terms of one sign round the worst.
    for (const double scale : {1e-6, 1.0, double{detail::largest_scan_value}}) {
      SCOPED_TRACE(scale);
      const Matrix rows = random.uniform(40, width) * scale;
      expect_sharp_in_both_modes({stack(rows, rows), random.uniform(30, width) * scale, 1});
    }
  }
}

// A back end may give up on these, but must not claim too much.
TEST_P(BackendContract, StaysTruthfulWhenScoresTie) {
  const Matrix far_off = random.gaussian(1500, 8) * 1e-2 + 1000;
  const Matrix queries = random.gaussian(20, 8);
  for (const ScanProblem& problem :
       {ScanProblem{Matrix(1500, 8), queries, 8}, ScanProblem{far_off, slice(far_off, 0, 20), 8},
        ScanProblem{lattice(2, 9), {}, 5}}) {
    in_both_modes(problem, [&](const ScanProblem& each) { check_scan(backend, each); });
  }
}

TEST_P(BackendContract, StaysTruthfulWhenTheBestRowsAreAdjacent) {
  Matrix rising = random.gaussian(3000, 4) * 0.01;
  for (int row = 0; row < rising.rows; ++row) rising(row, 0) += row * 0.01;
  in_both_modes({rising, random.gaussian(20, 4) * 30, 32},
                [&](const ScanProblem& each) { check_scan(backend, each); });
}

TEST_P(BackendContract, GramAddsToTheLowerTriangle) {
  for (const int width : {8, 16, 24, 32, 72, 136}) {
    for (const int rows : {1, 5, 64, 257}) {
      const Matrix a = random.gaussian(rows, width);
      const Matrix before = random.gaussian(width, width);
      const Buffer<double> values(backend, a.values);
      const Buffer<double> sum(backend, before.values);
      backend.gram(values.data(), rows, width, sum.data());
      const std::vector<double> found = sum.download();
      const Matrix wanted = before + transposed(a) * a;
      for (int i = 0; i < width; ++i) {
        for (int j = 0; j <= i; ++j) {
          ASSERT_NEAR(found[i * width + j], wanted(i, j), 1e-11) << rows << " x " << width;
        }
      }
    }
  }
}

TEST_P(BackendContract, MultiplyReplacesItsOutputAndNothingElse) {
  for (const int width : {8, 24, 64, 136}) {
    for (const int inner : {1, 17, 300}) {
      for (const int rows : {1, 5, 6, 7, 64, 193}) {
        const Matrix a = random.gaussian(rows, inner);
        const Matrix b = random.gaussian(inner, width);
        const Matrix wanted = a * b;
        const Buffer<double> left(backend, a.values);
        const Buffer<double> right(backend, b.values);
        const Buffer<double> product(
            backend, std::vector(wanted.values.size() + width, detail::not_a_number));
        backend.multiply(left.data(), right.data(), rows, inner, width, product.data(),
                         detail::Update::assign);
        const std::vector<double> found = product.download();
        for (std::size_t i = 0; i < found.size(); ++i) {
          ASSERT_TRUE(i < wanted.values.size() ? std::abs(found[i] - wanted.values[i]) < 1e-11
                                               : std::isnan(found[i]))
              << "element " << i << " of " << rows << " x " << inner << " x " << width;
        }
        backend.multiply(left.data(), right.data(), rows, inner, width, product.data(),
                         detail::Update::subtract);
        for (const double rest : product.download(wanted.values.size()))
          ASSERT_NEAR(rest, 0, 1e-11);
      }
    }
  }
}

}  // namespace
}  // namespace hullscope::test
