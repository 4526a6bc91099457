// The dimension as a number of principal components: of all the rows, or as Fukunaga and Olsen have
// it in "An algorithm for finding intrinsic dimensionality of data" (1971), of each row's
// neighbours. pca_rules.cpp has the rules that choose the number.

#include "host/dimension/pca.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "host/data/distinct_numbers.hpp"
#include "host/dimension/pca_rules.hpp"
#include "host/dimension/principal_components.hpp"
#include "host/dimension/shuffled_columns.hpp"
#include "host/dimension/unrepeated.hpp"
#include "host/kernels/local_scatter.hpp"

namespace hullscope::detail {
namespace {

/// A tridiagonal matrix's eigenvalues over the largest, descending.
Vector shares_of(const double* elements, int size) {
  const double unit = Vector::Map(elements, size).sum();
  Eigen::SelfAdjointEigenSolver<Matrix> solver;
  solver.computeFromTridiagonal(Vector::Map(elements, size) / unit,
                                Vector::Map(elements + size, size - 1) / unit,
                                Eigen::EigenvaluesOnly);
  return solver.eigenvalues().reverse() / solver.eigenvalues()[size - 1];
}

/// The row numbers in some of the lists.
std::vector<std::int64_t> listed_rows(const Neighbourhoods& survey, Range part) {
  std::vector<std::int64_t> rows(part.count * survey.k());
  survey.backend().copy(rows.data(), survey.neighbours.window(part).lists.rows,
                        sizeof(std::int64_t) * rows.size());
  return rows;
}

}  // namespace

void estimate_by_pca(TrainingSet& set, const DimensionOptions& options, DimensionResult& result) {
  const Unrepeated distinct =
      Unrepeated::find(set.prepare_rows(options.metric), options.duplicate_tolerance);
  const Dataset& data = distinct.rows();
  const auto components = PrincipalComponents::measure(data, SymmetricEigen::Wanted::values);
  const Vector& shares = components.shares();
  const PcaRule rule = options.pca_rule;
  if (rule == PcaRule::parallel) {
    result.value =
        parallel_analysis(data, components, options.pca_threshold.value_or(0.95), options.seed);
  } else if (rule == PcaRule::scrmt) {
    result.value = beyond_fitted_bulk(data, options.seed);
  } else {
    result.value = data.collective().agree(
        apply_pca_rule({shares, data.rows(), data.width()}, rule, options.pca_threshold));
  }
  const auto count = static_cast<int>(std::min<double>(std::ceil(result.value), shares.size()));
  result.value = std::min<double>(result.value, components.without_flat(count));
  result.duplicates = result.rows - data.rows();
  for (const double share : shares) {
    result.curve_x.push_back(static_cast<double>(result.curve_x.size() + 1));
    result.curve_y.push_back(std::max(share, 0.0));
  }
}

std::vector<double> local_pca_estimates(const Surveyed& given) {
  const Neighbourhoods& survey = given.survey;
  const Dataset& data = *survey.data;
  Backend& backend = data.backend();
  const int k = survey.k();
  const int size = std::min(k, data.width());
  // Every process has the lists of all the anchors.
  const Range own = survey.anchors.empty() ? survey.neighbours.queries()
                                           : data.collective().share(std::ssize(survey.anchors));
  // The progress is reported after about this many products.
  const std::size_t most = (std::size_t{1} << 31U) / k / size / (data.width() + 64);
  const std::int64_t batch = std::min(backend.batch_size(own.count, k * (data.stored_bytes() + 64)),
                                      backend.part_size(own.count, most + 64));
  backend.monitor().begin_stage("principal components");
  std::vector<double> local(own.count);
  for (std::int64_t done = 0; done < own.count; done += batch) {
    const std::int64_t count = std::min(batch, own.count - done);
    const DistinctNumbers numbered(listed_rows(survey, {own.first + done, count}));
    const HeldRows rows = data.take(numbered.distinct);
    const Buffer<int> picks(backend, numbered.places);
    const Buffer<double> out(backend, 2 * count * size);
    const ReduceLocalScatter kernel{rows.block, picks.data(), k, data.scan_scale(), out.data()};
    backend.launch(kernel, {count, kernel.scratch_bytes(), 8 * size});
    const std::vector<double> reduced = out.download();
    backend.workers().in_ranges(
        count, 64 * square<std::int64_t>(size), [&](std::int64_t first, std::int64_t items) {
          for (std::int64_t i = first; i < first + items; ++i) {
            const Vector shares = shares_of(&reduced[2 * i * size], size);
            local[done + i] =
                shares[0] > 0 ? apply_pca_rule({shares, k, data.width()}, given.options.pca_rule,
                                               given.options.pca_threshold)
                              : not_a_number;
          }
        });
    backend.monitor().report(static_cast<double>(done + count) / static_cast<double>(own.count));
  }
  return data.collective().concatenate(std::move(local));
}

}  // namespace hullscope::detail
