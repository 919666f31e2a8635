// Decides which nodes are stored. It visits readers before what they read, so each node knows every
// position at which it would be computed if it were inlined.
#include "lazuli/lowering/plan/fusion.h"

#include <algorithm>
#include <ranges>

#include "lazuli/lowering/plan/element.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// Expressions are walked recursively.
constexpr int kDeepestExpression = 256;
constexpr size_t kMostRequests = 256;

// Where an inlined node would be computed.
struct Request {
  int stage;  // The place of the stored node that needs it.
  Shape position;
  std::vector<Loop> loops;
  size_t stage_loops;
  Stage::Kind stage_kind;
  int depth;
};

bool has_guards(const ir::Node& node) { return !parts_of(node).empty(); }

bool is_free(const ir::Node& node) {
  const ir::OpKind kind = ir::info(node.op()).kind;
  return kind == ir::OpKind::kSource || node.op() == Op::kCheck ||
         (kind == ir::OpKind::kView && !has_guards(node));
}

bool gathers_rows(const ir::Node& node) {
  if (node.op() != Op::kGather || node.type().rank() < 2) return false;
  const int64_t last = node.type().rank() - 1;
  return node.ints(ir::Attr::kAlong).back() == last && node.type().shape[last] != 1;
}

bool folds_into_index(Op op) {
  return op == Op::kAdd || op == Op::kSub || op == Op::kMul || op == Op::kConvert || op == Op::kSelect ||
         op == Op::kNot || is_comparison(op);
}

class Chooser : ElementBuilder {
 public:
  Chooser(Exprs& exprs, const ir::Graph& graph) : ElementBuilder(exprs), facts_(graph.nodes().size()) {
    for (const ir::NodePtr& node : graph.nodes()) {
      const int place = places_.emplace(node.get(), places_.size()).first->second;
      for (const ir::Value& operand : node->operands()) ++facts(operand).readers;
      for (const ir::Value& target : node->operands().first(target_count(*node))) {
        facts(same_bytes(target)).overwritten_at = place;
      }
    }
    for (const ir::NodePtr& node : graph.nodes()) estimate_cost(*node);
    for (const ir::Output& output : graph.outputs()) {
      demand(output.value, "it is a result");
      result_sizes_.insert(output.value.type().element_count());
    }
    for (const ir::NodePtr& node : std::views::reverse(graph.nodes())) visit(*node);
  }

  StoredNodes stored;

 private:
  struct Facts {
    int readers = 0;
    double cost = 1;             // Of one element, with the operands that only this node reads.
    bool is_positional = false;  // It is integer arithmetic on positions, which folds into an index.
    // It is a reduction loop, or all that becomes of one: storing it costs nothing more.
    bool ends_reduction = false;
    // It is computed from gathered rows, so it can be far larger than its sources.
    bool repeats_rows = false;
    int overwritten_at = INT32_MAX;
    int inlined_ops = 0;
    std::vector<Request> requests;
  };

  Facts& facts(const ir::Node& node) { return facts_[places_.at(&node)]; }
  Facts& facts(const ir::Value& value) { return facts(*value.node); }

  void demand(const ir::Value& value, std::string_view reason) {
    stored.emplace(same_bytes(value).node.get(), reason);
  }

