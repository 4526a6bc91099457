#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hullscope/option_fields.hpp"
#include "hullscope/result_fields.hpp"

namespace hullscope {

/// It rises when a JSON field is removed or changes its meaning, not when one is added.
inline constexpr int json_format_version = 1;

/// One JSON object on one line, with the fields of a result, of options or of a `DeviceInfo` under
/// their own names. Per-row arrays, labels, buffers, callbacks and streams are left out.
///
/// Numbers keep every bit. NaN, infinity, an unset optional and an empty reason or note are null.
/// `all_components` is "all".
template <HasFields T>
std::string to_json(const T& object);

/// Both sets of options in one object.
std::string to_json(const InterpolatorOptions& options, const QueryOptions& query_options);

/// `status`, with `indices` and `weights` if that is inside, or `normal` and `offset` if outside.
std::string to_json(Status status, const Certificate& certificate);

/// `parse_name` for these options.
Pooling parse_pooling(std::string_view name);
DimensionMethod parse_dimension_method(std::string_view name);
Metric parse_metric(std::string_view name);
Outside parse_outside(std::string_view name);
VolumeMethod parse_volume_method(std::string_view name);

namespace detail {

std::string json_number(double number);
std::string json_numbers(std::span<const double> numbers);
std::string json_string(std::string_view text);
/// Adds a member to `object`, which is the text of a whole JSON object.
void add_json_member(std::string& object, std::string_view name, std::string_view value);

template <class T>
std::string json_value(const T& value) {
  if constexpr (HasFields<T>) {
    return to_json(value);
  } else if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::integral<T>) {
    return std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    return json_number(value);
  } else if constexpr (NamedEnum<T>) {
    return json_string(name_of(value));
  } else if constexpr (std::same_as<T, std::string>) {
    return json_string(value);
  } else if constexpr (is_instance<T, std::optional>) {
    return value ? json_value(*value) : "null";
  } else if constexpr (is_instance<T, ClassResult>) {
    std::string object = "{}";
    add_json_member(object, "label", value.name ? json_value(value.name) : json_value(value.label));
    add_json_member(object, "rows", json_value(value.rows));
    add_json_member(object, "result", json_value(value.result));
    add_json_member(object, "note", value.note.empty() ? "null" : json_string(value.note));
    return object;
  } else if constexpr (std::same_as<typename T::value_type, double>) {
    return json_numbers(value);
  } else {
    std::string list = "[";
    for (const auto& item : value) list.append(list.size() > 1 ? "," : "").append(json_value(item));
    return list + ']';
  }
}

}  // namespace detail

template <HasFields T>
std::string to_json(const T& object) {
  std::string json = "{}";
  for_each_field(object, [&]<class V>(const char* name, const V& value, const FieldInfo& info) {
    if constexpr (!std::same_as<V, Labels> && !std::same_as<V, std::vector<Certificate>>) {
      if (info.per_row) return;
      if constexpr (requires { value.empty(); }) {
        if (info.null_if_empty && value.empty()) return detail::add_json_member(json, name, "null");
      } else if constexpr (std::same_as<V, std::optional<int>>) {
        if (info.takes_all && value == all_components) {
          return detail::add_json_member(json, name, R"("all")");
        }
      }
      detail::add_json_member(json, name, detail::json_value(value));
    }
  });
  return json;
}

}  // namespace hullscope
