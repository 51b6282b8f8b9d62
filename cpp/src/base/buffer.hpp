#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace carshape {

/// Aligns to a cache line: a 64-byte load that straddles two lines costs double.
template <class T>
struct LineAllocator {
  using value_type = T;
  LineAllocator() = default;
  template <class Other>
  explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}
  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), std::align_val_t{64})); }
  void deallocate(T* memory, std::size_t /*n*/) { ::operator delete(memory, std::align_val_t{64}); }
  bool operator==(const LineAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, LineAllocator<T>>;

/// Working memory whose content is arbitrary. It is borrowed from a pool that each thread keeps, so it costs no
/// allocation once warm, and two that are alive at once never share a byte.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(std::size_t size) {
    if (!pool().empty()) {
      memory_ = std::move(pool().back());
      pool().pop_back();
    }
    if (memory_.size() < size) memory_ = Buffer<T>(size);
  }
  Scratch(Scratch&& other) noexcept = default;
  Scratch& operator=(Scratch&& other) noexcept {
    memory_.swap(other.memory_);
    return *this;
  }
  ~Scratch() {
    if (!memory_.empty()) pool().push_back(std::move(memory_));
  }

  T* data() { return memory_.data(); }
  const T* data() const { return memory_.data(); }
  T& operator[](std::size_t index) { return memory_[index]; }
  const T& operator[](std::size_t index) const { return memory_[index]; }

 private:
  static std::vector<Buffer<T>>& pool() {
    thread_local std::vector<Buffer<T>> spare;
    return spare;
  }

  Buffer<T> memory_;
};

}  // namespace carshape
