#pragma once

#include <pthread.h>

namespace lazuli {

// One T for each thread, made at its first use. Unlike a thread_local T, it costs a single load to reach,
// and it is safe to use from the destructors of other thread-local and static objects.
template <typename T>
class PerThread {
 public:
  static T& get() { return current_ != nullptr ? *current_ : create(); }

 private:
  [[gnu::noinline]] static T& create() {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, destroy);
      return made;
    }();
    current_ = new T();
    pthread_setspecific(key, current_);
    return *current_;
  }

  static void destroy(void* value) {
    current_ = nullptr;
    delete static_cast<T*>(value);
  }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local T* current_ = nullptr;
};

}  // namespace lazuli
