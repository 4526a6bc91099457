#pragma once

#include "cuda/runtime.hpp"
#include "cuda/scan/operands.hpp"
#include "host/backend/backend.hpp"

namespace hullscope::detail {

/// The fused product of tiled operands: for sm_80 and newer, and for sm_90 alone.
void mma_product(const Gpu& gpu, const ProductPass& pass);
void wgmma_product(const Gpu& gpu, const ProductPass& pass);

/// cuBLAS tiles and a filter kernel, for any card. The operands are row by row.
void cublas_product(Backend& backend, const Gpu& gpu, const ProductPass& pass);

}  // namespace hullscope::detail
