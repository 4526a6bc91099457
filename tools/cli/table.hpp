#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "hullscope/analysis.hpp"
#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope::cli {

/// The report for people: a label and a value on each line, wrapped to 80 columns.
class Table {
 public:
  void add_input(std::string_view label, const std::filesystem::path& path, MatrixView rows);
  void add(const DimensionResult& result);
  void add(const MembershipResult& result);
  void add(const VolumeResult& result);
  void add(const AnalysisResult& result);
  void add(const DeviceInfo& device);
  /// The device and the time, and why "auto" took the CPU.
  void add_run(const RunInfo& run);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  /// A line that follows a blank one.
  void section(std::string_view label, std::string_view value);
  void line(std::string_view label, std::string_view value);
  void add_space(int rank, std::optional<int> components, double explained_variance);
  void add(const ProjectedProbability& projected);
  void add(const DistanceSummary& summary);

  std::string text_;
};

}  // namespace hullscope::cli
