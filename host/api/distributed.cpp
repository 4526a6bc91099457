// The public functions for ranks: each checks that all make the same call, and passes failures on.

#include "hullscope/distributed.hpp"

#include <fmt/core.h>

#include <string_view>

#include "host/api/run.hpp"
#include "hullscope/json.hpp"

namespace hullscope::distributed {
namespace {

using detail::Ranks;

/// Returns job(the ranks). `call` describes the function and its options.
template <class Job>
auto together(Context& context, Communicator& communicator, const std::string& call, Job job) {
  const auto ranks = std::make_shared<Ranks>(communicator, &context.engine().monitor());
  try {
    const std::string own = fmt::format("{} of hullscope {}", call, version());
    const auto bytes = std::as_bytes(std::span(own));
    const std::vector<Message> calls = ranks->gather({bytes.begin(), bytes.end()});
    const auto text = [&](std::size_t rank) {
      return std::string_view(reinterpret_cast<const char*>(calls[rank].data()),
                              calls[rank].size());
    };
    for (std::size_t rank = 1; rank < calls.size(); ++rank) {
      if (text(rank) == text(0)) continue;
      throw InvalidInput(
          fmt::format("the ranks' calls differ: rank 0 makes {}, but rank {} makes {}", text(0),
                      rank, text(rank)));
    }
    return detail::guarded([&] { return job(ranks); });
  } catch (...) {
    ranks->fail(std::current_exception());
    throw;
  }
}

/// Test rows or queries, whole on every rank.
class Queries {
 public:
  Queries(Context& context, Ranks& ranks, const MatrixView& own, const std::string& name)
      : view_(own) {
    if (ranks.alone()) return;
    detail::Backend& backend = *context.engine().place(0, {own.cuda_device}).backend;
    const detail::RowStore store(backend, own, name);
    MatrixView whole = detail::Shapes(ranks, store, name).whole;
    values_ = store.download();
    const std::vector<std::size_t> hashes = ranks.collect(std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(values_.data()), values_.size()}));
    if (std::ranges::count(hashes, hashes.front()) == ranks.size()) {
      values_ = {};
      return;
    }
    values_ = ranks.concatenate(std::move(values_));
    whole.data = values_.data();
    view_ = whole;
  }

  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  std::vector<std::byte> values_;
  MatrixView view_;
};

void require_no_labels(const Labels& labels) {
  if (!labels.values.empty()) throw InvalidInput("labels are not available across ranks");
}

KnnResult run_knn(Context& context, Communicator& communicator, MatrixView x,
                  std::optional<MatrixView> queries, const KnnOptions& options) {
  const std::string call =
      fmt::format("knn {} queries {}", queries ? "with" : "without", to_json(options));
  return together(context, communicator, call, [&](const std::shared_ptr<Ranks>& ranks) {
    std::optional<Queries> whole;
    if (queries) queries = whole.emplace(context, *ranks, *queries, "queries").view();
    return detail::run_knn(context, x, queries, options, ranks);
  });
}

AnalysisResult run_analysis(Context& context, Communicator& communicator, MatrixView train,
                            std::optional<MatrixView> test, const AnalysisOptions& options) {
  const std::string call =
      fmt::format("analyze {} test rows {}", test ? "with" : "without", to_json(options));
  return together(context, communicator, call, [&](const std::shared_ptr<Ranks>& ranks) {
    require_no_labels(options.labels);
    require_no_labels(options.dimension.labels);
    std::optional<Queries> whole;
    if (test) test = whole.emplace(context, *ranks, *test, "test").view();
    return detail::run_analysis(context, train, test, options, ranks);
  });
}

}  // namespace

KnnResult knn(Context& context, Communicator& ranks, MatrixView x, const KnnOptions& options) {
  return run_knn(context, ranks, x, std::nullopt, options);
}

KnnResult knn(Context& context, Communicator& ranks, MatrixView x, MatrixView queries,
              const KnnOptions& options) {
  return run_knn(context, ranks, x, queries, options);
}

DimensionResult intrinsic_dimension(Context& context, Communicator& ranks, MatrixView x,
                                    const DimensionOptions& options) {
  return together(context, ranks, "intrinsic_dimension " + to_json(options), [&](const auto& all) {
    require_no_labels(options.labels);
    return detail::run_dimension(context, x, options, all);
  });
}

MembershipResult hull_membership(Context& context, Communicator& ranks, MatrixView train,
                                 MatrixView test, const MembershipOptions& options) {
  return together(context, ranks, "hull_membership " + to_json(options), [&](const auto& all) {
    const Queries whole(context, *all, test, "test");
    return detail::run_membership(context, train, whole.view(), options, all);
  });
}

VolumeResult hull_volume(Context& context, Communicator& ranks, MatrixView x,
                         const VolumeOptions& options) {
  return together(context, ranks, "hull_volume " + to_json(options),
                  [&](const auto& all) { return detail::run_volume(context, x, options, all); });
}

AnalysisResult analyze(Context& context, Communicator& ranks, MatrixView train,
                       const AnalysisOptions& options) {
  return run_analysis(context, ranks, train, std::nullopt, options);
}

AnalysisResult analyze(Context& context, Communicator& ranks, MatrixView train, MatrixView test,
                       const AnalysisOptions& options) {
  return run_analysis(context, ranks, train, test, options);
}

void refuse(Communicator& ranks, const std::string& reason) {
  Ranks(ranks, nullptr).fail(std::make_exception_ptr(InvalidInput(reason)));
}

}  // namespace hullscope::distributed
