#pragma once

#include <functional>
#include <string>

#include "bench/cases/catalogue.hpp"
#include "hullscope/context.hpp"

namespace hullscope::bench {

/// Runs a job once, and returns a figure by which to compare back ends' answers. It throws `Error`
/// if the job ran anywhere but where it was asked to, or gave a partial result.
using TimedJob = std::function<double()>;

/// Puts the rows on the device and does all else that is not timed.
TimedJob set_up(const std::string& job, const ContextOptions& options, const Held& train,
                const Held& test);

}  // namespace hullscope::bench
