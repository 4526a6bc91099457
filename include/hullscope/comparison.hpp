#pragma once

// Measures that compare two sets of rows. docs/reference/comparisons.md has the definitions.

#include <cstdint>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/neighbours.hpp"

namespace hullscope {

struct PrecisionRecallOptions {
  /// A row's ball reaches to its k-th nearest other row of its own set, and does not include it.
  int k = 5;
};

struct PrecisionRecallResult : RunInfo {
  /// The share of generated rows that lie in a real row's ball.
  double precision = 0;
  /// The share of real rows that lie in a generated row's ball.
  double recall = 0;
  /// The mean number of real rows' balls that a generated row lies in, over k.
  double density = 0;
  /// The share of real rows whose ball holds a generated row.
  double coverage = 0;
  /// For each generated row, whether it counts towards `precision`.
  std::vector<std::uint8_t> realistic;
  /// For each real row, whether it counts towards `recall`, and towards `coverage`.
  std::vector<std::uint8_t> recalled;
  std::vector<std::uint8_t> covered;
  std::int64_t real_rows = 0;
  std::int64_t generated_rows = 0;
  int k = 0;
};

struct NeighbourOverlapOptions {
  /// Neighbours per row.
  int k = 30;
  Metric metric = Metric::euclidean;
};

struct NeighbourOverlapResult : RunInfo {
  /// The mean of `local`.
  double value = 0;
  /// For each item, the share of its k neighbours that the two embeddings have in common.
  std::vector<double> local;
  std::int64_t rows = 0;
  int k = 0;
  Metric metric = Metric::euclidean;
};

struct InformationImbalanceOptions {
  Metric metric = Metric::euclidean;
};

struct InformationImbalanceResult : RunInfo {
  /// The mean rank in b of an item's nearest neighbour in a, over half the rows. It is near 0 if a
  /// predicts b's neighbours, and near 1 if it says nothing of them.
  double forward = 0;
  /// The same from b to a.
  double backward = 0;
  std::int64_t rows = 0;
  Metric metric = Metric::euclidean;
};

/// The precision and recall of Kynkaanniemi and others (2019), and the density and coverage of
/// Naeem and others (2020), from exact distances. Repeated rows count as often as they occur.
PrecisionRecallResult precision_recall(Context& context, MatrixView real, MatrixView generated,
                                       const PrecisionRecallOptions& options = {});

// In these two, row i of `a` and row i of `b` embed the same item. Their widths may differ.

/// The neighbourhood overlap of Doimo and others (2020). Ties go to the lower row.
NeighbourOverlapResult neighbour_overlap(Context& context, MatrixView a, MatrixView b,
                                         const NeighbourOverlapOptions& options = {});

/// The information imbalance of Glielmo and others (2022), from exact ranks among all the rows.
/// Rows that are equally far share the mean of their ranks.
InformationImbalanceResult information_imbalance(Context& context, MatrixView a, MatrixView b,
                                                 const InformationImbalanceOptions& options = {});

}  // namespace hullscope
