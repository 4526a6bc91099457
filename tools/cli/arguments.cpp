#include "arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "hullscope/errors.hpp"
#include "hullscope/json.hpp"

namespace hullscope::cli {
namespace {

/// Stricter than CLI11's conversion, which reads 010 as 8 and "" as 0, and wraps -1 into an
/// unsigned.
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

std::size_t parse_bytes(std::string text) {
  constexpr std::string_view option = "--memory-limit";
  // CLI11 would wrap a negative size, so the digits are checked before it applies the unit.
  parse_number<std::size_t>(option, text.substr(0, text.find_first_of(" BKMGTbkmgt")));
  try {
    CLI::AsSizeValue(false)(text);
  } catch (const CLI::ValidationError& error) {
    throw CLI::ValidationError(std::string(option), error.what());
  }
  return parse_number<std::size_t>(option, text);
}

/// Declares one command's arguments, and stores their values in a `Request`.
class CommandBuilder {
 public:
  CommandBuilder(CLI::App& program, Request& request, Command command, const std::string& name,
                 const std::string& summary)
      : app_(*program.add_subcommand(name, summary)), request_(request) {
    app_.callback([&request, command, name] {
      request.command = command;
      request.name = name;
    });
    app_.add_flag("--json", request.json, "Print one JSON object instead of a table");
  }

  CLI::Option* input(const std::string& name, const std::string& help) {
    return text(
        name, "FILE", help + ": a .npy file, one point a row",
        [&inputs = request_.inputs](const std::string& path) { inputs.emplace_back(path); });
  }

  void dimension_options() {
    DimensionOptions& options = request_.options.dimension;
    app_.option_defaults()->group("Dimension");
    number("-k,--k", options.k, "Neighbours per row");
    text("--pooling", "NAME", "mean (the default), harmonic or median",
         [&options](const std::string& name) { options.pooling = parse_pooling(name); });
    real("--duplicate-tolerance", options.duplicate_tolerance,
         "Repeats lie within this share of the median k-th distance");
    output("--local,--local-out", RowOutput::local, "each row's estimate");
  }

  /// `test` is the input that these options need; `components` names the projection's option.
  void membership_options(CLI::Option* test, const std::string& components) {
    MembershipOptions& options = request_.options.membership;
    app_.option_defaults()->group("Membership");
    CLI::Option* projection =
        components_option(components, options.components, "Test in N principal directions");
    for (CLI::Option* option :
         {projection,
          real("--tolerance", options.tolerance, "The boundary's thickness, in whitened units"),
          output("--inside", RowOutput::inside, "whether each test row is inside"),
          output("--status,--status-out", RowOutput::status, "0 outside, 1 inside or 2 undecided"),
          output("--distances,--distances-out", RowOutput::distances, "distances to the hull"),
          output("--residuals", RowOutput::residuals, "distances from the principal subspace")
              ->needs(projection),
          output("--certificates", RowOutput::certificates, "each verdict's witness",
                 "JSON Lines")}) {
      if (!test->get_required()) option->needs(test);
    }
  }

  void profile_options() {
    AnalysisOptions& options = request_.options;
    const auto parse_list = [&list = options.profile_components](const std::string& counts) {
      list.clear();
      if (counts == "none") return;
      for (const std::string& count : CLI::detail::split(counts, ',')) {
        list.push_back(parse_number<int>("--profile-components", count));
      }
    };
    text("--profile-components", "N,...|none", "Also test in these numbers of directions",
         parse_list)
        ->default_str(fmt::format("{}", fmt::join(options.profile_components, ",")));
    number("--distance-sample", options.distance_sample, "Test rows whose distance is measured");
  }

  void volume_options(const std::string& default_components) {
    VolumeOptions& options = request_.options.volume;
    app_.option_defaults()->group("Volume");
    components_option("--components", options.components,
                      "Measure in N principal directions" + default_components);
    text("--method", "NAME", "auto (the default), exact or monte_carlo",
         [&options](const std::string& name) { options.method = parse_volume_method(name); });
    real("--std-error", options.std_error, "Sample until the log volume has this standard error")
        ->default_str(fmt::to_string(options.std_error));
  }

  void rank_option() {
    real("--rank-tolerance", request_.options.volume.rank_tolerance,
         "Flat directions vary by less than this share of the spread");
  }

