// Tells the sanitizers what they cannot see. Without one, these do nothing.
#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

namespace lazuli::sanitizers {

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool kChecksAddresses = true;
// Touching these bytes is a fault, until they are allowed again.
inline void forbid(const void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void allow(const void* start, size_t bytes) { __asan_unpoison_memory_region(start, bytes); }
#else
inline constexpr bool kChecksAddresses = false;
inline void forbid(const void* /*start*/, size_t /*bytes*/) {}
inline void allow(const void* /*start*/, size_t /*bytes*/) {}
#endif

#if defined(__SANITIZE_THREAD__)
inline constexpr bool kChecksThreads = true;
// What a thread did before a release happens before all that follows a later acquire of the same address.
inline void release(void* address) { __tsan_release(address); }
inline void acquire(void* address) { __tsan_acquire(address); }
#else
inline constexpr bool kChecksThreads = false;
inline void release(void* /*address*/) {}
inline void acquire(void* /*address*/) {}
#endif

// A sanitizer has its own malloc, and takes terabytes of address space.
inline constexpr bool kIsActive = kChecksAddresses || kChecksThreads;

}  // namespace lazuli::sanitizers
