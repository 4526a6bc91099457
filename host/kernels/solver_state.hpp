#pragma once

// A solver's state is one block of bytes per item, so that it can be paused between scans, copied
// to another item, and staged in fast memory.

#include "host/base/assert.hpp"
#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// An array's place in a state.
template <class T>
struct Field {
  std::size_t offset = 0;

  HULLSCOPE_PORTABLE T* in(std::byte* state) const { return reinterpret_cast<T*>(state + offset); }
};

/// Hands out the fields of a state, each aligned to a cache line.
class StatePlanner {
 public:
  template <class T>
  Field<T> add(std::size_t count = 1) {
    const Field<T> field{bytes_};
    bytes_ += round_up<std::size_t>(count * sizeof(T), 64);
    return field;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

/// Whether a solver should pause, after this many steps in one launch that each read about `rows`
/// rows. A running kernel cannot be stopped, and this much takes a core a fraction of a second.
HULLSCOPE_PORTABLE bool should_pause(int steps, int rows, int width) {
  return std::int64_t{steps} * rows * width > 1 << 27;
}

/// Copies a state. `bytes` and both addresses must be multiples of 16.
template <class Team>
HULLSCOPE_PORTABLE void copy_state(Team& team, std::byte* to, const std::byte* from,
                                   std::size_t bytes) {
#ifdef __CUDA_ARCH__
  using Piece = uint4;
#else
  struct [[gnu::may_alias]] Piece {
    std::uint64_t low, high;
  };
#endif
  // Each member issues several loads before its first store, which hides their latency on a GPU.
  constexpr int together = 8;
  const int count = static_cast<int>(bytes / sizeof(Piece));
  const int part = divide_up(count, together);
  team.each(part, [&](int first) {
    Piece pieces[together];
    for (int i = 0; i < together; ++i) {
      pieces[i] = reinterpret_cast<const Piece*>(from)[smaller(first + i * part, count - 1)];
    }
    for (int i = 0; i < together; ++i) {
      if (first + i * part < count) reinterpret_cast<Piece*>(to)[first + i * part] = pieces[i];
    }
  });
}

/// The states of a batch. Each has the solver's fields, then its working rows, which a solver
/// only reads.
struct StateArray {
  std::byte* data = nullptr;
  std::size_t field_bytes = 0;
  std::size_t item_bytes = 0;
  /// How much of a state a solver works on in scratch: nothing, the fields or all of it.
  std::size_t staged_bytes = 0;

  /// Chooses to stage as much of a state as fits in `fast_bytes` of a team's fast memory.
  void plan_staging(std::size_t fast_bytes) {
    HULLSCOPE_ASSERT(field_bytes % 16 == 0 && item_bytes % 16 == 0 && field_bytes <= item_bytes);
    staged_bytes = field_bytes <= fast_bytes ? field_bytes : 0;
    if (item_bytes <= fast_bytes) staged_bytes = item_bytes;
  }

  [[nodiscard]] HULLSCOPE_PORTABLE std::byte* at(std::int64_t item) const {
    return data + item * item_bytes;
  }

  /// Calls body(fields, working rows), on a staged copy where that was planned. A `blank` state
  /// holds nothing yet.
  template <class Team, class Body>
  HULLSCOPE_PORTABLE void open(Team& team, std::int64_t item, std::byte* scratch, Body body,
                               bool blank = false) const {
    std::byte* home = at(item);
    // A solver only sets a few fields of a blank state, which is not worth two copies of it.
    const std::size_t staged = blank ? 0 : staged_bytes;
    if (staged > 0) copy_state(team, scratch, home, staged);
    std::byte* rows = (staged == item_bytes ? scratch : home) + field_bytes;
    body(staged > 0 ? scratch : home, reinterpret_cast<const float*>(rows));
    if (staged > 0) copy_state(team, home, scratch, field_bytes);
  }
};

}  // namespace hullscope::detail
