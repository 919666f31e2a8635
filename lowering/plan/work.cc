#include "lazuli/lowering/plan/work.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {
namespace {

// Gives numbers for sizes that hold symbols, and the variables of outer loops.
class SizeEvaluator {
 public:
  SizeEvaluator(const Plan& plan, std::span<const int64_t> symbols) {
    for (size_t i = 0; i < symbols.size(); ++i) symbols_[plan.symbols[i].as_atom()->name] = symbols[i];
  }

  // The mean over the range of its variables, since the last block of a loop is shorter than the others.
  double operator()(const Index& size) const {
    constexpr int64_t kMostSamples = 1024;
    int64_t samples = 1;
    size.for_each_leaf([&](const ir::AtomPtr& leaf) {
      if (leaf->kind == Atom::Kind::kVariable)
        samples = std::max(samples, std::min(at(leaf->second - leaf->first, 0), kMostSamples - 1) + 1);
    });
    double sum = 0;
    for (int64_t i = 0; i < samples; ++i) sum += std::max<int64_t>(at(size, (i + 0.5) / samples), 0);
    return sum / samples;
  }

 private:
  // With each variable at this share of its range.
  int64_t at(const Index& index, double share) const {
    const auto value_of = [&](const Atom& leaf) {
      if (leaf.kind == Atom::Kind::kSymbol) return symbols_.at(leaf.name);
      const int64_t count = at(leaf.second - leaf.first + 1, share);
      return at(leaf.first, share) + static_cast<int64_t>(share * count);
    };
    return index.evaluate(value_of).value_or(0);
  }

  absl::flat_hash_map<std::string, int64_t> symbols_;
};

int flops_of(Op op) {
  if (op == Op::kConvert || op == Op::kBitcast || op == Op::kBarrier || op == Op::kSelect) return 0;
  return op == Op::kFma ? 2 : 1;
}

std::string fold_name(const char* kind, const Fold& fold) {
  return fold.of_products ? "dot" : absl::StrCat(kind, "_", std::string(name_of(fold.combiner)));
}

class WorkCounter {
 public:
  WorkCounter(Workspace& workspace, const SizeEvaluator& size) : workspace_(workspace), size_(size) {}

  KernelWork count(const Step& step) {
    if (step.kind == Step::Kind::kSort) count_sort(step);
    for (const Stage& stage : step.stages) {
      note_loops(stage);
      // Whole, a stage would be charged for both sides of each edge of a pad or a concatenation.
      for (const Stage& piece : partition(workspace_.exprs, stage)) count_piece(piece);
    }
    if (work_.ops.empty()) note_op("copy");
    add_up_bytes();
    return work_;
  }

 private:
  struct Traffic {
    double read = 0;
    double written = 0;
  };

  void count_sort(const Step& step) {
    note_op("sort");
    work_.loops = absl::StrCat(whole(step.sizes[0]), " over ", whole(step.sizes[1]));
    traffic_[step.operands.front()].read = bytes_of(step.operands.front());
    traffic_[step.results.front()].written = bytes_of(step.results.front());
  }

  void count_piece(const Stage& piece) {
    const ExprList exprs = post_order(piece.roots(workspace_.exprs));
    for (const Loop& loop : piece.loops) extents_[loop.id()] = size_(loop.extent());
    for (const ExprRef expr : exprs) {
      for (const Loop& loop : expr->loops) extents_[loop.id()] = size_(loop.extent());
    }
    for (const ExprRef expr : exprs) count_expr(*expr);
    const bool is_scatter = piece.kind == Stage::Kind::kScatter;
    const double points = size_(extent_of(piece.loops));
    for (const Write& write : piece.writes) {
      const double bytes = points * byte_width(workspace_.buffers[write.buffer].dtype);
      traffic_[write.buffer].written += bytes;
      if (!is_scatter && piece.kind != Stage::Kind::kScan) continue;
      note_op(fold_name(is_scatter ? "scatter" : "scan", piece.fold));
      if (piece.fold.combiner == ir::Combiner::kAssign) continue;
      add_flops(points, write.value->dtype);
      if (is_scatter) traffic_[write.buffer].read += bytes;
    }
  }

