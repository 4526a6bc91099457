#include "tests/internal/gpu_model/shared_memory.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hullscope::test {
namespace {

std::uintptr_t number(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

SharedMemory::SharedMemory(ThreadBlock& block, int threads, std::size_t bytes,
                           std::vector<std::span<const std::byte>> sources)
    : block_(block),
      sources_(std::move(sources)),
      storage_(bytes + 2 * guard_bytes, poison),
      states_(bytes / chunk_bytes),
      threads_(threads) {}

std::uint32_t SharedMemory::address_of(const void* pointer) {
  const std::uintptr_t offset = number(pointer) - number(data());
  block_.require(offset < states_.size() * chunk_bytes, "a pointer is outside shared memory");
  return first_address + offset;
}

std::size_t SharedMemory::chunk_at(std::uint32_t address) {
  const std::size_t chunk = (address - first_address) / chunk_bytes;
  block_.require(address % chunk_bytes == 0, "a shared address is misaligned");
  block_.require(chunk < states_.size(), "an address is outside shared memory");
  return chunk;
}

void SharedMemory::copy(void* to, const void* from) {
  const auto holds = [&](std::span<const std::byte> source) {
    return number(from) >= number(source.data()) &&
           number(from) + chunk_bytes <= number(source.data()) + source.size();
  };
  block_.require(number(from) % chunk_bytes == 0, "a copy's source is misaligned");
  block_.require(std::ranges::any_of(sources_, holds), "a copy's source is out of bounds");
  const std::size_t chunk = chunk_at(address_of(to));
  block_.require(states_[chunk] != State::in_flight, "two copies race for one destination");
  states_[chunk] = State::in_flight;
  std::fill_n(static_cast<std::byte*>(to), chunk_bytes, poison);
  Thread& thread = threads_[block_.thread()];
  thread.copies.push_back({chunk, from, thread.committed});
}

void SharedMemory::commit() { ++threads_[block_.thread()].committed; }

void SharedMemory::wait(std::size_t pending_groups) {
  Thread& thread = threads_[block_.thread()];
  while (!thread.copies.empty() && thread.copies[0].group + pending_groups < thread.committed) {
    const Copy& copy = thread.copies.front();
    std::memcpy(data() + copy.chunk * chunk_bytes, copy.from, chunk_bytes);
    states_[copy.chunk] = State::landed;
    thread.unfenced.push_back(copy.chunk);
    thread.copies.pop_front();
  }
}

void SharedMemory::fence_proxy() {
  Thread& thread = threads_[block_.thread()];
  for (const std::size_t chunk : thread.unfenced) {
    if (states_[chunk] == State::landed) states_[chunk] = State::fenced;
  }
  thread.unfenced.clear();
}

const std::uint16_t* SharedMemory::read(std::uint32_t address) {
  const std::size_t chunk = chunk_at(address);
  block_.require(states_[chunk] >= State::landed, "a matrix is read where no copy has landed");
  return reinterpret_cast<const std::uint16_t*>(data() + chunk * chunk_bytes);
}

const std::uint16_t* SharedMemory::read_asynchronously(std::uint32_t address) {
  const std::uint16_t* values = read(address);
  block_.require(states_[chunk_at(address)] == State::fenced, "a copy lacks its proxy fence");
  return values;
}

void SharedMemory::finish() {
  for (const Thread& thread : threads_) {
    block_.require(thread.copies.empty(), "a copy outlives its block");
  }
  const std::span all(storage_);
  for (const auto guard : {all.first(guard_bytes), all.last(guard_bytes)}) {
    block_.require(std::ranges::count(guard, poison) == std::ssize(guard),
                   "a guard of shared memory was written");
  }
}

}  // namespace hullscope::test
