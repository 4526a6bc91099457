#pragma once

#include <string>

#include "host/hull/hull.hpp"
#include "host/hull/verdicts.hpp"
#include "hullscope/membership.hpp"

namespace hullscope::detail {

/// Throws `InvalidInput` if the options do not suit the queries.
void check_membership_options(const Dataset& queries, const MembershipOptions& options);

/// Sets the counts, the probability and its interval from the verdicts.
void count_verdicts(const std::vector<Status>& status, MembershipResult& result);

/// The result for queries that have been decided, with whatever else the options ask for.
/// `distances` is empty unless they have been measured already.
MembershipResult complete_membership(const Hull& hull, const Dataset& queries, Verdicts verdicts,
                                     const MembershipOptions& options,
                                     std::vector<double> distances = {});

MembershipResult measure_membership(TrainingSet& set, const Dataset& queries,
                                    const MembershipOptions& options);

}  // namespace hullscope::detail
