#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hullscope/errors.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/npy.hpp"
#include "hullscope/shards.hpp"
#include "released_gil.hpp"

namespace hullscope::python {

namespace nb = nanobind;

/// A view of a Python array, of a file or of several of those, which it keeps alive.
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

  /// Unlike NumPy's map, it holds no file descriptor, of which a process may have only 1,024.
  static Rows of_file(const std::string& path) {
    const ReleasedGil released;
    const auto file = std::make_shared<NpyMatrix>(path);
    return {file->view(), file};
  }

  /// The `Rows` in `shards`, one after another. `names` are for messages.
  static Rows of_shards(const nb::list& shards, const nb::list& names) {
    const auto held = std::make_shared<std::pair<std::vector<Rows>, std::vector<MatrixView>>>();
    auto& [parts, views] = *held;
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < shards.size(); ++i) {
      views.push_back(parts.emplace_back(nb::cast<Rows>(shards[i])).view());
      texts.push_back(nb::cast<std::string>(names[i]));
    }
    return {views.size() == 1 ? views.front() : concatenate(views, texts), held};
  }

  [[nodiscard]] Rows slice(std::int64_t first, std::int64_t end) const {
    Rows part = *this;
    part.view_ = view_.slice(first, end - first);
    return part;
  }

  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  Rows(const MatrixView& view, std::shared_ptr<const void> storage)
      : storage_(std::move(storage)), view_(view) {}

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
  std::shared_ptr<const void> storage_;
  MatrixView view_;
};

/// The view of an argument that must not be None.
inline MatrixView required(const Rows* rows, const std::string& name) {
  if (rows == nullptr) throw InvalidInput(name + " is None, not rows");
  return rows->view();
}

inline void define_rows(nb::module_& module) {
  // Paths are passed as bytes, because they need not be UTF-8.
  const auto text = [](const nb::bytes& path) { return std::string(path.c_str(), path.size()); };
  nb::class_<Rows>(module, "Rows")
      .def(nb::init<nb::ndarray<nb::ro>, const std::string&, bool>())
      .def_static("of_file", [text](const nb::bytes& path) { return Rows::of_file(text(path)); })
      .def_static("of_shards", &Rows::of_shards)
      .def("slice", &Rows::slice)
      .def_prop_ro("cuda_device", [](const Rows& rows) { return rows.view().cuda_device; })
      .def_prop_ro("shape", [](const Rows& rows) {
        return nb::make_tuple(rows.view().rows, rows.view().columns);
      });
  module.def("matching_paths", [text](const nb::bytes& pattern) {
    nb::list paths;
    for (const std::string& path : matching_paths(text(pattern))) {
      paths.append(nb::bytes(path.data(), path.size()));
    }
    return paths;
  });
}

}  // namespace hullscope::python
