// How C++ numbers map to a tensor's elements.
#pragma once

#include <bit>
#include <concepts>
#include <span>
#include <type_traits>
#include <utility>

#include "lazuli/runtime/buffer.h"
#include "lazuli/runtime/dtype.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli {

template <typename T>
concept Element = std::integral<T> || std::same_as<T, float> || std::same_as<T, double>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) {
    return kBool;
  } else if constexpr (std::integral<T>) {
    const DType narrowest = std::is_signed_v<T> ? kInt8 : kUInt8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  } else {
    return std::same_as<T, float> ? kFloat32 : kFloat64;
  }
}

// A tensor's one element, with libtorch's conversions.
struct Item : Scalar {
  Item(Scalar value) : Scalar(value) {}

  using Scalar::to;
  template <Element T>
  T to() const {
    T value;
    to(dtype_of<T>()).store(reinterpret_cast<std::byte*>(&value));
    return value;
  }
  bool toBool() const { return to<bool>(); }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return to<int64_t>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }
};

// A span over evaluated elements that keeps them alive and unchanged, whatever happens to their tensor.
template <Element T>
class Span : public std::span<const T> {
 public:
  Span(Buffer owner, const T* data, size_t size) : std::span<const T>(data, size), owner_(std::move(owner)) {}

 private:
  Buffer owner_;
};

// Reads the elements of a strided tensor as a[i][j]. It owns nothing, and checks no index.
template <Element T, size_t kRank>
class TensorAccessor {
 public:
  TensorAccessor(const T* data, const int64_t* sizes, const int64_t* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  int64_t size(int64_t dim) const { return sizes_[dim]; }
  decltype(auto) operator[](int64_t index) const {
    if constexpr (kRank == 1) {
      return data_[index * *strides_];
    } else {
      return TensorAccessor<T, kRank - 1>(data_ + index * *strides_, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  const T* data_;
  const int64_t* sizes_;
  const int64_t* strides_;
};

}  // namespace lazuli
