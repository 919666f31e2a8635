#include "lazuli/compiler/lazy/core/evaluate.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <condition_variable>

#include "lazuli/compiler/lazy/core/failure.h"
#include "lazuli/compiler/lazy/core/liveness.h"
#include "lazuli/compiler/lazy/core/pieces.h"
#include "lazuli/compiler/lazy/core/program_cache.h"
#include "lazuli/compiler/lazy/fail.h"
#include "lazuli/runtime/machine.h"

namespace lazuli::lazy {
namespace {

std::condition_variable& run_ended() {
  static auto* const condition = new std::condition_variable;
  return *condition;
}

// What a failed run leaves to sort out.
struct Aftermath {
  absl::Status status;
  bool can_never_fit;
  NodeRefs lost;     // Inputs that were overwritten.
  NodeRefs checked;  // The nodes with checks, operands first.
};

// One thread's evaluations. It keeps its memory, so that a warm one allocates only its results.
class Evaluator {
 public:
  // Runs nothing if the graph is cut: see take_pieces().
  std::optional<Aftermath> run(ArrayRef<NodeRef> roots, Purpose purpose, Stores stores) {
    const absl::Cleanup finish = [this] { end_run(); };
    prepare(roots, purpose, stores);
    if (outputs_.empty()) return std::nullopt;

    const ExecutablePtr executable = ProgramCache::shared().find_or_compile(structure_, numbers_, symbols_);
    for (int64_t& symbol : symbols_) addresses_.push_back(&symbol);
    results_.resize(outputs_.size());
    if (const std::unique_ptr<RunFailure> failure =
            executable->run_unchecked(addresses_, symbols_, results_)) {
      Aftermath aftermath{
          .status = failure->status, .can_never_fit = failure->can_never_fit, .checked = std::move(checked_)};
      for (const int input : failure->overwritten_inputs) aftermath.lost.push_back(inputs_[input]);
      return aftermath;
    }
    const std::vector<int>& reused_inputs = executable->info().reused_inputs;
    for (size_t i = 0; i < results_.size(); ++i) {
      if (!results_[i]) results_[i] = std::move(inputs_[reused_inputs[i]]->buffer);
    }
    has_results_ = true;
    return std::nullopt;
  }

  std::vector<NodeRefs> take_pieces() { return std::exchange(pieces_, {}); }

 private:
  void prepare(ArrayRef<NodeRef> roots, Purpose purpose, Stores stores) {
    std::unique_lock lock(graph_mutex());
    while (const Node* obstacle = walk_from(roots)) {
      if (obstacle->state() == Node::State::kStandIn) {
        fail(
            "eval: this tensor was made inside a traced function, so it has no value; return it from there "
            "instead");
      }
      if (obstacle->state() == Node::State::kFailed) {
        count_failure();
        throw Error(obstacle->failure->message);
      }
      run_ended().wait(lock);
    }
    if (purpose != Purpose::kBlame) pieces_ = find_pieces(walk_);
    if (!pieces_.empty()) return;
    if (stores == Stores::kLikelyNeeded) add_watchers(walk_, owned_);
    choose_outputs(walk_, purpose, stores);
    encode(walk_, structure_, numbers_);
    claim_nodes();
  }

  const Node* walk_from(ArrayRef<NodeRef> roots) {
    walk_.clear();
    for (const NodeRef& root : roots) {
      if (root->is_filled()) continue;
      if (const Node* obstacle = walk_.add_root(*root)) return obstacle;
    }
    return nullptr;
  }

  // Once the mutex is free, other threads may fill the nodes in between, and so let go of the inputs.
  void claim_nodes() {
    structure_.outputs.clear();
    uint32_t position = 0;
    size_t released_count = 0;
    for (const Visit& visit : walk_.visits()) {
      Node& node = *visit.node;
      if (node.is_filled()) {
        inputs_.emplace_back(node);
        addresses_.push_back(node.data());
      } else if (node.recipe->checks) {
        checked_.emplace_back(node);
      }
      if (visit.is_output) {
        structure_.outputs.push_back(position);
        outputs_.emplace_back(node);
        node.history.is_running = true;
        released_count += node.operands.size();
      }
      ++position;
    }
    // The end of the run must not run out of memory.
    owned_.reserve(owned_.size() + released_count);
  }

  void end_run() {
    if (!outputs_.empty()) {
      const std::scoped_lock lock(graph_mutex());
      for (size_t i = 0; i < outputs_.size(); ++i) {
        outputs_[i]->history.is_running = false;
        if (has_results_) outputs_[i]->fill(std::move(results_[i]), owned_);
      }
      run_ended().notify_all();
    }
    has_results_ = false;
    for (NodeRefs* nodes : {&inputs_, &checked_, &outputs_, &owned_}) nodes->clear();
    addresses_.clear();
    results_.clear();
    structure_.bodies.clear();
  }

