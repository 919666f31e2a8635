#pragma once

#include <memory>
#include <span>
#include <string>

#include "lazuli/ir/graph.h"
#include "lazuli/lowering/plan/target.h"
#include "lazuli/runtime/call.h"

namespace lazuli::plan {

struct Plan;

// `symbols` are those that a caller passes, in order: a pass may have removed some from the graph.
std::shared_ptr<Plan> make_plan(const ir::Graph& graph, std::span<const ir::Index> symbols,
                                const Target& target);

const ProgramInfo& info_of(const Plan& plan);
std::string print(const Plan& plan);
// The graph that the plan was made from, with its kernels as clusters, in Graphviz's language.
std::string draw(const Plan& plan, const ir::Graph& graph);

}  // namespace lazuli::plan
