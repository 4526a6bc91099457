#pragma once

#include <string>
#include <utility>

#include "host/backend/placement.hpp"
#include "host/data/prepared_cache.hpp"
#include "hullscope/neighbours.hpp"

namespace hullscope::detail {

/// The rows that a call or a `Reference` measures, with whatever has been prepared from them. Each
/// measure is a function, in its own folder, that takes one of these.
class TrainingSet {
 public:
  /// `rows` are on the placement's back end.
  TrainingSet(Placement placement, Dataset rows)
      : placement_(std::move(placement)), data_(std::move(rows)) {}

  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] PreparedCache& cache() { return cache_; }
  [[nodiscard]] CallMonitor& monitor() const { return data_.backend().monitor(); }

  /// The rows as a metric compares them. It is a collective.
  const Dataset& prepare_rows(Metric metric);

  /// Another set on the same back end, of the rows that make() returns. Room is made for it first.
  template <class Make>
  [[nodiscard]] TrainingSet derive(Make make) {
    cache_.make_room();
    return {placement_, make()};
  }

  /// Checks rows that are to be compared with these, and that every process has whole.
  [[nodiscard]] Dataset load_queries(MatrixView view, const std::string& name,
                                     Metric metric = Metric::euclidean);

  /// Stamps a finished result with its `RunInfo`.
  template <class Result>
  [[nodiscard]] Result stamped(Result result) const {
    placement_.describe(result);
    return result;
  }

 private:
  Placement placement_;
  Dataset data_;
  PreparedCache cache_{data_};
};

}  // namespace hullscope::detail
