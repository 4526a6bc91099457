#include <fmt/core.h>
#include <zip.h>

#include <algorithm>
#include <new>

#include "host/readers/formats.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

[[noreturn]] void throw_damaged_archive(std::string_view cause) {
  throw InvalidInput(fmt::format("is a damaged or truncated zip archive: {}", cause));
}

Archive open_archive(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> guard(&error, &zip_error_fini);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  if (source == nullptr) throw std::bad_alloc();
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, &error), &zip_discard);
  if (!archive) {
    zip_source_free(source);
    throw_damaged_archive(zip_error_strerror(&error));
  }
  return archive;
}

/// Refuses a member that declares an implausible size, as a zip bomb does. The declared size is
/// enough to judge by, because `inflate` stops reading there.
void check_size(const zip_stat_t& member, std::size_t file_size, std::size_t memory_limit) {
  if (member.comp_method == ZIP_CM_STORE) {
    if (member.size <= file_size) return;
    throw_damaged_archive(fmt::format("{} claims {} bytes", quote(member.name), member.size));
  }
  const std::size_t limit = memory_limit > 0 ? std::min<std::size_t>(memory_limit, PTRDIFF_MAX)
                                             : std::max(std::size_t{128} << 20, 100 * file_size);
  if (member.size > limit) {
    throw InvalidInput(fmt::format(
        "would inflate from {} to {} bytes, past the cap of {}; if that is its true size, allow it "
        "with --memory-limit",
        file_size, member.size, limit));
  }
}

MappedFile inflate(zip_t* archive, const zip_stat_t& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, member.index, 0), &zip_fclose);
  if (!file) throw_damaged_archive(zip_strerror(archive));
  // The memory is not zeroed, so a member that overstates its size touches no extra pages.
  const auto bytes = std::static_pointer_cast<char>(allocate_values(member.size + 1));
  // libzip verifies the checksum only when a read reaches the end, so we ask for one byte more.
  std::size_t done = 0;
  while (done <= member.size) {
    const std::size_t step = std::min<std::size_t>(member.size + 1 - done, 1 << 20);
    const zip_int64_t count = zip_fread(file.get(), bytes.get() + done, step);
    if (count < 0) throw_damaged_archive(zip_file_strerror(file.get()));
    if (count == 0) break;
    done += count;
  }
  if (done != member.size) {
    throw_damaged_archive(fmt::format("{} does not hold the {} bytes that it claims",
                                      quote(member.name), member.size));
  }
  return {bytes, {bytes.get(), done}};
}

}  // namespace

StoredArray open_npz(const MappedFile& file, const Source& source, std::size_t memory_limit) {
  const Archive archive = open_archive(file.bytes);
  std::vector<std::string> names;
  std::vector<zip_stat_t> members;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t member;
    if (zip_stat_index(archive.get(), i, 0, &member) != 0) {
      throw_damaged_archive(zip_strerror(archive.get()));
    }
    const std::string_view name = member.name;
    if (name.ends_with("/data.pkl")) throw InvalidInput(torch_advice(source));
    if (name == "xl/workbook.xml" || name == "content.xml") {
      throw InvalidInput("is a spreadsheet; save the sheet as CSV");
    }
    if (!name.ends_with(".npy")) continue;
    names.emplace_back(name.substr(0, name.size() - 4));
    members.push_back(member);
  }
  if (names.empty())
    throw InvalidInput("is a zip archive with no .npy file in it; unpack it first");
  const std::size_t chosen = pick(names, source.name, "array");
  check_size(members[chosen], file.bytes.size(), memory_limit);
  StoredArray array = open_npy(inflate(archive.get(), members[chosen]));
  array.name = names[chosen];
  return array;
}

}  // namespace hullscope::readers
