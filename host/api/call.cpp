#include "host/api/call.hpp"

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "host/api/engine.hpp"
#include "host/distributed/divided_rows.hpp"

namespace hullscope {
namespace detail {
namespace {

Engine::Job job_of(const MatrixView& rows, const Call& call) {
  Engine::Job job{call.work, {rows.cuda_device}, value_bytes(rows)};
  if (call.queries) {
    job.devices.push_back(call.queries->cuda_device);
    job.input_bytes += value_bytes(*call.queries);
  }
  for (const int device : call.output_devices) {
    job.devices.push_back(device);
    if (device != host_memory) job.may_move = false;
  }
  return job;
}

std::string_view as_text(const Message& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void require_same_call(Ranks& ranks, const Call& call) {
  const std::string own =
      fmt::format("{}, {} {} rows, of hullscope {}", call.describe(),
                  call.queries ? "with" : "without", call.queries_name, version());
  const std::vector<Message> calls = ranks.all_gather(std::as_bytes(std::span(own)));
  for (std::size_t rank = 1; rank < calls.size(); ++rank) {
    if (calls[rank] == calls[0]) continue;
    throw InvalidInput(fmt::format("the ranks' calls differ: rank 0 makes {}, but rank {} makes {}",
                                   as_text(calls[0]), rank, as_text(calls[rank])));
  }
}

/// Replaces this rank's queries by those of all the ranks, and returns the memory that they lie in.
/// If every rank has the same queries, those are the whole set already.
Message gather_queries(Ranks& ranks, Engine& engine, MatrixView& queries, const std::string& name) {
  const RowStore store(*engine.place(0, {queries.cuda_device}).backend, queries, name);
  const MatrixView whole = gather_shapes(ranks, store, name).whole;
  Message values = store.download();
  const std::size_t hash = std::hash<std::string_view>()(as_text(values));
  if (ranks.all(ranks.agree(hash) == hash)) return {};
  values = ranks.concatenate(std::move(values));
  queries = {values.data(), whole.type, whole.rows, whole.columns};
  return values;
}

void run_across_ranks(const Subject& subject, Call call,
                      const std::function<void(TrainingSet&, const Queries&)>& measure) {
  Engine& engine = subject.context->engine();
  const auto ranks = std::make_shared<Ranks>(*subject.ranks, &engine.monitor());
  try {
    guarded([&] {
      require_same_call(*ranks, call);
      const Message values = call.queries
                                 ? gather_queries(*ranks, engine, *call.queries, call.queries_name)
                                 : Message();
      engine.monitor().start(std::move(call.plan));
      const Engine::Job job = job_of(subject.rows, call);
      const Placement placement = engine.place(job.work, job.devices);
      Backend& backend = *placement.backend;
      const CallScope scope(backend, job.input_bytes);
      const RowStore own(backend, subject.rows, call.rows_name);
      TrainingSet set(placement,
                      Dataset::summarise({backend, divide_rows(ranks, backend, own, call.rows_name),
                                          call.rows_name}));
      measure(set, call.queries);
      // Another rank may yet ask for this one's rows, or fail.
      ranks->barrier();
    });
  } catch (...) {
    ranks->fail(std::current_exception());
    throw;
  }
}

}  // namespace

void run_call(const Subject& subject, Call call,
              const std::function<void(TrainingSet&, const Queries&)>& measure) {
  if (subject.ranks != nullptr && (subject.ranks->size() != 1 || subject.ranks->rank() != 0)) {
    return run_across_ranks(subject, std::move(call), measure);
  }
  guarded([&] {
    if (subject.prepared != nullptr) {
      subject.prepared->monitor().start();
      return run_on(subject.prepared->data().backend(), job_of(subject.rows, call).input_bytes,
                    [&] { measure(*subject.prepared, call.queries); });
    }
    Engine& engine = subject.context->engine();
    engine.monitor().start(std::move(call.plan));
    engine.run(job_of(subject.rows, call), [&](const Placement& placement) {
      TrainingSet set(placement, Dataset(*placement.backend, subject.rows, call.rows_name));
      measure(set, call.queries);
    });
  });
}

}  // namespace detail

void distributed::refuse(Communicator& ranks, const std::string& reason) {
  detail::Ranks(ranks, nullptr).fail(std::make_exception_ptr(InvalidInput(reason)));
}

}  // namespace hullscope
