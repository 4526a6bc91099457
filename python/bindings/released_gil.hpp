#pragma once

#include <Python.h>
#include <unistd.h>

namespace hullscope::python {

/// Releases the GIL while it lives. Unlike nanobind's, it lets the interpreter exit while a daemon
/// thread is in a call.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { acquire(); }

  /// Calls `work`, which must not throw, with the GIL.
  template <class Work>
  auto with_gil(Work work) const {
    acquire();
    const auto result = work();
    PyEval_SaveThread();
    return result;
  }

 private:
  void acquire() const {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // An exiting interpreter ends this thread by unwinding it, which would abort the process.
      while (true) pause();
    }
  }

  PyThreadState* thread_;
};

}  // namespace hullscope::python
