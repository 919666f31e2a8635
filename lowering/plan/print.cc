#include "lazuli/lowering/plan/print.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

namespace lazuli::plan {
namespace {

using absl::StrAppend;
using absl::StrCat;
using Home = BufferInfo::Home;

std::string type_text(DType dtype, int width) {
  return StrCat(std::string(name_of(dtype)), width > 1 ? StrCat("x", width) : "");
}

class KernelPrinter {
 public:
  enum class Addresses : uint8_t { kAbsolute, kFromOrigin };

  KernelPrinter(const Workspace& workspace, const Kernel& kernel, Addresses addresses)
      : workspace_(workspace), addresses_(addresses) {
    const std::string task = text(kernel.task);
    line(StrCat(kernel.is_parallel ? "parallel " : "", "for ", task, " in 0 .. ", text(kernel.tasks)));
    print(kernel.body);
  }

  KernelListing listing;

 private:
  void line(const std::string& content) {
    StrAppend(&listing.text, std::string(2 * depth_, ' '), content, "\n");
  }

  template <typename T>
  static int64_t place_in(std::vector<T>& list, const T& item) {
    const int64_t place = std::ranges::find(list, item) - list.begin();
    if (place == std::ssize(list)) list.push_back(item);
    return place;
  }

  // An argument's origin is set where it is first named.
  int64_t argument_number(BufferId buffer, int64_t origin) {
    const int64_t number = place_in(listing.arguments, buffer);
    if (number == std::ssize(listing.origins)) listing.origins.push_back(origin);
    return number;
  }

  std::string buffer_name(BufferId buffer) {
    const BufferInfo& info = workspace_.buffers[buffer];
    if (info.home != Home::kScratch) return StrCat("arg", argument_number(buffer, 0));
    const size_t known = listing.scratch.size();
    const std::string name = StrCat("scratch", place_in(listing.scratch, buffer));
    if (listing.scratch.size() == known) return name;
    const std::string where = info.host >= 0 ? StrCat(" in ", buffer_name(info.host)) : "";
    line(StrCat(name, ": ", type_text(info.dtype, 1), "[", text(info.elements), "]", where));
    return name;
  }

  std::string leaf_name(const Atom& leaf) {
    if (leaf.kind == Atom::Kind::kSymbol) {
      place_in(listing.symbols, Index::symbol(leaf.name, leaf.first.constant(), leaf.second.constant()));
      return leaf.name;
    }
    if (is_data(leaf)) return name(workspace_.exprs.data_of(leaf));
    if (is_lane(leaf)) return StrCat("lanes(", text(lane_count(leaf)), " of ", lane_width(leaf), ")");
    return StrCat("i", variables_.try_emplace(leaf.id, variables_.size()).first->second);
  }

  std::string text(const Index& index) {
    return index.to_string([&](const Atom& leaf) { return leaf_name(leaf); });
  }

  std::string element(BufferId buffer, const Index& address) {
    const bool is_moved =
        addresses_ == Addresses::kFromOrigin && workspace_.buffers[buffer].home != Home::kScratch;
    const int64_t number = is_moved ? argument_number(buffer, address.constant()) : 0;
    const int64_t origin = is_moved ? listing.origins[number] : 0;
    const std::string base = buffer_name(buffer);
    const bool is_gathered = !lane_stride(workspace_.exprs, address);
    return StrCat(base, "[", text(address - origin), "]", is_gathered ? lane_bits(address) : "");
  }

  static const char* lane_bits(const Index& index) {
    return fits_32_bits(index) ? " in i32 lanes" : " in i64 lanes";
  }

  std::string names(const ExprList& list) {
    return absl::StrJoin(list, ", ", [&](std::string* out, ExprRef expr) { *out += name(expr); });
  }

