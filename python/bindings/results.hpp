#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "hullscope/json.hpp"

// A result reaches Python as its JSON and, from `beyond_json`, what JSON leaves out or cannot hold.

namespace hullscope::python {

namespace nb = nanobind;

/// A NumPy array that takes over the vector's memory.
template <class T, class Element = T>
nb::object to_array(std::vector<T>& values, std::type_identity<Element> /*unused*/ = {}) {
  static_assert(sizeof(T) == sizeof(Element));
  auto kept = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(kept.get(),
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  std::vector<T>& held = *kept.release();
  return nb::cast(nb::ndarray<nb::numpy, Element>(held.data(), {held.size()}, owner));
}

template <class T>
nb::object to_array_or_none(std::vector<T>& values) {
  return values.empty() ? nb::none() : to_array(values);
}

inline nb::dict to_dict(std::initializer_list<std::pair<const char*, nb::object>> items) {
  nb::dict dict;
  for (const auto& [name, value] : items) dict[name] = value;
  return dict;
}

inline nb::dict beyond_json(KnnResult& result) {
  const auto by_row = [&](auto& values) {
    return to_array(values).attr("reshape")(result.rows, result.k);
  };
  return to_dict({{"distances", by_row(result.distances)}, {"indices", by_row(result.indices)}});
}

inline nb::dict beyond_json(DimensionResult& result);
inline nb::dict beyond_json(AnalysisResult& result);

template <class Result>
nb::list beyond_json(std::vector<ClassResult<Result>>& classes) {
  nb::list parts;
  for (auto& part : classes) parts.append(part.result ? beyond_json(*part.result) : nb::dict());
  return parts;
}

inline nb::dict beyond_json(DimensionResult& result) {
  return to_dict({{"local", to_array(result.local)},
                  {"by_k", to_array(result.by_k)},
                  {"anchor_rows", to_array_or_none(result.anchor_rows)},
                  {"by_class", beyond_json(result.by_class)}});
}

inline nb::dict beyond_json(LocalDimensionResult& result) {
  return to_dict({{"local", to_array(result.local)}});
}

inline nb::dict beyond_json(DiameterResult& /*result*/) { return {}; }

inline nb::dict beyond_json(SpectrumResult& result) {
  return to_dict({{"variances", to_array(result.variances)}});
}

inline nb::dict beyond_json(ScalingResult& result) {
  return to_dict({{"sizes", to_array(result.sizes)},
                  {"ranks", to_array(result.ranks)},
                  {"probability", to_array_or_none(result.probability)},
                  {"probability_std_error", to_array_or_none(result.probability_std_error)},
                  {"log_volume", to_array_or_none(result.log_volume)},
                  {"log_volume_std_error", to_array_or_none(result.log_volume_std_error)}});
}

inline nb::dict describe(Status status, Certificate& certificate) {
  nb::dict fields = to_dict({{"status", nb::cast(name_of(status))}});
  if (status == Status::inside) {
    fields["indices"] = to_array(certificate.indices);
    fields["weights"] = to_array(certificate.weights);
  } else if (status == Status::outside) {
    fields["normal"] = to_array(certificate.normal);
    fields["offset"] = certificate.offset;
  }
  return fields;
}

inline nb::object status_names(std::vector<Status>& status) {
  const nb::object names = nb::module_::import_("numpy").attr("array")(
      nb::make_tuple(name_of(Status{0}), name_of(Status{1}), name_of(Status{2})));
  return names[to_array(status, std::type_identity<std::uint8_t>())];
}

inline nb::dict beyond_json(MembershipResult& result) {
  nb::list certificates;
  for (std::size_t row = 0; row < result.certificates.size(); ++row) {
    certificates.append(describe(result.status[row], result.certificates[row]));
  }
  return to_dict({{"status", status_names(result.status)},
                  {"inside", to_array(result.inside, std::type_identity<bool>())},
                  {"distances", to_array_or_none(result.distances)},
                  {"residuals", to_array_or_none(result.residuals)},
                  {"certificates", result.certificates.empty() ? nb::object(nb::none())
                                                               : nb::object(certificates)}});
}

/// JSON does not tell infinity from NaN.
inline nb::dict beyond_json(VolumeResult& result) {
  return to_dict({{"std_error", nb::float_(result.std_error)},
                  {"interval", nb::make_tuple(result.interval[0], result.interval[1])}});
}

inline nb::dict beyond_json(NoveltyResult& result) {
  return to_dict({{"quantiles", to_array(result.quantiles)},
                  {"distances", to_array(result.distances)},
                  {"held_out_distances", to_array(result.held_out_distances)}});
}

inline nb::dict beyond_json(AnalysisResult& result) {
  nb::dict parts = to_dict({{"dimension", beyond_json(result.dimension)},
                            {"volume", beyond_json(result.volume)},
                            {"by_class", beyond_json(result.by_class)}});
  if (result.membership) parts["membership"] = beyond_json(*result.membership);
  if (result.relative_distances) {
    parts["relative_distances"] =
        to_dict({{"sample", to_array(result.relative_distances->sample)}});
  }
  return parts;
}

template <class Result>
nb::tuple to_python(Result result) {
  // First, because the arrays are then moved out.
  const std::string summary = to_json(result);
  return nb::make_tuple(summary, beyond_json(result));
}

}  // namespace hullscope::python
