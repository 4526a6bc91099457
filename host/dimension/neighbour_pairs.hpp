#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/dimension/method_table.hpp"
#include "host/kernels/neighbour_pairs.hpp"

namespace hullscope::detail {

/// Brings the rows with these ascending numbers to the back end.
using TakeRows = std::function<HeldRows(std::span<const std::int64_t>)>;

/// The sums over the pairs among the first `count` neighbours in each list, whose own rows are
/// `own_rows`. All the rows that they name are taken at once.
std::vector<PairSums> sum_pairs(Backend& backend, PairStatistic statistic, HostLists lists,
                                int count, std::span<const std::int64_t> own_rows,
                                const TakeRows& take);

/// The most memory that `sum_pairs` needs for a list, if a row takes `row_bytes`.
std::size_t pair_bytes(int length, std::size_t row_bytes);

/// The same sums for each of a survey's items. It is a collective.
std::vector<PairSums> sum_pairs(const Neighbourhoods& survey, PairStatistic statistic, int count);

/// Each item's estimate, as in `Method::local`.
std::vector<double> tight_local_estimates(const Surveyed& given);
std::vector<double> simplex_skewness_estimates(const Surveyed& given);

}  // namespace hullscope::detail
