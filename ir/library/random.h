// Counter-based random numbers (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011). Each
// element is a pure function of a key and a counter, so it fuses and threads like any elementwise work.
#pragma once

#include <array>

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// Between u64 values and their u32 words, the low one first.
std::array<Handle, 2> split_words(const Handle& x);
Handle join_words(const Handle& low, const Handle& high);

// The block ciphers, elementwise on u32 words: Threefry-2x32 of 20 rounds and Philox-4x32 of 10.
std::array<Handle, 2> threefry(const std::array<Handle, 2>& key, const std::array<Handle, 2>& counter);
std::array<Handle, 4> philox(const std::array<Handle, 2>& key, const std::array<Handle, 4>& counter);

// Two u64 scalars. Element i of a draw, in row-major order, comes from the Threefry block `counter + i`, so a
// draw of n elements uses up n counters.
struct RandomStream {
  Handle key;
  Handle counter;
};

// Uniform bits of an integer dtype.
Handle random_bits(const RandomStream& stream, const Type& type);
// Floats in [0, 1).
Handle random_uniform(const RandomStream& stream, const Type& type);
// Floats of mean 0 and variance 1.
Handle random_normal(const RandomStream& stream, const Type& type);
// i64 values in [low, high), which are i64 scalars with low < high.
Handle random_integers(const RandomStream& stream, const Shape& shape, const Handle& low, const Handle& high);

}  // namespace lazuli::ir
