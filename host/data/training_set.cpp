#include "host/data/training_set.hpp"

#include <fmt/format.h>

namespace hullscope::detail {

const Dataset& TrainingSet::prepare_rows(Metric metric) {
  if (metric == Metric::euclidean) return data_;
  return cache_.keep({}, [&] { return directions_of(data_); });
}

Dataset TrainingSet::load_queries(MatrixView view, const std::string& name, Metric metric) {
  if (view.columns != data_.width()) {
    throw InvalidInput(fmt::format("the widths differ: {} has {} columns, but {} has {}",
                                   data_.name(), data_.width(), name, view.columns));
  }
  Dataset queries(data_.backend(), view, name);
  if (metric == Metric::cosine) queries = directions_of(queries);
  require_within_reach(queries, prepare_rows(metric));
  return queries;
}

}  // namespace hullscope::detail
