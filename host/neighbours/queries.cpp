#include "host/neighbours/queries.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "host/frame/distinct_numbers.hpp"
#include "host/theory/statistics.hpp"

namespace hullscope::detail {
namespace {

/// Fills `out` with the first entries of each list for which keep(entry) holds, and says whether
/// every list had enough.
template <class Keep>
bool shorten(const HostLists& lists, NeighbourStore& out, Keep keep) {
  HostLists kept{{}, {}, std::size_t(out.k())};
  for (std::size_t list = 0; list < lists.rows.size(); list += lists.k) {
    const std::size_t end = kept.rows.size() + kept.k;
    for (std::size_t entry = list; entry < list + lists.k && kept.rows.size() < end; ++entry) {
      if (!keep(entry)) continue;
      kept.distances.push_back(lists.distances[entry]);
      kept.rows.push_back(lists.rows[entry]);
    }
    if (kept.rows.size() < end) return false;
  }
  out.upload(0, kept);
  return true;
}

HostLists find_lists(const NeighbourSearch& search, const Dataset& queries, int length) {
  NeighbourStore lists(queries.backend(), queries.own(), length);
  search.find(queries, lists);
  return lists.download(queries.own());
}

/// Marks the entries that repeat another entry of their list with a lower number. Only those that
/// are nearly as far from the query as another can, so only their rows are fetched.
std::vector<std::uint8_t> flag_repeats(const Dataset& data, const HostLists& lists, double radius) {
  Backend& backend = data.backend();
  const std::size_t k = lists.k;
  const Range share = data.ranks().share(static_cast<std::int64_t>(lists.rows.size() / k));
  const std::int64_t size = backend.batch_size(share.count, k * (data.stored_bytes() + 32));
  std::vector<std::uint8_t> flags;
  for (std::int64_t first = share.first; first < share.end(); first += size) {
    const std::int64_t count = std::min(size, share.end() - first);
    const auto distances = std::span(lists.distances).subspan(first * k, count * k);
    const auto rows = std::span(lists.rows).subspan(first * k, count * k);
    std::vector<std::int64_t> close(rows.size(), -1);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      if (i % k == 0 || distances[i] - distances[i - 1] > radius) continue;
      std::copy_n(&rows[i - 1], 2, &close[i - 1]);
    }
    const DistinctNumbers numbered(close);
    const HeldRows listed = data.take(numbered.distinct);
    const Buffer<double> gaps(backend, std::vector(distances.begin(), distances.end()));
    const Buffer<std::int64_t> places(
        backend, std::vector<std::int64_t>(numbered.places.begin(), numbered.places.end()));
    Buffer<std::uint8_t> found(backend, rows.size());
    found.zero();
    const FlagRepeats kernel{{gaps.data(), places.data(), static_cast<int>(k)},
                             listed.block,
                             radius,
                             data.scan_scale(),
                             found.data()};
    backend.launch(kernel, {count, kernel.scratch_bytes()});
    std::ranges::copy(found.download(), std::back_inserter(flags));
  }
  return data.ranks().concatenate(std::move(flags));
}

/// Lists of some anchors' nearest rows, with spares in case some of those are repeats.
class SpareLists {
 public:
  SpareLists(const Dataset& data, const Dataset& anchors, double tolerance)
      : data_(data), anchors_(anchors), tolerance_(tolerance) {}

