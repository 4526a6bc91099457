#pragma once

#include <string>

#include "hullscope/errors.hpp"

namespace hullscope::detail {

[[noreturn]] inline void fail_assertion(const char* condition, const char* file, int line) {
  throw Error("a bug in hullscope: " + std::string(condition) + " does not hold at " + file + ":" +
              std::to_string(line));
}

#ifdef HULLSCOPE_ASSERTIONS
inline constexpr bool assertions_are_on = true;
#else
inline constexpr bool assertions_are_on = false;
#endif

}  // namespace hullscope::detail

/// Checks a precondition in host code, in builds that have the tests. A failure is a bug in the
/// library, never bad input, which gets `InvalidInput` in every build. It throws rather than
/// aborts, so that the other ranks of a job are told.
#define HULLSCOPE_ASSERT(condition)                                        \
  (!::hullscope::detail::assertions_are_on || static_cast<bool>(condition) \
       ? void()                                                            \
       : ::hullscope::detail::fail_assertion(#condition, __FILE__, __LINE__))
