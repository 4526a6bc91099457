#include "host/hull/membership.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/backend/output.hpp"
#include "host/base/statistics.hpp"
#include "host/data/random_rows.hpp"
#include "host/hull/distances.hpp"
#include "host/hull/wide_verdicts.hpp"

namespace hullscope::detail {
namespace {

/// The shortest and longest of a sample of rows, in units of 1 / `scale`.
std::ranges::minmax_result<double> length_range(const Dataset& data, double scale) {
  constexpr int sample_rows = 256;
  return std::ranges::minmax(Mapper(data.backend(), AffineMap::identity(data.width(), scale))
                                 .norms(data.take(random_sample(data.rows(), sample_rows)).block));
}

std::string explain_none_inside(const Hull& hull, const Dataset& queries) {
  const Dataset& data = hull.data();
  constexpr const char* advice = "distances to the hull say how far out the test rows are";
  if (!hull.space().components) {
    const auto train = length_range(data, data.scan_scale());
    const auto test = length_range(queries, data.scan_scale());
    // Loose enough for rows that were normalised and then stored as bfloat16.
    if (data.rows() > 2 && std::max(train.max, test.max) < 1.01 * std::min(train.min, test.min)) {
      return fmt::format(
          "the rows all have about the same length, and no point of a sphere is inside the hull of "
          "other points of it; {}",
          advice);
    }
  }
  const int rank = hull.space().rank();
  if (std::log2(static_cast<double>(data.rows())) >= rank) return "";
  return fmt::format("{} rows enclose almost none of a space of {} dimensions; {}", data.rows(),
                     hull.space().components ? rank : data.width(), advice);
}

}  // namespace

void check_membership_options(const Dataset& queries, const MembershipOptions& options) {
  if (options.tolerance && !(*options.tolerance >= 0 && std::isfinite(*options.tolerance))) {
    throw InvalidInput(fmt::format("tolerance must be 0 or more, not {}", *options.tolerance));
  }
  if (options.distances_out.data != nullptr && !options.distances) {
    throw InvalidInput("distances_out needs distances = true");
  }
  check_output(queries.backend(), options.status_out, queries.rows(), "status_out");
  check_output(queries.backend(), options.distances_out, queries.rows(), "distances_out");
}

void count_verdicts(const std::vector<Status>& status, MembershipResult& result) {
  result.rows = std::ssize(status);
  result.inside_count = std::ranges::count(status, Status::inside);
  result.undecided = std::ranges::count(status, Status::undecided);
  const double share = static_cast<double>(result.inside_count) / static_cast<double>(result.rows);
  // Counting an undecided row as outside would be a guess. The interval covers both outcomes.
  result.probability = result.undecided > 0 ? not_a_number : share;
  result.interval = {wilson_interval(result.inside_count, result.rows)[0],
                     wilson_interval(result.inside_count + result.undecided, result.rows)[1]};
}

MembershipResult measure_membership(TrainingSet& set, const Dataset& queries,
                                    const MembershipOptions& options) {
  check_membership_options(queries, options);
  const Hull& hull = prepare_hull(set, options.components, options.rank_tolerance);
  if (options.distances) {
    auto [verdicts, distances] =
        decide_and_measure(hull, queries, options.tolerance, options.certificates);
    return complete_membership(hull, queries, std::move(verdicts), options, std::move(distances));
  }
  Verdicts verdicts =
      options.certificates
          ? decide(hull, queries, options.tolerance, true)
          : decide_rest(hull, queries, std::vector(queries.rows(), Status::undecided),
                        options.tolerance);
  return complete_membership(hull, queries, std::move(verdicts), options);
}

MembershipResult complete_membership(const Hull& hull, const Dataset& queries, Verdicts verdicts,
                                     const MembershipOptions& options,
                                     std::vector<double> distances) {
  Backend& backend = queries.backend();
  MembershipResult result;
  count_verdicts(verdicts.status, result);
  result.rank = hull.space().rank();
  result.tolerance = verdicts.tolerance;
  result.components = hull.space().components;
  result.explained_variance = hull.space().explained_variance;
  result.certificates = std::move(verdicts.certificates);
  if (result.inside_count + result.undecided == 0) result.note = explain_none_inside(hull, queries);
  if (result.components) result.residuals = subspace_residuals(hull, queries);
  if (options.distances) {
    if (distances.empty()) distances = distances_to_hull(hull, queries, verdicts.status);
    result.undecided =
        std::ranges::count_if(distances, [](double value) { return std::isnan(value); });
    result.distances = deliver(backend, std::move(distances), options.distances_out);
  }
  result.status = deliver(backend, std::move(verdicts.status), options.status_out);
  for (const Status status : result.status)
    result.inside.push_back(status == Status::inside ? 1 : 0);
  return hull.set().stamped(std::move(result));
}

}  // namespace hullscope::detail