  void estimate_cost(const ir::Node& node) {
    Facts& own = facts(node);
    if (!can_inline(node)) return;
    if (node.op() == Op::kConstant) own.cost = 0;
    const bool is_elementwise = ir::info(node.op()).kind == ir::OpKind::kElementwise;
    const auto is_positional = [&](const ir::Value& operand) {
      return facts(operand).is_positional || (is_comparison(node.op()) && repeats_one_integer(operand));
    };
    const auto only_reads_reduction = [&](const ir::Value& x) {
      return facts(x).ends_reduction && facts(x).readers == 1 &&
             x.type().element_count() == node.type().element_count();
    };
    own.is_positional = (is_free(node) || (is_elementwise && folds_into_index(node.op()))) &&
                        !is_float(node.type().dtype) && std::ranges::all_of(node.operands(), is_positional);
    own.ends_reduction =
        needs_reduction_loop(node) ||
        ((is_elementwise || is_free(node)) && std::ranges::any_of(node.operands(), only_reads_reduction));
    own.repeats_rows =
        gathers_rows(node) ||
        ((is_elementwise || is_free(node)) &&
         std::ranges::any_of(node.operands(), [&](const ir::Value& x) { return facts(x).repeats_rows; }));
    // Stored, a mask of two numbers would no longer show which positions it rules out.
    const auto is_number = [](const ir::Value& x) {
      return x.shape().empty() && x.node->op() == Op::kConstant;
    };
    const bool is_mask = node.op() == Op::kSelect && is_positional(node.operand(0)) &&
                         std::ranges::all_of(node.operands().subspan(1), is_number);
    if (own.is_positional || is_mask || needs_reduction_loop(node) || node.operands().empty()) return;
    const auto operand_cost = [&](const ir::Value& operand) {
      const Facts& known = facts(operand);
      const bool is_shared =
          known.readers > 1 || operand.shape().empty() || node.op() == Op::kExpand || gathers_rows(node);
      return is_shared ? std::min(known.cost, 1.0) : known.cost;
    };
    double cost = 0;
    for (const ir::Value& operand : node.operands()) {
      cost = node.op() == Op::kConcatenate ? std::max(cost, operand_cost(operand))
                                           : cost + operand_cost(operand);
    }
    cost += is_elementwise          ? ir::info(node.op()).cost
            : is_free(node)         ? 0
            : node.op() == Op::kPad ? tuning::kPadCost
                                    : 1;
    own.cost = cost * estimate(reduction_length(node));
  }

  ExprRef read(const ir::Value& value, const Shape& position) override {
    if (value.node->operands().empty() && can_inline(*value.node))
      return element(*value.node, position).front();
    std::vector<Request>& requests = facts(value).requests;
    const bool is_new = std::ranges::none_of(requests, [&](const Request& request) {
      return request.stage == stage_ && request.loops.size() == loops_.size() && request.position == position;
    });
    if (is_new && requests.size() <= kMostRequests) {
      requests.push_back({stage_, position, loops_, stage_loops_, stage_kind_, depth_ + 1});
    }
    const BufferId stand_in = places_.at(value.node.get());
    return exprs_.load(stand_in, value.dtype(), flatten(position, value.shape()));
  }

  bool varies_with(const Request& request, const Loop& loop) const {
    return std::ranges::any_of(request.position,
                               [&](const Index& x) { return exprs_.depends_on(x, loop.id()); });
  }

  // How many iterations in a row give one position: the loop will be split there, and those unrolled.
  int64_t repeats(const Request& request, const Loop& loop) {
    const auto is_affine = [&](const Index& x) { return exprs_.direct_stride_of(x, loop.id()).has_value(); };
    if (std::ranges::all_of(request.position, is_affine)) return 1;
    for (int64_t count = kTinyExtent; count > 1; --count) {
      const Loop within = exprs_.loop(count);
      Rewriter split(exprs_);
      split.bind(loop.id(), exprs_.loop(floor_div(loop.end, count)).variable * count + within.variable);
      const auto varies = [&](const Index& x) { return exprs_.depends_on(split(x), within.id()); };
      if (exact_quotient(loop.end, count) && std::ranges::none_of(request.position, varies)) return count;
    }
    return 1;
  }

  // Inner loops that the position ignores do not repeat the work, nor do unrolled ones.
  double evaluations(const Request& request) {
    double count = 1;
    bool is_hoisted = true;
    for (const Loop& loop : std::views::reverse(request.loops)) {
      const bool varies = varies_with(request, loop);
      is_hoisted = is_hoisted && !varies;
      if (varies || (!is_hoisted && !loop.is_tiny()))
        count *= loop.trips / static_cast<double>(repeats(request, loop));
    }
    return count;
  }