  Walk walk_;
  Structure structure_;
  Numbers numbers_;
  Ints symbols_;
  NodeRefs inputs_;
  NodeRefs checked_;
  NodeRefs outputs_;
  NodeRefs owned_;  // To let go of once the mutex is free.
  std::vector<NodeRefs> pieces_;
  std::vector<void*> addresses_;
  std::vector<Buffer> results_;
  bool has_results_ = false;
};

NodeRefs watchers_of(const Node& node) {
  NodeRefs watchers;
  const std::scoped_lock lock(graph_mutex());
  for (Node* watcher = node.first_watcher(); watcher != nullptr; watcher = watcher->next_watcher()) {
    if (NodeRef alive = watcher->try_retain()) watchers.push_back(std::move(alive));
  }
  return watchers;
}

// Marks each node whose own check fails, by running them one at a time.
void blame(const NodeRefs& checked) {
  for (const NodeRef& node : checked) {
    // The results of a node that has several stand in for it.
    const NodeRefs roots = node->recipe->build != nullptr ? NodeRefs{node} : watchers_of(*node);
    try {
      evaluate(roots, Purpose::kBlame);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The node is marked, and the caller reports the first error.
    }
  }
}

// The writes behind the roots that may need a huge value, earliest first. A tensor that is itself too large
// to store gains nothing by going back.
NodeRefs find_risky_writes(ArrayRef<NodeRef> roots) {
  NodeRefs writes;
  const int64_t limit = memory_limit();
  const std::scoped_lock lock(graph_mutex());
  Walk walk;
  for (const NodeRef& root : roots) {
    if (walk.add_root(*root) != nullptr) break;
  }
  for (const Visit& visit : walk.visits()) {
    Node& node = *visit.node;
    if (is_undoable_write(node) && node.can_fail && node.byte_count() <= limit) writes.emplace_back(node);
  }
  return writes;
}

// A write that no memory could ever serve would leave its tensor unreadable for good.
void undo_impossible_writes(ArrayRef<NodeRef> roots, const std::string& message) {
  for (const NodeRef& write : find_risky_writes(roots)) {
    try {
      const auto aftermath = PerThread<Evaluator>::get().run(write, Purpose::kBlame, Stores::kRootsOnly);
      if (aftermath && aftermath->can_never_fit) mark_failed(*write, message);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // It depends on an earlier one, and goes back with it.
    }
  }
}

}  // namespace

void wait_for_runs(ArrayRef<NodeRef> nodes) {
  std::unique_lock lock(graph_mutex());
  for (const NodeRef& node : nodes) run_ended().wait(lock, [&] { return !node->history.is_running; });
}

void evaluate(ArrayRef<NodeRef> roots, Purpose purpose) {
  if (std::ranges::all_of(roots, [](const NodeRef& root) { return root->is_filled(); })) return;
  if (purpose != Purpose::kFlush) count_read();
  Evaluator& evaluator = PerThread<Evaluator>::get();
  std::optional<Aftermath> aftermath = evaluator.run(roots, purpose, Stores::kLikelyNeeded);
  const auto lacks_memory = [&] { return aftermath && absl::IsResourceExhausted(aftermath->status); };
  if (lacks_memory()) {
    aftermath = evaluator.run(roots, purpose, Stores::kRootsOnly);
  }
  if (std::vector<NodeRefs> pieces = evaluator.take_pieces(); !pieces.empty()) {
    // Letting go of a piece's results lets the next one overwrite them.
    for (NodeRefs& piece : pieces) evaluate(std::exchange(piece, {}), purpose);
    return evaluate(roots, purpose);
  }
  if (!aftermath) return;

  const std::string message = (lacks_memory() ? "eval: " : "") + std::string(aftermath->status.message());
  if (purpose != Purpose::kAhead && aftermath->can_never_fit) undo_impossible_writes(roots, message);
  for (const NodeRef& input : aftermath->lost) mark_failed(*input, message);
  if (purpose != Purpose::kAhead && absl::IsOutOfRange(aftermath->status) && !aftermath->checked.empty()) {
    // While blaming, all the checks before the last have passed.
    if (aftermath->checked.size() == 1 || purpose == Purpose::kBlame) {
      mark_failed(*aftermath->checked.back(), message);
    } else {
      blame(aftermath->checked);
    }
  }
  throw Error(message);
}

}  // namespace lazuli::lazy
