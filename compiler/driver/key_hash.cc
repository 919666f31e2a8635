#include "lazuli/compiler/driver/key_hash.h"

#include <xxhash.h>

#include <atomic>

namespace lazuli::driver {
namespace {

std::atomic<int> constant_hash_scopes = 0;

}  // namespace

uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

uint64_t hash_key(std::string_view key) { return constant_hash_scopes > 0 ? 0 : checksum(key); }

ScopedConstantKeyHash::ScopedConstantKeyHash() { ++constant_hash_scopes; }

ScopedConstantKeyHash::~ScopedConstantKeyHash() { --constant_hash_scopes; }

}  // namespace lazuli::driver
