// One pass over a module, which inlines its functions into one graph.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lazuli/compiler/stablehlo/module.h"
#include "lazuli/compiler/stablehlo/size_evaluator.h"
#include "lazuli/compiler/stablehlo/symbols.h"
#include "lazuli/ir/builder.h"

namespace lazuli::stablehlo {

using ir::Handle;
using ir::Handles;

// The values of one call of a function.
struct Frame {
  const Function& function;
  std::vector<Handles> values;  // By ValueId.

  Handles tensors_of(std::span<const ValueId> ids) const;
};

// Ends the translation, as the first error of its builder does. So no rule goes on with values that are
// wrong.
[[noreturn]] void refuse(const absl::Status& error);

class Translator {
 public:
  Translator(const Source& source, const Module& module, Symbols& symbols)
      : source_(source), module_(module), symbols_(symbols) {}

  // The module has passed `survey`. If the symbols have news afterwards, the result means nothing.
  absl::StatusOr<ir::GraphPtr> translate(const Function& main);

  ir::Builder& builder() { return builder_; }
  const Module& module() const { return module_; }
  SizeEvaluator& evaluator() { return evaluator_; }

  Handles run_function(const Function& function, const Handles& arguments);
  // Each result that has a model is conformed to its shape.
  Handles run_region(Frame& frame, const Region& region, const Handles& arguments, const Handles& models);

  // x with a shape that the program says is its own, though the two may be written differently.
  Handle conform(const Handle& x, const ir::Shape& shape);
  // Ends a run with the message unless the bool scalar holds. {0}, {1} and so on stand for the details.
  void require(const Handle& holds, std::string message, Handles details);
  // The same for an assertion of the program's own, whose message a user should see.
  void assert_sizes(const Handle& holds, const std::string& message, const Handles& details);

 private:
  struct Check {
    Handle failed;
    std::string message;
    Handles details;
  };

  absl::StatusOr<ir::GraphPtr> build_graph(const Function& main);
  Handles declare_parameters(const Function& main);
  Handle declare_parameter(const TensorType& type, const std::string& name);
  Handles run_operations(Frame& frame, const Region& region, const Handles& arguments);
  void run_operation(Frame& frame, const Operation& op);
  void bind(Frame& frame, std::span<const ValueId> ids, const Handles& tensors, const char* role);
  Handle fit(const Handle& x, const TensorType& declared, const char* role, size_t number);
  std::optional<ir::Index> known_scalar(const Handle& x);
  bool is_settled(const Handle& holds);
  Handles attach_checks(Handles results, size_t first_check);

  const Source& source_;
  const Module& module_;
  Symbols& symbols_;
  ir::Builder builder_;
  SizeEvaluator evaluator_;
  std::vector<Check> checks_;  // They wait for the end of their region, and then guard its results.
  int64_t argument_dim_count_ = 0;
  const Operation* current_op_ = nullptr;
};

}  // namespace lazuli::stablehlo
