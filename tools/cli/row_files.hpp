#pragma once

#include <map>
#include <mutex>

#include "arguments.hpp"
#include "hullscope/analysis.hpp"
#include "hullscope/output_file.hpp"
#include "signal_watcher.hpp"

namespace hullscope::cli {

/// The files that were requested for per-row results. None appears before `commit`, and a failure
/// or a signal leaves nothing behind.
class RowFiles {
 public:
  /// Starts a `SignalWatcher`, so it must come before any other thread.
  RowFiles();
  RowFiles(const RowFiles&) = delete;
  RowFiles& operator=(const RowFiles&) = delete;
  ~RowFiles();

  /// Throws `InvalidInput` for a path that cannot be used, before any work is spent on it.
  void open(const Request& request);

  void write(const DimensionResult& result);
  void write(const MembershipResult& result);
  void write(const VolumeResult& /*result*/) {}
  void write(const AnalysisResult& result);

  void commit();

 private:
  /// Null unless it was requested.
  OutputFile* find(RowOutput output);

  /// Held while files are created, renamed or removed.
  std::mutex mutex_;
  std::map<RowOutput, OutputFile> files_;
  SignalWatcher watcher_;
};

}  // namespace hullscope::cli
