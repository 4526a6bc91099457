#include "tests/internal/mock/device_memory.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <iterator>
#include <new>

#include "host/base/portable.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::test {
namespace {

std::byte* map_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  // Huge pages, where the system has them, make each change of protection far cheaper.
  madvise(pages, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(pages);
}

}  // namespace

DeviceMemory::Access::Access(DeviceMemory& memory) : memory_(memory) {
  if (memory_.accesses_++ == 0) mprotect(memory_.base_, memory_.capacity_, PROT_READ | PROT_WRITE);
}

DeviceMemory::Access::~Access() {
  if (--memory_.accesses_ == 0) mprotect(memory_.base_, memory_.capacity_, PROT_NONE);
}

DeviceMemory::DeviceMemory(std::size_t capacity, unsigned char poison_byte)
    : capacity_(capacity), poison_(poison_byte), base_(map_pages(capacity)) {
  const Access access(*this);
  poison(base_, capacity_);
}

DeviceMemory::~DeviceMemory() {
  if (!live_.empty()) {
    ADD_FAILURE() << live_.size() << " device allocations leaked";
  } else if (const Access access(*this); !is_poisoned(0, capacity_)) {
    ADD_FAILURE() << "free device memory was written";
  }
  munmap(base_, capacity_);
}

std::size_t DeviceMemory::first_gap(std::size_t offset, std::size_t bytes) const {
  const auto after = [](std::size_t end) {
    return detail::round_up<std::size_t>(end + guard_bytes, 64);
  };
  offset = after(offset);
  for (const auto& [start, size] : live_) {
    if (after(start + size) <= offset) continue;
    if (offset + bytes + guard_bytes <= start) break;
    offset = after(start + size);
  }
  return offset;
}

std::byte* DeviceMemory::allocate(std::size_t bytes) {
  for (const std::size_t from : {cursor_, std::size_t{0}}) {
    const std::size_t offset = first_gap(from, bytes);
    if (offset + bytes + guard_bytes > capacity_) continue;
    const Access access(*this);
    if (!is_poisoned(offset, bytes)) ADD_FAILURE() << "free device memory was written";
    live_[offset] = bytes;
    cursor_ = offset + bytes;
    return base_ + offset;
  }
  throw OutOfMemory("the mock device is full");
}

void DeviceMemory::release(void* memory, std::size_t bytes) {
  const auto found = live_.find(offset_of(memory));
  if (found == live_.end() || found->second != bytes) {
    ADD_FAILURE() << "a release of " << bytes << " bytes matches no allocation";
    return;
  }
  const Access access(*this);
  const std::size_t offset = found->first;
  if (!is_poisoned(offset - guard_bytes, guard_bytes) ||
      !is_poisoned(offset + bytes, guard_bytes)) {
    ADD_FAILURE() << "the guard of an allocation of " << bytes << " bytes was written";
  }
  poison(base_ + offset - guard_bytes, bytes + 2 * guard_bytes);
  live_.erase(found);
}

void DeviceMemory::poison(std::byte* memory, std::size_t bytes) const {
  std::memset(memory, poison_, bytes);
}

bool DeviceMemory::is_poisoned(std::size_t offset, std::size_t bytes) const {
  const std::byte* first = base_ + offset;
  return bytes == 0 ||
         (*first == std::byte{poison_} && std::memcmp(first, first + 1, bytes - 1) == 0);
}

std::size_t DeviceMemory::offset_of(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base_);
}

bool DeviceMemory::owns(const void* address) const { return offset_of(address) < capacity_; }

bool DeviceMemory::require(const void* address, std::size_t bytes, const char* what) const {
  const std::size_t offset = offset_of(address);
  if (const auto next = live_.upper_bound(offset); owns(address) && next != live_.begin()) {
    const auto& [start, size] = *std::prev(next);
    if (offset + bytes <= start + size) return true;
  }
  ADD_FAILURE() << what << " (" << bytes << " bytes) is not within a device allocation";
  return false;
}

}  // namespace hullscope::test
