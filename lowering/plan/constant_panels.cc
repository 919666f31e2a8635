#include "lazuli/lowering/plan/constant_panels.h"

#include <algorithm>
#include <numeric>

namespace lazuli::plan {
namespace {

// Copies, in row-major order, the elements at `first` plus each multiple of `strides` below `counts`. Those
// outside the source only pad a last panel or block.
template <typename Element>
void copy_strided(const Array& source, int64_t first, std::span<const int64_t> counts,
                  std::span<const int64_t> strides, Element*& out) {
  const auto* elements = reinterpret_cast<const Element*>(source.buffer.data());
  const int64_t size = source.element_count();
  for (int64_t i = 0, at = first; i < counts.front(); ++i, at += strides.front()) {
    if (counts.size() > 1) {
      copy_strided(source, at, counts.subspan(1), strides.subspan(1), out);
    } else {
      *out++ = at >= 0 && at < size ? elements[at] : Element();
    }
  }
}

std::optional<BufferId> strided_copy(Workspace& workspace, BufferId source, int64_t first, const Ints& counts,
                                     const Ints& strides) {
  const auto key = std::tuple(source, first, counts, strides);
  if (const auto found = workspace.packed_constants.find(key); found != workspace.packed_constants.end())
    return found->second;
  const Array original = workspace.buffers[source].literal;
  absl::StatusOr<Array> copy = Array::allocate(original.dtype, counts);
  if (!copy.ok()) return std::nullopt;
  const auto fill = [&]<typename Element>(Element) {
    auto* out = reinterpret_cast<Element*>(copy->buffer.data());
    copy_strided(original, first, counts, strides, out);
  };
  byte_width(original.dtype) == 8 ? fill(uint64_t()) : fill(uint32_t());
  const BufferId buffer =
      workspace.new_buffer(original.dtype, copy->element_count(), "a constant, in panels");
  workspace.buffers[buffer].home = BufferInfo::Home::kConstant;
  workspace.buffers[buffer].literal = *std::move(copy);
  return workspace.packed_constants[key] = buffer;
}

}  // namespace

bool is_packable_constant(const Workspace& workspace, ExprRef operand) {
  if (operand->kind != Expr::Kind::kLoad || byte_width(operand->dtype) < 4 ||
      workspace.buffers[operand->number].home != BufferInfo::Home::kConstant) {
    return false;
  }
  return std::ranges::all_of(operand->index.terms(), [](const ir::Term& term) {
    const Atom& atom = *term.factors.front();
    return term.factors.size() == 1 && atom.kind == Atom::Kind::kVariable && atom.id < kFirstLane &&
           atom.first == 0 && atom.second.is_constant();
  });
}

std::optional<ConstantPanels> pack_constant(Workspace& workspace, ExprRef operand,
                                            std::span<const Loop> loops, const Loop& across,
                                            std::span<const Loop> rows, int64_t columns) {
  // No turn may straddle two panels.
  if (!is_packable_constant(workspace, operand) || !exact_quotient(across.begin, columns))
    return std::nullopt;
  Ints counts;
  Ints strides;
  const auto stride_along = [&](const Loop& loop) {
    return workspace.exprs.stride_of(operand->index, loop.id())->constant();
  };
  const auto add_dim = [&](const Loop& loop, Index& position) {
    counts.push_back(loop.longest().constant());
    strides.push_back(stride_along(loop));
    position = position * counts.back() + loop.variable;
  };
  ConstantPanels panels{.panel_size = columns};
  for (const Loop& loop : loops) {
    if (loop.id() != across.id() && operand->depends_on(loop.id())) add_dim(loop, panels.start);
  }
  counts.push_back(ceil_div(across.longest(), columns).constant());
  strides.push_back(stride_along(across) * columns);
  panels.start *= counts.back();
  for (const Loop& loop : rows) {
    add_dim(loop, panels.row);
    panels.panel_size *= counts.back();
  }
  panels.start *= panels.panel_size;
  counts.push_back(columns);
  strides.push_back(stride_along(across));
  if (std::ssize(operand->index.terms()) != std::ssize(counts) - 1) return std::nullopt;
  // Overlapping windows would multiply the constant's size.
  const auto source = operand->buffer();
  const double size = std::accumulate(counts.begin(), counts.end(), 1.0, std::multiplies());
  if (size > 2 * estimate(workspace.buffers[source].elements)) return std::nullopt;
  const std::optional<BufferId> buffer =
      strided_copy(workspace, source, operand->index.constant(), counts, strides);
  if (!buffer) return std::nullopt;
  panels.buffer = *buffer;
  return panels;
}

}  // namespace lazuli::plan
