#pragma once

// What the rest of the folder needs to know of each method of `intrinsic_dimension`. A method in a
// file of its own plugs in through its row of the table in method_table.cpp.

#include "host/data/training_set.hpp"
#include "host/dimension/pooling.hpp"

namespace hullscope::detail {

/// What a method that starts from the shared neighbour lists is given.
struct Surveyed {
  /// The lists of all the rows or of the anchors, with `dropped` marking the repeats. Its `data`
  /// has the rows as the metric compares them.
  const Neighbourhoods& survey;
  /// A search of all the rows. `survey.distinct`, if it is set, is one without the repeats.
  const NeighbourSearch& search;
  const DimensionOptions& options;
};

/// The five methods that need only a few of each list's distances are in methods.hpp, and have none
/// of these functions. Every other method has one. Each is a collective, and throws `InvalidInput`
/// if the rows leave it no estimate.
struct Method {
  /// The defaults of the options. The k is 0 for a method that uses no neighbours.
  int k = 20;
  Pooling pooling = Pooling::harmonic;
  int least_k = 2;
  /// The neighbours that its lists have beyond k.
  int extra_neighbours = 0;
  /// The default of `max_dimension`, or 0 if that is the rows' width.
  int max_dimension = 0;
  /// Whether it has an estimate for each row, and so leaves out the rows whose distances tie.
  bool leaves_out_ties = true;
  /// The method that rounded values and grids move in the same way, whose limits this one takes.
  DimensionMethod distorted_as = DimensionMethod::mle;
  /// Gives each item's estimate, to be pooled. That of an item whose distances tie is not used.
  std::vector<double> (*local)(const Surveyed&) = nullptr;
  /// Fits one value to the lists. `Pooled::std_error` is NaN unless its coverage was measured.
  Pooled (*fit)(const Surveyed&) = nullptr;
  /// Measures the rows with no search. They are `set.prepare_rows(options.metric)`, and have lost
  /// their exact repeats if those were many. `result` comes with what the options say, with NaN in
  /// every estimate, and with a NaN in `local` for each row.
  void (*without_neighbours)(TrainingSet& set, const DimensionOptions& options,
                             DimensionResult& result) = nullptr;
};

Method method_of(DimensionMethod method);

/// The option if it was given, and otherwise the method's default.
int k_of(const DimensionOptions& options);
Pooling pooling_of(const DimensionOptions& options);
int max_dimension_of(const DimensionOptions& options, int width);

/// The neighbours that each row's list must have.
int neighbours_needed(const DimensionOptions& options);

/// Whether k is lowered to suit a small set. That is so of a default, as in scikit-dimension, but
/// not for the methods that need only distances.
bool lowers_k(const DimensionOptions& options);

}  // namespace hullscope::detail
