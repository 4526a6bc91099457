#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "hullscope/interpolation.hpp"
#include "results.hpp"
#include "source.hpp"

namespace hullscope::python {

/// A `SimplexInterpolator`, on the context of the `Source` that holds x.
class Interpolator {
 public:
  Interpolator(Source& x, const Rows& y, Keywords& keywords) : x_(x) {
    const auto options = keywords.read<InterpolatorOptions>();
    model_ = x.run(keywords, [&](const ReleasedGil& /*unused*/) {
      return std::make_unique<SimplexInterpolator>(x.lease_.context(), x.rows_.view(), y.view(),
                                                   options);
    });
  }
  Interpolator(const Interpolator&) = delete;
  Interpolator& operator=(const Interpolator&) = delete;
  ~Interpolator() {
    if (x_.lease_.inherited()) {
      [[maybe_unused]] const SimplexInterpolator* abandoned = model_.release();
    }
  }

  [[nodiscard]] int rank() const { return model_->rank(); }

  /// Returns work(the model). The unread keywords give the time limit and the progress function.
  auto run(Keywords& keywords, auto work) {
    return x_.run(keywords, [&](const ReleasedGil& /*unused*/) { return work(*model_); });
  }

 private:
  Source& x_;
  std::unique_ptr<SimplexInterpolator> model_;
};

/// Defines the method `name(queries, keywords)`.
template <class Result>
void define_query(nb::class_<Interpolator>& type, nb::dict& defaults, const char* name,
                  Result (SimplexInterpolator::*method)(MatrixView, const QueryOptions&)) {
  defaults[name] = nb::cpp_function(defaults_of<QueryOptions>);
  type.def(
      name,
      [=](Interpolator& self, const Rows* queries, const nb::dict& given) {
        Keywords keywords(given);
        const auto options = keywords.read<QueryOptions>();
        auto result = self.run(keywords, [&](SimplexInterpolator& model) {
          return (model.*method)(required(queries, "queries"), options);
        });
        return fields_of(result);
      },
      nb::arg("queries").none(), nb::arg("keywords"));
}

inline void define_interpolator(nb::module_& module, nb::dict& defaults) {
  defaults["SimplexInterpolator"] = nb::cpp_function(defaults_of<InterpolatorOptions>);
  nb::class_<Interpolator> type(module, "Interpolator");
  type.def(
      "__init__",
      [](Interpolator* self, Source& x, const Rows& y, const nb::dict& given) {
        Keywords keywords(given);
        new (self) Interpolator(x, y, keywords);
      },
      nb::keep_alive<1, 2>());
  type.def_prop_ro("rank", &Interpolator::rank);
  define_query(type, defaults, "predict", &SimplexInterpolator::predict);
  define_query(type, defaults, "locate", &SimplexInterpolator::locate);
}

}  // namespace hullscope::python
