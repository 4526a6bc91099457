#pragma once

#include <optional>
#include <vector>

#include "host/hull/hull.hpp"
#include "host/interpolation/locator.hpp"
#include "host/interpolation/repeated_rows.hpp"
#include "host/interpolation/simplex_reuse.hpp"
#include "hullscope/interpolation.hpp"

namespace hullscope::detail {

/// What a `SimplexInterpolator` owns.
class Interpolant {
 public:
  Interpolant(Placement placement, MatrixView x, MatrixView y, const InterpolatorOptions& options);

  [[nodiscard]] CallMonitor& monitor() const { return backend_.monitor(); }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Sites& sites() const { return sites_; }
  [[nodiscard]] int outputs() const { return outputs_; }
  /// The row of y for a site.
  [[nodiscard]] const double* value_at(int site) const { return y_.row(sites_.rows[site]); }

  [[nodiscard]] PredictResult predict(const LocateResult& located) const;
  PredictResult predict(MatrixView queries, const QueryOptions& options);
  LocateResult locate(MatrixView queries, const QueryOptions& options);

 private:
  class Search;

  /// The queries, once they have been checked.
  [[nodiscard]] Dataset load(MatrixView queries) const;
  /// Some queries whose simplices are likely to hold nearly all the others, or none if the queries
  /// are too few for that.
  [[nodiscard]] std::vector<std::int64_t> sample_to_solve(const Dataset& queries) const;
  /// Fills in `result`, and gives `consume` the queries' simplices. A query's last one counts.
  void answer(const Dataset& queries, const QueryOptions& options, InterpolationResult& result,
              const SimplexConsumer& consume);
  /// Gives `consume` the points' simplices. Point i is queries[i], or query i if that is empty.
  void hand_on(Points points, std::span<const std::int64_t> queries,
               const SimplexConsumer& consume) const;
  /// Writes the values of consecutive queries, from their simplices.
  void blend(std::span<const std::int64_t> rows, std::span<const double> weights,
             double* values) const;

  Placement placement_;
  Backend& backend_;
  int outputs_;
  HostRows x_;
  HostRows y_;
  TrainingSet set_;
  const Dataset& data_;
  const Hull& hull_;
  Sites sites_;
  /// None at rank 0.
  std::optional<Locator> locator_;
};

/// The network that equals an interpolant on its hull. It is in network.cpp.
Network build_network(const Interpolant& model, const NetworkOptions& options);

}  // namespace hullscope::detail