  // Whether it is the larger operand of a contraction, and so computed once, as its panels are packed.
  bool is_packed(const Request& request) const {
    if (request.stage_loops < 2 || request.loops.size() == request.stage_loops) return false;
    const Loop& columns = request.loops[request.stage_loops - 1];
    double uses = 1;
    for (const Loop& loop : request.loops) uses *= varies_with(request, loop) ? 1 : loop.trips;
    return varies_with(request, columns) && varies_with(request, request.loops.back()) &&
           uses <= columns.trips;
  }

  // Whether the reader becomes the reduction's last step, element for element.
  bool is_epilogue(const Request& request) const {
    const auto is_plain = [](const Index& x) {
      const Atom* atom = x.as_atom();
      return x.is_constant() || (atom != nullptr && atom->kind == Atom::Kind::kVariable && !is_data(*atom));
    };
    const auto is_used = [&](const Loop& loop) { return loop.is_tiny() || varies_with(request, loop); };
    const bool is_parallel =
        request.stage_kind == Stage::Kind::kMap || request.stage_kind == Stage::Kind::kUpdate;
    return is_parallel && request.loops.size() == request.stage_loops &&
           std::ranges::all_of(request.position, is_plain) && std::ranges::all_of(request.loops, is_used);
  }

  // Whether the reader's loops can be split at the edges of the node's parts.
  bool can_partition(const ir::Node& node, const Request& request) const {
    for (int64_t d = 0; d < node.type().rank(); ++d) {
      const Index& part = node.operand(0).shape()[d];
      if (part == node.type().shape[d]) continue;
      const auto splits = std::ranges::count_if(request.loops, [&](const Loop& loop) {
        return !loop.is_tiny() && exprs_.depends_on(request.position[d], loop.id());
      });
      const auto reduced = std::span(request.loops).subspan(request.stage_loops);
      const auto is_read = [&](const Loop& loop) {
        return exprs_.depends_on(request.position[d], loop.id());
      };
      if (splits > 1 || std::ranges::any_of(reduced, is_read)) return false;
    }
    return true;
  }

  // A late reader of a small part would keep the whole from being updated in place.
  bool outlives_its_source(const ir::Node& node, const Request& request) {
    if (node.operands().empty()) return false;
    const ir::Value source = same_bytes(node.operand(0));
    return request.stage > facts(source).overwritten_at &&
           estimate(node.type().element_count()) * 4 <= estimate(source.type().element_count());
  }

  static bool runs_scalar(const Request& request) {
    return request.stage_kind == Stage::Kind::kScatter &&
           std::ranges::all_of(request.loops,
                               [](const Loop& loop) { return loop.ordered || loop.is_tiny(); }) &&
           (request.loops.empty() || request.loops.back().trips < tuning::kShortestBatchedScatter);
  }

  // Narrow rows cost more to gather again than to store, and a result of their size has room for them.
  bool fits_in_result(const ir::Node& node) const {
    const ir::Type& type = node.type();
    return type.rank() > 0 && estimate(type.shape.back()) < tuning::kWideRow &&
           result_sizes_.contains(type.element_count());
  }

