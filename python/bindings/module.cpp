// `hullscope._core`: the library's calls, for the typed package that wraps it.

#include <nanobind/nanobind.h>

#include <exception>

#include "hullscope/hullscope.hpp"
#include "interpolator.hpp"
#include "network.hpp"
#include "results.hpp"
#include "source.hpp"
#include "theory.hpp"

namespace hullscope::python {
namespace {

struct NoOptions {};

void read(Keywords& /*keywords*/, NoOptions& /*options*/) {}

void read(Keywords& keywords, DimensionOptions& options, const char* method = "method") {
  keywords.read("k", options.k);
  keywords.read(method, options.method);
  keywords.read("pooling", options.pooling);
  keywords.read("metric", options.metric);
  keywords.read("anchors", options.anchors);
  keywords.read("duplicate_tolerance", options.duplicate_tolerance);
  keywords.read("seed", options.seed);
  keywords.read("all_methods", options.all_methods);
  keywords.read("labels", options.labels);
}

void read(Keywords& keywords, LocalDimensionOptions& options) {
  keywords.read("k", options.k);
  keywords.read("method", options.method);
  keywords.read("metric", options.metric);
  keywords.read("duplicate_tolerance", options.duplicate_tolerance);
}

void read(Keywords& keywords, MembershipOptions& options, const char* components = "components") {
  keywords.read_components(components, options.components);
  keywords.read("distances", options.distances);
  keywords.read("certificates", options.certificates);
  keywords.read("tolerance", options.tolerance);
  keywords.read("rank_tolerance", options.rank_tolerance);
}

void read(Keywords& keywords, VolumeOptions& options) {
  keywords.read_components("components", options.components);
  keywords.read("method", options.method);
  keywords.read("std_error", options.std_error);
  keywords.read("seed", options.seed);
  keywords.read("rank_tolerance", options.rank_tolerance);
}

void read(Keywords& keywords, AnalysisOptions& options) {
  keywords.read("labels", options.labels);
  keywords.read("test_labels", options.test_labels);
  read(keywords, options.volume);
  read(keywords, options.dimension, "dimension_method");
  options.dimension.seed = options.volume.seed;
  read(keywords, options.membership, "membership_components");
  options.membership.rank_tolerance = options.volume.rank_tolerance;
  keywords.read("profile_components", options.profile_components);
  keywords.read("distance_sample", options.distance_sample);
}

void read(Keywords& keywords, KnnOptions& options) {
  keywords.read("k", options.k);
  keywords.read("metric", options.metric);
}

void read(Keywords& keywords, ScalingOptions& options) {
  keywords.read("sizes", options.sizes);
  keywords.read_components("components", options.components);
  keywords.read("repeats", options.repeats);
  keywords.read("seed", options.seed);
  keywords.read("volume", options.volume);
  keywords.read("method", options.method);
  keywords.read("std_error", options.std_error);
  keywords.read("tolerance", options.tolerance);
  keywords.read("rank_tolerance", options.rank_tolerance);
}

void read(Keywords& keywords, NoveltyOptions& options) {
  keywords.read("held_out", options.held_out);
}

/// Defines the method `name(queries, keywords)`, which runs `call(train, queries, options)`.
template <class Options>
void define(nb::class_<Source>& source_class, const char* name, auto call) {
  source_class.def(
      name,
      [call](Source& source, const Rows* queries, const nb::dict& given) {
        Keywords keywords(given);
        Options options;
        read(keywords, options);
        return to_python(
            source.measure(keywords, [&](auto& train) -> decltype(call(train, queries, options)) {
              return call(train, queries, options);
            }));
      },
      nb::arg("queries").none(), nb::arg("keywords"));
}

MatrixView required(const Rows* rows, const std::string& name) {
  if (rows == nullptr) throw InvalidInput(name + " is None, not rows");
  return rows->view();
}

void define_source(nb::module_& module) {
  nb::class_<Source> source(module, "Source");
  source.def("__init__", [](Source* self, const Rows& rows, const nb::dict& given) {
    Keywords keywords(given);
    ContextOptions options;
    keywords.read("device", options.device);
    keywords.read("threads", options.threads);
    keywords.read("memory_limit", options.memory_limit);
    keywords.finish();
    new (self) Source(rows, options);
  });
  source.def("prepare", [](Source& self, const nb::dict& given) {
    Keywords keywords(given);
    self.prepare(keywords);
  });
  define<KnnOptions>(source, "knn", [](auto& train, const Rows* queries, const auto& options) {
    return queries ? train.knn(queries->view(), options) : train.knn(options);
  });
  define<DimensionOptions>(source, "intrinsic_dimension",
                           [](auto& train, const Rows* /*unused*/, const auto& options) {
                             return train.intrinsic_dimension(options);
                           });
  define<MembershipOptions>(source, "hull_membership",
                            [](auto& train, const Rows* test, const auto& options) {
                              return train.hull_membership(required(test, "test"), options);
                            });
  define<VolumeOptions>(source, "hull_volume",
                        [](auto& train, const Rows* /*unused*/, const auto& options) {
                          return train.hull_volume(options);
                        });
  define<AnalysisOptions>(
      source, "analyze", [](auto& train, const Rows* test, const auto& options) {
        return test ? train.analyze(test->view(), options) : train.analyze(options);
      });
  define<NoveltyOptions>(source, "novelty",
                         [](auto& train, const Rows* queries, const auto& options) {
                           return train.novelty(required(queries, "queries"), options);
                         });
  define<LocalDimensionOptions>(
      source, "local_dimension", [](auto& train, const Rows* queries, const auto& options) {
        return train.local_dimension(required(queries, "queries"), options);
      });
  define<ScalingOptions>(
      source, "scaling", [](Unprepared& train, const Rows* test, const auto& options) {
        return test ? train.scaling(test->view(), options) : train.scaling(options);
      });
  define<NoOptions>(source, "diameter",
                    [](auto& train, const auto&...) { return train.diameter(); });
  define<NoOptions>(source, "spectrum",
                    [](auto& train, const auto&...) { return train.spectrum(); });
}

nb::list describe_devices() {
  const std::vector<DeviceInfo> devices = [] {
    const ReleasedGil released;
    return list_devices();
  }();
  nb::list summaries;
  for (const DeviceInfo& device : devices) summaries.append(to_json(device));
  return summaries;
}

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  const auto raise = [](const char* type, const Error& error) {
    PyErr_SetString(nb::module_::import_("hullscope._errors").attr(type).ptr(), error.what());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidInput& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const OutOfMemory& error) {
    raise("OutOfMemory", error);
  } catch (const Cancelled& error) {
    raise("Cancelled", error);
  } catch (const TimeLimitExceeded& error) {
    raise("TimeLimitExceeded", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

}  // namespace

NB_MODULE(_core, module) {
  // A daemon thread's objects outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  define_ranks(module);
  define_rows(module);
  define_source(module);
  define_interpolator(module);
  define_network(module);
  define_theory(module);
  module.def("devices", describe_devices);
  module.def("release_idle", ContextLease::release_idle);
  module.def("version", version);
}

}  // namespace hullscope::python
