#include "lazuli/compiler/lazy/control.h"

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/bodies.h"
#include "lazuli/ir/library/random.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;

namespace {

// One recipe for graphs that cannot fail, and one for those that can.
class GraphRecipe {
 public:
  constexpr GraphRecipe(const char* name, Handles (*build)(const Inputs&))
      : plain_{.name = name, .build_several = build},
        checking_{.name = name, .build_several = build, .checks = true} {}

  const Recipe& choose(bool checks) const { return checks ? checking_ : plain_; }

 private:
  Recipe plain_;
  Recipe checking_;
};

// An op with two traced functions has as operands its own, then the captures of each. Its attributes are the
// number of its own operands, then for each function its number of captures, first draw and number of draws.
TensorVector record_with_functions(const GraphRecipe& recipe, TensorList own, const Traced& first,
                                   const Traced& second) {
  std::vector<Operand> operands(own.begin(), own.end());
  Ints attributes = {std::ssize(own)};
  for (const Traced* function : {&first, &second}) {
    operands.insert(operands.end(), function->captures.begin(), function->captures.end());
    attributes.insert(attributes.end(),
                      {std::ssize(function->captures), function->first_draw, function->draw_count});
  }
  const bool checks = holds_check(*first.body->graph) || holds_check(*second.body->graph);
  return record_several(
      recipe.choose(checks),
      {.operands = operands, .attributes = attributes, .bodies = {first.body, second.body}});
}

Handles own_operands(const Inputs& in) {
  return {in.operands.begin(), in.operands.begin() + in.attributes[0]};
}

// With a `pass`, each of the function's random keys is replaced by one for that pass alone.
Handles call_function(const Inputs& in, int which, const Handles& arguments, const Handle* pass = nullptr) {
  const std::span<const int64_t> counts = in.attributes.subspan(1 + 3 * which, 3);
  const auto first = in.operands.begin() + in.attributes[0] + (which == 0 ? 0 : in.attributes[1]);
  Handles captures(first, first + counts[0]);
  if (pass != nullptr) {
    for (Handle& key : std::span(captures).subspan(counts[1], counts[2])) {
      key = ir::random_bits({key, *pass}, key.type());
    }
  }
  return in.builder.call(*in.bodies[which]->graph, ir::concatenated(arguments, captures));
}

// The last of the state counts the passes. It is pruned if nothing draws.
Handles build_while(const Inputs& in) {
  const auto call = [&](int which, const Handles& state) {
    return call_function(in, which, {state.begin(), state.end() - 1}, &state.back());
  };
  Handles results = ir::while_loop(
      ir::concatenated(own_operands(in), {in.builder.scalar(0, kUInt64)}),
      [&](const Handles& state) { return call(0, state)[0]; },
      [&](const Handles& state) { return ir::concatenated(call(1, state), {state.back() + 1}); });
  results.pop_back();
  return results;
}

// The last of its own operands is the condition.
Handles build_cond(const Inputs& in) {
  Handles arguments = own_operands(in);
  const Handle condition = arguments.back();
  arguments.pop_back();
  return ir::cond(
      condition, [&] { return call_function(in, 0, arguments); },
      [&] { return call_function(in, 1, arguments); });
}

constexpr GraphRecipe kWhile("while_loop", build_while);
constexpr GraphRecipe kCond("cond", build_cond);
constexpr GraphRecipe kCall("call", [](const Inputs& in) {
  return in.builder.call(*in.bodies[0]->graph, in.operands);
});

Tensor as_condition(const char* op, const Tensor& condition) {
  if (condition.dtype() != kBool || condition.sym_numel() != 1) {
    fail("%s: the condition must be one bool, but is %s", op, type_string(condition));
  }
  return condition.reshape({});
}

}  // namespace

TensorVector while_loop(absl::FunctionRef<Tensor(const TensorVector&)> condition,
                        absl::FunctionRef<TensorVector(const TensorVector&)> body, TensorList state) {
  const char* const op = "while_loop";
  const Traced test = lazy::trace(
      op, state, [&](const TensorVector& now) { return TensorVector{as_condition(op, condition(now))}; });
  const Traced step = lazy::trace(op, state, [&](const TensorVector& now) {
    const TensorVector next = body(now);
    if (next.size() != state.size())
      fail("%s: the body gives %d tensors for a state of %d", op, next.size(), state.size());
    for (size_t i = 0; i < next.size(); ++i) {
      if (next[i].dtype() == state[i].dtype() && next[i].sym_sizes() == state[i].sym_sizes()) continue;
      fail("%s: the body turns state %d from %s into %s", op, i, type_string(state[i]), type_string(next[i]));
    }
    return next;
  });
  return record_with_functions(kWhile, state, test, step);
}

TensorVector cond(const Tensor& condition, absl::FunctionRef<TensorVector(const TensorVector&)> if_true,
                  absl::FunctionRef<TensorVector(const TensorVector&)> if_false, TensorList operands) {
  TensorVector own = operands.vec();
  own.push_back(as_condition("cond", condition));
  const Traced first = lazy::trace("cond", operands, if_true);
  return record_with_functions(kCond, own, first, lazy::trace("cond", operands, if_false));
}

GraphFunction::GraphFunction(ir::GraphPtr graph)
    : graph_(std::move(graph)), body_(intern(graph_)), holds_check_(holds_check(*graph_)) {}

TensorVector GraphFunction::operator()(TensorList arguments) const {
  const absl::InlinedVector<Operand, 8> operands(arguments.begin(), arguments.end());
  return record_several(kCall.choose(holds_check_), {.operands = operands, .bodies = {body_}});
}

GraphFunction load(const std::string& path) { return GraphFunction(value_or_fail("load", read_graph(path))); }

}  // namespace lazuli
