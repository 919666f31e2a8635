#include "lazuli/lowering/plan/early_loads.h"

#include <algorithm>

#include "lazuli/ir/lists.h"

namespace lazuli::plan {
namespace {

class EarlyLoads {
 public:
  explicit EarlyLoads(const Workspace& workspace) : workspace_(workspace) {}

  // The loads that may leave the statements and `roots`, which are computed after them.
  ExprList leaving(Statements& statements, ExprList roots) const {
    ExprList loads;
    for (Statement& statement : statements) {
      if (auto* branch = std::get_if<If>(&statement)) {
        leaving(branch->body, {});
        roots.push_back(branch->condition);
      } else if (auto* loop = std::get_if<For>(&statement)) {
        std::ranges::copy(leaving(*loop), std::back_inserter(loads));
        for (const Carried& carried : loop->carried) roots.push_back(carried.initial);
        for (const Index& bound : {loop->begin, loop->end}) add_data(bound, roots);
      } else if (const auto* hint = std::get_if<Prefetch>(&statement)) {
        add_data(hint->address, roots);
      } else if (const auto* store = std::get_if<Store>(&statement)) {
        for (const Write& write : store->writes) {
          roots.push_back(write.value);
          add_data(write.address, roots);
        }
      }
    }
    std::ranges::copy_if(post_order(roots), std::back_inserter(loads), [](ExprRef expr) {
      return expr->kind == Expr::Kind::kLoad || expr->kind == Expr::Kind::kMaskedLoad;
    });
    return loads;
  }

 private:
  ExprList leaving(For& loop) const {
    ExprList next;
    for (const Carried& carried : loop.carried) next.push_back(carried.next);
    ExprList loads = leaving(loop.body, std::move(next));
    std::erase_if(loads, [&](ExprRef load) { return load->depends_on(id_of(loop.variable)); });
    if (loads.empty() || surely_less_equal(loop.begin + 1, loop.end)) return loads;
    for (const ExprRef load : loads) {
      if (!ir::contains(loop.kept, load->buffer()) && !is_surely_in_bounds(workspace_, load))
        loop.kept.push_back(load->buffer());
    }
    std::erase_if(loads, [&](ExprRef load) { return ir::contains(loop.kept, load->buffer()); });
    return loads;
  }

  void add_data(const Index& index, ExprList& roots) const {
    std::ranges::copy(workspace_.exprs.data_in(index), std::back_inserter(roots));
  }

  const Workspace& workspace_;
};

}  // namespace

void keep_unsafe_loads_in_loops(const Workspace& workspace, Statements& body) {
  EarlyLoads(workspace).leaving(body, {});
}

}  // namespace lazuli::plan
