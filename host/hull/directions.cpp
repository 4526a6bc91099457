#include "host/hull/directions.hpp"

#include "host/frame/affine_map.hpp"

namespace hullscope::detail {

TrainingSet& prepare_set(TrainingSet& set, Metric metric) {
  if (metric == Metric::euclidean) return set;
  struct UnitRows {
    TrainingSet set;
  };
  const auto store = [&] {
    const Dataset& data = set.prepare_rows(metric);
    // Float32 rounds a direction no more than storing its row in 32 bits or fewer did.
    const ElementType type =
        data.type() == ElementType::float64 ? ElementType::float64 : ElementType::float32;
    Dataset unit = mapped_rows(data, AffineMap::identity(data.width()), type);
    unit.expect_many_calls(data.expects_many_calls());
    return unit;
  };
  return set.cache().keep({}, [&] { return UnitRows{set.derive(store)}; }).set;
}

MatrixView queries_for(TrainingSet& set, MatrixView queries, Metric metric,
                       std::vector<double>& storage) {
  if (metric == Metric::euclidean) return queries;
  const Dataset unit = set.load_queries(queries, "queries", metric);
  storage = Mapper(unit.backend(), AffineMap::identity(unit.width()))
                .collect(unit, &CoordinateOutputs::exact, unit.width());
  return {storage.data(), unit.rows(), unit.width()};
}

}  // namespace hullscope::detail
