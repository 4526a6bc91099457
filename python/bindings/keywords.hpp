#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hullscope/option_fields.hpp"

namespace hullscope::python {

namespace nb = nanobind;

/// Moves a call's keyword arguments into options. It checks their types; the library checks their
/// values. A keyword that is absent leaves the library's default.
class Keywords {
 public:
  explicit Keywords(const nb::dict& keywords) : given_(keywords) { unread_.update(keywords); }

  /// Reads every option in the table of `Options`.
  template <class Options>
  Options read() {
    Options options;
    for_each_option(options, [this](const char* name, auto& field, const FieldInfo& info) {
      read(name, field, info.takes_all);
    });
    return options;
  }

  /// With `takes_all`, the keyword may also be "all", for `all_components`.
  template <class T>
  void read(const char* name, T& field, bool takes_all = false) {
    const Argument argument{name, take(name)};
    if (!argument.value.is_valid()) return;
    if (takes_all && nb::isinstance<nb::str>(argument.value)) {
      if (!argument.value.equal(nb::str("all"))) argument.refuse("an integer or 'all'");
      return convert({name, nb::int_(all_components)}, field);
    }
    convert(argument, field);
  }

  /// Raises TypeError if a keyword was not read.
  void finish() const {
    if (unread_.size() == 0) return;
    const std::string name = nb::repr(unread_.keys()[0]).c_str();
    throw nb::type_error(("unexpected keyword argument " + name).c_str());
  }

 private:
  struct Argument {
    const char* name;
    nb::handle value;

    [[noreturn]] void refuse(const std::string& expected) const {
      throw InvalidInput(name + (" must be " + expected) + ", not " + nb::repr(value).c_str());
    }
  };

  /// The keyword's value, or a null handle. Several options may read the same keyword.
  nb::handle take(const char* name) {
    const nb::str key(name);
    if (unread_.contains(key)) nb::del(unread_[key]);
    return PyDict_GetItem(given_.ptr(), key.ptr());
  }

  template <std::integral T>
  static void convert(Argument argument, T& field) {
    if (PyIndex_Check(argument.value.ptr()) == 0 || nb::isinstance<nb::bool_>(argument.value)) {
      argument.refuse("an integer");
    }
    if (!nb::try_cast(argument.value, field)) {
      argument.refuse("an integer from 0 to " + std::to_string(std::numeric_limits<T>::max()));
    }
  }

  static void convert(Argument argument, nb::object& field) { field = nb::borrow(argument.value); }

  static void convert(Argument argument, bool& field) {
    field = static_cast<bool>(nb::bool_(argument.value));
  }

  static void convert(Argument argument, double& field) {
    if (!nb::try_cast(argument.value, field)) argument.refuse("a number");
  }

  /// It goes through `str`, so that a `torch.device` can name a device.
  static void convert(Argument argument, std::string& field) {
    field = nb::str(argument.value).c_str();
  }

  template <NamedEnum T>
  static void convert(Argument argument, T& field) {
    field = parse_name<T>(argument.name, nb::str(argument.value).c_str());
  }

  /// From the pair that `encode_labels` gives: an int64 array, and a list of names.
  static void convert(Argument argument, Labels& field) {
    using Values = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
    const auto array = nb::cast<Values>(argument.value[0]);
    field.values.assign(array.data(), array.data() + array.size());
    convert(Argument{argument.name, argument.value[1]}, field.names);
  }

  template <class T>
  static void convert(Argument argument, std::optional<T>& field) {
    field.reset();
    if (!argument.value.is_none()) convert(argument, field.emplace());
  }

  template <class T>
  static void convert(Argument argument, std::vector<T>& field) {
    if (!nb::isinstance<nb::iterable>(argument.value)) argument.refuse("a sequence of integers");
    field.clear();
    for (const nb::handle item : argument.value) {
      convert(Argument{argument.name, item}, field.emplace_back());
    }
  }

  nb::dict given_;
  nb::dict unread_;
};

}  // namespace hullscope::python
