#pragma once

#include <memory>
#include <variant>

#include "cuda/scan/pruning.hpp"
#include "cuda/scan/selection.hpp"
#include "host/backend/backend.hpp"

namespace hullscope::detail {

using ScanKernel = std::variant<const PackOperand*, const SelectSurvivors*, const FilterScores*,
                                const SplitCells*, const FitBoxes*, const MarkTiles*>;

/// What a staged scanner needs from the GPU.
class ScanDevice {
 public:
  virtual ~ScanDevice() = default;
  /// Whether its product reads tiled operands and can do symmetric passes.
  [[nodiscard]] virtual bool is_fused() const = 0;
  virtual void run_teams(const ScanKernel& kernel, const Launch& shape) = 0;
  /// Sorts keys by the bits above their rows.
  virtual void sort(const OrderKey* keys, OrderKey* sorted, int count) = 0;
  virtual void product(const ProductPass& pass) = 0;
};

/// A scanner whose product only compares scores with thresholds. A first pass over a sample of the
/// rows sets those, and they tighten between passes over longer and longer runs of rows, so that
/// each pass leaves a few times `keep` survivors.
std::unique_ptr<Scanner> make_staged_scanner(Backend& backend, ScanDevice& device,
                                             const ScanRows& rows);

/// `Backend::scan_error` and `Backend::scan_bytes` of such a scanner.
ScanError staged_scan_error(int width);
std::size_t staged_scan_bytes(int width, int keep);

}  // namespace hullscope::detail
