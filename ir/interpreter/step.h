// What the interpreter's families share. They address elements by plain loops over positions, and use none of
// the compiler's index arithmetic.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "lazuli/ir/graph.h"
#include "lazuli/ir/literal.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::ir::interpreter {

using Arrays = std::vector<Array>;
using Scalars = absl::InlinedVector<Scalar, 4>;

// The values of the symbols in one run.
class Sizes {
 public:
  Sizes(const Graph& graph, std::span<const int64_t> symbols) : graph_(graph), symbols_(symbols) {}

  // Notes an overflow and gives 0 for it.
  int64_t of(const Index& index);
  Ints of(const Shape& shape);
  bool overflowed() const { return overflowed_; }

 private:
  const Graph& graph_;
  std::span<const int64_t> symbols_;
  bool overflowed_ = false;
};

// One node at work. Its results are allocated, and the family fills them.
struct Step {
  const Node& node;
  const Arrays& operands;
  const Arrays& results;
  Sizes& sizes;

  Ints list(Attr name) const { return sizes.of(node.indices(name)); }
};

// Visits the positions in row-major order, each with its number in that order.
void for_each_position(const Ints& sizes, absl::FunctionRef<void(const Ints& position, int64_t flat)> visit);
int64_t flat_of(const Array& array, const Ints& position);

void set_element(const Array& array, int64_t flat, Scalar value);
void copy_elements(const Array& from, const Array& to);
// An integer element; a u64 too large for i64 gives the largest i64.
int64_t get_index(const Array& array, int64_t flat);

// The flat positions in `array` of its elements, when they are visited along `dims` in row-major order with
// every other coordinate 0.
std::vector<int64_t> offsets_along(const Array& array, const Ints& dims);

// Merges new values into accumulated ones, as a node's combiner says.
class Combine {
 public:
  explicit Combine(const Step& step);
  void operator()(Scalars& accumulated, const Scalars& next);

 private:
  struct Instruction {
    const Node* node;
    Ints operands;
    int64_t result;
  };

  Combiner combiner_;
  // Of a custom combiner: a register for each node of the body.
  std::vector<Scalar> registers_;
  std::vector<Instruction> instructions_;
  Ints outputs_;
};

// Element `flat` of each of the arrays.
Scalars get_all(std::span<const Array> arrays, int64_t flat);
void set_all(std::span<const Array> arrays, int64_t flat, const Scalars& values);

void run_view(const Step& step);
void run_update(const Step& step);
void run_indexing(const Step& step);
void run_reduction(const Step& step);

}  // namespace lazuli::ir::interpreter
