// The only file that includes CLI11, which is slow to compile.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "command.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::cli {
namespace {

void declare(CLI::App& app, const Command& command) {
  // Newer versions of CLI11 would list its own flags under a second heading.
  for (CLI::Option* flag : app.get_options()) flag->group("Options");
  std::vector<CLI::Option*> declared;
  for (const Option& option : command.options) {
    CLI::Option* added =
        option.type.empty()
            ? app.add_flag_callback(
                  option.names, [&option] { option.store(""); }, option.help)
            : app.add_option_function<std::string>(option.names, option.store, option.help);
    added->type_name(option.type)->default_str(option.default_text);
    declared.push_back(added->group(option.group)->required(option.required));
  }
  for (auto next = declared.begin(); const Option& option : command.options) {
    for (const std::string& name : option.needs) (*next)->needs(app.get_option(name));
    ++next;
  }
  if (!command.subcommands.empty()) app.require_subcommand(0, 1);
  for (const Command& below : command.subcommands) {
    declare(*app.add_subcommand(below.name, below.summary), below);
  }
}

const Command& chosen(const CLI::App& app, const Command& command) {
  std::string names;
  for (const Command& below : command.subcommands) {
    if (app.got_subcommand(below.name)) {
      std::string& typed = command.request.name;
      typed += (typed.empty() ? "" : " ") + below.name;
      return chosen(*app.get_subcommand(below.name), below);
    }
    if (!names.empty()) names += &below == &command.subcommands.back() ? " or " : ", ";
    names += below.name;
  }
  if (!command.run) throw InvalidInput("give a command: " + names + " (see --help)");
  return command;
}

std::string describe_extras(const std::vector<std::string>& extras) {
  constexpr std::size_t most_listed = 8;
  std::string message = "not expected:";
  for (std::size_t i = 0; i < std::min(extras.size(), most_listed); ++i) message += ' ' + extras[i];
  if (extras.size() > most_listed) message += " ...";
  const auto is_file = [](const std::string& extra) { return access(extra.c_str(), F_OK) == 0; };
  return message + (std::ranges::all_of(extras, is_file)
                        ? " (to read shards as one input, quote their pattern, as in 'part-*.npy')"
                        : " (see --help)");
}

}  // namespace

std::size_t parse_bytes(const std::string& option, std::string text) {
  // CLI11 would wrap a negative size, so the digits are checked before it applies the unit.
  parse_number<std::uint64_t>(option, text.substr(0, text.find_first_of(" BKMGTbkmgt")));
  try {
    CLI::AsSizeValue(false)(text);
  } catch (const CLI::ValidationError& error) {
    throw CLI::ValidationError(option, error.what());
  }
  return parse_number<std::uint64_t>(option, text);
}

const Command* parse_arguments(const Command& program, int count, const char* const* arguments) {
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", program.name + ' ' + std::string(version()));
  app.footer("Exit status: 0 done, 2 bad input or usage, 3 a partial answer, 1 anything else");
  app.get_formatter()->column_width(38);
  declare(app, program);
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& success) {
    app.exit(success);
    return nullptr;
  } catch (const CLI::ExtrasError&) {
    // CLI11's own message has them backwards.
    throw InvalidInput(describe_extras(app.remaining(true)));
  } catch (const CLI::ParseError& error) {
    throw InvalidInput(std::string(error.what()) + " (see --help)");
  }
  return &chosen(app, program);
}

}  // namespace hullscope::cli
