#include "command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "hullscope/errors.hpp"

namespace hullscope::cli {

// Stricter than CLI11's conversion, which reads 010 as 8 and "" as 0, and wraps -1 into an
// unsigned.
template <class T>
T parse_number(std::string_view option, std::string_view text) {
  T value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec == std::errc::result_out_of_range) {
    throw InvalidInput(fmt::format("{} {} is out of range", option, text));
  }
  if (parsed.ec != std::errc{} || parsed.ptr != end) {
    throw InvalidInput(fmt::format("{} needs a {}number{}, not '{}'", option,
                                   std::is_integral_v<T> ? "whole " : "",
                                   std::is_unsigned_v<T> ? " of 0 or more" : "", text));
  }
  return value;
}

template int parse_number(std::string_view, std::string_view);
template std::int64_t parse_number(std::string_view, std::string_view);
template std::uint64_t parse_number(std::string_view, std::string_view);
template double parse_number(std::string_view, std::string_view);

Command::Command(Request& request, std::string name, std::string summary)
    : request(request), name(std::move(name)), summary(std::move(summary)) {}

Command& Command::subcommand(std::string name, std::string summary) {
  Command& command = subcommands.emplace_back(request, std::move(name), std::move(summary));
  command.option("json", request.json, {"Print one JSON object instead of a table"});
  return command;
}

Option& Command::text(std::string names, std::string type, std::string help,
                      std::function<void(const std::string&)> store) {
  const auto same = std::ranges::find(options, names, &Option::names);
  if (same == options.end()) {
    return options.emplace_back(
        Option{std::move(names), std::move(type), std::move(help), std::move(store), group_});
  }
  same->store = [first = same->store, second = std::move(store)](const std::string& given) {
    first(given);
    second(given);
  };
  return *same;
}

Option& Command::find(std::string_view names) {
  const auto found = std::ranges::find(options, names, &Option::names);
  if (found == options.end()) throw std::logic_error(fmt::format("{} has no {}", name, names));
  return *found;
}

Option& Command::input(std::string name, std::string role, std::string help) {
  Option& option = text(std::move(name), "FILE", std::move(help) + ", one point a row",
                        [this, role = std::move(role)](const std::string& source) {
                          request.inputs.push_back({role, source});
                        });
  option.required = true;
  return option;
}

void Command::other_columns(std::string name, std::string role, std::string help) {
  input(std::move(name), role, std::move(help));
  request.unmatched_role = std::move(role);
}

void Command::targets(std::string name, std::string role, std::string help) {
  text(std::move(name), "FILE", std::move(help),
       [this, role = std::move(role)](const std::string& source) {
         request.inputs.push_back({role, source, true});
       })
      .required = true;
  text("--y-columns", "LIST", "The columns of Y, as for --columns",
       [this](const std::string& list) { request.target_columns = split(list); });
}

Option& Command::labels(std::string help) {
  return text("--labels", "FILE", std::move(help), [this](const std::string& source) {
    if (source.empty()) throw InvalidInput("--labels needs a file");
    request.labels = source;
  });
}

Option& Command::output(const std::string& flag, const std::string& content) {
  return text(flag, "FILE", "Write " + content,
              [this, key = flag.substr(2)](const std::string& path) {
                // "--distances --json" would otherwise write a file of that name.
                if (path.starts_with('-')) {
                  throw InvalidInput(fmt::format("expected a file to write, not '{}'", path));
                }
                request.outputs[key] = path;
              });
}

void Command::reading_options() {
  ReadOptions& reading = request.reading;
  group("Files (.npy, Parquet, HDF5, text and others; FILE:NAME picks an array or column)");
  text("--columns", "LIST", "Positions from 0, slices or names, such as 0,2 or 1:-1 or 'emb_*'",
       [&reading](const std::string& list) { reading.columns = split(list); });
  text("--header", "yes|no", "Whether a text's first row of numbers is a header",
       [&reading](const std::string& word) {
         if (word != "yes" && word != "no") {
           throw InvalidInput(fmt::format("--header needs yes or no, not '{}'", word));
         }
         reading.header = word == "yes";
       });
  text("--decimal", "MARK", "A text's decimal mark: '.' or ','",
       [&reading](const std::string& mark) {
         if (mark != "." && mark != ",") {
           throw InvalidInput(fmt::format("--decimal needs '.' or ',', not '{}'", mark));
         }
         reading.decimal = mark[0];
       });
}

void Command::run_options() {
  reading_options();
  group("Running");
  add_flags(request.context);
  text("--memory-limit", "BYTES", "A cap on working memory, such as 512M or 4G",
       [this](const std::string& size) {
         request.context.memory_limit = parse_bytes("--memory-limit", size);
         request.reading.memory_limit = request.context.memory_limit;
       });
  option("seed", request.seed, shared_option::seed);
  option("progress", request.progress, {"Show no progress bar"});
}

std::string Command::flag_name(std::string name, bool negated) {
  std::ranges::replace(name, '_', '-');
  return (negated ? "--no-" : "--") + name;
}

std::string Command::shortest_text(double value) { return fmt::format("{}", value); }

std::vector<std::string> Command::split(const std::string& list) {
  std::vector<std::string> items(1);
  for (const char c : list) {
    if (c == ',') {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

}  // namespace hullscope::cli