  /// Fills `survey` from lists of `length` rows, and says whether their repeats left enough.
  bool survey(const NeighbourSearch& search, int length, Neighbourhoods& survey) {
    const HostLists lists = find_lists(search, anchors_, length);
    // An anchor is in its own list, ahead of its k neighbours.
    std::vector<double> reach(survey.size());
    for (std::size_t i = 0; i < reach.size(); ++i) {
      reach[i] = lists.distances[i * length + survey.k()];
    }
    if (std::ranges::max(lists.distances) == infinity) return false;
    radius_ = tolerance_ * quantile(reach, 0.5);
    const auto is_own = [&](std::size_t entry) { return lists.distances[entry] <= radius_; };
    std::ranges::fill(survey.dropped, 0);
    for (std::size_t entry = 0; entry < lists.rows.size(); ++entry) {
      const std::size_t item = entry / length;
      if (is_own(entry) && lists.rows[entry] < survey.anchors[item]) survey.dropped[item] = 1;
    }
    const std::vector<std::uint8_t> repeats = flag_repeats(data_, lists, radius_);
    originals_.clear();
    for (std::size_t entry = 0; entry + 1 < lists.rows.size(); ++entry) {
      if (repeats[entry] != 0) continue;
      const bool before = entry % length != 0 && repeats[entry - 1] != 0;
      if (before || repeats[entry + 1] != 0) originals_.push_back(lists.rows[entry]);
    }
    const auto is_distinct = [&](std::size_t entry) {
      return !is_own(entry) && repeats[entry] == 0;
    };
    if (!shorten(lists, survey.neighbours, is_distinct)) return false;
    survey.estimate(anchors_, tolerance_);
    return std::ranges::none_of(survey.estimates, &LocalEstimate::among_copies);
  }

  /// Marks every row that repeats one of those that had repeats in the last lists, and says whether
  /// that marked any more. It costs a search of all the rows among those few.
  bool mark_repeats(std::vector<std::uint8_t>& dropped) const {
    const std::vector<std::int64_t> rows = DistinctNumbers(originals_).distinct;
    if (rows.empty()) return false;
    const Dataset originals = data_.replica(rows, "the repeated rows");
    const NeighbourSearch search(originals, data_.rows(), 1);
    NeighbourStore nearest(data_.backend(), data_.own(), 1);
    search.find(data_, nearest);
    const HostLists found = nearest.download(data_.own());
    std::vector<std::int64_t> marked;
    for (std::int64_t i = 0; i < data_.own().count; ++i) {
      const std::int64_t row = data_.own().first + i;
      if (found.distances[i] <= radius_ && rows[found.rows[i]] < row && dropped[row] == 0) {
        marked.push_back(row);
      }
    }
    marked = data_.ranks().concatenate(std::move(marked));
    for (const std::int64_t row : marked) dropped[row] = 1;
    return !marked.empty();
  }

 private:
  const Dataset& data_;
  const Dataset& anchors_;
  double tolerance_;
  double radius_ = 0;
  std::vector<std::int64_t> originals_;
};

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
  search_ = &own_search_.emplace(search.without(dropped_));
}

Neighbourhoods DistinctRows::survey(const Dataset& queries) const {
  const HostLists lists = find_lists(*search_, queries, k_ + 1);
  Neighbourhoods survey(data_, queries, k_);
  shorten(lists, survey.neighbours, [&](std::size_t entry) {
    return entry % lists.k != 0 || lists.distances[entry] > radius_;
  });
  survey.estimate(queries, tolerance_, coarse_ties_);
  return survey;
}

Neighbourhoods survey_anchors(const Dataset& data, const NeighbourSearch& search,
                              std::vector<std::int64_t> anchors, int k, double tolerance) {
  const Dataset asked = data.replica(anchors, "the anchors");
  Neighbourhoods survey(data, asked, k);
  survey.anchors = anchors;
  const std::int64_t shortest = k + 1 + std::max(4, k / 4);
  const auto longest = static_cast<int>(std::min(4 * shortest, data.rows()));
  SpareLists lists(data, asked, tolerance);
  if (lists.survey(search, static_cast<int>(std::min(shortest, data.rows())), survey) ||
      lists.survey(search, longest, survey)) {
    return survey;
  }
  // Some rows have more repeats than a list holds. Searching every row would find them all, but in
  // a large set a few more searches of the anchors cost far less.
  std::vector<std::uint8_t> dropped(data.rows());
  const std::int64_t rounds = std::min<std::int64_t>(data.rows() / (8 * asked.rows()), 12);
  for (int round = 0; round < rounds && lists.mark_repeats(dropped); ++round) {
    if (lists.survey(search.without(dropped), longest, survey)) return survey;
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
