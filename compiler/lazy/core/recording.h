#pragma once

#include <optional>
#include <vector>

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/core/trace.h"

namespace lazuli::lazy {

// A function traced for one signature, and compiled.
class Recording {
 public:
  // The arguments take `shapes`, unless it is empty.
  Recording(const FlatArguments& arguments, std::span<const Sizes> shapes, FlatFunction function);
  Recording(const Recording&) = delete;

  const ir::Graph& graph() const { return executable_->graph(); }
  // With declared shapes, the caller has checked the sizes.
  bool has_signature_of(const FlatArguments& arguments) const;
  // Whether a variable that the function captured may now be another tensor.
  bool is_stale() const;

  // Nothing, before any effect, if the recording does not hold for this call: the function writes through
  // aliases, or needs more of a size or layout than it has.
  std::optional<Tensors> replay(const FlatArguments& arguments, const Ints& symbols) const;

 private:
  struct Argument {
    DType dtype;
    Sizes shape;
    bool is_written = false;
    bool is_returned = false;
  };

  // A tensor that the function returned: a view of an input or of an output.
  struct View {
    int64_t input;  // Or -1.
    int64_t output;
    DType dtype;
    ir::Geometry geometry;
    bool is_whole;
  };

  class Replay;

  void add_results(Trace& trace, const Tensors& results, NodeRefs& outputs);

  Ints settings_;
  bool has_declared_shapes_;
  std::vector<Argument> arguments_;
  std::vector<StorageRef> captures_;  // The inputs after the arguments.
  Variables variables_;
  std::vector<Draw> draws_;
  NodeRefs data_;
  std::vector<Sizes> new_shapes_;  // Of the first outputs, which are new storage.
  Ints written_inputs_;            // The other outputs are their new values.
  std::vector<View> results_;
  std::vector<ir::Index> slacks_;
  bool uses_layout_ = false;
  ExecutablePtr executable_;
};

// A tensor as it is, or a host scalar as a tensor.
Tensor tensor_of(const Operand& operand);

}  // namespace lazuli::lazy
