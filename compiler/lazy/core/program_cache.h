// Finds the compiled code for a structure and its numbers, without building any IR.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/lazy/core/generalize.h"

namespace lazuli::lazy {

class ProgramCache {
 public:
  using HashFunction = uint64_t (*)(const Structure&);

  static ProgramCache& shared();

  // Forgets everything. The hash only narrows the search, so any function gives right results.
  void reset(HashFunction hash = hash_of);

  // Code that serves these numbers, and the values of its symbols. The first numbers of a structure are
  // compiled as constants; those that differ later become symbols.
  ExecutablePtr find_or_compile(const Structure& structure, const Numbers& numbers, Ints& symbols);

 private:
  struct Variant {
    Numbers sample;  // What it was compiled for.
    Generalization generalization;
    ExecutablePtr executable;

    bool bind(const Numbers& numbers, Ints& symbols) const;
  };

  // Sizes that stay the same for this many runs, as at a second place in the program, are compiled as
  // constants.
  static constexpr int64_t kFirstPatience = 256;

  struct Family {
    Structure structure;
    std::vector<Variant> variants;  // Those without symbols come first; within each kind, the newest.
    uint64_t last_use = 0;
    Ints last_symbols;
    int64_t repeats = 0;  // Of the last symbols.
    int64_t patience = kFirstPatience;

    bool has_settled_on(const Ints& symbols);
  };

  static absl::StatusOr<Variant> compile_variant(const Structure& structure, std::span<const Numbers> samples,
                                                 const Roles& roles);
  Family* find_family(const Structure& structure);
  void add(const Structure& structure, Variant variant);
  void evict_oldest_family();

  std::mutex mutex_;
  HashFunction hash_ = hash_of;
  absl::flat_hash_map<uint64_t, std::vector<Family>> families_;
  int64_t family_count_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace lazuli::lazy
