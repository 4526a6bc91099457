#pragma once

// The measures of a training set that is divided among processes, called ranks. Every rank makes
// the same calls in the same order, with the same options and its own shard, which may be empty.
// Each gets the result for all the shards in the order of their ranks, per-row arrays included.
//
// If every rank passes the same test rows or queries, they count once. Otherwise they are shards
// too. What one rank throws, all throw, with that rank's number in the others' messages.

#include <cstddef>
#include <string>
#include <vector>

#include "hullscope/analysis.hpp"
#include "hullscope/neighbours.hpp"

namespace hullscope::distributed {

using Message = std::vector<std::byte>;

/// The caller's transport, such as torch.distributed or MPI. Only the calling thread uses it.
class Communicator {
 public:
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// An all-to-all: gives outgoing[r] to rank r, and returns what each rank gave this one. It
  /// should throw if a rank is lost. That exception ends the call, with no further exchange.
  virtual std::vector<Message> exchange(std::vector<Message> outgoing) = 0;
};

KnnResult knn(Context& context, Communicator& ranks, MatrixView x, const KnnOptions& options = {});
KnnResult knn(Context& context, Communicator& ranks, MatrixView x, MatrixView queries,
              const KnnOptions& options = {});

/// Labels are those of this rank's rows, here and in `analyze`.
DimensionResult intrinsic_dimension(Context& context, Communicator& ranks, MatrixView x,
                                    const DimensionOptions& options = {});

MembershipResult hull_membership(Context& context, Communicator& ranks, MatrixView train,
                                 MatrixView test, const MembershipOptions& options = {});

/// Every rank receives all the rows, projected to the dimensions that are measured.
VolumeResult hull_volume(Context& context, Communicator& ranks, MatrixView x,
                         const VolumeOptions& options = {});

AnalysisResult analyze(Context& context, Communicator& ranks, MatrixView train,
                       const AnalysisOptions& options = {});
AnalysisResult analyze(Context& context, Communicator& ranks, MatrixView train, MatrixView test,
                       const AnalysisOptions& options = {});

/// Takes the place of a call that this rank cannot make, so that the others throw `InvalidInput`
/// with `reason` instead of waiting. It returns normally.
void refuse(Communicator& ranks, const std::string& reason);

}  // namespace hullscope::distributed
