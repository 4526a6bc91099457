#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>
#include <utility>

#include "hullscope/errors.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope::python {

namespace nb = nanobind;

/// A view of a Python array, which it keeps alive.
class Rows {
 public:
  /// NumPy cannot export bfloat16, so such an array comes as uint16 with `bfloat16_bits` set.
  Rows(nb::ndarray<nb::ro> array, const std::string& name, bool bfloat16_bits)
      : array_(std::move(array)) {
    if (array_.ndim() != 2) {
      throw InvalidInput(name + " must have 2 axes, not " + std::to_string(array_.ndim()));
    }
    const int place = array_.device_type();
    const bool on_gpu =
        place == nb::device::cuda::value || place == nb::device::cuda_managed::value;
    view_ = {array_.data(), bfloat16_bits ? ElementType::bfloat16 : element_type(name),
             array_.shape_ptr()[0], array_.shape_ptr()[1],
             on_gpu ? array_.device_id() : host_memory};
    view_.row_stride = array_.stride(0);
    // A single column may have any stride, and the library copies rows whose stride is not 1.
    if (view_.columns > 1) view_.column_stride = array_.stride(1);
  }

  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  [[nodiscard]] ElementType element_type(const std::string& name) const {
    const auto is = [&](nb::dlpack::dtype_code code, std::uint8_t bits) {
      return array_.dtype() == nb::dlpack::dtype{static_cast<std::uint8_t>(code), bits, 1};
    };
    using enum nb::dlpack::dtype_code;
    if (is(Float, 64)) return ElementType::float64;
    if (is(Float, 32)) return ElementType::float32;
    if (is(Float, 16)) return ElementType::float16;
    if (is(Bfloat, 16)) return ElementType::bfloat16;
    throw InvalidInput(name + " must hold float64, float32, float16 or bfloat16");
  }

  nb::ndarray<nb::ro> array_;
  MatrixView view_;
};

}  // namespace hullscope::python