  void run_options() {
    ContextOptions& options = request_.context;
    app_.option_defaults()->group("Running");
    app_.add_option("--device", options.device, "auto (the default), cpu, cuda or cuda:N")
        ->type_name("NAME");
    number("--threads", options.threads, "CPU threads; 0 takes every core");
    real("--max-seconds", options.max_seconds, "Stop then, with a partial answer if there is one");
    text("--memory-limit", "BYTES", "A cap on working memory, such as 512M or 4G",
         [&options](const std::string& size) { options.memory_limit = parse_bytes(size); });
    app_.add_option("--kernel-path", options.kernel_path, "A scan that `hullscope devices` lists")
        ->type_name("NAME");
    number("--seed", request_.options.volume.seed, "Of the volume's random numbers");
    app_.add_flag("--no-progress", request_.no_progress, "Show no progress bar");
  }

 private:
  CLI::Option* text(const std::string& names, const std::string& type, const std::string& help,
                    const std::function<void(const std::string&)>& store) {
    return app_.add_option_function<std::string>(names, store, help)->type_name(type);
  }

  template <class T>
  CLI::Option* real(const std::string& name, T& value, const std::string& help) {
    return text(name, "X", help, [&value, name](const std::string& digits) {
      value = parse_number<double>(name, digits);
    });
  }

  template <class T>
  void number(const std::string& names, T& value, const std::string& help) {
    text(names, "N", help, [&value, name = names.substr(names.find("--"))](const auto& digits) {
      value = parse_number<T>(name, digits);
    })->default_str(fmt::to_string(value));
  }

  CLI::Option* components_option(const std::string& name, std::optional<int>& components,
                                 const std::string& help) {
    return text(name, "N|all", help, [&components, name](const std::string& count) {
      components = count == "all" ? all_components : parse_number<int>(name, count);
    });
  }

  CLI::Option* output(const std::string& names, RowOutput which, std::string_view content,
                      std::string_view format = ".npy") {
    return text(names, "FILE", fmt::format("Write {} ({})", content, format),
                [&outputs = request_.outputs, which](const std::string& path) {
                  // "--distances --json" would otherwise write a file of that name.
                  if (path.starts_with('-')) {
                    throw InvalidInput(fmt::format("expected a file to write, not '{}'", path));
                  }
                  outputs[which] = path;
                });
  }

  CLI::App& app_;
  Request& request_;
};

void declare_commands(CLI::App& program, Request& request) {
  CommandBuilder analyze(program, request, Command::analyze, "analyze", "All three measures");
  analyze.input("TRAIN", "Training rows")->required();
  CLI::Option* test = analyze.input("TEST", "Test rows");
  analyze.dimension_options();
  analyze.membership_options(test, "--membership-components");
  analyze.profile_options();
  analyze.volume_options(" (default: at most 16)");
  analyze.rank_option();
  analyze.run_options();

  CommandBuilder dimension(program, request, Command::dimension, "dimension",
                           "The intrinsic dimension, from exact neighbours");
  dimension.input("X", "The data")->required();
  dimension.dimension_options();
  dimension.run_options();

  CommandBuilder membership(program, request, Command::membership, "membership",
                            "The share of test rows inside the training rows' convex hull");
  membership.input("TRAIN", "Training rows")->required();
  membership.membership_options(membership.input("TEST", "Test rows")->required(), "--components");
  membership.rank_option();
  membership.run_options();

  CommandBuilder volume(program, request, Command::volume, "volume", "The convex hull's volume");
  volume.input("X", "The data")->required();
  volume.volume_options("");
  volume.rank_option();
  volume.run_options();

  const CommandBuilder devices(program, request, Command::devices, "devices",
                               "The CPU and GPUs that were found");
}

}  // namespace

std::optional<Request> parse_arguments(int count, const char* const* arguments) {
  CLI::App program("Intrinsic dimension, interpolation probability and hull volume of embeddings",
                   "hullscope");
  program.set_version_flag("--version", fmt::format("hullscope {}", version()));
  program.require_subcommand(0, 1);
  program.footer("Exit status: 0 done, 2 bad input or usage, 3 a partial answer, 1 anything else");
  program.get_formatter()->column_width(38);
  Request request;
  declare_commands(program, request);
  try {
    program.parse(count, arguments);
  } catch (const CLI::Success& success) {
    program.exit(success);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InvalidInput(fmt::format("{} (see --help)", error.what()));
  }
  if (request.name.empty()) {
    throw InvalidInput(
        "give a command: analyze, dimension, membership, volume or devices (see --help)");
  }
  MembershipOptions& membership = request.options.membership;
  membership.rank_tolerance = request.options.volume.rank_tolerance;
  membership.distances = request.outputs.contains(RowOutput::distances);
  membership.certificates = request.outputs.contains(RowOutput::certificates);
  return request;
}

}  // namespace hullscope::cli
