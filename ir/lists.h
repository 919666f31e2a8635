// Small functions on lists of dims and sizes.
#pragma once

#include <algorithm>

#include "lazuli/runtime/array.h"

namespace lazuli::ir {

inline Ints sorted(Ints dims) {
  std::ranges::sort(dims);
  return dims;
}

// The permutation that undoes `order`.
inline Ints inverse_permutation(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t d = 0; d < std::ssize(order); ++d) inverse[order[d]] = d;
  return inverse;
}

template <typename List>
List concatenated(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace lazuli::ir
