// What cuda/scan/fused_launch.cuh does, with the model in place of the card.

#include "cuda/scan/fused_block.hpp"
#include "tests/internal/gpu_model/model_device.hpp"
#include "tests/internal/gpu_model/model_ptx.hpp"

namespace hullscope::test {
namespace {

using detail::FusedBlock;
using detail::ProductPass;
using Kind = ProductPass::Kind;

template <class T>
std::span<const std::byte> bytes_of(const T* values, std::size_t count) {
  return std::as_bytes(std::span(values, count));
}

std::span<const std::byte> bytes_of(const detail::Operand& operand) {
  return bytes_of(operand.values, std::size_t{1} * operand.positions * operand.columns);
}

template <class Shape>
void launch(const ModelCard& card, const ProductPass& pass) {
  const int steps = pass.rows.columns / detail::step_columns;
  const bool resident = Shape::keeps_queries(steps, card.shared_bytes);
  const detail::FusedGrid grid(pass, Shape::query_tiles,
                               card.multiprocessors * Shape::blocks_per_multiprocessor, resident);
  const std::vector sources{bytes_of(pass.queries), bytes_of(pass.rows),
                            bytes_of(pass.rows.bias, pass.rows.positions),
                            bytes_of(pass.survivors.thresholds, pass.queries.positions)};
  ThreadBlock threads(Shape::threads);
  for (int block = 0; block < grid.blocks(); ++block) {
    const auto kernel = [&](ModelPtx ptx, std::byte* shared) {
      if (pass.kind == Kind::group_maxima) {
        FusedBlock<ModelPtx, Shape, Kind::group_maxima>(ptx, pass, grid, block, shared).run();
      } else if (pass.kind == Kind::collect) {
        FusedBlock<ModelPtx, Shape, Kind::collect>(ptx, pass, grid, block, shared).run();
      } else if (pass.kind == Kind::collect_marked) {
        FusedBlock<ModelPtx, Shape, Kind::collect_marked>(ptx, pass, grid, block, shared).run();
      } else {
        FusedBlock<ModelPtx, Shape, Kind::collect_both_ways>(ptx, pass, grid, block, shared).run();
      }
    };
    ModelPtx::run(threads, Shape::threads, Shape::shared_bytes(resident, steps), sources, kernel);
  }
}

}  // namespace

void model_mma_product(const ModelCard& card, const ProductPass& pass) {
  launch<detail::MmaShape>(card, pass);
}

void model_wgmma_product(const ModelCard& card, const ProductPass& pass) {
  launch<detail::WgmmaShape>(card, pass);
}

}  // namespace hullscope::test
