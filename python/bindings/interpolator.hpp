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
    InterpolatorOptions options;
    keywords.read("rank_tolerance", options.rank_tolerance);
    std::string repeats = "error";
    keywords.read("repeats", repeats);
    options.repeats = parse_repeats(repeats);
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

  /// Returns work(the model), under the keywords that remain.
  auto run(Keywords& keywords, auto work) {
    return x_.run(keywords, [&](const ReleasedGil& /*unused*/) { return work(*model_); });
  }

 private:
  Source& x_;
  std::unique_ptr<SimplexInterpolator> model_;
};

/// Defines the method `name(queries, keywords)`. `arrays` gives its result's own.
template <class Result>
void define_query(nb::class_<Interpolator>& type, const char* name,
                  Result (SimplexInterpolator::*method)(MatrixView, const QueryOptions&),
                  auto arrays) {
  type.def(name, [=](Interpolator& self, const Rows& queries, const nb::dict& given) {
    Keywords keywords(given);
    std::string outside = "nan";
    keywords.read("outside", outside);
    const QueryOptions options{parse_outside(outside)};
    auto result = self.run(keywords, [&](SimplexInterpolator& model) {
      return (model.*method)(queries.view(), options);
    });
    nb::dict parts = arrays(result);
    parts["status"] = status_names(result.status);
    parts["distances"] = to_array_or_none(result.distances);
    return nb::make_tuple(to_json(result), parts);
  });
}

inline void define_interpolator(nb::module_& module) {
  nb::class_<Interpolator> type(module, "Interpolator");
  type.def(
      "__init__",
      [](Interpolator* self, Source& x, const Rows& y, const nb::dict& given) {
        Keywords keywords(given);
        new (self) Interpolator(x, y, keywords);
      },
      nb::keep_alive<1, 2>());
  type.def_prop_ro("rank", &Interpolator::rank);
  define_query(type, "predict", &SimplexInterpolator::predict, [](PredictResult& result) {
    return to_dict({{"values", to_array(result.values).attr("reshape")(result.rows, -1)}});
  });
  define_query(type, "locate", &SimplexInterpolator::locate, [](LocateResult& result) {
    return to_dict({{"indices", to_array(result.indices).attr("reshape")(result.rows, -1)},
                    {"weights", to_array(result.weights).attr("reshape")(result.rows, -1)}});
  });
}

}  // namespace hullscope::python
