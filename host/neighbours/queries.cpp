#include "host/neighbours/queries.hpp"

#include <algorithm>
#include <utility>

#include "host/kernels/listed_rows.hpp"
#include "host/theory/statistics.hpp"

namespace hullscope::detail {
namespace {

/// Neighbour lists on the host.
struct HostLists {
  explicit HostLists(const NeighbourBuffers& lists)
      : distances(lists.distances.download()), rows(lists.rows.download()), length(lists.k) {}

  /// Fills `out` with the first entries of each list for which keep(entry) holds, and says whether
  /// every list had enough.
  template <class Keep>
  bool shorten(NeighbourBuffers& out, Keep keep) {
    std::size_t next = 0;
    for (std::size_t list = 0; list < rows.size(); list += length) {
      const std::size_t end = next + out.k;
      for (std::size_t entry = list; entry < list + length && next < end; ++entry) {
        if (!keep(entry)) continue;
        distances[next] = distances[entry];
        rows[next++] = rows[entry];
      }
      if (next < end) return false;
    }
    out.distances.upload({distances.data(), next});
    out.rows.upload({rows.data(), next});
    return true;
  }

  std::vector<double> distances;
  std::vector<std::int64_t> rows;
  std::size_t length;
};

/// Marks the entries that repeat another entry of their list with a lower number.
std::vector<std::uint8_t> flag_repeats(const Dataset& data, const NeighbourBuffers& lists,
                                       double radius) {
  Backend& backend = data.backend();
  Buffer<std::uint8_t> flags(backend, lists.rows.size());
  flags.zero();
  for (const RowBlock& later : data.blocks()) {
    for (const RowBlock& earlier : data.blocks()) {
      if (earlier.first > later.first) break;
      const FlagRepeats kernel{lists.view(), earlier,           later,
                               radius,       data.scan_scale(), flags.data()};
      backend.launch(kernel,
                     {static_cast<std::int64_t>(flags.size() / lists.k), kernel.scratch_bytes()});
    }
  }
  return flags.download();
}

/// Fills `survey` from lists of `length` rows, and says whether their repeats left enough.
bool survey_with_spares(const NeighbourSearch& search, const Dataset& anchors, int length,
                        double tolerance, Neighbourhoods& survey) {
  const NeighbourBuffers longer(survey.backend(), anchors.rows(), length);
  search.find(anchors, longer.view());
  HostLists lists(longer);
  // An anchor is in its own list, ahead of its k neighbours.
  std::vector<double> reach(survey.size());
  for (std::size_t i = 0; i < reach.size(); ++i) {
    reach[i] = lists.distances[i * length + survey.neighbours.k];
  }
  const double radius = tolerance * quantile(reach, 0.5);
  const auto is_own = [&](std::size_t entry) { return lists.distances[entry] <= radius; };
  std::ranges::fill(survey.dropped, 0);
  for (std::size_t entry = 0; entry < lists.rows.size(); ++entry) {
    const std::size_t item = entry / length;
    if (is_own(entry) && lists.rows[entry] < survey.anchors[item]) survey.dropped[item] = 1;
  }
  const std::vector<std::uint8_t> repeats = flag_repeats(*survey.data, longer, radius);
  if (!lists.shorten(survey.neighbours,
                     [&](std::size_t entry) { return !is_own(entry) && repeats[entry] == 0; })) {
    return false;
  }
  survey.estimate(anchors, tolerance);
  return std::ranges::none_of(survey.estimates, &LocalEstimate::among_copies);
}

}  // namespace

DistinctRows::DistinctRows(const Dataset& data, const NeighbourSearch& search, int k,
                           double tolerance)
    : data_(data), search_(&search), k_(k), tolerance_(tolerance) {
  {
    Neighbourhoods all = survey_rows(data, search, k, tolerance);
    radius_ = all.repeat_radius(tolerance);
    coarse_ties_ = all.coarse_ties;
    dropped_ = std::move(all.dropped);
    if (all.twins.empty()) return;
  }
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    if (dropped_[row] == 0) kept_.push_back(row);
  }
  distinct_ = data.alike(copy_.emplace(data, kept_).view(), "the distinct rows");
  search_ = &own_search_.emplace(*distinct_, distinct_->rows(), k);
}

Neighbourhoods DistinctRows::survey(const Dataset& queries) const {
  HostLists lists = [&] {
    const NeighbourBuffers longer(data_.backend(), queries.rows(), k_ + 1);
    search_->find(queries, longer.view());
    return HostLists(longer);
  }();
  if (!kept_.empty()) {
    for (std::int64_t& row : lists.rows) row = kept_[row];
  }
  Neighbourhoods survey(data_, queries.rows(), k_);
  lists.shorten(survey.neighbours, [&](std::size_t entry) {
    return entry % lists.length != 0 || lists.distances[entry] > radius_;
  });
  survey.estimate(queries, tolerance_, coarse_ties_);
  return survey;
}

Neighbourhoods survey_anchors(const Dataset& data, const NeighbourSearch& search,
                              std::vector<std::int64_t> anchors, int k, double tolerance) {
  const Subset copy(data, anchors);
  const Dataset asked = data.alike(copy.view(), "the anchors");
  Neighbourhoods survey(data, asked.rows(), k);
  survey.anchors = anchors;
  const std::int64_t shortest = k + 1 + std::max(4, k / 4);
  for (const std::int64_t length : {shortest, 4 * shortest}) {
    const auto listed = static_cast<int>(std::min(length, data.rows()));
    if (survey_with_spares(search, asked, listed, tolerance, survey)) return survey;
  }
  const DistinctRows distinct(data, search, k, tolerance);
  survey = distinct.survey(asked);
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    survey.dropped[i] = distinct.dropped()[anchors[i]];
  }
  survey.anchors = std::move(anchors);
  return survey;
}

}  // namespace hullscope::detail
