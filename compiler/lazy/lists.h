// The list arguments of the Tensor API. Like std::span, they own nothing: use them only as parameters.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lazuli/compiler/lazy/error.h"
#include "lazuli/ir/size.h"

namespace lazuli {

using ir::Size;
using ir::Sizes;

// std::span's own test takes far longer to compile.
template <typename Range, typename T>
concept ContiguousRangeOf = requires(const Range& range) {
  requires std::same_as<std::remove_cvref_t<decltype(*std::data(range))>, T>;
  std::size(range);
};

// A braced list, a container or a single element.
template <typename T>
class ArrayRef : public std::span<const T> {
 public:
  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T* data, size_t size) : std::span<const T>(data, size) {}
  constexpr ArrayRef(const T& element) : ArrayRef(&element, 1) {}
  constexpr ArrayRef(const std::initializer_list<T>& list) : ArrayRef(list.begin(), list.size()) {}
  template <ContiguousRangeOf<T> Range>
  constexpr ArrayRef(const Range& range) : ArrayRef(std::data(range), std::size(range)) {}

  ArrayRef slice(size_t first, size_t count) const {
    if (first > this->size() || count > this->size() - first) throw Error("slice: the list is too short");
    return {this->data() + first, count};
  }
  ArrayRef slice(size_t first) const { return slice(first, this->size() - first); }
  std::vector<T> vec() const { return {this->begin(), this->end()}; }

  friend bool operator==(ArrayRef a, ArrayRef b)
    requires std::integral<T> || std::same_as<T, Size>
  {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
};

using IntArrayRef = ArrayRef<int64_t>;

// The dims of a reduction. std::nullopt is the empty list.
class DimList : public IntArrayRef {
 public:
  using IntArrayRef::IntArrayRef;
  constexpr DimList(IntArrayRef dims) : IntArrayRef(dims) {}
  constexpr DimList(std::nullopt_t) {}
};

// A list of sizes, which may also be given as integers.
class SizeList : public ArrayRef<Size> {
 public:
  constexpr SizeList() = default;
  constexpr SizeList(const Size* data, size_t size) : ArrayRef(data, size) {}
  constexpr SizeList(const std::initializer_list<Size>& list) : ArrayRef(list) {}
  template <ContiguousRangeOf<Size> Range>
  constexpr SizeList(const Range& range) : ArrayRef(range) {}
  template <ContiguousRangeOf<int64_t> Range>
  SizeList(const Range& range)
      : ArrayRef(reinterpret_cast<const Size*>(std::data(range)), std::size(range)) {}
  // A single size. The default argument keeps it for as long as the caller's expression lasts.
  template <std::convertible_to<Size> Number>
  constexpr SizeList(Number size, Size&& kept = {}) : ArrayRef(&(kept = size), 1) {}

  Sizes copy() const { return {begin(), end()}; }
  // As "[2, n]".
  std::string to_string() const { return ir::to_string(*this); }
};

std::ostream& operator<<(std::ostream& stream, IntArrayRef list);

}  // namespace lazuli
