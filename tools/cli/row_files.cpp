#include "row_files.hpp"

#include <set>

#include "hullscope/errors.hpp"
#include "hullscope/json.hpp"
#include "hullscope/npy.hpp"

namespace hullscope::cli {

RowFiles::RowFiles()
    : watcher_([this] {
        // Never unlocked: the process is ending, and nothing more may be created.
        mutex_.lock();
        std::error_code ignored;
        for (const auto& [output, file] : files_) {
          std::filesystem::remove(file.temporary_path(), ignored);
        }
      }) {
  // A file that outgrows `ulimit -f` then fails like one on a full disk, and is removed.
  std::signal(SIGXFSZ, SIG_IGN);
}

RowFiles::~RowFiles() {
  const std::scoped_lock lock(mutex_);
  files_.clear();
}

void RowFiles::open(const Request& request) {
  const std::scoped_lock lock(mutex_);
  std::set<std::filesystem::path> taken;
  for (const auto& [output, path] : request.outputs) {
    const OutputFile& file = files_.try_emplace(output, path, request.inputs).first->second;
    if (!taken.insert(file.path()).second) {
      throw InvalidInput("two results cannot both go to " + path.string());
    }
  }
}

OutputFile* RowFiles::find(RowOutput output) {
  const auto found = files_.find(output);
  return found == files_.end() ? nullptr : &found->second;
}

void RowFiles::write(const DimensionResult& result) {
  if (OutputFile* file = find(RowOutput::local)) write_npy(*file, result.local);
}

void RowFiles::write(const MembershipResult& result) {
  if (OutputFile* file = find(RowOutput::status)) write_npy(*file, result.status);
  if (OutputFile* file = find(RowOutput::inside)) write_npy_mask(*file, result.inside);
  if (OutputFile* file = find(RowOutput::distances)) write_npy(*file, result.distances);
  if (OutputFile* file = find(RowOutput::residuals)) {
    // As many components as columns is no projection, and leaves nothing over.
    write_npy(*file, result.components ? result.residuals : std::vector<double>(result.rows));
  }
  if (OutputFile* file = find(RowOutput::certificates)) {
    for (std::size_t row = 0; row < result.certificates.size(); ++row) {
      file->write(to_json(result.status[row], result.certificates[row]) + '\n');
    }
  }
}

void RowFiles::write(const AnalysisResult& result) {
  write(result.dimension);
  if (result.membership) write(*result.membership);
}

void RowFiles::commit() {
  const std::scoped_lock lock(mutex_);
  for (auto& [output, file] : files_) file.commit();
}

}  // namespace hullscope::cli
