#pragma once

#include <string>

#include "hullscope/membership.hpp"
#include "tests/support/matrix.hpp"

namespace hullscope::test {

/// Checks every certificate of `result` against the contract of `Certificate`, in extended
/// precision. Returns the first fault in words, or "" if there is none. An undecided row is one.
/// `lenient` says that the call had a `tolerance`.
std::string certificate_fault(const Matrix& train, const Matrix& test,
                              const MembershipResult& result, bool lenient = false);

}  // namespace hullscope::test
