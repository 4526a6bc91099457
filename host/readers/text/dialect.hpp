#pragma once

#include <optional>
#include <vector>

#include "host/readers/text/records.hpp"

namespace hullscope::readers {

/// Fewer rows may show a pattern by chance.
inline constexpr std::int64_t convincing_rows = 8;

/// The first records, with each cell classified: enough of them to judge a table by.
struct Sample {
  struct Row : Record {
    std::vector<Cell> values;
    std::int64_t numbers = 0;
    /// The position of this record.
    Records start;
  };

  Sample(Records records, Dialect dialect);

  Dialect dialect;
  std::vector<Row> rows;
};

/// Reads the start in the dialect that makes numbers of most of its digits, and moves `records`
/// past a "sep=" line. Throws `InvalidInput` if a mark may group thousands.
Sample sample_in_best_dialect(Records& records, std::optional<char> decimal);

}  // namespace hullscope::readers
