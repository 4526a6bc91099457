#pragma once

// The exact half of the neighbour search. A scan in low precision proposes candidates, and these
// kernels measure them in float64. The scan's ceiling and its declared error (scan_lists.hpp) then
// prove that no other row is nearer, or else the query is scanned again.

#include "host/kernels/row_distances.hpp"
#include "host/kernels/scan_lists.hpp"
#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// The k nearest rows found so far for each query, nearest first. Lists from different blocks of
/// rows merge. Empty slots have an infinite distance.
struct NeighbourLists {
  double* distances;
  std::int64_t* rows;
  int k;
  /// The query whose list comes first.
  std::int64_t first = 0;
  /// If not null, a search of one block writes only the row numbers, here, and reads nothing.
  int* bare_rows = nullptr;
};

/// No row within `distance`, in the scan's units, of a query of this length scores below this.
HULLSCOPE_PORTABLE double least_score_within(const ScanError& error, double norm, double distance) {
  // A longer query may have been clamped, and then the scan proves nothing.
  return norm < largest_scan_value && distance < infinity ? error.least_score(norm, distance)
                                                          : -infinity;
}

HULLSCOPE_PORTABLE float threshold_below(double least_score) {
  return least_score > -infinity ? float_below(least_score) : -float_infinity;
}

/// Item i writes a scan threshold for query first + picks[i]: no row that scores below it could
/// enter the query's list.
struct BoundByLists {
  NeighbourLists lists;
  std::int64_t first;
  const int* picks;
  const double* norms;
  double scan_scale;
  ScanError error;
  float* thresholds;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    team.once([&] {
      const int pick = picks[item];
      const double last = lists.distances[(first + pick - lists.first + 1) * lists.k - 1];
      thresholds[item] = threshold_below(least_score_within(error, norms[pick], last * scan_scale));
    });
  }
};

/// Item i measures one query's candidates in float64, from the caller's own values, and merges
/// them into its list if the scan's ceiling proves that no other row of the block belongs there.
/// Otherwise the list is left alone and the query is queued for another attempt.
struct RankNeighbours {
  RowBlock queries;
  /// Item i is query picks[i] of `queries`.
  const int* picks;
  /// The length of each row of `queries`, centred and scaled.
  const double* norms;
  RowBlock rows;
  const std::uint8_t* dropped;
  /// Whether `queries` and `rows` are blocks of one set, so that a row must not list itself.
  bool same_set;
  /// Whether this is the first block, so that the lists hold nothing yet.
  bool first_block;
  /// A power of two that keeps squares in range, and the scale of the scan's coordinates.
  double scale;
  double scan_scale;
  /// With null `rows` here, every row of the block is measured, `keep` at a time.
  ScanLists candidates;
  ScanError error;
  NeighbourLists lists;
  /// The queue of queries that were not proven: their number, their picks, the thresholds for their
  /// next scan, and whether each has k exact repeats.
  int* retry_count;
  int* retry_picks;
  float* retry_thresholds;
  std::uint8_t* retry_repeated;
  /// If not null, the order in which to take the items, so that their candidates are in cache.
  const int* order = nullptr;
  /// A power of two that divides every value of the rows, or 0.
  double grid = 0;

  [[nodiscard]] std::size_t scratch_bytes() const {
    return sizeof(KeyedRow) * (lists.k + candidates.keep) +
           sizeof(double) * (rows.width + candidates.keep);
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    if (order != nullptr) item = order[item];
    const int k = lists.k;
    const int pick = picks[item];
    const std::int64_t list = (queries.first + pick - lists.first) * k;
    Search search{reinterpret_cast<KeyedRow*>(scratch), nullptr, nullptr,
                  same_set ? queries.first + pick : -1, first_block ? 0 : k};
    search.query = reinterpret_cast<double*>(search.best + k + candidates.keep);
    search.measured = search.query + rows.width;
    load_row(team, queries, pick, search.query);
    team.each(search.size, [&](int i) {
      search.best[i] = {lists.distances[list + i], lists.rows[list + i]};
    });

    if (candidates.rows != nullptr) {
      merge_candidates(team, search, item);
      if (!proven(team, search, item)) return;
    } else {
      // Ties go to the lower row, so k earlier rows at distance 0 end the search.
      for (int first = 0; first < rows.count && KeyedRow{0, rows.first + first} < search.limit(k);
           first += candidates.keep) {
        merge(team, search, nullptr, first, smaller(candidates.keep, rows.count - first));
      }
    }
    write_list(team, pick, search.best, search.size);
  }

  /// Replaces the list of query `pick` by the first `size` of `best`.
  template <class Team>
  HULLSCOPE_PORTABLE void write_list(Team& team, std::int64_t pick, const KeyedRow* best,
                                     int size) const {
    const std::int64_t list = (queries.first + pick - lists.first) * lists.k;
    if (lists.bare_rows != nullptr) {
      return team.each(lists.k, [&](int i) {
        lists.bare_rows[list + i] = i < size ? static_cast<int>(best[i].row) : -1;
      });
    }
    team.each(lists.k, [&](int i) {
      const KeyedRow entry = i < size ? best[i] : KeyedRow{infinity, no_row};
      lists.distances[list + i] = entry.key;
      lists.rows[list + i] = entry.row;
    });
  }

