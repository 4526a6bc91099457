// Every kernel in the form that a GPU runs, on real threads under ThreadSanitizer.

#include "tests/internal/mock/expectations.hpp"
#include "tests/internal/teams/cooperative_runner.hpp"
#include "tests/support/comparison_oracles.hpp"

namespace hullscope::test {
namespace {

void run_neighbour_kernels(Context& context) {
  const Matrix distinct = Random(1).gaussian(139, 18);
  const Stored x(stack(distinct, slice(distinct, 0, 3)), ElementType::float16);
  EXPECT_EQ(check_dimension(context, x, 10).duplicates, 3);
  check_dimension(
      context, x,
      {.k = 6, .method = DimensionMethod::mom, .metric = Metric::cosine, .anchors = 100});
  check_diameter(context, x);
  const Matrix few = slice(distinct, 0, 20);
  EXPECT_EQ(intrinsic_dimension(context, stack(few, few), {.k = 3}).duplicates, 20);
}

void run_pair_and_tree_kernels(Context& context) {
  const Matrix x = Random(11).gaussian(14, 2);
  const std::vector<MatrixView> clouds{x, x};
  Context cpu = cpu_context();
  using enum DimensionMethod;
  for (const DimensionMethod method : {tle, ess, danco, ph}) {
    const DimensionOptions options{.k = 9, .method = method};
    const double expected = intrinsic_dimension(cpu, x, options).value;
    EXPECT_NEAR(intrinsic_dimension(context, x, options).value, expected, 1e-6);
    if (method != danco && method != ph) continue;
    EXPECT_NEAR(batched::intrinsic_dimension(context, clouds, options).at(1).value, expected, 1e-6);
  }
}

void run_comparison_kernels(Context& context) {
  Random random(7);
  const Matrix real = random.gaussian(60, 18);
  // The copies lie on balls' surfaces, and the narrow rows crowd some balls.
  const Matrix generated = stack(slice(real, 0, 30), random.gaussian(90, 18) * 0.3);
  EXPECT_EQ(values_of(precision_recall(context, real, generated, {.k = 2})),
            values_of(brute_force_precision_recall(real, generated, 2)));
  const Matrix other = random.gaussian(120, 3);
  EXPECT_NEAR(information_imbalance(context, other, generated).forward,
              brute_force_imbalance(other, generated), 1e-12);
}

void run_batched_kernels(Context& context) {
  Random random(8);
  const Matrix distinct = random.gaussian(67, 18);
  const Matrix copies = stack(distinct, slice(distinct, 0, 3));
  const std::vector<MatrixView> clouds{distinct, copies};
  for (const DimensionOptions& options :
       {DimensionOptions{.k = 4},
        {.k = 4, .method = DimensionMethod::mom, .metric = Metric::cosine, .anchors = 60}}) {
    const DimensionResult found = batched::intrinsic_dimension(context, clouds, options).at(1);
    Context cpu = cpu_context();
    EXPECT_NEAR(found.value, intrinsic_dimension(cpu, copies, options).value, 1e-9);
  }
}

void run_principal_component_kernels(Context& context) {
  const Matrix x = Random(10).gaussian(40, 9);
  Context cpu = cpu_context();
  for (const DimensionOptions& options : {DimensionOptions{.method = DimensionMethod::fisher_s},
                                          {.k = 6, .method = DimensionMethod::lpca},
                                          {.k = 12, .method = DimensionMethod::lpca}}) {
    EXPECT_NEAR(intrinsic_dimension(context, x, options).value,
                intrinsic_dimension(cpu, x, options).value, 1e-9);
  }
}

void run_hull_kernels(Context& context) {
  Random random(2);
  const Matrix train = random.gaussian(140, 9);
  check_membership(context, train, stack(random.mixtures(train, 2, 4), random.gaussian(2, 9)));
  const Matrix plane = random.gaussian(20, 2);
  EXPECT_EQ(hull_membership(context, plane, random.mixtures(plane, 100, 3)).inside_count, 100);
  // Only float64 can tell that this query is outside.
  EXPECT_EQ(hull_membership(context, cube(2).vertices, Matrix::of({{1 + 1e-10, 0.3}})).status[0],
            Status::outside);
}

void run_wide_distance_kernels(Context& context) {
  Random random(6);
  const Matrix train = random.gaussian(130, 33);
  const Matrix test = random.gaussian(2, 33);
  expect_near(hull_membership(context, train, test, {.distances = true}).distances,
              oracle_distances(train, test), 1e-6);
}

void run_interpolation_kernels(Context& context) {
  Random random(4);
  const Matrix x = random.gaussian(90, 3);
  // Just inside a facet, the circumsphere reaches past the nearest rows, which calls for pricing.
  const Matrix shallow = boundary_points(x, random.gaussian(2, 3)) * 0.99 + centroid(x) * 0.01;
  check_interpolation(context, x, stack(shallow, Matrix::of({{0, 0, 0}, {4, 4, 1}})));
}

void run_volume_kernels(Context& context) { check_volume(context, simplex(4), 70); }

void run_streaming_kernels(Context& context) {
  Random random(3);
  const Matrix train = random.sphere(1500, 3);
  const Matrix test = stack(slice(train, 0, 2) * 1.01, slice(train, 2, 2) * 0.9);
  EXPECT_EQ(hull_membership(context, train, test).status, glpk_membership(train, test));
}

struct TeamShape {
  int size;
  std::size_t fast_bytes;
  /// `CooperativeRunner`'s sample; larger teams are slower.
  int launches;
};

class CooperativeKernels : public testing::TestWithParam<TeamShape> {};

INSTANTIATE_TEST_SUITE_P(, CooperativeKernels,
                         testing::Values(TeamShape{8, 0, 16}, TeamShape{16, 1 << 20, 6},
                                         TeamShape{64, 0, 0}),
                         [](const auto& info) { return std::to_string(info.param.size); });

TEST_P(CooperativeKernels, AreAllRightAndFreeOfRaces) {
  // Poison that is a huge number makes a member that reads an unwritten value stand out.
  MockContext mock({.batch_bytes = 2 << 20,
                    .block_rows = 135,
                    .fast_bytes = GetParam().fast_bytes,
                    .poison = 0x7f,
                    .overflow_share = 0.2});
  const CooperativeRunner runner(mock.device, GetParam().size, GetParam().launches);
  run_neighbour_kernels(mock.context);
  run_pair_and_tree_kernels(mock.context);
  run_comparison_kernels(mock.context);
  run_batched_kernels(mock.context);
  run_hull_kernels(mock.context);
  run_principal_component_kernels(mock.context);
  run_wide_distance_kernels(mock.context);
  run_interpolation_kernels(mock.context);
  run_volume_kernels(mock.context);
  mock.device.budget().caps.batch = 8 << 10;
  check_dimension(mock.context, Random(9).gaussian(70, 2), 30);
  mock.device.budget().caps.batch = 2 << 20;
  mock.device.budget().limit = 160 << 10;
  run_streaming_kernels(mock.context);
  for (std::size_t kernel = 0; kernel < runner.items_run().size(); ++kernel) {
    EXPECT_GT(runner.items_run()[kernel], 0U)
        << "no job here launches alternative " << kernel << " of AnyKernel";
  }
}

// The simplex in `run_volume_kernels` has extra rows on its faces, so it gets no Metropolis sweeps.
TEST_P(CooperativeKernels, AnnealOnFacetsWithoutRaces) {
  MockContext mock({.batch_bytes = 2 << 20, .fast_bytes = GetParam().fast_bytes, .poison = 0x7f});
  const CooperativeRunner runner(mock.device, GetParam().size, GetParam().launches);
  check_volume(mock.context, simplex(9), 0);
}

}  // namespace
}  // namespace hullscope::test
