// The fixture of the passes' tests.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "lazuli/ir/ops.h"

namespace lazuli::passes {

class PassTest : public testing::Test {
 protected:
  // A parameter with these values, repeated to fill it; by default, small integers that keep sums exact.
  ir::Handle input(DType dtype, const Ints& sizes, const std::vector<Scalar>& values = {});
  ir::Handle literal(DType dtype, const Ints& sizes, const std::vector<Scalar>& values);
  ir::Handle full(Scalar value, const ir::Handle& like) { return builder_.full(value, like.type()); }

  // Optimizes the graph of these outputs, expects the interpreter to give the same bits or the same error as
  // before, and returns its ops.
  std::string optimized(const ir::Handles& outputs);
  // The last node with this op in that graph, and the ops of one of its bodies.
  const ir::Node& last(ir::Op op) const;
  std::string body_ops(ir::Op op, int number) const;

  ir::Builder builder_;

 private:
  std::vector<Array> arguments_;
  ir::GraphPtr optimized_;
};

}  // namespace lazuli::passes
