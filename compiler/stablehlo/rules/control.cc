// Calls, control flow, tuples, and the ops that do nothing on one device.
#include <algorithm>

#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/library/elements.h"

namespace lazuli::stablehlo {
namespace {

Results pass_on(Call& call) { return call.operands(); }
Results nothing(Call& /*call*/) { return Handles(); }
Results function_call(Call& call) { return call.run_function("callee", call.operands()); }
Results composite(Call& call) { return call.run_function("decomposition", call.operands()); }
Results device_number(Call& call) { return Handles{call.builder().scalar(0, kUInt32)}; }

absl::Status several_devices() { return invalid("it spans several devices; export the program for one"); }

Results collective(Call& call) {
  if (call.integers("replica_groups").size() > 1) return several_devices();
  return call.operands();
}

Results collective_permute(Call& call) {
  const Ints& pairs = call.integers("source_target_pairs");
  // A device that nothing is sent to gets zeros.
  if (pairs.empty()) return Handles{call.builder().full(0, call[0].type())};
  if (pairs != Ints{0, 0}) return several_devices();
  return call.operands();
}

// The region sees one device's shards, so on one device it sees the whole tensors.
Results manual_computation(Call& call) {
  const auto is_whole = [&](ValueId shard, ValueId whole) {
    return std::ranges::equal(call.type_of(shard).tensors, call.type_of(whole).tensors, {},
                              &TensorType::sizes, &TensorType::sizes);
  };
  const Region& body = call.op().regions[0];
  if (!std::ranges::equal(body.arguments, call.op().operands, is_whole) ||
      !std::ranges::equal(body.results, call.op().results, is_whole)) {
    return several_devices();
  }
  return call.run_region(0, call.operands());
}

Results optimization_barrier(Call& call) {
  Handles results;
  for (const Handle& x : call.operands()) results.push_back(barrier(x));
  return results;
}

Results get_tuple_element(Call& call) {
  const int64_t index = call.integer("index");
  if (call.op().operands.size() != 1 || index < 0 ||
      index >= std::ssize(call.operand_type(0).element_starts) - 1) {
    return invalid("its operand must be a tuple with an element %d", index);
  }
  const Ints& starts = call.operand_type(0).element_starts;
  return call.range(starts[index], starts[index + 1] - starts[index]);
}

Results while_loop(Call& call) {
  const auto condition = [&](const Handles& state) {
    const Handles results = call.run_region(0, state);
    if (results.size() != 1) refuse(invalid("its condition must return one value"));
    return results[0];
  };
  return ir::while_loop(call.operands(), condition,
                        [&](const Handles& state) { return call.run_region(1, state, /*models=*/state); });
}

Results branches(Call& call, const Handle& index) {
  Handles first_results;
  std::vector<ir::Branch> branches;
  for (size_t i = 0; i < call.op().regions.size(); ++i) {
    branches.emplace_back([&, i] {
      Handles results = call.run_region(i, {}, /*models=*/first_results);
      if (i == 0) first_results = results;
      return results;
    });
  }
  return call.op().results.empty() ? Handles() : switch_case(index, branches);
}

Results if_else(Call& call) {
  if (call[0].dtype() != kBool) return invalid("its condition must be a bool, but is %s", call[0].type());
  return branches(call, convert(~call[0], kInt32));
}

Results switch_case(Call& call) { return branches(call, call[0]); }

Results map(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const ir::GraphPtr function, call.scalar_function());
  return map_elements(*function, call.alike(0, call.size()));
}

Results shape_assertion(Call& call) {
  call.translator().assert_sizes(call[0], call.text("error_message"), call.range(1, call.size() - 1));
  return Handles();
}

constexpr Rule kControlRules[] = {
    {"func.call", function_call, at_least(0)},
    {"composite", composite, at_least(0)},
    {"while", while_loop, at_least(0), 2},
    {"if", if_else, 1, 2},
    {"case", switch_case, 1, at_least(1)},
    {"map", map, at_least(1), 1},
    {"optimization_barrier", optimization_barrier, at_least(0)},
    {"@shape_assertion", shape_assertion, at_least(1)},
    {"tuple", pass_on, at_least(0)},
    {"get_tuple_element", get_tuple_element, at_least(0)},
    {"after_all", nothing, 0},
    {"create_token", nothing, 0},
    {"partition_id", device_number, 0},
    {"replica_id", device_number, 0},
    {"all_gather", collective, at_least(1)},
    {"all_reduce", collective, at_least(1), 1},
    {"all_to_all", collective, at_least(1)},
    {"collective_permute", collective_permute, 1},
    {"reduce_scatter", collective, 1, 1},
    {"sdy.manual_computation", manual_computation, at_least(0), 1},
    {"sdy.reshard", pass_on, 1},
    {"sdy.sharding_constraint", pass_on, 1},
    {"sdy.sharding_group", nothing, 1},
    {"@Sharding", pass_on, 1},
    {"@SPMDFullToShardShape", pass_on, 1},
    {"@SPMDShardToFullShape", pass_on, 1},
    {"@LayoutConstraint", pass_on, 1},
    {"@annotate_device_placement", pass_on, 1},
    {"@xla.sdy.FuncResultSharding", pass_on, 1},
};

}  // namespace

std::span<const Rule> control_rules() { return kControlRules; }

}  // namespace lazuli::stablehlo
