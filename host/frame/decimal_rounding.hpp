#pragma once

#include "host/frame/dataset.hpp"

namespace hullscope::detail {

/// The step to which values were rounded when they went through text. At most one is above zero.
struct DecimalRounding {
  /// After a fixed number of places, as by %.6f.
  double absolute = 0;
  /// After a number of significant digits, as by %.6g: a bound on the step over the value.
  double relative = 0;
};

/// Judges by the digits that a sample of the values needs. Values of fewer than five digits are
/// taken to be exact.
DecimalRounding find_decimal_rounding(const Dataset& data);

}  // namespace hullscope::detail
