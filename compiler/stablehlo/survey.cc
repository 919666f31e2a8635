#include "lazuli/compiler/stablehlo/survey.h"

#include <algorithm>
#include <map>

#include "lazuli/compiler/stablehlo/rule.h"

namespace lazuli::stablehlo {
namespace {

constexpr int64_t kMaxOperations = 2'000'000;
// Of calls and regions together. The translation recurses this deep.
constexpr int64_t kMaxDepth = 200;

// Of a region or function with its calls inlined.
struct Extent {
  int64_t operations = 0;
  int64_t depth = 0;
};

// Empty if the op calls nothing. Only a composite that has no rule of its own runs its decomposition.
const std::string& callee_of(const Operation& op, const Rule& rule) {
  if (rule.name == "composite") return op.text("decomposition");
  return op.text(rule.name == "func.call" ? "callee" : "called_computations");
}

class Survey {
 public:
  Survey(const Source& source, const Module& module) : source_(source), module_(module) {}

  absl::Status run(const Function& main) {
    note_types(main, main.body.arguments, main.position, "an argument of @" + main.name);
    LAZULI_RETURN_IF_ERROR(visit(main, main.position, 0).status());
    if (refusals_.empty()) return absl::OkStatus();
    std::string message = source_.file_name() + " uses what Lazuli does not support:";
    for (const auto& [line, refusal] : refusals_) {
      absl::StrAppendFormat(&message, "\n%s:%d: %s", source_.file_name(), line, refusal);
    }
    return absl::UnimplementedError(message);
  }

 private:
  bool note_types(const Function& function, std::span<const ValueId> ids, Position position,
                  const std::string& user) {
    const auto found =
        std::ranges::find_if(ids, [&](ValueId id) { return !function.types[id].unsupported.empty(); });
    if (found == ids.end()) return false;
    refusals_.emplace(position.line,
                      absl::StrCat(user, " with the type ", function.types[*found].unsupported));
    return true;
  }

  absl::StatusOr<Extent> visit(const Function& function, Position caller, int64_t depth) {
    const auto [entry, is_new] = extents_.try_emplace(&function);
    if (!is_new && !entry->second) {
      return source_.error(caller, "@" + function.name + " calls itself, and recursion is not supported");
    }
    if (is_new) {
      LAZULI_ASSIGN_OR_RETURN(entry->second, visit(function, function.body, depth));
    }
    return *entry->second;
  }

  absl::StatusOr<Extent> visit(const Function& function, const Region& region, int64_t depth) {
    Extent extent;
    for (const Operation& op : region.operations) {
      LAZULI_ASSIGN_OR_RETURN(const Extent inner, visit(function, op, depth + 1));
      extent = {extent.operations + inner.operations + 1, std::max(extent.depth, inner.depth + 1)};
      if (extent.operations > kMaxOperations) {
        return source_.error(
            op.position,
            absl::StrFormat("with its calls inlined, the program has more than %d ops", kMaxOperations));
      }
      if (depth + extent.depth > kMaxDepth) return too_deep(op);
    }
    return extent;
  }

  absl::StatusOr<Extent> visit(const Function& function, const Operation& op, int64_t depth) {
    if (depth > kMaxDepth) return too_deep(op);
    const Rule* const rule = find_rule(op);
    if (rule == nullptr) {
      refusals_.emplace(op.position.line, display_name(op));
    } else if (!note_types(function, op.results, op.position, op.name)) {
      note_types(function, op.operands, op.position, op.name);
    }
    Extent extent;
    if (const Function* const callee = rule ? module_.find(callee_of(op, *rule)) : nullptr) {
      LAZULI_ASSIGN_OR_RETURN(extent, visit(*callee, op.position, depth));
    }
    for (const Region& region : op.regions) {
      LAZULI_ASSIGN_OR_RETURN(const Extent inner, visit(function, region, depth));
      extent = {extent.operations + inner.operations, std::max(extent.depth, inner.depth)};
    }
    return extent;
  }

  absl::Status too_deep(const Operation& op) const {
    return source_.error(op.position, absl::StrFormat("calls and regions nest more than %d deep", kMaxDepth));
  }

  const Source& source_;
  const Module& module_;
  std::map<const Function*, std::optional<Extent>> extents_;  // Nothing while a function is being visited.
  std::multimap<int64_t, std::string> refusals_;              // By line.
};

}  // namespace

absl::Status survey(const Source& source, const Module& module, const Function& main) {
  return Survey(source, module).run(main);
}

}  // namespace lazuli::stablehlo
