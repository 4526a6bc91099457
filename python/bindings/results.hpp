#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hullscope/json.hpp"
#include "hullscope/report.hpp"

// A result reaches Python as a dict of its fields, from which `_answers.py` makes its dataclass.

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

inline nb::dict to_dict(std::initializer_list<std::pair<const char*, nb::object>> items) {
  nb::dict dict;
  for (const auto& [name, value] : items) dict[name] = value;
  return dict;
}

/// A result's JSON and its report.
struct Texts {
  std::string summary;
  std::string report;

  static Texts of(const auto& result) { return {to_json(result), to_text(result)}; }
};

/// A result's `texts` are written here unless they are given.
template <HasFields T>
nb::dict fields_of(T& object, std::optional<Texts> texts = {});

/// A field's value as a Python object. Vectors of numbers give up their memory to it.
template <class T>
nb::object to_python(T& value) {
  if constexpr (HasFields<T>) {
    return fields_of(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (NamedEnum<T>) {
    return nb::cast(name_of(value));
  } else if constexpr (std::same_as<T, std::string>) {
    // A reason may quote a path, which need not be UTF-8.
    return nb::steal(PyUnicode_DecodeUTF8(value.data(), std::ssize(value), "replace"));
  } else if constexpr (detail::is_instance<T, std::optional>) {
    return value ? to_python(*value) : nb::none();
  } else if constexpr (std::same_as<T, std::vector<Status>>) {
    const nb::object names = nb::module_::import_("numpy").attr("array")(
        nb::make_tuple(name_of(Status{0}), name_of(Status{1}), name_of(Status{2})));
    // The statuses are copied, because `certificates_of` reads them too.
    std::vector<Status> codes = value;
    // `_results.py` calls this when the names are first read.
    return nb::module_::import_("functools")
        .attr("partial")(names.attr("take"), to_array(codes, std::type_identity<std::uint8_t>()));
  } else if constexpr (std::same_as<T, std::vector<std::uint8_t>>) {
    return to_array(value, std::type_identity<bool>());
  } else if constexpr (detail::is_instance<T, std::vector> &&
                       std::is_arithmetic_v<typename T::value_type>) {
    return to_array(value);
  } else {
    nb::list items;
    for (auto& item : value) items.append(to_python(item));
    return detail::is_instance<T, std::vector> ? nb::object(items) : nb::tuple(items);
  }
}

/// Each certificate has only the witness that goes with its row's status.
nb::list certificates_of(std::vector<Certificate>& witnesses, const auto& result) {
  nb::list certificates;
  for (std::size_t row = 0; Certificate & certificate : witnesses) {
    Status status = result.status[row++];
    nb::dict fields = to_dict({{"status", to_python(status)}});
    if (status == Status::inside) {
      fields["indices"] = to_array(certificate.indices);
      fields["weights"] = to_array(certificate.weights);
    } else if (status == Status::outside) {
      fields["normal"] = to_array(certificate.normal);
      fields["offset"] = certificate.offset;
    }
    certificates.append(fields);
  }
  return certificates;
}

/// Python has the measured classes in `by_class` and the others in `class_notes`, both by label.
template <class Result>
void add_classes(nb::dict& fields, std::vector<ClassResult<Result>>& classes) {
  const nb::dict results;
  const nb::dict notes;
  for (ClassResult<Result>& part : classes) {
    const nb::object label = part.name ? to_python(part.name) : to_python(part.label);
    if (part.result) results[label] = to_python(part.result);
    if (!part.note.empty()) notes[label] = to_python(part.note);
  }
  fields["by_class"] = classes.empty() ? nb::none() : nb::object(results);
  fields["class_notes"] = classes.empty() ? nb::none() : nb::object(notes);
}

template <HasFields T>
nb::dict fields_of(T& object, std::optional<Texts> texts) {
  nb::dict fields;
  if constexpr (std::derived_from<T, RunInfo>) {
    // These two come first, because they read the vectors that are then moved out.
    if (!texts) texts = Texts::of(object);
    fields["_summary"] = texts->summary;
    fields["_report"] = to_python(texts->report);
  }
  for_each_field(object, [&]<class V>(const char* name, V& value, const FieldInfo& info) {
    if constexpr (requires { value.empty(); }) {
      if (info.null_if_empty && value.empty()) {
        fields[name] = nb::none();
        return;
      }
    }
    if constexpr (std::same_as<V, std::vector<ClassResult<T>>>) {
      add_classes(fields, value);
    } else if constexpr (std::same_as<V, std::vector<Certificate>>) {
      fields[name] = certificates_of(value, object);
    } else {
      fields[name] = to_python(value);
    }
    if constexpr (detail::is_instance<V, std::vector>) {
      if constexpr (requires { object.rows; }) {
        if (info.matrix) fields[name] = fields[name].attr("reshape")(object.rows, -1);
      }
      if (info.as_tuple) fields[name] = nb::tuple(fields[name].attr("tolist")());
    }
  });
  return fields;
}

/// The default of each keyword that `Keywords::read<Options>` takes.
template <class Options>
nb::dict defaults_of() {
  Options options;
  nb::dict defaults;
  for_each_option(options, [&]<class T>(const char* name, T& value, const FieldInfo& /*info*/) {
    if constexpr (std::same_as<T, Labels>) {
      defaults[name] = nb::none();
    } else {
      defaults[name] = to_python(value);
    }
  });
  return defaults;
}

}  // namespace hullscope::python
