// Small functions on lists of dims, sizes and values.
#pragma once

#include <algorithm>

#include "lazuli/runtime/array.h"

namespace lazuli::ir {

// The place of the first such item, or the list's length if it has none.
template <typename List, typename Item>
int64_t position_of(const List& list, const Item& item) {
  return std::find(std::begin(list), std::end(list), item) - std::begin(list);
}

template <typename List, typename Item>
bool contains(const List& list, const Item& item) {
  return position_of(list, item) < std::ssize(list);
}

template <typename List>
List concatenated(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The items at these positions, in their order.
template <typename List>
List picked(const List& list, const Ints& positions) {
  List items;
  for (const int64_t position : positions) items.push_back(list[position]);
  return items;
}

// The dims first, first + 1 and so on, up to but without `end`.
inline Ints dim_range(int64_t first, int64_t end) {
  Ints dims;
  for (int64_t dim = first; dim < end; ++dim) dims.push_back(dim);
  return dims;
}

// The dims below `rank` that are not among `dims`, rising.
inline Ints other_dims(int64_t rank, const Ints& dims) {
  Ints others;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!contains(dims, dim)) others.push_back(dim);
  }
  return others;
}

template <typename List>
List without_dims(const List& shape, const Ints& dims) {
  return picked(shape, other_dims(std::ssize(shape), dims));
}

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

}  // namespace lazuli::ir
