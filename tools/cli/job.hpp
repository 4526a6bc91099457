#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "hullscope/files.hpp"
#include "hullscope/json.hpp"
#include "hullscope/report.hpp"
#include "row_files.hpp"
#include "terminal.hpp"

namespace hullscope::cli {

/// The Python package in a child process, which starts at the first request. It is empty unless
/// HULLSCOPE_PYTHON names an interpreter, as the command that pip installs sees to.
Decoder python_process();

/// What a command runs with: its input files, its context, its output files and its report.
class Job {
 public:
  /// Checks the device and the output paths, then reads the inputs. Create it before any thread.
  explicit Job(const Request& request);

  [[nodiscard]] const Request& request() const { return request_; }
  /// The matrices that were given, in the order of `Command::input`.
  [[nodiscard]] const std::vector<MatrixView>& inputs() const { return views_; }
  /// One for each row of the first matrix, if --labels was given.
  [[nodiscard]] const std::optional<Labels>& labels() const { return labels_; }
  /// The same for the second matrix and --test-labels.
  [[nodiscard]] const std::optional<Labels>& test_labels() const { return test_labels_; }
  /// Its progress callback draws the bar.
  Context& context() { return context_; }
  RowFiles& files() { return files_; }
  /// The report for people. It starts with the inputs.
  Report& report() { return report_; }

  /// Puts the output files in place, and gives the report of `result`. With --json, that is its
  /// fields, with the versions, inputs, seed and `options`.
  template <HasFields Options, HasFields Result>
  Outcome finish(const Options& options, const Result& result, bool complete = true) {
    report_.add(result);
    report_.add_run(result);
    return finish(to_json(options), to_json(result), complete);
  }

  /// The same for a command that has filled `report()` itself. Both texts are JSON objects.
  Outcome finish(const std::string& options, const std::string& result, bool complete = true);

 private:
  const Request& request_;
  RowFiles files_;
  ProgressBar bar_;
  std::vector<MatrixFile> matrices_;
  std::optional<Labels> labels_;
  std::optional<Labels> test_labels_;
  std::vector<MatrixView> views_;
  Context context_;
  Report report_;
};

}  // namespace hullscope::cli