  std::string definition(const Expr& expr) {
    switch (expr.kind) {
      case Expr::Kind::kGuard:
        return StrCat(text(expr.index), " >= 0");
      case Expr::Kind::kLaneMask:
        return StrCat("mask ", text(expr.index));
      case Expr::Kind::kLoad:
        return element(expr.buffer(), expr.index);
      case Expr::Kind::kMaskedLoad:
        return StrCat(element(expr.buffer(), expr.index), " where ", names({expr.operands.back()}));
      case Expr::Kind::kApply:
        return StrCat(std::string(ir::info(expr.op).name), " ", names(expr.operands));
      case Expr::Kind::kShuffle:
        return StrCat("shuffle ", names(expr.operands), " of ", expr.number, " [",
                      absl::StrJoin(expr.mask, " "), "]");
      default:
        return StrCat(text(expr.index), expr.width > 1 ? lane_bits(expr.index) : "");
    }
  }

  // Prints the expression's definition if this is its first use.
  std::string name(ExprRef expr) {
    if (expr->kind == Expr::Kind::kConstant) {
      const bool is_nan = expr->constant.to_double() != expr->constant.to_double();
      return StrCat(expr->constant.to_string(), is_nan ? StrCat("#", expr->constant.bits()) : "", ":",
                    type_text(expr->dtype, 1));
    }
    if (!values_.contains(expr)) {
      const std::string content = expr->kind == Expr::Kind::kRegister ? "" : definition(*expr);
      values_.emplace(expr, values_.size());
      listing.size += expr->kind == Expr::Kind::kApply ? std::max(ir::info(expr->op).cost, 1) : 2;
      if (!content.empty())
        line(StrCat("%", values_.at(expr), ": ", type_text(expr->dtype, expr->width), " = ", content));
    }
    return StrCat("%", values_.at(expr));
  }

  void print(const Statements& statements) {
    ++depth_;
    for (const Statement& statement : statements) {
      std::visit([&](const auto& specific) { print(specific); }, statement);
    }
    --depth_;
  }

  void print(const For& loop) {
    ExprList inside, after, initial, next;
    for (const Carried& carried : loop.carried) {
      inside.push_back(carried.inside);
      after.push_back(carried.after);
      initial.push_back(carried.initial);
      next.push_back(carried.next);
    }
    std::string header = StrCat("for ", text(loop.variable));
    StrAppend(&header, " in ", text(loop.begin));
    StrAppend(&header, " .. ", text(loop.end), loop.step == 1 ? "" : StrCat(" by ", loop.step));
    if (!inside.empty()) StrAppend(&header, " with ", names(inside));
    if (!inside.empty()) StrAppend(&header, " = ", names(initial));
    for (const BufferId buffer : loop.kept) StrAppend(&header, ", keeping ", buffer_name(buffer));
    line(header);
    listing.size += 8;
    print(loop.body);
    if (inside.empty()) return;
    ++depth_;
    line(StrCat("yield ", names(next)));
    --depth_;
    line(StrCat("giving ", names(after)));
  }

  void print(const If& branch) {
    line(StrCat("if ", name(branch.condition)));
    print(branch.body);
  }

  void print(const Store& store) {
    for (const Write& write : store.writes) name(write.value);
    for (const Write& write : store.writes)
      line(StrCat(element(write.buffer, write.address), " = ", name(write.value)));
    listing.size += 2 * std::ssize(store.writes);
  }

  void print(const Prefetch& hint) { line(StrCat("prefetch ", element(hint.buffer, hint.address))); }

  void print(const SortRow& sort) {
    std::string content = StrCat("sort ", type_text(workspace_.buffers[sort.keys].dtype, 1));
    for (const BufferId buffer : {sort.keys, sort.positions, sort.scratch})
      StrAppend(&content, " ", buffer_name(buffer));
    StrAppend(&content, " row ", text(sort.row));
    StrAppend(&content, ", the least ", text(sort.count));
    line(StrCat(content, " of ", text(sort.length)));
  }