  static constexpr std::int64_t no_row = std::numeric_limits<std::int64_t>::max();

  struct Search {
    KeyedRow* best;
    double* query;
    double* measured;
    std::int64_t own_row;
    int size;
    /// Whether a row that is being merged may be in the list already.
    bool revisits = false;

    [[nodiscard]] HULLSCOPE_PORTABLE bool holds(std::int64_t row) const {
      for (int i = 0; i < size; ++i) {
        if (best[i].row == row) return true;
      }
      return false;
    }

    /// What a row must beat to enter the list.
    [[nodiscard]] HULLSCOPE_PORTABLE KeyedRow limit(int k) const {
      return size < k ? KeyedRow{infinity, no_row} : best[k - 1];
    }
  };

  /// Merges about k of the best candidates first. Of the others, it measures only those whose
  /// scores show that they could still enter the list.
  template <class Team>
  HULLSCOPE_PORTABLE void merge_candidates(Team& team, Search& search, std::int64_t item) const {
    const std::int64_t list = item * candidates.keep;
    int count = candidates.counts[item];
    int end = candidates.scores != nullptr ? smaller(count, round_up(lists.k + 1, 4)) : count;
    for (int first = 0; first < end;) {
      merge(team, search, candidates.rows + list + first, 0, end - first);
      first = end;
      if (first == count) break;
      const double least = least_score(item, search.limit(lists.k).key);
      count = first + team.count(count - first, [&](int i) {
        return candidates.scores[list + first + i] >= least;
      });
      end = smaller(count, first + larger(lists.k, 16));
    }
  }

  /// No row within `distance` of the item's query scores below this.
  [[nodiscard]] HULLSCOPE_PORTABLE double least_score(std::int64_t item, double distance) const {
    return least_score_within(error, norms[picks[item]], distance * scan_scale);
  }

  /// Merges `count` rows: those in `listed`, or if that is null, the run from `first`.
  template <class Team>
  HULLSCOPE_PORTABLE void merge(Team& team, Search& search, const int* listed, int first,
                                int count) const {
    const auto row_at = [&](int i) { return listed != nullptr ? listed[i] : first + i; };
    measure_from(team, queries.type, search.query, rows, scale, count, row_at, search.measured);
    const auto entry = [&](int i) { return KeyedRow{search.measured[i], rows.first + row_at(i)}; };
    const KeyedRow limit = search.limit(lists.k);
    const int added = team.compact(
        count,
        [&](int i) {
          return entry(i) < limit && entry(i).row != search.own_row &&
                 (dropped == nullptr || dropped[row_at(i)] == 0) &&
                 !(search.revisits && search.holds(entry(i).row));
        },
        [&](int position, int i) { search.best[search.size + position] = entry(i); });
    if (added > 0) team.sort(search.best, search.size + added);
    search.size = smaller(search.size + added, lists.k);
  }

  /// On a coarse grid, as with one-hot rows, squared distances are multiples of the grid's square,
  /// so a scan can prove that no unlisted row is nearer than the list's last, though many tie with
  /// it. Ties go to the lower row, so the first rows then complete the list. Returns whether they
  /// did, within about twice the cost of another attempt.
  template <class Team>
  HULLSCOPE_PORTABLE bool break_ties(Team& team, Search& search, std::int64_t item) const {
    const double distance = search.limit(lists.k).key;
    if (!(grid <= distance && distance < 1e4 * grid)) return false;
    const double nearer = distance * std::sqrt(1 - 0.99 * square(grid / distance));
    if (!(candidates.ceilings[item] < least_score(item, nearer))) return false;
    const auto is_off_grid = [&](int c) {
      return std::floor(search.query[c] / grid) * grid != search.query[c];
    };
    if (team.count(rows.width, is_off_grid) > 0) return false;
    const int step = candidates.keep;
    const std::int64_t most = std::int64_t{12} * step * (1 + 256 / larger(rows.width, 64));
    search.revisits = true;
    for (int first = 0; first < rows.count && rows.first + first < search.limit(lists.k).row;
         first += step) {
      if (first > most) return false;
      merge(team, search, nullptr, first, smaller(step, rows.count - first));
    }
    return true;
  }

  /// Whether no unlisted row belongs in the list. If one may, it queues the query for a retry.
  template <class Team>
  HULLSCOPE_PORTABLE bool proven(Team& team, Search& search, std::int64_t item) const {
    const float ceiling = candidates.ceilings[item];
    if (ceiling == -float_infinity) return true;
    const double distance = search.limit(lists.k).key;
    const double least = least_score(item, distance);
    if (ceiling < least || break_ties(team, search, item)) return true;
    team.once([&] {
      const int position = take_ticket(*retry_count);
      retry_picks[position] = picks[item];
      retry_repeated[position] = distance == 0 ? 1 : 0;
      retry_thresholds[position] = threshold_below(least);
    });
    return false;
  }
};

}  // namespace hullscope::detail
