// Seeded random graphs over every primitive, whose results do not depend on the order of a sum or on whether
// a product fuses into an fma. Only the math functions need a tolerance, and nothing inexact follows one.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lazuli/ir/binding.h"

namespace lazuli::test {

// The values that a parameter takes.
struct Domain {
  int64_t low = 0;  // Integers in [low, high],
  int64_t high = 0;
  bool is_wild = false;  // and if so also fractions, extremes, infinities and NaN.
};

struct RandomGraph {
  ir::GraphPtr graph;
  std::vector<Domain> domains;  // For each parameter.
  // The sizes to run it at: one empty map if it has no symbols.
  std::vector<ir::SymbolMap> runs;

  // New buffers at each call, with values that follow from the seed.
  std::vector<Array> arguments(const ir::SymbolMap& sizes, uint64_t seed) const;
};

// The seed also picks the kind: every third graph is symbolic, and every eighth is large enough for threads.
RandomGraph random_graph(uint64_t seed);

// Whether compiled code may differ from the interpreter in the last bits.
bool is_math_function(ir::Op op);
// The `tolerance` of difference() for a value of a random graph.
double tolerance_of(const ir::Value& value);

// Up to here a float dtype holds every integer.
double exact_integer_limit(DType dtype);

// The seeds [first, end) in LAZULI_TEST_SEEDS=first:end, or else [0, usual_count).
std::vector<uint64_t> test_seeds(uint64_t usual_count);

}  // namespace lazuli::test
