// The commands `local-dimension`, `spectrum` and `diameter`.

#include "all.hpp"
#include "tools/cli/job.hpp"

namespace hullscope::cli {
namespace {

void declare_local_dimension(Command& command) {
  command.input("TRAIN", "train", "Training rows");
  command.input("QUERIES", "queries", "Queries");
  auto& options = command.options_from_table<LocalDimensionOptions>();
  command.output("--local", "each query's estimate");
  command.run_options();
  command.run = [&options](Job& job) {
    const LocalDimensionResult result =
        Reference(job.context(), job.inputs()[0]).local_dimension(job.inputs()[1], options);
    job.files().write("local", result.local);
    return job.finish(options, result);
  };
}

void declare_spectrum(Command& command) {
  command.input("X", "data", "The data");
  command.run_options();
  command.run = [](Job& job) {
    return job.finish(NoOptions(), spectrum(job.context(), job.inputs()[0]));
  };
}

void declare_diameter(Command& command) {
  command.input("X", "data", "The data");
  command.run_options();
  command.run = [](Job& job) {
    return job.finish(NoOptions(), diameter(job.context(), job.inputs()[0]));
  };
}

}  // namespace

void add_shape(Command& program) {
  declare_local_dimension(
      program.subcommand("local-dimension", "The training rows' dimension around each query"));
  declare_spectrum(
      program.subcommand("spectrum", "The effective rank, RankMe and the variances' decay"));
  declare_diameter(program.subcommand("diameter", "The largest distance between two rows"));
}

}  // namespace hullscope::cli
