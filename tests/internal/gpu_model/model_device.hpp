#pragma once

#include <cstdint>
#include <functional>
#include <span>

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
  using Kernel = detail::ScanKernel;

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

  /// The share of the pairs of tiles that the last marked pass needed.
  [[nodiscard]] double marked_share() const { return marked_share_; }

  [[nodiscard]] bool is_fused() const override { return product_ != ModelProduct::row_by_row; }
  void run_teams(const Kernel& kernel, const detail::Launch& shape) override;
  void sort(const detail::OrderKey* keys, detail::OrderKey* sorted, int count) override;
  void product(const detail::ProductPass& pass) override;

 private:
  void multiply_row_by_row(const detail::ProductPass& pass);

  MockDevice& device_;
  ModelProduct product_;
  double marked_share_ = 1;
  std::vector<detail::ProductPass::Kind> passes_;
};

}  // namespace hullscope::test
