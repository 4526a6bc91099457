// The commands `knn`, `novelty` and `class-distances`, which answer for each query.

#include "all.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/plot.hpp"

namespace hullscope::cli {
namespace {

void declare_knn(Command& command) {
  command.input("X", "data", "The data");
  command.input("QUERIES", "queries", "Queries (default: the rows of X)").required = false;
  auto& options = command.options_from_table<KnnOptions>();
  command.output("--indices", "the neighbours' row numbers, nearest first");
  command.output("--distances", "their distances: Euclidean, or 1 minus the cosine");
  command.run_options();
  command.run = [&options](Job& job) {
    const std::vector<MatrixView>& x = job.inputs();
    const KnnResult result =
        x.size() == 1 ? knn(job.context(), x[0], options) : knn(job.context(), x[0], x[1], options);
    job.files().write("indices", std::span(result.indices), result.k);
    job.files().write("distances", std::span(result.distances), result.k);
    return job.finish(options, result);
  };
}

void declare_novelty(Command& command) {
  command.input("TRAIN", "train", "Training rows");
  command.input("QUERIES", "queries", "Queries");
  auto& options = command.options_from_table<NoveltyOptions>();
  command.output("--quantiles", "each query's rank among the held-out rows, 0 to 1");
  command.output("--distances", "distances to the hull");
  Plot::declare(command);
  command.run_options();
  command.run = [&options](Job& job) {
    Plot plot(job);
    const NoveltyResult result =
        Reference(job.context(), job.inputs()[0]).novelty(job.inputs()[1], options);
    plot.draw("novelty", result);
    job.files().write("quantiles", result.quantiles);
    job.files().write("distances", result.distances);
    return job.finish(options, result, result.undecided == 0);
  };
}

void declare_class_distances(Command& command) {
  command.input("TRAIN", "train", "Training rows");
  command.input("QUERIES", "queries", "Queries");
  auto& options = command.options_from_table<ClassDistanceOptions>();
  command.labels("The class of each training row").required = true;
  command.output("--distances", "distances, with a column for each class");
  command.run_options();
  command.run = [&options](Job& job) {
    Reference reference(job.context(), job.inputs()[0], job.labels().value_or(Labels{}));
    const ClassDistanceResult result = reference.class_distances(job.inputs()[1], options);
    job.files().write("distances", std::span(result.distances), result.classes.size());
    return job.finish(options, result, result.undecided == 0);
  };
}

}  // namespace

void add_queries(Command& program) {
  declare_knn(program.subcommand("knn", "Each query's exact nearest neighbours"));
  declare_novelty(
      program.subcommand("novelty", "Queries' distances to the hull, beside held-out rows'"));
  declare_class_distances(
      program.subcommand("class-distances", "Queries' distances to each class's hull"));
}

}  // namespace hullscope::cli
