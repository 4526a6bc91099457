#pragma once

#include <filesystem>
#include <string>

namespace hullscope::bench {

/// The key of `workload_version` in a result file's context.
inline constexpr const char* version_key = "hullscope_workloads";

/// What a case records beside its time.
std::string case_label(const std::string& digest, double answer);

/// Prints the times of two result files side by side. It prints nothing and throws `InvalidInput`
/// unless they share a case and each shared case did the same work.
void compare(const std::filesystem::path& first, const std::filesystem::path& second);

}  // namespace hullscope::bench
