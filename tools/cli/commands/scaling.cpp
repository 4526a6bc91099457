#include <fmt/format.h>

#include <cmath>

#include "all.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/json.hpp"
#include "measures.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/scaling_plot.hpp"

namespace hullscope::cli {
namespace {

void add_law(Table& table, std::string_view measure, const std::optional<PowerLaw>& law,
             std::string_view requirement) {
  const std::string label = fmt::format("{} exponent", measure);
  if (!law) return table.section(label, fmt::format("none: fewer than 2 sizes {}", requirement));
  table.section(label, fmt::format("{} (R^2 = {:.3f})", with_error(law->exponent, law->std_error),
                                   law->r_squared));
  table.line("  95% interval", fmt::format("{:.3g} to {:.3g}", law->interval[0], law->interval[1]));
  table.line("  fitted to", fmt::format("{} to {}", fmt::group_digits(law->sizes.front()),
                                        count(law->sizes.back(), "row")));
}

void add(Table& table, const ScalingResult& result) {
  const bool shares = !result.probability.empty();
  const bool volumes = !result.log_volume.empty();
  const auto columns = [&](std::string_view share, std::string_view volume) {
    if (shares && volumes) return fmt::format("{:<24}{}", share, volume);
    return std::string(shares ? share : volume);
  };
  table.section("training rows", columns("probability", "log volume"));
  for (std::size_t i = 0; i < result.sizes.size(); ++i) {
    std::string volume = "no estimate in the time given";
    if (result.ranks[i] < result.rank) volume = fmt::format("none, at rank {}", result.ranks[i]);
    if (volumes && !std::isnan(result.log_volume[i])) {
      volume = with_error(result.log_volume[i], result.log_volume_std_error[i]);
    }
    const std::string share =
        shares ? with_error(result.probability[i], result.probability_std_error[i]) : "";
    table.line(fmt::format("  {}", fmt::group_digits(result.sizes[i])), columns(share, volume));
  }
  table.add_space(result.rank, result.components, result.explained_variance);
  if (result.undecided > 0) table.line("  undecided", count(result.undecided, "verdict"));
  if (!result.converged) table.line("  not converged", "some volumes");
  if (shares) {
    add_law(table, "probability", result.probability_law, "have 10 rows inside and none undecided");
  }
  if (volumes) add_law(table, "volume", result.volume_law, "have a volume");
  table.add_run(result);
}

}  // namespace

void add_scaling(Command& program) {
  Command& command = program.subcommand(
      "scaling", "Probability and volume over nested subsets, with their power laws");
  auto& options = command.keep<ScalingOptions>();
  command.input("TRAIN", "train", "Training rows");
  command.input("TEST", "test", "Test rows").required = false;
  command.group("Subsets");
  command.numbers("--sizes", options.sizes, "Their rows (default: 7 sizes, from a 64th to all)");
  command.number("--repeats", options.repeats, "Random orders of the rows");
  command.components("--components", options.components,
                     "Measure in N principal directions (default: at most 16)");
  command.number("--tolerance", options.tolerance, "The boundary's thickness, in whitened units");
  rank_option(command, options.rank_tolerance);
  command.output("--plot", "the curves, as SVG");
  command.group("Volume");
  command.text("--no-volume", "", "Measure the probability alone",
               [&options](const std::string& /*text*/) { options.volume = false; });
  sampling_options(command, options.method, options.std_error);
  command.run_options();
  command.run = [&options](Job& job) {
    OutputFile* plot = job.files().find("plot");
    if (plot != nullptr && plot->path().extension() != ".svg") {
      throw InvalidInput("--plot writes SVG, so its file's name must end in .svg");
    }
    options.seed = job.request().seed;
    const std::vector<MatrixView>& x = job.inputs();
    const ScalingResult result = x.size() == 1 ? scaling(job.context(), x[0], options)
                                               : scaling(job.context(), x[0], x[1], options);
    if (plot != nullptr) plot->write(scaling_svg(result));
    add(job.table(), result);
    return job.finish(to_json(options), to_json(result), result.undecided == 0 && result.converged);
  };
}

}  // namespace hullscope::cli
