// Pricing across ranks. Each rank runs the solvers of its share of the queries, sends their
// requests to every rank, and keeps the best of the candidates that come back. Only the rows that
// enter a working set are then fetched.

#include <algorithm>
#include <iterator>
#include <utility>

#include "host/distributed/divided_rows.hpp"

namespace hullscope::detail {
namespace {

void append_requests(Requests& all, const Message& message) {
  Unpacker in(message);
  all.keep = std::max(all.keep, in.value<int>());
  all.quota = std::max(all.quota, in.value<int>());
  all.thorough = in.value<bool>() || all.thorough;
  in.extend(all.each);
  in.extend(all.directions);
}

class RemotePricer final : public Pricer {
 public:
  /// Every rank must have made its own before any is used.
  RemotePricer(Ranks& ranks, const Shapes& shapes, const PricedRows& rows)
      : rows_(rows),
        size_(ranks.size()),
        local_(make_local_pricer(rows)),
        coordinates_(ranks, rows.backend(), shapes, sizeof(float) * rows.width(),
                     [this](std::span<const std::int64_t> own, std::byte* out) {
                       local_->fetch(own, reinterpret_cast<float*>(out));
                     }),
        service_(ranks,
                 [this](const std::vector<Message>& questions) { return serve(questions); }) {}

  /// Learns what the other ranks can do, which also waits for them to be ready.
  void agree(Ranks& ranks) {
    streams_ = ranks.any(local_->streams());
    least_budget_ = ranks.min(rows_.backend().budget().bytes_for(Share::whole));
  }

  [[nodiscard]] bool streams() const override { return streams_; }

  /// A rank prices one request from every rank for each of its own.
  [[nodiscard]] std::size_t request_bytes(int keep) const override {
    return size_ * local_->request_bytes(keep);
  }

  // The requests go out in batches that the rank with the least memory can hold.
  [[nodiscard]] PricedCandidates price(const Requests& requests,
                                       std::function<void(double)> progress) override {
    progress_ = std::move(progress);
    std::vector<PricedCandidates> parts(size_);
    const std::size_t size = rows_.backend().part_size(
        std::ssize(requests.each), least_budget_ / 3 / request_bytes(requests.keep));
    for (std::size_t first = 0; first < requests.size(); first += size) {
      const Requests some = requests.part(first, size);
      std::vector<Message> messages(
          size_, pack(some.keep, some.quota, some.thorough, some.each, some.directions));
      messages = requests.thorough ? service_.ask_last(std::move(messages))
                                   : service_.ask(std::move(messages));
      for (std::size_t rank = 0; rank < size_; ++rank) {
        Unpacker in(messages[rank]);
        const PricedCandidates found{in.vector<double>(), in.vector<std::size_t>(),
                                     in.vector<KeyedRow>()};
        for (std::size_t i = 0; i < some.size(); ++i) parts[rank].add(found.bounds[i], found.of(i));
      }
    }
    progress_ = nullptr;
    return PricedCandidates::best_of(parts, requests);
  }

  void fetch(std::span<const std::int64_t> rows, float* out) const override {
    coordinates_.fetch(rows, reinterpret_cast<std::byte*>(out));
  }

 private:
  /// Prices all the ranks' requests together on this rank's rows.
  [[nodiscard]] std::vector<Message> serve(const std::vector<Message>& questions) {
    Requests all{.width = rows_.width()};
    std::vector<std::size_t> ends;
    for (const Message& question : questions) {
      if (!question.empty()) append_requests(all, question);
      ends.push_back(all.size());
    }
    // A shard is likely to have its share of the best rows, and a few more are enough to go on
    // with.
    const double share =
        static_cast<double>(rows_.data().own().count) / static_cast<double>(rows_.rows());
    const auto most = static_cast<std::size_t>(share * all.keep + 8);
    // A proof of optimality, unlike a verdict, needs a list that holds the whole corral.
    if (all.quota < all.keep) all.keep = std::min(all.keep, static_cast<int>(most));
    all.quota = std::min(all.quota, static_cast<int>(share * all.quota) + 2);
    const PricedCandidates found = local_->price(all, progress_);

    std::vector<Message> replies(questions.size());
    for (std::size_t rank = 0, i = 0; rank < questions.size(); ++rank) {
      PricedCandidates part;
      for (; i < ends[rank]; ++i) {
        part.add(found.bounds[i], found.of(i).first(std::min(found.of(i).size(), most)));
      }
      if (!questions[rank].empty()) replies[rank] = pack(part.bounds, part.starts, part.entries);
    }
    return replies;
  }

  const PricedRows& rows_;
  std::size_t size_;
  std::unique_ptr<Pricer> local_;
  bool streams_ = false;
  std::size_t least_budget_ = 0;
  std::function<void(double)> progress_;
  RowLookup coordinates_;
  Ranks::Service service_;
};

}  // namespace

std::unique_ptr<Pricer> DividedRows::open_pricer(const PricedRows& rows) const {
  auto pricer = std::make_unique<RemotePricer>(*ranks_, shapes_, rows);
  pricer->agree(*ranks_);
  return pricer;
}

std::vector<HighestRow> DividedRows::price_everywhere(
    const ExactRequests& requests,
    const std::function<std::vector<HighestRow>(const ExactRequests&)>& price_own) const {
  std::vector<Message> messages = ranks_->all_gather(
      pack(requests.queries, requests.normals, requests.excluded_rows, requests.least_margins));
  for (Message& message : messages) {
    Unpacker in(message);
    message = pack(price_own({in.vector<double>(), in.vector<double>(), in.vector<std::int64_t>(),
                              in.vector<double>()}));
  }
  std::vector<HighestRow> merged(requests.excluded_rows.size() * PriceDifferences::buckets);
  for (const Message& message : ranks_->all_to_all(std::move(messages))) {
    const auto part = Unpacker(message).vector<HighestRow>();
    for (std::size_t i = 0; i < merged.size(); ++i) {
      const double height = std::max(merged[i].height, part[i].height);
      if (part[i].key > merged[i].key) merged[i] = part[i];
      merged[i].height = height;
    }
  }
  return merged;
}

}  // namespace hullscope::detail
