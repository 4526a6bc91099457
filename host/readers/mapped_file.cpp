#include "host/readers/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <new>
#include <system_error>

#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

[[noreturn]] void throw_unreadable() {
  throw InvalidInput("cannot be read: " + std::generic_category().message(errno));
}

}  // namespace

MappedFile map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw_unreadable();
  const auto close_descriptor = [](const int* opened) { close(*opened); };
  const std::unique_ptr<int, decltype(close_descriptor)> guard(&descriptor);

  struct stat status {};
  if (fstat(descriptor, &status) != 0) throw_unreadable();
  if (S_ISDIR(status.st_mode)) throw InvalidInput("is a directory, not a file");
  if (!S_ISREG(status.st_mode)) throw InvalidInput("is a pipe or a device, not a regular file");
  if (status.st_size == 0) throw InvalidInput("is empty");

  const auto size = static_cast<std::size_t>(status.st_size);
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) throw_unreadable();
  return {std::shared_ptr<void>(data, [size](void* start) { munmap(start, size); }),
          {static_cast<const char*>(data), size}};
}

std::shared_ptr<void> allocate_values(std::size_t bytes) {
  constexpr std::size_t page = 4096;
  const auto release = [](void* start) { operator delete (start, std::align_val_t{page}); };
  // A larger size could overflow when it is rounded up to the alignment.
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  std::shared_ptr<void> memory(operator new (bytes, std::align_val_t{page}), release);
  madvise(memory.get(), bytes / page * page, MADV_HUGEPAGE);
  return memory;
}

}  // namespace hullscope::readers
