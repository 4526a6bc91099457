#include "bench/cases/catalogue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "bench/workloads.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/npy.hpp"

namespace hullscope::bench {
namespace {

using Jobs = std::vector<std::string>;

const Jobs every_job{"scan",       "knn20",    "knn100", "dimension",
                     "membership", "distance", "volume", "analyze"};

std::function<Held()> reader(const std::filesystem::path& file) {
  return [file] {
    const auto owner = std::make_shared<NpyMatrix>(file);
    return Held{owner, owner->view()};
  };
}

/// Gaussian rows, or if `dimension` is not 0 a surface of that many dimensions.
Workload synthetic(std::int64_t rows, std::int64_t queries, int width, int dimension, Jobs jobs) {
  const auto draw = [=](std::int64_t count, std::uint64_t seed) {
    return [=] {
      const auto owner = std::make_shared<Rows>(
          dimension > 0 ? manifold(count, width, dimension, seed) : gaussian(count, width, seed));
      return Held{owner, owner->view()};
    };
  };
  const bool large = rows >= 1000000;
  return {fmt::format("{}{}_{}x{}", large ? "large_" : "", dimension > 0 ? "manifold" : "gaussian",
                      rows, width),
          draw(rows, 1), draw(queries, 2), std::move(jobs), large};
}

}  // namespace

std::vector<Workload> synthetic_workloads() {
  return {
      synthetic(1000, 1000, 32, 0, {"scan", "knn20", "dimension", "membership", "distance"}),
      synthetic(2000, 1000, 16, 4, every_job),
      synthetic(10000, 10000, 128, 0, {"scan", "knn1", "knn20", "knn256", "dimension"}),
      synthetic(60000, 10000, 2, 0, {"dimension", "membership"}),
      synthetic(60000, 10000, 8, 0, {"dimension", "membership", "volume"}),
      synthetic(60000, 10000, 128, 0, {"scan", "knn100", "dimension", "membership"}),
      synthetic(20000, 1000, 768, 0, {"scan", "dimension"}),
      synthetic(4000, 1000, 4096, 0, {"scan", "dimension"}),
      synthetic(60000, 10000, 64, 8, every_job),
      synthetic(1000000, 1000, 128, 0, {"scan", "dimension"}),
      synthetic(1000000, 100000, 768, 0, {"scan", "knn100", "dimension", "membership"}),
      synthetic(2000000, 200000, 128, 8, every_job),
  };
}

std::vector<Workload> workloads_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".npy") names.insert(entry.path().stem());
  }
  if (names.empty()) throw InvalidInput(fmt::format("{} holds no .npy file", folder.string()));
  const auto file = [&](const std::string& name) { return reader(folder / (name + ".npy")); };
  const auto paired = [&](const std::string& name, std::string_view own, const char* other) {
    return name.ends_with(own) && names.contains(name.substr(0, name.size() - own.size()) + other);
  };
  std::vector<Workload> all;
  for (const std::string& name : names) {
    if (paired(name, "train", "test")) {
      const std::string stem = name.substr(0, name.rfind("train"));
      const std::string shown = stem.ends_with('_') ? stem.substr(0, stem.size() - 1) : name;
      all.push_back({shown, file(name), file(stem + "test"), every_job});
    } else if (!paired(name, "test", "train")) {
      all.push_back({name, file(name), {}, {"scan", "knn20", "dimension", "volume"}});
    }
  }
  return all;
}

std::string digest(const Held& train, const Held& test) {
  std::uint64_t state = 0;
  const auto mix = [&](std::uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    state ^= state >> 32U;
  };
  for (const Held* rows : {&train, &test}) {
    const MatrixView& view = rows->view;
    for (const std::int64_t size : {view.rows, view.columns, view.row_stride}) mix(size);
    const std::size_t bytes = rows->bytes();
    for (std::size_t at = 0; at < bytes; at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, static_cast<const std::byte*>(view.data) + at,
                  std::min<std::size_t>(8, bytes - at));
      mix(word);
    }
  }
  return fmt::format("{:016x}", state);
}

}  // namespace hullscope::bench
