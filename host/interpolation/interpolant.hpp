#pragma once

#include <optional>
#include <vector>

#include "host/hull/hull.hpp"
#include "host/interpolation/locator.hpp"
#include "host/interpolation/repeated_rows.hpp"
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
  LocateResult locate(MatrixView queries, const QueryOptions& options);

 private:
  class Search;

  /// Fills in all of `result` but its `RunInfo`.
  Points answer(MatrixView queries, const QueryOptions& options, InterpolationResult& result);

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
