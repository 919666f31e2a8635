// Small functions on lists of dims and sizes.
#pragma once

#include <algorithm>

#include "lazuli/runtime/array.h"

namespace lazuli::ir {

inline Ints sorted(Ints dims) {
  std::ranges::sort(dims);
  return dims;
}

template <typename List>
List concatenated(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace lazuli::ir
