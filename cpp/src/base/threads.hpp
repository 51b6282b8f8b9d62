// Work shared between threads.
#pragma once

#include <atomic>
#include <barrier>
#include <exception>
#include <functional>
#include <thread>

#include "base/support.hpp"

namespace carshape {

/// Threads that stay for many short jobs, and so keep their scratch memory. The caller's thread is one of them.
class ThreadPool {
 public:
  /// `threads` of 0 means every core. No more than `most` are used.
  ThreadPool(int threads, int most) : size_(size_for(threads, most)), meeting_(size_) {
    try {
      for (int i = 1; i < size_; ++i) helpers_.emplace_back([this] { help(); });
    } catch (const std::system_error&) {  // the system has no more threads to give, so fewer do the work
      for (int i = count(helpers_) + 1; i < size_; ++i) meeting_.arrive_and_drop();
    }
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() {
    work_ = nullptr;
    meeting_.arrive_and_wait();
    for (std::thread& helper : helpers_) helper.join();
  }

  /// Calls work(i) for i in [0, items). An exception reaches the caller.
  void run(int items, std::function<void(int)> work) {
    work_ = std::move(work);
    items_ = items;
    next_ = 0;
    meeting_.arrive_and_wait();
    drain();
    if (failed_.exchange(false)) std::rethrow_exception(failure_);
  }

 private:
  static int size_for(int threads, int most) {
    require(threads >= 0, "threads must be 0 (every core) or more");
    static const int cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));  // asking reads a file
    return std::max(1, std::min({most, threads == 0 ? cores : threads, 4 * cores}));
  }

  void help() {
    for (meeting_.arrive_and_wait(); work_; meeting_.arrive_and_wait()) drain();
  }

  void drain() {
    try {
      for (int i = next_++; i < items_; i = next_++) work_(i);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    meeting_.arrive_and_wait();
  }

  int size_, items_ = 0;
  std::barrier<> meeting_;
  std::function<void(int)> work_;
  std::atomic<int> next_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> helpers_;
};

/// One job, on threads of its own.
inline void parallel_for(int items, int threads, std::function<void(int)> work) {
  if (items == 1 && threads >= 0) return work(0);
  ThreadPool(threads, items).run(items, std::move(work));
}

}  // namespace carshape
