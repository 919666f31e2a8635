// From a graph to its steps: the passes over one block, in the order in which they run.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// What a block is given.
struct BlockInputs {
  std::vector<BufferId> parameters;
  absl::flat_hash_set<BufferId> writable;  // The parameters that it may overwrite.
  // For each result, the parameter that it should replace, or -1.
  std::vector<BufferId> replaced;
  bool is_loop_body = false;  // Then results replace no other parameters.
  BufferId first_local = 0;   // Buffers from this one on are the block's own.

  bool may_overwrite(const Workspace& workspace, BufferId buffer) const {
    if (workspace.buffers[buffer].home == BufferInfo::Home::kConstant) return false;
    return buffer >= first_local || writable.contains(buffer);
  }
};

// Runs all the passes below.
Block lower_block(Workspace& workspace, const ir::Graph& graph, BlockInputs inputs);

// A step for each stored node.
Block form_steps(Workspace& workspace, const ir::Graph& graph, const BlockInputs& inputs);
// Lets several threads share a scatter into a small target.
void privatize_scatters(Workspace& workspace, Block& block);

// Copies the operands that a contraction would read badly, and merges the loops of reductions.
void straighten_operands(Workspace& workspace, Block& block);

// Splits reductions that are too long for one thread, or for one running sum.
void split_long_reductions(Workspace& workspace, Block& block);
// Checks go first, and a buffer's readers go before what overwrites it.
void order_steps(Workspace& workspace, Block& block, const BlockInputs& inputs);
// Lets each update write its base in place, or else copies the least that makes it safe.
void resolve_seeds(Workspace& workspace, Block& block, const BlockInputs& inputs);
// Copies the rows and columns that keep a masked map from overwriting its operand.
void detach_small_reads(Workspace& workspace, Block& block, const BlockInputs& inputs);
// Joins stages of one shape into one loop body, and then stages that share outer loops into one kernel.
void group_stages(Workspace& workspace, Block& block);
// Keeps values that never leave a kernel in scratch, and writes results over operands that die.
void reuse_operands(Workspace& workspace, Block& block, const BlockInputs& inputs);

// Makes the block leave each result in its destination, copying those that cannot be computed there.
void place_results(Workspace& workspace, Block& block, std::span<const BufferId> destinations,
                   BufferId first_local, bool may_swap);

}  // namespace lazuli::plan
