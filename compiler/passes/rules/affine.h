// Integer tensors whose elements are evenly spaced along every dim, such as iota * 2 + 1.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "lazuli/ir/node.h"

namespace lazuli::passes {

// The element at p is base + the sum of p[d] * strides[d]. A dim of size 1 or of symbolic size has stride 0.
struct Affine {
  int64_t base = 0;
  ir::Shape shape;
  Ints strides;

  int64_t low() const;
  int64_t high() const;
};

// a + factor * b. Either may be a scalar.
Affine add_scaled(const Affine& a, const Affine& b, int64_t factor);

// The node's form, given those of its operands, which are null if unknown.
std::optional<Affine> affine_form(const ir::Node& node,
                                  absl::FunctionRef<const Affine*(const ir::Value&)> form_of);

}  // namespace lazuli::passes
