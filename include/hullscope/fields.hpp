#pragma once

// Tables of fields. Every options and result struct has one, in option_fields.hpp or
// result_fields.hpp. JSON, Python's keywords and results, the command's flags and the ranks'
// comparison of options are all made by walking these tables, so none of them names a field.
//
// A table is an overload of `list_fields` that calls `field(name, member, info)` for each member.
// `for_each_field` does not compile if the table leaves a member out.

#include <concepts>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "hullscope/classes.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope {

/// What a table says about a field, beyond its name and type.
struct FieldInfo {
  /// The help of an option's flag. Without it the command must declare the flag itself.
  const char* help = nullptr;
  /// The option is a count of components that may be `all_components`, written "all".
  bool takes_all = false;
  /// The field holds another measure's options, and this one of them needs the field's name as a
  /// prefix to tell it from another, as in `dimension_method`.
  const char* prefixed = nullptr;
  /// The option's keyword and flag, where another member of the struct has that name.
  const char* keyword = nullptr;

  /// The vector grows with the data, so JSON leaves it out.
  bool per_row = false;
  /// The vector is a row-major matrix with the result's `rows`, so Python gives it two axes.
  bool matrix = false;
  /// An empty vector, string or result means that there is none: null in JSON, and None in Python.
  bool null_if_empty = false;
  /// Python gives the vector as a tuple and not as an array.
  bool as_tuple = false;
  /// JSON and Python also have the vector's length, under this name.
  const char* length_as = nullptr;
};

/// The first argument of `list_fields`, which selects the table of `T`.
template <class T>
struct FieldsOf {};

/// The options of a measure that has none.
struct NoOptions {};

constexpr void list_fields(FieldsOf<NoOptions>, auto /*field*/) {}

template <class T>
concept HasFields = requires {
  list_fields(FieldsOf<T>(), nullptr);
};

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

/// Stands for the initialiser of any one member or base.
struct AnyInitialiser {
  template <class T>
  operator T&() const;
};

template <class T, std::size_t... i>
constexpr bool takes_initialisers(std::index_sequence<i...> /*count*/) {
  return requires { T{(void(i), AnyInitialiser())...}; };
}

template <class T, class Member, class Owner>
constexpr bool is_inherited(Member Owner::* /*member*/) {
  return !std::same_as<Owner, T>;
}

/// An aggregate takes one initialiser for its base and one for each member, and no more. That
/// counts its members without naming them.
template <class T>
constexpr bool table_is_complete() {
  constexpr std::size_t listed = [] {
    std::size_t own = 0;
    bool base = false;
    list_fields(FieldsOf<T>(), [&](const char* /*name*/, auto member, FieldInfo /*info*/ = {}) {
      base = base || is_inherited<T>(member);
      own += !is_inherited<T>(member);
    });
    return own + base;
  }();
  return takes_initialisers<T>(std::make_index_sequence<listed>()) &&
         !takes_initialisers<T>(std::make_index_sequence<listed + 1>());
}

}  // namespace detail

/// Calls `visit(name, value, info)` for each field of `object`, in the table's order. Output
/// buffers, callbacks and streams are passed over, because only C++ can give them.
template <class Struct>
void for_each_field(Struct& object, auto visit) {
  using T = std::remove_const_t<Struct>;
  static_assert(detail::table_is_complete<T>(),
                "list every member of this struct in option_fields.hpp or result_fields.hpp");
  list_fields(FieldsOf<T>(), [&](const char* name, auto member, const FieldInfo& info = {}) {
    auto& value = object.*member;
    using Value = std::remove_cvref_t<decltype(value)>;
    if constexpr (detail::is_instance<Value, std::vector>) {
      if (info.length_as != nullptr) {
        std::optional<std::size_t> length;
        if (!value.empty() || !info.null_if_empty) length = value.size();
        visit(info.length_as, length, FieldInfo());
      }
    }
    if constexpr (!detail::is_instance<Value, OutputView> && !std::is_pointer_v<Value> &&
                  !requires { typename Value::result_type; }) {
      visit(name, value, info);
    }
  });
}

}  // namespace hullscope