  void count_expr(const Expr& expr) {
    // An expression has one value for each point of the loops that it depends on.
    double values = 1;
    for (const VariableId variable : expr.variables) values *= extents_.at(variable);
    if (expr.kind == Expr::Kind::kLoad) {
      traffic_[expr.buffer()].read += values * byte_width(expr.dtype);
      if (!expr.operands.empty()) note_op("gather");
    } else if (expr.kind == Expr::Kind::kApply) {
      note_op(std::string(ir::info(expr.op).name));
      add_flops(values * flops_of(expr.op), expr.dtype);
    } else if (expr.kind == Expr::Kind::kReduce) {
      note_op(fold_name("reduce", expr.fold));
      for (const ExprRef input : expr.inputs())
        add_flops(values * size_(extent_of(expr.loops)), input->dtype);
    }
  }

  void add_flops(double flops, DType dtype) {
    if (is_float(dtype)) work_.flops += flops;
    if (dtype == kFloat64) work_.f64_flops += flops;
  }

  // Accesses may overlap, so a buffer's size limits their sum.
  void add_up_bytes() {
    std::map<BufferId, double> touched;
    for (const auto& [buffer, traffic] : traffic_) {
      if (workspace_.buffers[buffer].home == BufferInfo::Home::kScratch) continue;
      const double read = std::min(traffic.read, bytes_of(buffer));
      const double written = std::min(traffic.written, bytes_of(buffer));
      work_.bytes_read += read;
      work_.bytes_written += written;
      double& most = touched[workspace_.owner(buffer)];
      most = std::max({most, read, written});
    }
    for (const auto& [owner, bytes] : touched) work_.working_set += bytes;
  }

  void note_op(const std::string& name) {
    if (!ir::contains(work_.ops, name)) work_.ops.push_back(name);
  }

  void note_loops(const Stage& stage) {
    std::span<const Loop> longest;
    for (const ExprRef reduction : stage.subexpressions(workspace_.exprs, Expr::Kind::kReduce)) {
      if (trips_of(reduction->loops) > trips_of(longest)) longest = reduction->loops;
    }
    const double points = stage.points() * trips_of(longest);
    if (points <= most_points_) return;
    most_points_ = points;
    work_.loops = absl::StrCat(describe(stage.loops), longest.empty() ? "" : " over " + describe(longest));
  }

  std::string describe(std::span<const Loop> loops) const {
    const auto append = [&](std::string* out, const Loop& loop) {
      absl::StrAppend(out, whole(loop.extent()));
    };
    return loops.empty() ? "1" : absl::StrJoin(loops, "x", append);
  }

  int64_t whole(const Index& size) const { return std::llround(size_(size)); }
  double bytes_of(BufferId buffer) const { return size_(workspace_.buffers[buffer].bytes()); }

  Workspace& workspace_;
  const SizeEvaluator& size_;
  KernelWork work_;
  absl::flat_hash_map<VariableId, double> extents_;
  std::map<BufferId, Traffic> traffic_;
  double most_points_ = -1;
};

// The steps that call one kernel do the same work, so any of them stands for it.
void find_callers(const Block& block, std::vector<const Step*>& callers) {
  for (const Step& step : block.steps) {
    if (step.kind == Step::Kind::kKernel || step.kind == Step::Kind::kSort) callers[step.number] = &step;
    for (const Block& inner : step.blocks) find_callers(inner, callers);
  }
}

}  // namespace

std::vector<KernelWork> count_work(Plan& plan, std::span<const int64_t> symbols) {
  std::vector<const Step*> callers(plan.kernels.size());
  find_callers(plan.main, callers);
  const SizeEvaluator size(plan, symbols);
  std::vector<KernelWork> work;
  work.reserve(callers.size());
  for (const Step* caller : callers) work.push_back(WorkCounter(plan.workspace, size).count(*caller));
  return work;
}

}  // namespace lazuli::plan
