// What the source files of Index share.
#pragma once

#include <compare>

#include "lazuli/ir/index.h"

namespace lazuli::ir {

std::strong_ordering compare_atoms(const Atom& a, const Atom& b);
// Fills in the hash and the bounds.
Index make_atom(Atom atom);
void set_bounds(Atom& atom);

inline int64_t floor_quotient(int64_t x, int64_t divisor) { return x / divisor - (x % divisor < 0 ? 1 : 0); }

// Nothing if a coefficient could wrap.
std::optional<Index> safe_product(const Index& a, const Index& b);

}  // namespace lazuli::ir
