#include "host/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace hullscope::detail {
namespace {

/// Scores spare some rows their measurement, which pays if rows are wide.
bool wants_scores(const RowBlock& rows) { return rows.width >= 64; }

}  // namespace

std::vector<int> first_numbers(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

NeighbourSearch::NeighbourSearch(const Dataset& data, std::int64_t queries, int k)
    : data_(data), backend_(data.backend()) {
  for (const Filter& filter : candidate_filters(data, queries)) {
    prepare(filter, 8 * queries < data.rows() ? Use::once : Use::often);
    if (!filter.has_tail || data.own().count == 0 || choose_surplus(k)) break;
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

void NeighbourSearch::prepare(const Filter& filter, Use use) {
  kept_.clear();
  this->use(filter);
  if (!worth_keeping(data_, row_bytes(), use)) return;
  data_.in_blocks(data_.own(), static_cast<int>(backend_.traits().block_rows),
                  [&](HeldRows rows) { kept_.push_back(target(filtered(std::move(rows)))); });
}

NeighbourSearch NeighbourSearch::without(std::vector<std::uint8_t> dropped) const {
  NeighbourSearch fewer(data_, filter_);
  fewer.surplus_ = surplus_;
  fewer.dropped_ = std::make_shared<const std::vector<std::uint8_t>>(std::move(dropped));
  for (const Target& kept : kept_) fewer.kept_.push_back(fewer.target(kept.block));
  return fewer;
}

/// Tries longer and longer lists on a few rows, until most are proven at the first attempt.
bool NeighbourSearch::choose_surplus(int k) {
  const Range own = data_.own();
  const NeighbourStore lists(backend_, {0, 96}, k + 1);
  const Target streamed =
      kept_.empty() ? target(filtered(data_.load({own.first, block_rows(own.count, lists)})))
                    : Target{};
  const Target& first = kept_.empty() ? streamed : kept_.front();
  const RowBlock& rows = first.block->rows();
  const int count = std::min(rows.count, 96);
  // The probes' lists are indexed by row, so they are a compact block of their own.
  const auto probes = filtered({slice(rows, 0, count, rows.count / count)});
  NeighbourStore::Window window = lists.window({0, count}, true);
  window.lists.first = rows.first;
  const Pass pass{*probes, first, false, true, window.lists, {}};
  const Pending pending = pending_for(pass);
  for (const double surplus : {1.25, 1.5, 2.0, 2.75, 3.75, 5.0, 7.0, 10.0}) {
    // Longer lists pay only while the filter is much narrower than the rows.
    if (surplus > 2.0 * data_.width() / filter_.width()) break;
    surplus_ = surplus;
    if (attempt(pass, pending, first_keep(k)).count <= count / 12) return true;
  }
  return false;
}

std::shared_ptr<const NeighbourSearch::Filtered> NeighbourSearch::filtered(HeldRows rows) const {
  const std::size_t count = rows.block.count;
  Filtered block{std::move(rows), Buffer<float>(backend_, count * filter_.width()),
                 Buffer<double>(backend_, count)};
  mapper_->apply(block.rows(), {.rounded = block.values.data(),
                                .append_tail = filter_.has_tail,
                                .norms = block.norms.data()});
  return std::make_shared<const Filtered>(std::move(block));
}

NeighbourSearch::Target NeighbourSearch::target(std::shared_ptr<const Filtered> block) const {
  Target target{std::move(block), {}, nullptr};
  const RowBlock& rows = target.block->rows();
  if (dropped_) {
    const auto marks = std::span(*dropped_).subspan(rows.first, rows.count);
    if (std::ranges::find(marks, 0) == marks.end()) return target;
    target.dropped = Buffer<std::uint8_t>(backend_, marks.size());
    target.dropped.upload(marks);
  }
  target.scanner =
      backend_.make_scanner({target.block->values.data(), rows.count, filter_.width(), nullptr,
                             target.dropped.data(), filter_.suits_boxes(rows.count)});
  return target;
}

std::size_t NeighbourSearch::row_bytes() const {
  return data_.loaded_bytes() + scanned_row_bytes(filter_.width());
}

// A row's share of the memory includes its list and its candidates, since it is a query too.
int NeighbourSearch::block_rows(std::int64_t rows, const NeighbourStore& lists) const {
  const std::size_t candidates =
      ListBuffers::bytes_per_query(backend_, filter_.width(), first_keep(lists.k()));
  const std::size_t bytes = backend_.budget().bytes_for(Share::search_block);
  const std::size_t fit = bytes / (row_bytes() + lists.window_bytes() + candidates);
  // With smaller blocks, running out of memory is the better outcome.
  return backend_.part_size(rows, std::max<std::size_t>(fit, 128));
}

void NeighbourSearch::each_target(Range range, int size,
                                  const std::function<void(const Target&)>& use) const {
  const auto use_unless_empty = [&](const Target& target) {
    if (target.scanner) use(target);
  };
  const std::int64_t step = backend_.traits().block_rows;
  const std::int64_t first = range.first - data_.own().first;
  if (kept_.empty() || first % step != 0 ||
      (range.count % step != 0 && range.end() < data_.own().end())) {
    return data_.in_blocks(
        range, size, [&](HeldRows rows) { use_unless_empty(target(filtered(std::move(rows)))); });
  }
  std::ranges::for_each(std::span(kept_).subspan(first / step, divide_up(range.count, step)),
                        use_unless_empty);
}

/// Room for the row itself, and for the rows that the scan's error may put ahead of the k-th.
int NeighbourSearch::first_keep(int k) const {
  const int slack = error_.relative > 4e-4
                        ? 8 + k / 8 + static_cast<int>(1.0 * k * filter_.width() / 3200)
                        : 3 + static_cast<int>(k * error_.relative * 1e3);
  return round_up(static_cast<int>(surplus_ * (k + 1)) + slack, 4);
}

NeighbourSearch::Pending NeighbourSearch::pending_for(const Pass& pass,
                                                      const std::vector<int>* picks) const {
  const int count = picks != nullptr ? static_cast<int>(picks->size()) : pass.queries.rows().count;
  Pending pending{
      Buffer<int>(backend_, picks != nullptr ? *picks : first_numbers(count)), {}, count};
  if (pass.first_block) return pending;
  pending.thresholds = Buffer<float>(backend_, count);
  backend_.launch(BoundByLists{pass.lists, pass.queries.rows().first, pending.picks.data(),
                               pass.queries.norms.data(), filter_.map.scale[0], error_,
                               pending.thresholds.data()},
                  {count});
  return pending;
}

void NeighbourSearch::search_block(Pass pass, const std::vector<int>* picks) const {
  Pending unproven = attempt(pass, pending_for(pass, picks), first_keep(pass.lists.k));
  pass.progress = nullptr;
  retry_until_proven(pass, std::move(unproven), true);
}

void NeighbourSearch::search_both_ways(const Target& a, NeighbourLists a_lists, const Target& b,
                                       NeighbourLists b_lists,
                                       const std::function<void(double)>& progress) const {
  Pass forth{*a.block, b, true, false, a_lists, [&](double share) { progress(share / 2); }};
  Pass back{*b.block, a, true, false, b_lists, [&](double share) { progress((1 + share) / 2); }};
  const int keep = first_keep(a_lists.k);
  const int a_count = a.block->rows().count;
  const int b_count = b.block->rows().count;
  const std::size_t bytes = ListBuffers::bytes_per_query(backend_, filter_.width(), keep);
  if (keep > std::min(a_count, b_count) || !b.scanner->wants_both_ways(keep) ||
      !backend_.budget().fits(Share::both_ways, bytes * (std::size_t{1} * a_count + b_count))) {
    search_block(forth);
    return search_block(back);
  }
  forth.progress = back.progress = nullptr;
  Pending of_a = pending_for(forth);
  Pending of_b = pending_for(back);
  {
    const ListBuffers for_a(backend_, a_count, keep, wants_scores(a.block->rows()));
    const ListBuffers for_b(backend_, b_count, keep, wants_scores(a.block->rows()));
    b.scanner->scan_both_ways(
        {a.block->values.data(), a_count, of_a.thresholds.data(), nullptr, 0, for_a.view(),
         progress},
        *a.scanner,
        {b.block->values.data(), b_count, of_b.thresholds.data(), nullptr, 0, for_b.view(), {}});
    of_a = attempt(forth, of_a, keep, &for_a);
    of_b = attempt(back, of_b, keep, &for_b);
  }
  retry_until_proven(forth, std::move(of_a), true);
  retry_until_proven(back, std::move(of_b), true);
}

NeighbourSearch::Pending NeighbourSearch::attempt(const Pass& pass, const Pending& pending,
                                                  int keep, const ListBuffers* scanned) const {
  const RowBlock& rows = pass.target.block->rows();
  const int width = filter_.width();
  keep = std::min(keep, rows.count);
  Pending retry{Buffer<int>(backend_, pending.count), Buffer<float>(backend_, pending.count), 0,
                Buffer<std::uint8_t>(backend_, pending.count)};
  Buffer<int> retry_count(backend_, 1);
  retry_count.zero();
  RankNeighbours rank{pass.queries.rows(),
                      pending.picks.data(),
                      pass.queries.norms.data(),
                      rows,
                      pass.target.dropped.data(),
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
  rank.grid = data_.grid();
  if (keep == 0) {
    backend_.launch(rank, {pending.count, rank.scratch_bytes(), rows.count});
    return retry;
  }
  if (scanned != nullptr) {
    rank.candidates = scanned->view();
    backend_.launch(rank, {pending.count, rank.scratch_bytes(), 32});
    retry.count = retry_count.download().front();
    return retry;
  }

  const bool self_join = &pass.queries == pass.target.block.get();
  const bool everyone = pending.count == pass.queries.rows().count && pending.repeated.size() == 0;
  if (everyone && pass.first_block && backend_.rank_all_pairs(rank, self_join, pass.progress))
    return retry;
  // A whole block in one scan needs no copy, and lets a self-join use its symmetry.
  const std::size_t bytes = ListBuffers::bytes_per_query(backend_, width, keep);
  const bool whole = everyone && backend_.budget().fits(Share::whole, bytes * pending.count) &&
                     (backend_.budget().fits(Share::batch, bytes * pending.count) ||
                      (self_join && pass.target.scanner->wants_whole_join(keep)));
  const int* near_order = everyone && self_join && pending.thresholds.size() == 0
                              ? pass.target.scanner->near_order()
                              : nullptr;
  const int* picks = near_order != nullptr && !whole ? near_order : pending.picks.data();
  const int size =
      whole ? pending.count : backend_.batch_size(pending.count, bytes + sizeof(float) * width);
  const ListBuffers candidates(backend_, size, keep, wants_scores(rows));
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
