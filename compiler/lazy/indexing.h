// The entries of Tensor::index and index_put_. Python's x[1:, None, ..., mask] is
// x.index({Slice(1), None, Ellipsis, mask}).
#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli::indexing {

struct EllipsisIndexType {};

inline constexpr std::nullopt_t None = std::nullopt;
inline constexpr EllipsisIndexType Ellipsis;

struct Slice {
  Slice(std::optional<Size> start = None, std::optional<Size> stop = None, std::optional<int64_t> step = None)
      : start(start), stop(stop), step(step.value_or(1)) {}

  std::optional<Size> start;
  std::optional<Size> stop;
  int64_t step;
};

class TensorIndex {
 public:
  // A new dim of size 1 or 0, which None and bools add.
  struct NewDim {
    int64_t size;
  };
  using Entry = std::variant<NewDim, EllipsisIndexType, Size, Slice, Tensor>;

  TensorIndex(std::nullopt_t);
  TensorIndex(bool keep);
  TensorIndex(EllipsisIndexType ellipsis);
  // Only "...".
  TensorIndex(const char* text);
  template <std::integral Integer>
  TensorIndex(Integer position) : TensorIndex(Size(position)) {}
  TensorIndex(Size position);
  TensorIndex(Slice slice);
  TensorIndex(Tensor tensor);

  const Entry& entry() const { return entry_; }

 private:
  Entry entry_;
};

}  // namespace lazuli::indexing