  const Workspace& workspace_;
  Addresses addresses_;
  size_t depth_ = 1;
  absl::flat_hash_map<VariableId, size_t> variables_;
  absl::flat_hash_map<ExprRef, size_t> values_;
};

std::string buffer_list(std::span<const BufferId> buffers) {
  return absl::StrJoin(buffers, ", ", [](std::string* out, BufferId buffer) { StrAppend(out, "b", buffer); });
}

void append_argument(std::string* out, const Step::Argument& argument) {
  StrAppend(out, "b", argument.buffer);
  if (argument.shift != 0) StrAppend(out, argument.shift < 0 ? " - " : " + ", std::abs(argument.shift));
}

void print_block(const Block& block, const std::string& indent, std::vector<bool>& used, std::string& out) {
  for (const Step& step : block.steps) {
    for (const Step::Argument& argument : step.arguments) used[argument.buffer] = true;
    for (const BufferId buffer : step.operands) used[buffer] = true;
    if (step.kind == Step::Kind::kCheck) {
      StrAppend(&out, indent, "check ", buffer_list(step.operands), " \"", absl::CEscape(step.message),
                "\"\n");
    } else if (step.blocks.empty()) {
      StrAppend(&out, indent, "call kernel", step.number, "(",
                absl::StrJoin(step.arguments, ", ", append_argument), ")\n");
    }
    for (size_t i = 0; i < step.blocks.size(); ++i) {
      const std::string title = step.kind == Step::Kind::kCase
                                    ? StrCat("case b", step.operands.front(), " is ", i)
                                : i == 0 ? StrCat("while ", buffer_list(step.blocks[i].results))
                                         : "do";
      StrAppend(&out, indent, title, "\n");
      print_block(step.blocks[i], indent + "  ", used, out);
      for (const auto& [current, next] : step.blocks[i].swaps)
        StrAppend(&out, indent, "  swap b", current, ", b", next, "\n");
    }
  }
}

std::string home_text(const BufferInfo& buffer) {
  if (buffer.host >= 0) return StrCat("in b", buffer.host);
  if (buffer.home == Home::kInput) return StrCat("input ", buffer.number);
  if (buffer.home == Home::kOutput) return StrCat("output ", buffer.number);
  if (buffer.home == Home::kTemporary) return StrCat("arena + ", buffer.offset.to_string());
  return buffer.home == Home::kLocal ? "stack" : "constant";
}

}  // namespace

KernelListing list_kernel(const Workspace& workspace, const Kernel& kernel) {
  return KernelPrinter(workspace, kernel, KernelPrinter::Addresses::kFromOrigin).listing;
}

std::string print(const Plan& plan) {
  std::string out;
  for (size_t number = 0; number < plan.kernels.size(); ++number) {
    const Kernel& kernel = plan.kernels[number];
    StrAppend(&out, "kernel", number, ", about ", kernel.cycles.to_string(), " cycles\n");
    for (const std::string& note : kernel.notes) StrAppend(&out, "  # ", note, "\n");
    for (size_t i = 0; i < kernel.scratch.size(); ++i) {
      StrAppend(&out, "  # scratch", i, " holds ", plan.workspace.buffers[kernel.scratch[i].first].reason,
                "\n");
    }
    StrAppend(&out, KernelPrinter(plan.workspace, kernel, KernelPrinter::Addresses::kAbsolute).listing.text,
              "\n");
  }
  std::vector<bool> used(plan.workspace.buffers.size());
  std::string steps;
  print_block(plan.main, "  ", used, steps);
  StrAppend(&out, "program, with ", plan.arena_bytes.to_string(), " bytes of arena and ",
            plan.scratch_bytes.to_string(), " of scratch for each thread\n");
  for (size_t id = 0; id < used.size(); ++id) {
    const BufferInfo& buffer = plan.workspace.buffers[id];
    if (!used[id]) continue;
    StrAppend(&out, "  b", id, ": ", type_text(buffer.dtype, 1), "[", buffer.elements.to_string(), "] ",
              home_text(buffer));
    StrAppend(&out, buffer.reason.empty() ? "" : "  # ", buffer.reason, "\n");
  }
  return StrCat(out, steps, "  return ", buffer_list(plan.main.results), "\n");
}

}  // namespace lazuli::plan
