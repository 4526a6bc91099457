#pragma once

#include <string>
#include <string_view>

#include "hullscope/analysis.hpp"
#include "hullscope/context.hpp"
#include "hullscope/files.hpp"

namespace hullscope::cli {

/// Such as "1 row" or "2,000 rows".
std::string count(std::int64_t number, std::string_view noun);
/// Two decimals, or as many as keep it from reading as none or all.
std::string percent(double share);
/// To the error's second significant digit.
std::string with_error(double value, double error);

/// The report for people: a label and a value on each line, wrapped to 80 columns.
class Table {
 public:
  /// A line that follows a blank one.
  void section(std::string_view label, std::string_view value);
  /// An empty value adds nothing.
  void line(std::string_view label, std::string_view value);

  void add_input(std::string_view label, std::string_view source, const MatrixFile& matrix);
  void add(const DimensionResult& result);
  void add(const MembershipResult& result);
  void add(const VolumeResult& result);
  void add(const AnalysisResult& result);
  void add(const DeviceInfo& device);
  void add_space(int rank, std::optional<int> components, double explained_variance);
  /// The device and the time, and why "auto" took the CPU.
  void add_run(const RunInfo& run);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  /// A line for each class.
  template <class Result>
  void add(const std::vector<ClassResult<Result>>& classes);
  void add(const ProjectedProbability& projected);
  void add(const DistanceSummary& summary);

  std::string text_;
};

}  // namespace hullscope::cli
