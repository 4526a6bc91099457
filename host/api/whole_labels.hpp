#pragma once

#include <cstdint>

#include "host/data/collective.hpp"
#include "hullscope/classes.hpp"

namespace hullscope::detail {

/// The labels of all `rows`, from those of each rank's `own_rows`. Where every rank has all the
/// rows, as it may have the test rows, the labels are the first rank's. It is a collective.
Labels whole_labels(Collective& ranks, const Labels& own, std::int64_t own_rows, std::int64_t rows,
                    const char* option);

}  // namespace hullscope::detail
