#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "lazuli/runtime/per_thread.h"
#include "lazuli/runtime/sanitizers.h"

namespace lazuli::lazy {

// A base class that recycles a T's memory through a short list in each thread.
template <typename T>
class Pooled {
 public:
  static void* operator new(size_t bytes) {
    FreeList& list = PerThread<FreeList>::get();
    return list.length > 0 ? list.pop() : ::operator new(bytes);
  }

  static void operator delete(void* memory) {
    FreeList& list = PerThread<FreeList>::get();
    if (list.length == kCapacity) return ::operator delete(memory);
    list.first = new (memory) Link{list.first};
    ++list.length;
  }

 private:
  friend T;
  Pooled() = default;

  // Recycling would hide a use after free.
  static constexpr int kCapacity = sanitizers::kChecksAddresses ? 0 : 2048;

  struct Link {
    Link* next;
  };

  struct FreeList {
    ~FreeList() {
      while (length > 0) ::operator delete(pop());
    }
    void* pop() {
      --length;
      return std::exchange(first, first->next);
    }

    Link* first = nullptr;
    int length = 0;
  };
};

// A count of owners, which starts at one.
class ReferenceCount {
 public:
  void add() { count_.fetch_add(1, std::memory_order_relaxed); }
  // Whether that was the last. A sole owner needs no locked instruction.
  bool remove() { return get() == 1 || count_.fetch_sub(1, std::memory_order_acq_rel) == 1; }
  int64_t get() const { return count_.load(std::memory_order_acquire); }

 private:
  std::atomic<int64_t> count_ = 1;
};

// An owning pointer to a T that has retain() and release().
template <typename T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& object) : object_(&object) { object.retain(); }
  Ref(const Ref& other) : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(other.detach()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  // Takes over a reference that is already counted.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  T* detach() { return std::exchange(object_, nullptr); }

  explicit operator bool() const { return object_ != nullptr; }
  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  friend bool operator==(const Ref&, const Ref&) = default;

 private:
  T* object_ = nullptr;
};

}  // namespace lazuli::lazy
