#pragma once

#include <vector>

#include "host/dimension/neighbourhoods.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// How far rounded values and a grid move each method's estimate, judged on a sample of the items.
class Distortion {
 public:
  /// `survey` is of a set's own rows, or of anchors, and `search` is of all its rows. It is a
  /// collective. Until then there is no distortion.
  void measure(const Neighbourhoods& survey, const NeighbourSearch& search);

  /// What, if anything, leaves a method no estimate within about 15%.
  enum class Fault { none, rounding, grid };
  /// The items with NaN in `values` are left out, unless that is empty.
  [[nodiscard]] Fault fault(DimensionMethod method, std::span<const double> values = {}) const;

  /// What the MLE from k neighbours must be divided by. It is 1 unless a grid dominates.
  [[nodiscard]] double correction(int k) const;
  /// The share of the MLE that a grid leaves in doubt.
  [[nodiscard]] double doubt() const { return doubt_; }
  [[nodiscard]] bool is_on_crowded_grid() const { return on_grid_ && !sparse_; }

 private:
  /// One sampled item. Each of its three scales has an entry for each neighbour.
  struct Item {
    std::int64_t index = 0;
    /// The log distances, and what they would be with as much rounding again.
    std::vector<double> logs;
    std::vector<double> noisier_logs;
    /// The expected log of the number of rows within each distance.
    std::vector<double> log_counts;
  };

  /// The factors by which a method's estimate is too high.
  struct Factors {
    double rounding = 1;
    double grid = 1;
  };
  [[nodiscard]] Factors factors(DimensionMethod method, int k,
                                std::span<const double> values) const;

  std::vector<Item> items_;
  int k_ = 0;
  bool on_grid_ = false;
  /// Whether the rows are too few to crowd their grid.
  bool sparse_ = false;
  /// The mean number of rows that a row's own cell stands for.
  double own_cell_ = 0;
  /// The median step of the values along one direction of the manifold, over the last distance.
  double step_share_ = 0;
  bool corrects_ = false;
  double doubt_ = 0;
};

}  // namespace hullscope::detail
