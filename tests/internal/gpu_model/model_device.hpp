#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "cuda/scan/staged_scanner.hpp"
#include "tests/internal/mock/mock_device.hpp"

namespace hullscope::test {

/// What the plan of a fused product depends on.
struct ModelCard {
  int multiprocessors = 1;
  int shared_bytes = 227 << 10;
};

/// The real fused kernels on `ModelPtx`. They throw `ModelFault`.
void model_mma_product(const ModelCard& card, const detail::ProductPass& pass);
void model_wgmma_product(const ModelCard& card, const detail::ProductPass& pass);

enum class ModelProduct { mma, wgmma, row_by_row };

const char* name_of(ModelProduct product);

/// Gives a mock device the GPU's staged scanner for as long as it lives.
class ModelScanDevice final : public detail::ScanDevice {
 public:
  using Kernel = std::variant<const detail::PackOperand*, const detail::SelectSurvivors*,
                              const detail::FilterScores*>;

  /// Room for a scan of a few thousand rows.
  static constexpr MockOptions roomy{
      .batch_bytes = 4 << 20, .block_rows = 1 << 24, .memory_bytes = 16 << 20};

  ModelScanDevice(MockDevice& device, ModelProduct product);
  ModelScanDevice(const ModelScanDevice&) = delete;
  ModelScanDevice& operator=(const ModelScanDevice&) = delete;
  ~ModelScanDevice() override { device_.scanner_factory = nullptr; }

  ModelCard card;
  /// As `MockDevice::runner`, but it may reorder the items.
  std::function<std::size_t(const Kernel&, const detail::Launch&, std::span<std::int64_t>)> runner;

  /// The kinds of the passes so far.
  [[nodiscard]] const std::vector<detail::ProductPass::Kind>& passes() const { return passes_; }

  [[nodiscard]] bool is_fused() const override { return product_ != ModelProduct::row_by_row; }
  void pack(const detail::PackOperand& kernel, const detail::Launch& shape) override;
  void select(const detail::SelectSurvivors& kernel, const detail::Launch& shape) override;
  void product(const detail::ProductPass& pass) override;

 private:
  void launch(const Kernel& kernel, const detail::Launch& shape);
  void multiply_row_by_row(const detail::ProductPass& pass);

  MockDevice& device_;
  ModelProduct product_;
  std::vector<detail::ProductPass::Kind> passes_;
};

}  // namespace hullscope::test
