// Which buffers of a block live in the memory of others.
#include <algorithm>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/masked_ranges.h"
#include "lazuli/lowering/plan/slabs.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Home = BufferInfo::Home;

// Whether no point of the kernel reads an element of `buffer` after `write` has stored to its place.
bool reads_precede_write(const Workspace& workspace, const Step& kernel, size_t writer, const Write& write,
                         BufferId buffer) {
  for (size_t i = 0; i < kernel.stages.size(); ++i) {
    for (const ExprRef load : kernel.stages[i].subexpressions(workspace.exprs, Expr::Kind::kLoad)) {
      if (load->number != buffer) continue;
      if (i > writer || (i == writer && load->index != write.address)) return false;
      const bool shares_slab = kernel.stages[writer].is_row_major() &&
                               stays_in_slab(workspace, kernel.stages[i], kernel.shared_loops, load);
      if (i < writer && !shares_slab) return false;
    }
  }
  return true;
}

class OperandReuse {
 public:
  OperandReuse(Workspace& workspace, const Block& block, const BlockInputs& inputs)
      : workspace_(workspace),
        block_(block),
        inputs_(inputs),
        last_read_(last_reads(workspace.exprs, block)) {}

  void visit(size_t place) {
    const Step& kernel = block_.steps[place];
    if (!kernel.seeds.empty() || kernel.bytes_copied != 0) return;
    for (size_t i = 0; i < kernel.stages.size(); ++i) {
      for (const Write& write : kernel.stages[i].writes) {
        BufferInfo& written = workspace_.buffers[write.buffer];
        const auto last = last_read_.find(write.buffer);
        if (last != last_read_.end() && last->second == place) written.home = Home::kScratch;
        for (const BufferId buffer : candidates(kernel.stages[i], write)) {
          if (last_read_.at(buffer) != place || !fits(written, buffer)) continue;
          if (!reads_precede_write(workspace_, kernel, i, write, buffer) || !taken_.insert(buffer).second)
            continue;
          written.host = buffer;
          break;
        }
      }
    }
  }

 private:
  bool fits(const BufferInfo& written, BufferId buffer) const {
    const BufferInfo& old = workspace_.buffers[buffer];
    return inputs_.may_overwrite(workspace_, buffer) && old.dtype == written.dtype &&
           old.elements == written.elements &&
           (old.home == Home::kScratch) == (written.home == Home::kScratch);
  }

  // The buffers that the stage reads, the one that `write` should replace first.
  std::vector<BufferId> candidates(const Stage& stage, const Write& write) const {
    const size_t result = ir::position_of(block_.results, write.buffer);
    const BufferId kept = buffer_kept_by_mask(workspace_.exprs, stage, write);
    const BufferId replaced = result < inputs_.replaced.size() ? inputs_.replaced[result] : -1;
    std::vector<BufferId> buffers;
    for (const ExprRef load : stage.subexpressions(workspace_.exprs, Expr::Kind::kLoad)) {
      const BufferId buffer = load->buffer();
      const BufferId owner = workspace_.owner(buffer);
      const bool is_unclaimed = replaced < 0 && owner >= inputs_.first_local;
      if (owner == replaced || (replaced < 0 && buffer == kept)) {
        buffers.insert(buffers.begin(), buffer);
      } else if (is_unclaimed || !inputs_.is_loop_body) {
        buffers.push_back(buffer);
      }
    }
    return buffers;
  }

  Workspace& workspace_;
  const Block& block_;
  const BlockInputs& inputs_;
  absl::flat_hash_map<BufferId, size_t> last_read_;
  absl::flat_hash_set<BufferId> taken_;
};

}  // namespace

void reuse_operands(Workspace& workspace, Block& block, const BlockInputs& inputs) {
  OperandReuse reuse(workspace, block, inputs);
  for (size_t place = 0; place < block.steps.size(); ++place) reuse.visit(place);
}

void place_results(Workspace& workspace, Block& block, std::span<const BufferId> destinations,
                   BufferId first_local, bool may_swap) {
  // By owner: the first step to write its memory, and the first that no longer needs it.
  absl::flat_hash_map<BufferId, size_t> born;
  absl::flat_hash_map<BufferId, size_t> free_from;
  for (size_t i = 0; i < block.steps.size(); ++i) {
    for (const BufferId buffer : block.steps[i].needs(workspace.exprs))
      free_from[workspace.owner(buffer)] = i + 1;
    for (const BufferId buffer : block.steps[i].writes()) {
      born.emplace(workspace.owner(buffer), i);
      free_from[workspace.owner(buffer)] = i + 1;
    }
  }
  for (const BufferId result : block.results) free_from[workspace.owner(result)] = SIZE_MAX;

  std::vector<Step> copies;
  for (size_t i = 0; i < destinations.size(); ++i) {
    const BufferId destination = destinations[i];
    BufferId source = block.results[i];
    const BufferId owner = workspace.owner(source);
    if (source == destination || owner == destination || workspace.buffers[source].elements == 0) continue;
    const bool is_unclaimed = owner >= first_local && born.contains(owner);
    if (is_unclaimed && free_from[destination] <= born[owner]) {
      workspace.buffers[owner].host = destination;
      continue;
    }
    if (is_unclaimed && may_swap &&
        estimate(workspace.buffers[owner].bytes()) >= tuning::kFewestSwappedBytes) {
      block.swaps.emplace_back(destination, owner);
      born.erase(owner);
      continue;
    }
    if (ir::contains(destinations, owner)) {  // Another copy may overwrite it first.
      const BufferInfo info = workspace.buffers[source];
      source = workspace.new_buffer(info.dtype, info.elements, "a loop exchanges its state");
      block.steps.push_back(copy_step(workspace, block.results[i], source));
    }
    copies.push_back(copy_step(workspace, source, destination));
  }
  std::ranges::move(copies, std::back_inserter(block.steps));
  block.results.assign(destinations.begin(), destinations.end());
}

}  // namespace lazuli::plan
