#include "lazuli/lowering/plan/planner.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/memory.h"
#include "lazuli/lowering/plan/print.h"
#include "lazuli/lowering/plan/tasks.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Home = BufferInfo::Home;

class Scheduler {
 public:
  explicit Scheduler(Plan& plan) : plan_(plan), workspace_(plan.workspace) {}

  void schedule(Block& block, int loop_depth) {
    std::erase_if(block.steps,
                  [](const Step& step) { return step.kind == Step::Kind::kKernel && step.stages.empty(); });
    for (Step& step : block.steps) {
      if (step.kind == Step::Kind::kKernel || step.kind == Step::Kind::kSort) add_call(step, loop_depth);
      for (Block& inner : step.blocks)
        schedule(inner, loop_depth + (step.kind == Step::Kind::kWhile ? 1 : 0));
    }
  }

  // Serial kernels stand in the driver while it stays short, those in the deepest loops first. The others
  // go to modules of about equal size, which compile in parallel.
  void assign_modules() {
    std::vector<size_t> order(plan_.kernels.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](size_t k) { return std::pair(-uses_[k].loop_depth, plan_.kernels[k].size); });
    int64_t inlined = 0;
    int64_t outlined = 0;
    std::erase_if(order, [&](size_t k) {
      const int64_t size = plan_.kernels[k].size * uses_[k].calls;
      const bool is_inlined = !plan_.kernels[k].is_parallel &&
                              inlined + size <= tuning::kMostInlinedCode / (uses_[k].loop_depth > 0 ? 1 : 4);
      inlined += is_inlined ? size : 0;
      outlined += is_inlined ? 0 : plan_.kernels[k].size;
      return is_inlined;
    });
    plan_.modules =
        static_cast<int>(std::clamp<int64_t>((inlined + outlined) / tuning::kModuleSize, 1,
                                             std::min(tuning::kMostModules, std::ssize(order) + 1)));
    std::vector<int64_t> sizes(plan_.modules);
    sizes.front() = inlined + 10 * plan_.info.kernel_count;
    std::ranges::stable_sort(order, std::greater(), [&](size_t k) { return plan_.kernels[k].size; });
    for (const size_t k : order) {
      const auto smallest = std::ranges::min_element(sizes);
      *smallest += plan_.kernels[k].size;
      plan_.kernels[k].module = static_cast<int>(smallest - sizes.begin());
    }
  }

 private:
  struct Uses {
    int64_t calls = 0;
    int loop_depth = 0;
    Ints origins;  // Of the first step, whose code they all run.
  };

  void add_call(Step& step, int loop_depth) {
    Kernel kernel = lower_step(workspace_, step);
    KernelListing listing = list_kernel(workspace_, kernel);
    const auto [found, is_new] = numbers_.try_emplace(std::move(listing.text), plan_.kernels.size());
    step.number = static_cast<int>(found->second);

    ++plan_.info.kernel_count;
    const Ints& first_origins = is_new ? listing.origins : uses_[step.number].origins;
    for (size_t i = 0; i < listing.arguments.size(); ++i)
      step.arguments.push_back({listing.arguments[i], listing.origins[i] - first_origins[i]});
    if (is_new) {
      kernel.arguments = std::move(listing.arguments);
      kernel.symbols = std::move(listing.symbols);
      kernel.size = listing.size;
      lay_out_scratch(kernel, listing.scratch);
      plan_.kernels.push_back(std::move(kernel));
      uses_.push_back({.origins = std::move(listing.origins)});
    }
    Uses& uses = uses_[step.number];
    ++uses.calls;
    uses.loop_depth = std::max(uses.loop_depth, loop_depth);
  }

  void lay_out_scratch(Kernel& kernel, std::span<const BufferId> buffers) {
    absl::flat_hash_map<BufferId, Index> offsets;
    Index bytes = 0;
    for (const BufferId buffer : buffers) {
      const auto [found, is_new] = offsets.try_emplace(workspace_.owner(buffer), bytes);
      if (is_new) bytes += padded(workspace_.buffers[buffer].bytes());
      kernel.scratch.emplace_back(buffer, found->second);
    }
    plan_.scratch_bytes = max(plan_.scratch_bytes, bytes);
  }

  Plan& plan_;
  Workspace& workspace_;
  absl::flat_hash_map<std::string, size_t> numbers_;
  std::vector<Uses> uses_;
};

void note_overwritten_inputs(const Workspace& workspace, const Step& step, std::set<int>& overwritten) {
  for (const BufferId buffer : step.writes()) {
    const BufferInfo& owner = workspace.buffers[workspace.owner(buffer)];
    if (owner.home == Home::kInput) overwritten.insert(static_cast<int>(owner.number));
  }
  for (const Block& block : step.blocks) {
    for (const Step& inner : block.steps) note_overwritten_inputs(workspace, inner, overwritten);
  }
}

void number_checks(Plan& plan, Block& block, std::set<int>& overwritten) {
  for (Step& step : block.steps) {
    note_overwritten_inputs(plan.workspace, step, overwritten);
    for (Block& inner : step.blocks) number_checks(plan, inner, overwritten);
    if (step.kind != Step::Kind::kCheck) continue;
    step.number = static_cast<int>(plan.info.checks.size());
    plan.info.checks.push_back({step.message, {overwritten.begin(), overwritten.end()}});
  }
}

BlockInputs declare_inputs(Plan& plan, const ir::Graph& graph) {
  BlockInputs inputs{.replaced = std::vector<BufferId>(graph.outputs().size(), -1)};
  for (const ir::Parameter& parameter : graph.parameters()) {
    const BufferId buffer =
        plan.workspace.new_buffer(parameter.value.dtype(), parameter.value.type().element_count(), "");
    plan.workspace.buffers[buffer].home = Home::kInput;
    plan.workspace.buffers[buffer].number = plan.inputs++;
    inputs.parameters.push_back(buffer);
    if (parameter.donated) inputs.writable.insert(buffer);
    if (parameter.donated && parameter.next_value >= 0) inputs.replaced[parameter.next_value] = buffer;
  }
  return inputs;
}

}  // namespace

std::shared_ptr<Plan> make_plan(const ir::Graph& graph, std::span<const ir::Index> symbols,
                                const Target& target) {
  auto plan = std::make_shared<Plan>();
  plan->workspace.target = target;
  plan->symbols.assign(symbols.begin(), symbols.end());
  const BlockInputs inputs = declare_inputs(*plan, graph);
  plan->main = lower_block(plan->workspace, graph, inputs);
  place_outputs(*plan, inputs.writable);
  assign_arena(*plan, inputs.writable);
  for (const BufferId result : plan->main.results) {
    const BufferInfo& owner = plan->workspace.buffers[plan->workspace.owner(result)];
    plan->info.reused_inputs.push_back(owner.home == Home::kInput ? static_cast<int>(owner.number) : -1);
  }
  std::set<int> overwritten;
  number_checks(*plan, plan->main, overwritten);
  Scheduler scheduler(*plan);
  scheduler.schedule(plan->main, 0);
  scheduler.assign_modules();
  return plan;
}

const ProgramInfo& info_of(const Plan& plan) { return plan.info; }

}  // namespace lazuli::plan
