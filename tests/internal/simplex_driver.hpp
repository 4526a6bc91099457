#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "host/backend/buffer.hpp"
#include "host/kernels/simplex.hpp"
#include "tests/internal/mock/mock_device.hpp"
#include "tests/support/matrix.hpp"

namespace hullscope::test {

struct SimplexSolution {
  detail::SimplexStatus status = detail::SimplexStatus::failed;
  double objective = 0;
  /// By row of the data.
  std::vector<double> weights;
  /// The weight on artificial columns, which is positive only if the target is infeasible.
  double artificial_weight = 0;
  std::vector<double> duals;
  int scans = 0;
};

/// One simplex solver on a mock device. It is saved and rebuilt around each pricing, which scans
/// the rows block by block and admits the best to a small working set.
class SimplexDriver {
 public:
  /// `rows` must be exact in float32. A scan lists `keep` rows, and the working set is as small as
  /// that allows.
  SimplexDriver(const Matrix& rows, const detail::SimplexProblem& problem, int keep);

  /// Starts from the basis and working set of the last call, if any.
  SimplexSolution solve(Row target);

  [[nodiscard]] int capacity() const { return layout_.working.capacity; }

 private:
  struct Block {
    int first;
    int count;
    detail::Buffer<float> values;
    detail::Buffer<float> margins;
    std::unique_ptr<detail::Scanner> scanner;
  };

  void add_block(const Matrix& rows, int first);
  /// Runs the solver until it ends or has asked for pricing.
  SimplexSolution resume(const double* new_target);
  void price();

  MockContext mock_{{.overflow_share = 0.05}};
  detail::Backend& backend_ = mock_.device;
  std::vector<Block> blocks_;
  detail::SimplexLayout layout_;
  detail::StateArray states_;
  detail::Buffer<std::byte> state_;
  bool fresh_ = true;
  detail::Buffer<int> count_{backend_, 1};
  detail::Buffer<int> item_{backend_, 1};
  detail::Buffer<float> threshold_{backend_, 1};
  detail::Buffer<float> sufficient_{backend_, 1};
  detail::Buffer<float> direction_;
  detail::ListBuffers candidates_;
  /// The largest of the scan's margins.
  double margin_ = 0;
};

}  // namespace hullscope::test
