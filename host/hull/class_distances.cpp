// The nearest convex hull classifier's scores (Nalbantov, Groenen and Bioch, 2006). A Euclidean
// distance needs no whitening of a class's own, so every class is measured in the whole set's
// space, and one covariance serves them all.

#include "host/hull/class_distances.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "host/base/limits.hpp"
#include "host/data/classes.hpp"
#include "host/hull/distances.hpp"

namespace hullscope::detail {
namespace {

struct ClassHull {
  ClassHull(const Hull& whole, const std::vector<std::int64_t>& rows, bool many_calls)
      : members(whole.set().derive([&] {
          Dataset own = subset(whole.data(), rows, "the class");
          own.expect_many_calls(many_calls);
          return own;
        })),
        hull(members, whole.space()) {}

  TrainingSet members;
  Hull hull;
};

}  // namespace

ClassDistanceResult measure_class_distances(TrainingSet& set, const Labels& labels,
                                            MatrixView queries) {
  if (labels.values.empty()) {
    throw InvalidInput("class_distances needs a Reference that was made with labels");
  }
  const Dataset& data = set.data();
  const ClassRows classes = rows_by_class(labels, data.rows(), "labels");
  const Dataset asked = set.load_queries(queries, "queries");
  const std::size_t count = classes.size();
  require_host_memory(8.0 * static_cast<double>(count * asked.rows()), "the class distances");
  const Hull& whole = prepare_hull(set);
  // Each class's hull has a copy of the space, so they are kept only while those are together no
  // larger than the rows.
  const bool keep = std::ssize(classes) * whole.space().rank() <= data.rows() &&
                    worth_keeping(data, 2 * scanned_row_bytes(data.width()), Use::often);
  const std::vector<std::int64_t> no_exclusions(asked.rows(), -1);

  ClassDistanceResult result;
  result.rows = asked.rows();
  result.distances.resize(count * asked.rows());
  for (const auto& [label, rows] : classes) {
    const std::size_t column = result.classes.size();
    result.classes.push_back(label);
    if (!labels.names.empty()) result.class_names.push_back(labels.names[label]);
    const auto prepare = [&, &own = rows] { return std::make_shared<ClassHull>(whole, own, keep); };
    const auto part = keep ? set.cache().borrow({static_cast<double>(column)}, prepare) : prepare();
    const std::vector<double> distances = distances_without(part->hull, asked, no_exclusions);
    for (std::size_t row = 0; row < distances.size(); ++row)
      result.distances[row * count + column] = distances[row];
  }
  for (std::int64_t row = 0; row < result.rows; ++row) {
    result.undecided += std::ranges::any_of(std::span(&result.distances[row * count], count),
                                            [](double value) { return std::isnan(value); });
  }
  return set.stamped(std::move(result));
}

}  // namespace hullscope::detail
