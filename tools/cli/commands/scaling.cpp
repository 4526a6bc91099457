// The commands `dimension-by-scale` and `scaling`, which give curves.

#include <fmt/core.h>

#include "all.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/plot.hpp"
#include "tools/cli/scaling_plot.hpp"

namespace hullscope::cli {
namespace {

/// Null unless --plot was given.
OutputFile* plot_file(Job& job) {
  OutputFile* plot = job.files().find("plot");
  if (plot != nullptr && plot->path().extension() != ".svg") {
    throw InvalidInput("--plot writes SVG, so its file's name must end in .svg");
  }
  return plot;
}

void declare_dimension_by_scale(Command& command) {
  command.input("X", "data", "The data");
  auto& options = command.options_from_table<DimensionByScaleOptions>();
  Plot::declare(command);
  command.run_options();
  command.run = [&options](Job& job) {
    Plot plot(job);
    const DimensionByScaleResult result =
        dimension_by_scale(job.context(), job.inputs()[0], options);
    plot.draw("dimension_by_scale", result);
    return job.finish(options, result);
  };
}

}  // namespace

void add_scaling(Command& program) {
  declare_dimension_by_scale(
      program.subcommand("dimension-by-scale", "The dimension at ever larger scales"));
  Command& command = program.subcommand(
      "scaling", "Probability and volume over nested subsets, with their power laws");
  command.input("TRAIN", "train", "Training rows");
  command.input("TEST", "test", "Test rows").required = false;
  auto& options = command.options_from_table<ScalingOptions>();
  command.find("--components").help +=
      fmt::format(" (default: at most {})", default_component_limit);
  command.output("--plot", "the curves, as SVG");
  command.run_options();
  command.run = [&options](Job& job) {
    OutputFile* plot = plot_file(job);
    const std::vector<MatrixView>& x = job.inputs();
    const ScalingResult result = x.size() == 1 ? scaling(job.context(), x[0], options)
                                               : scaling(job.context(), x[0], x[1], options);
    if (plot != nullptr) plot->write(scaling_svg(result));
    return job.finish(options, result, result.undecided == 0 && result.converged);
  };
}

}  // namespace hullscope::cli