  // Empty if the node is inlined.
  std::string_view reason_to_store(const ir::Node& node) {
    const Facts& known = facts(node);
    const auto any = [&](auto predicate) { return std::ranges::any_of(known.requests, predicate); };
    if (!can_inline(node)) return "it is computed as a whole";
    if (has_vanishing_part(node)) return "a part of it may be empty";
    if (any([&](const Request& r) { return outlives_its_source(node, r); }))
      return "its source is overwritten";
    if (any([](const Request& r) { return r.depth > kDeepestExpression; })) return "its reader is too deep";
    if (known.requests.size() > kMostRequests) return "it has too many readers";
    if (is_free(node)) return "";
    if (any([&](const Request& r) { return facts_[r.stage].inlined_ops > tuning::kMostOpsInStage; }))
      return "its reader is too large";
    if (known.ends_reduction) {
      return known.requests.size() == 1 && is_epilogue(known.requests.front())
                 ? ""
                 : "it is a reduction that is read again";
    }
    if (has_guards(node) && any([&](const Request& r) { return !can_partition(node, r); })) {
      return "its edges do not split its reader's loops";
    }
    const double elements = estimate(node.type().element_count());
    if (known.cost > tuning::kCostliestScalarWork && elements > tuning::kStageCost && any(runs_scalar))
      return "its reader is not vectorized";
    if (known.requests.size() == 1 && known.cost <= tuning::kCostliestPackedWork &&
        is_packed(known.requests.front()))
      return "";
    double count = 0;
    for (const Request& request : known.requests) count += evaluations(request);
    if (known.repeats_rows && !fits_in_result(node) && known.cost <= tuning::kCostliestRepeatedRow &&
        count <= tuning::kMostRowRepeats * elements)
      return "";
    const double cost_if_stored = elements * (known.cost + tuning::kStoreCost) + count + tuning::kStageCost;
    return count * known.cost > cost_if_stored ? "it is costly and read again" : "";
  }

  void visit(const ir::Node& node) {
    if (node.op() == Op::kCheck) {
      for (const ir::Value& operand : node.operands().subspan(1)) demand(operand, "a check reads it");
    }
    // What a reduction starts from could hold another, and their loops do not nest.
    if (node.op() == Op::kReduce && needs_reduction_loop(node)) {
      for (const ir::Value& initial : node.operands().subspan(node.types().size())) {
        if (!initial.node->operands().empty()) demand(initial, "a reduction starts from it");
      }
    }
    if (!stored.contains(&node)) {
      if (facts(node).requests.empty() && can_inline(node)) return;
      if (const std::string_view reason = reason_to_store(node); !reason.empty())
        stored.emplace(&node, reason);
    }
    const std::vector<Request> requests = std::move(facts(node).requests);
    if (stored.contains(&node)) return visit_stored(node);
    for (const Request& request : requests) {
      stage_ = request.stage;
      depth_ = request.depth;
      loops_ = request.loops;
      stage_loops_ = request.stage_loops;
      stage_kind_ = request.stage_kind;
      if (!is_free(node)) ++facts_[stage_].inlined_ops;
      element(node, request.position);
    }
  }

  void visit_stored(const ir::Node& node) {
    if (node.op() == Op::kParameter || node.op() == Op::kConstant) return;
    if (node.op() == Op::kWhile || node.op() == Op::kCase || node.op() == Op::kSort) {
      for (const ir::Value& operand : node.operands()) demand(operand, "a loop, branch or sort reads it");
      return;
    }
    for (const ir::Value& target : node.operands().first(target_count(node))) demand(target, "it is updated");
    stage_ = places_.at(&node);
    depth_ = 0;
    store(node, std::vector<BufferId>(node.types().size()));
  }

  absl::flat_hash_map<const ir::Node*, int> places_;
  std::vector<Facts> facts_;
  absl::flat_hash_set<Index> result_sizes_;
  int stage_ = 0;
  int depth_ = 0;
};

}  // namespace

ir::Value same_bytes(ir::Value value) {
  const auto keeps_bytes = [](Op op) { return op == Op::kReshape || op == Op::kCheck || op == Op::kBarrier; };
  while (keeps_bytes(value.node->op())) value = ir::Value(value.node->operand(0));
  return value;
}

StoredNodes choose_stored_nodes(const ir::Graph& graph) {
  Exprs trial_exprs;
  return Chooser(trial_exprs, graph).stored;
}

}  // namespace lazuli::plan
