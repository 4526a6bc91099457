#pragma once

#include <nanobind/nanobind.h>

#include "hullscope/theory.hpp"
#include "released_gil.hpp"

namespace hullscope::python {

/// Defines `_core.theory`, whose arguments `hullscope.theory` names.
inline void define_theory(nanobind::module_& core) {
  using namespace theory;
  // The series takes up to half a second in a million dimensions.
  const nanobind::call_guard<ReleasedGil> unlocked{};
  core.def_submodule("theory")
      .def("ball_log_volume", ball_log_volume)
      .def("loss_range", loss_range)
      .def("scaled_loss_range", scaled_loss_range)
      .def("generalization_log_bound", generalization_log_bound)
      .def("generalization_sample_size", generalization_sample_size)
      .def("interpolation_log_threshold", interpolation_log_threshold)
      .def("ball_interpolation_log_upper_bound", ball_interpolation_log_upper_bound)
      .def("gaussian_interpolation_log_probability", gaussian_interpolation_log_probability,
           unlocked)
      .def("gaussian_extrapolation_log_probability", gaussian_extrapolation_log_probability,
           unlocked)
      .def("interpolation_log_lower_bound", interpolation_log_lower_bound);
}

}  // namespace hullscope::python
