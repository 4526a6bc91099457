#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "hullscope/membership.hpp"
#include "hullscope/output_file.hpp"
#include "request.hpp"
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

  /// Each writes one value a row to the file of option --`name`, if that was given: as CSV under
  /// the header `name` if it ends in .csv, .tsv or .txt, and otherwise as .npy.
  void write(const std::string& name, std::span<const double> values);
  void write(const std::string& name, std::span<const std::int64_t> values);
  void write(const std::string& name, std::span<const Status> values);
  void write_mask(const std::string& name, std::span<const std::uint8_t> flags);
  /// The same for row-major values. Several columns are headed `name`_0, `name`_1 and so on.
  template <class T>
  void write(const std::string& name, std::span<const T> values, std::size_t columns);

  /// The file of option --`name`, for any other format. Null unless it was requested.
  OutputFile* find(const std::string& name);

  void commit();

 private:
  template <class T>
  void write_column(const std::string& name, std::span<const T> values,
                    void (*write_binary)(OutputFile&, std::span<const T>));

  /// Held while files are created, renamed or removed.
  std::mutex mutex_;
  std::map<std::string, OutputFile> files_;
  /// The names of those that hold text.
  std::set<std::string> text_;
  SignalWatcher watcher_;
};

}  // namespace hullscope::cli
