#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "hullscope/context.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::detail {

/// One call's clock: progress reports, cancellation and the time limit. Only the calling thread
/// touches it.
class Watch {
 public:
  std::function<bool(const Progress&)> callback;
  std::optional<double> max_seconds;

  /// While one of these lives, `poll` throws once the time limit has passed. Outside it, work that
  /// a partial answer needs (preparation, collecting results) runs to its end.
  class Interruptible {
   public:
    /// With `on` false, it lifts the limit instead.
    explicit Interruptible(Watch& watch, bool on = true)
        : watch_(watch), before_(std::exchange(watch.interruptible_, on)) {}
    Interruptible(const Interruptible&) = delete;
    Interruptible& operator=(const Interruptible&) = delete;
    ~Interruptible() { watch_.interruptible_ = before_; }

   private:
    Watch& watch_;
    bool before_;
  };

  void start() {
    start_ = Clock::now();
    next_report_ = 0;
    begin_stage("preparing");
  }

  void begin_stage(std::string name) {
    stage_ = std::move(name);
    stage_start_ = seconds();
    fraction_ = 0;
  }

  /// Whether nothing has followed `start` yet.
  [[nodiscard]] bool is_preparing() const { return stage_ == "preparing"; }

  /// Records the share of the stage that is done, then polls.
  void report(double fraction) {
    fraction_ = fraction;
    poll();
  }

  /// Throws `Cancelled` or `TimeLimitExceeded` when the call should stop.
  void poll() {
    const double now = seconds();
    if (callback && now >= next_report_) {
      next_report_ = now + report_interval;
      if (!callback({stage_, fraction_, now - stage_start_})) throw Cancelled("cancelled");
    }
    if (interruptible_ && max_seconds && now >= *max_seconds) {
      throw TimeLimitExceeded("max_seconds passed before the neighbour search was complete");
    }
  }

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double report_interval = 0.05;

  Clock::time_point start_ = Clock::now();
  std::string stage_;
  double stage_start_ = 0;
  double fraction_ = 0;
  double next_report_ = 0;
  bool interruptible_ = false;
};

}  // namespace hullscope::detail
