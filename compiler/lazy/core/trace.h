#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "lazuli/compiler/lazy/core/storage.h"
#include "lazuli/compiler/lazy/record.h"

namespace lazuli::lazy {

// While it exists, this thread's ops are those of one function. Storage from outside is left alone: the
// function sees a shadow of it, whose first value is a stand-in.
class Trace {
 public:
  // An argument, or a captured storage.
  struct Input {
    StorageRef outside;  // Null for an argument.
    StorageRef inside;
    NodeRef stand_in;

    bool was_written() const { return inside->load_own() != stand_in; }
  };

  struct DrawnScalar {
    Draw draw;
    NodeRef stand_in;
  };

  // Storage that is part of another tensor, from a start known only at run time.
  struct Window {
    StorageRef storage;
    Tensor parent;
    int64_t dim;
    Tensor start;  // An i64 scalar that has been checked.
    Size length;
  };

  // The graph's parameters are the inputs, the drawn scalars, and then the data.
  struct Result {
    ir::GraphPtr graph;
    NodeRefs data;  // Host scalars, and tensors that the function made from host data.
  };

  explicit Trace(const char* op);
  Trace(const Trace&) = delete;
  ~Trace();

  static Trace* current() { return current_; }
  const char* op() const { return op_; }
  const std::shared_ptr<const TraceToken>& token() const { return token_; }

  Tensor add_argument(DType dtype, SizeList shape);
  Tensor add_draw(Draw draw);
  Tensor add_window(const Tensor& parent, int64_t dim, const Tensor& start, Size length);
  NodeRef load(Storage& storage);
  void modify(Storage& storage, absl::FunctionRef<NodeRef(NodeRef)> write);
  bool is_window(const Storage& storage) const { return windows_.contains(&storage); }
  // Whether the function made it, and it is no window.
  bool is_local(const Storage& storage) const;
  // The position in inputs() of an argument's or captured storage, or -1.
  int64_t input_number(const Storage& storage) const;

  // These go to the outermost trace, which has the real arguments.
  bool declares_symbols_of(Size size);
  void require_not_negative(Size slack);
  void note_use_of_layout();
  // Makes each call check that a size such as n / 2 has no remainder. Then simplified() turns 2 * (n / 2)
  // into n.
  void require_exact(Size quotient);
  Size simplified(Size size);

  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<DrawnScalar>& draws() const { return draws_; }
  const std::vector<ir::Index>& slacks() const { return slacks_; }
  // Whether the function looked past its tensors' elements, as as_strided does.
  bool uses_layout() const { return uses_layout_; }

  // Throws if a tensor that the function made still exists. Written inputs are donated on request.
  Result finish(const NodeRefs& outputs, bool donates_written_inputs);

 private:
  const Input& input_for(Storage& storage);
  const Input& add_input(StorageRef outside, DType dtype, SizeList shape);
  Trace& outermost();

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Trace* current_ = nullptr;

  const char* op_;
  Trace* outer_;
  int depth_;
  std::shared_ptr<const TraceToken> token_ = std::make_shared<TraceToken>();
  std::vector<Input> inputs_;
  absl::flat_hash_map<const Storage*, int64_t> input_numbers_;
  std::vector<DrawnScalar> draws_;
  absl::flat_hash_map<const Storage*, Window> windows_;
  std::vector<ir::Index> slacks_;
  std::vector<ir::Index> exact_quotients_;
  bool uses_layout_ = false;
};

// Throws unless the size is constant, or the arguments of the function being traced give its symbols.
void check_size_is_known(const char* op, Size size);

}  // namespace lazuli::lazy
