#include "host/neighbours/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace hullscope::detail {
namespace {

std::vector<int> first_numbers(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace

NeighbourSearch::NeighbourSearch(const Dataset& data, std::int64_t queries, int k)
    : data_(data), backend_(data.backend()) {
  for (const Filter& filter : candidate_filters(data, queries)) {
    prepare(filter);
    if (!filter.has_tail || choose_surplus(k)) break;
  }
}

NeighbourSearch::NeighbourSearch(const Dataset& data, const Filter& filter)
    : data_(data), backend_(data.backend()) {
  use(filter);
}

void NeighbourSearch::use(const Filter& filter) {
  filter_ = filter;
  surplus_ = 1;
  mapper_ = std::make_unique<Mapper>(backend_, filter.map);
  // Centring and the axes err by a few float64 roundings a column. A tail's length comes from a
  // difference of squares, so it errs by the square root of that.
  const double arithmetic = 4 * (data_.width() + 2) * float64_roundoff;
  error_ = backend_.scan_error(filter.width());
  error_.relative +=
      filter.has_tail ? std::sqrt(arithmetic) : arithmetic * std::sqrt(data_.width());
}

void NeighbourSearch::prepare(const Filter& filter) {
  targets_.clear();
  blocks_.clear();
  use(filter);
  for (const RowBlock& rows : data_.blocks()) blocks_.push_back(filtered(rows));
  for (const Filtered& block : blocks_) targets_.push_back(target(block, nullptr));
}

/// Tries longer and longer lists on a few rows, until most are proven at the first attempt.
bool NeighbourSearch::choose_surplus(int k) {
  const Filtered& block = blocks_.front();
  const int count = std::min(block.rows.count, 96);
  // The probes' lists are indexed by row, so they are a compact block of their own.
  const Filtered probes = filtered(slice(block.rows, 0, count, block.rows.count / count));
  const NeighbourBuffers lists(backend_, count, k + 1);
  const Pending pending{Buffer<int>(backend_, first_numbers(count)), {}, count};
  for (const double surplus : {1.25, 1.5, 2.0, 2.75, 3.75, 5.0, 7.0, 10.0}) {
    // Longer lists pay only while the filter is much narrower than the rows.
    if (surplus > 2.0 * data_.width() / filter_.width()) break;
    surplus_ = surplus;
    const Pass pass{probes, targets_.front(), false, true, lists.view(), {}};
    if (attempt(pass, pending, first_keep(k)).count <= count / 12) return true;
  }
  return false;
}

NeighbourSearch::Filtered NeighbourSearch::filtered(const RowBlock& rows) const {
  Filtered block{rows, Buffer<float>(backend_, std::size_t{1} * rows.count * filter_.width()),
                 Buffer<double>(backend_, rows.count)};
  mapper_->apply(rows, {.rounded = block.values.data(),
                        .append_tail = filter_.has_tail,
                        .norms = block.norms.data()});
  return block;
}

NeighbourSearch::Target NeighbourSearch::target(const Filtered& block,
                                                const std::uint8_t* dropped) const {
  const ScanRows rows{block.values.data(),
                      block.rows.count,
                      filter_.width(),
                      nullptr,
                      dropped,
                      filter_.suits_boxes(block.rows.count)};
  return {&block, dropped, backend_.make_scanner(rows)};
}

/// Room for the row itself, and for the rows that the scan's error may put ahead of the k-th.
int NeighbourSearch::first_keep(int k) const {
  const int slack = error_.relative > 4e-4
                        ? 8 + k / 8 + static_cast<int>(1.0 * k * filter_.width() / 3200)
                        : 3 + static_cast<int>(k * error_.relative * 1e3);
  return round_up(static_cast<int>(surplus_ * (k + 1)) + slack, 4);
}

void NeighbourSearch::find(const Dataset& queries, NeighbourLists lists) const {
  if (&queries == &data_) {
    for (const Filtered& block : blocks_) {
      search_block(block, first_numbers(block.rows.count), targets_, true, lists, data_.rows());
    }
    return;
  }
  queries.in_slices(sizeof(float) * (filter_.width() + 2), [&](const RowBlock& rows) {
    search_block(filtered(rows), first_numbers(rows.count), targets_, false, lists, queries.rows());
  });
}

void NeighbourSearch::find_again(const std::vector<std::uint8_t>& wanted,
                                 const std::vector<std::uint8_t>& dropped,
                                 NeighbourLists lists) const {
  const Buffer<std::uint8_t> mask(backend_, dropped);
  std::vector<Target> targets;
  for (const Filtered& block : blocks_) {
    const auto first = dropped.begin() + block.rows.first;
    if (std::find(first, first + block.rows.count, 0) == first + block.rows.count) continue;
    targets.push_back(target(block, mask.data() + block.rows.first));
  }
  for (const Filtered& block : blocks_) {
    std::vector<int> picks = first_numbers(block.rows.count);
    std::erase_if(picks, [&](int row) { return wanted[block.rows.first + row] == 0; });
    search_block(block, picks, targets, true, lists, data_.rows());
  }
}

void NeighbourSearch::search_block(const Filtered& queries, const std::vector<int>& picks,
                                   const std::vector<Target>& targets, bool same_set,
                                   NeighbourLists lists, std::int64_t total_queries) const {
  const int count = static_cast<int>(picks.size());
  const Pending all{Buffer<int>(backend_, picks), {}, count};
  for (std::size_t i = 0; i < targets.size() && count > 0; ++i) {
    const auto progress = [&](double share) {
      const double of_block =
          (static_cast<double>(i) + share) / static_cast<double>(targets.size());
      backend_.watch().report(
          (static_cast<double>(queries.rows.first) + of_block * queries.rows.count) /
          static_cast<double>(total_queries));
    };
    Pass pass{queries, targets[i], same_set, i == 0, lists, progress};
    Pending pending = attempt(pass, all, first_keep(lists.k));
    pass.progress = nullptr;
    persist(pass, std::move(pending), true);
  }
}

NeighbourSearch::Pending NeighbourSearch::attempt(const Pass& pass, const Pending& pending,
                                                  int keep) const {
  const RowBlock& rows = pass.target.block->rows;
  const int width = filter_.width();
  keep = std::min(keep, rows.count);
  Pending retry{Buffer<int>(backend_, pending.count), Buffer<float>(backend_, pending.count), 0,
                Buffer<std::uint8_t>(backend_, pending.count)};
  Buffer<int> retry_count(backend_, 1);
  retry_count.zero();
  RankNeighbours rank{pass.queries.rows,
                      pending.picks.data(),
                      pass.queries.norms.data(),
                      rows,
                      pass.target.dropped,
                      pass.same_set,
                      pass.first_block,
                      data_.scan_scale(),
                      filter_.map.scale[0],
                      {.keep = 512},
                      error_,
                      pass.lists,
                      retry_count.data(),
                      retry.picks.data(),
                      retry.thresholds.data(),
                      retry.repeated.data()};
  if (keep == 0) {
    backend_.launch(rank, {pending.count, rank.scratch_bytes(), rows.count});
    return retry;
  }

  // A whole block in one scan needs no copy, and lets a self-join use its symmetry.
  const std::size_t bytes = ListBuffers::bytes_per_query(backend_, width, keep);
  const bool self_join = &pass.queries == pass.target.block;
  const bool everyone = pending.count == pass.queries.rows.count && pending.thresholds.size() == 0;
  const bool whole = everyone && bytes * pending.count <= backend_.room() &&
                     (bytes * pending.count <= backend_.traits().batch_bytes ||
                      (self_join && pass.target.scanner->wants_whole_join(keep)));
  const int* near_order = everyone && self_join ? pass.target.scanner->near_order() : nullptr;
  const int* picks = near_order != nullptr && !whole ? near_order : pending.picks.data();
  const int size =
      whole ? pending.count : backend_.batch_size(pending.count, bytes + sizeof(float) * width);
  // Scores spare some rows their measurement, which pays if rows are wide.
  const ListBuffers candidates(backend_, size, keep, rows.width >= 64);
  rank.candidates = candidates.view();
  if (whole) rank.order = near_order;
  for (int first = 0; first < pending.count; first += size) {
    const int count = std::min(size, pending.count - first);
    rank.picks = picks + first;
    const float* values = pass.queries.values.data();
    const Buffer<float> gathered =
        gather_rows(backend_, values, width, rank.picks, whole ? 0 : count);
    ScanRequest request{
        .queries = whole ? values : gathered.data(), .count = count, .lists = rank.candidates};
    if (pending.thresholds.size() > 0) request.thresholds = pending.thresholds.data() + first;
    if (pass.progress) {
      request.progress = [&](double share) {
        pass.progress((first + share * count) / pending.count);
      };
    }
    pass.target.scanner->scan(request);
    backend_.launch(rank, {count, rank.scratch_bytes(), 32});
  }
  retry.count = retry_count.download().front();
  return retry;
}

}  // namespace hullscope::detail
