#pragma once

#include <cstdint>
#include <string_view>

namespace lazuli::driver {

// The same in every process.
uint64_t checksum(std::string_view bytes);

// Finds a cache entry; only comparing the whole key accepts it.
uint64_t hash_key(std::string_view key);

// While one of these exists, all keys have the same hash. Tests use it to show that this changes no result.
class ScopedConstantKeyHash {
 public:
  ScopedConstantKeyHash();
  ScopedConstantKeyHash(const ScopedConstantKeyHash&) = delete;
  ~ScopedConstantKeyHash();
};

}  // namespace lazuli::driver
