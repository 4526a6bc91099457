#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "request.hpp"

namespace hullscope::cli {

class Job;

/// Reads all of `text` as an int, a 64-bit integer or a double. The error names `option`.
template <class T>
T parse_number(std::string_view option, std::string_view text);

/// One argument of a command. Only arguments.cpp knows the library that parses them.
struct Option {
  /// Such as "-k,--k". A name without hyphens is positional.
  std::string names;
  /// What the help calls its value; empty for a flag.
  std::string type;
  std::string help;
  std::function<void(const std::string&)> store;
  std::string group;
  /// The default, for the help.
  std::string default_text;
  bool required = false;
  /// The names of arguments that must come with it.
  std::vector<std::string> needs;
};

struct Outcome {
  /// The table or the JSON, for standard output.
  std::string report;
  /// False if rows are undecided or the volume has not converged.
  bool complete = true;
};

/// The description of a command: its arguments, where their values go, and what it runs.
class Command {
 public:
  Command(Request& request, std::string name, std::string summary);

  /// Adds a command below this one. Each takes --json.
  Command& subcommand(std::string name, std::string summary);

  /// A new `T` that lives as long as the command, to hold its options.
  template <class T>
  T& keep() {
    return *static_cast<T*>(kept_.emplace_back(std::make_shared<T>()).get());
  }

  /// The help's heading for the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  Option& text(std::string names, std::string type, std::string help,
               std::function<void(const std::string&)> store);
  Option& flag(std::string names, std::string help, bool& value);

  template <class T>
  Option& number(const std::string& names, T& value, std::string help) {
    Option& option = parsed<T>(names, value, std::move(help));
    option.default_text = default_text(static_cast<double>(value));
    return option;
  }

  template <class T>
  Option& number(const std::string& names, std::optional<T>& value, std::string help) {
    return parsed<T>(names, value, std::move(help));
  }

  /// Numbers with commas between them, or "none".
  template <class T>
  Option& numbers(const std::string& name, std::vector<T>& values, std::string help) {
    Option& option = text(name, "N,...|none", std::move(help), [&values, name](const auto& list) {
      values.clear();
      if (list == "none") return;
      for (const std::string& item : split(list)) values.push_back(parse_number<T>(name, item));
    });
    for (const T value : values) {
      if (!option.default_text.empty()) option.default_text += ',';
      option.default_text += default_text(static_cast<double>(value));
    }
    return option;
  }

  /// A count of principal directions, or "all".
  Option& components(const std::string& name, std::optional<int>& count, std::string help);

  /// A required positional matrix, which becomes the next of `Job::inputs`.
  Option& input(std::string name, std::string role, std::string help);

  /// The same for values to fit, with --y-columns in place of --columns.
  void targets(std::string name, std::string role, std::string help);

  /// --labels, which becomes `Job::labels`.
  Option& labels(std::string help);

  /// A file for a per-row result. `RowFiles` knows it by its first name, without the hyphens.
  Option& output(const std::string& names, const std::string& content);

  /// Adds the options for reading files, the device, the limits and the seed.
  void run_options();

  Request& request;
  std::string name;
  std::string summary;
  std::list<Option> options;
  std::list<Command> subcommands;
  /// Empty if it only holds other commands.
  std::function<Outcome(Job&)> run;

 private:
  void reading_options();

  template <class T, class Target>
  Option& parsed(const std::string& names, Target& value, std::string help) {
    return text(names, std::is_integral_v<T> ? "N" : "X", std::move(help),
                [&value, name = names.substr(names.rfind(',') + 1)](const std::string& digits) {
                  value = parse_number<T>(name, digits);
                });
  }

  static std::string default_text(double value);
  static std::vector<std::string> split(const std::string& list);

  std::string group_ = "Options";
  std::vector<std::shared_ptr<void>> kept_;
};

/// Stores the arguments where `program`'s options say, and returns the command to run, or null once
/// it has printed the help or the version. Throws `InvalidInput` on misuse.
const Command* parse_arguments(const Command& program, int count, const char* const* arguments);

/// Reads a size such as 512M. The error names `option`.
std::size_t parse_bytes(const std::string& option, std::string text);

}  // namespace hullscope::cli
