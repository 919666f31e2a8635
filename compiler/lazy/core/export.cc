// A function given to compile(), as a closed graph: what it captured becomes constants.
#include "lazuli/compiler/lazy/core/export.h"

#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/compiler/lazy/fail.h"

namespace lazuli::lazy {
namespace {

constexpr char kExport[] = "export_to";

// A traced function. Its graph's parameters are the arguments, the captures, the seeds and the data.
struct TracedFunction {
  ir::GraphPtr graph;
  std::vector<StorageRef> captures;
  NodeRefs data;
  std::vector<ir::Requirement> requirements;
};

// The new values of the written arguments follow the results, and update those arguments.
TracedFunction trace_function(const FlatArguments& arguments, std::span<const Sizes> shapes,
                              FlatFunction function) {
  Trace trace(kExport);
  NodeRefs outputs;
  {
    std::vector<Tensor> stand_ins;
    for (const Operand& operand : arguments.operands) {
      const Sizes shape = shapes.empty() ? operand.sizes().copy() : shapes[stand_ins.size()];
      stand_ins.push_back(trace.add_argument(operand.dtype(), shape));
    }
    for (const Tensor& result : function(stand_ins)) outputs.push_back(read(result));
  }
  TracedFunction traced;
  Ints next_values;
  for (const Trace::Input& input : trace.inputs()) {
    if (input.outside && input.was_written())
      fail("%s: the function writes to a tensor that it captured; pass that tensor as an argument", kExport);
    if (input.outside) traced.captures.push_back(input.outside);
    next_values.push_back(input.was_written() ? std::ssize(outputs) : -1);
    if (input.was_written()) outputs.push_back(input.inside->load_own());
  }
  Trace::Result result = trace.finish(outputs, /*donates_written_inputs=*/true);
  traced.data = std::move(result.data);
  for (const ir::Index& slack : trace.slacks())
    traced.requirements.push_back({slack, "the function needs " + slack.to_string() + " >= 0"});

  std::vector<ir::Parameter> parameters(result.graph->parameters().begin(), result.graph->parameters().end());
  for (size_t i = 0; i < next_values.size(); ++i) parameters[i].next_value = static_cast<int>(next_values[i]);
  for (size_t i = 0; i < trace.draws().size(); ++i)
    parameters[next_values.size() + i].name = "seed" + std::to_string(i);
  const std::span<const ir::Output> results = result.graph->outputs();
  traced.graph =
      value_or_fail(kExport, ir::Graph::make(std::move(parameters), {results.begin(), results.end()}));
  return traced;
}

}  // namespace

void export_function(const ExportOptions& options, const FlatArguments& arguments,
                     std::span<const Sizes> shapes, FlatFunction function) {
  if (is_tracing()) fail("%s cannot be called inside a function that is being recorded", kExport);
  const TracedFunction traced = trace_function(arguments, shapes, function);
  std::map<int64_t, Array> weights;
  int64_t position = std::ssize(arguments.operands);
  for (const StorageRef& storage : traced.captures)
    weights[position++] = TensorState::holding(storage->load()).to_array();
  position = std::ssize(traced.graph->parameters()) - std::ssize(traced.data);
  for (const NodeRef& data : traced.data) weights[position++] = TensorState::holding(data).to_array();

  const ir::GraphPtr graph = value_or_fail(kExport, with_weights(*traced.graph, weights));
  const absl::Status status = export_graph(*graph, options, traced.requirements);
  if (!status.ok()) fail("%s: %s", kExport, status.message());
}

}  // namespace lazuli::lazy
