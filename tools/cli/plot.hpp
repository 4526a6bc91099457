#pragma once

// --plot, for the commands whose pictures are those of the Python package. The package draws them
// in a child process, from the result's fields.

#include <string>
#include <string_view>

#include "hullscope/files.hpp"
#include "hullscope/json.hpp"
#include "hullscope/output_file.hpp"

namespace hullscope::cli {

class Command;
class Job;

class Plot {
 public:
  static void declare(Command& command);

  /// Throws `InvalidInput` if --plot was given and nothing here can draw a file of that name. Make
  /// it before the result, which may take long.
  explicit Plot(Job& job);

  /// Calls Python's `plot_<name>`, if --plot was given.
  template <HasFields Result>
  void draw(std::string_view name, const Result& result) {
    if (file_ != nullptr) write(name, for_python(result));
  }

 private:
  /// JSON as Python reads it, in which NaN differs from null. Unlike a report's, it has the reals
  /// of each row. It has no classes.
  template <class T>
  static std::string for_python(const T& value) {
    if constexpr (HasFields<T>) {
      std::string object = "{}";
      for_each_field(value, [&]<class V>(const char* name, const V& field, const FieldInfo& info) {
        if constexpr (!std::same_as<V, std::vector<ClassResult<T>>> &&
                      !std::same_as<V, std::vector<Certificate>>) {
          bool absent = info.per_row && !std::same_as<V, std::vector<double>>;
          if constexpr (requires { field.empty(); }) absent |= info.null_if_empty && field.empty();
          detail::add_json_member(object, name, absent ? "null" : for_python(field));
        }
      });
      return object;
    } else if constexpr (std::floating_point<T>) {
      return real_for_python(value);
    } else if constexpr (detail::is_instance<T, std::optional>) {
      return value ? for_python(*value) : "null";
    } else if constexpr (requires { value.begin(); } && !std::same_as<T, std::string>) {
      std::string list = "[";
      for (const auto& item : value)
        list.append(list.size() > 1 ? "," : "").append(for_python(item));
      return list + ']';
    } else {
      return detail::json_value(value);
    }
  }

  static std::string real_for_python(double value);
  /// The reply's picture, in hexadecimal. Throws the reply's error instead if it has one.
  std::string ask(std::string_view name, std::string_view result);
  void write(std::string_view name, std::string_view result);

  OutputFile* file_;
  std::string format_;
  Decoder python_;
};

}  // namespace hullscope::cli
