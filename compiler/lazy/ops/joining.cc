// Ops that take or give a list of tensors.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli {

using namespace lazy;

namespace {

Handle build_cat(const Inputs& in) {
  Handles parts;
  for (const Handle& x : in.operands) parts.push_back(ir::convert(x, in.dtype));
  return ir::concatenate(parts, in.attributes[0]);
}

constexpr Recipe kCat{.name = "cat", .build = build_cat};

// Code grows with a join's parts. Very many are joined in groups, which are alike and so share their code.
constexpr size_t kMaxParts = 256;
constexpr size_t kPartsPerGroup = 16;

Tensor joined(std::span<const Operand> parts, DType dtype, int64_t dim) {
  if (parts.size() > kMaxParts) {
    std::vector<Tensor> groups;
    for (size_t i = 0; i < parts.size(); i += kPartsPerGroup) {
      groups.push_back(joined(parts.subspan(i, std::min(kPartsPerGroup, parts.size() - i)), dtype, dim));
    }
    return cat(groups, dim);
  }
  Size length = 0;
  for (const Operand& part : parts) length += part.sizes()[dim];
  const Sizes shape = resized(parts[0].sizes(), dim, length);
  check_shape("cat", shape);
  return record(kCat, dtype, shape, {.operands = parts, .attributes = {dim}});
}

void require_some(const char* op, TensorList tensors) {
  if (tensors.empty()) fail("%s: it needs at least one tensor", op);
}

// libtorch lets the shape [0] join tensors of any shape.
bool is_empty_vector(const Tensor& x) { return x.dim() == 1 && x.sym_size(0) == 0; }

std::vector<Tensor> with_rank_at_least(TensorList tensors, int64_t rank) {
  std::vector<Tensor> raised = tensors.vec();
  for (Tensor& x : raised) {
    while (x.dim() < rank) x = x.unsqueeze(0);
  }
  return raised;
}

}  // namespace

Tensor cat(TensorList tensors, int64_t dim) {
  require_some("cat", tensors);
  DType dtype = kBool;
  absl::InlinedVector<Operand, 4> parts;
  for (const Tensor& x : tensors) {
    require_rank("cat", "each tensor", x, 1, ir::kMaxRank);
    dtype = promote("cat", dtype, x.dtype());
    if (!is_empty_vector(x)) parts.emplace_back(x);
  }
  if (parts.empty()) return zeros({0}, dtype);

  const Tensor& first = *parts[0].tensor();
  dim = wrap_dim("cat", dim, first.dim());
  Sizes shape = first.sym_sizes().copy();
  for (const Operand& part : parts) {
    if (part.sizes().size() == shape.size()) shape[dim] = part.sizes()[dim];
    if (part.sizes() != SizeList(shape)) {
      fail("cat: %s and %s must have the same sizes outside dim %d", type_string(first),
           type_string(*part.tensor()), dim);
    }
  }
  return joined(parts, dtype, dim);
}

Tensor stack(TensorList tensors, int64_t dim) {
  require_some("stack", tensors);
  dim = wrap_dim("stack", dim, tensors[0].dim() + 1);
  std::vector<Tensor> layers;
  layers.reserve(tensors.size());
  for (const Tensor& x : tensors) {
    require_shape("stack", "each tensor", x, tensors[0].sym_sizes());
    layers.push_back(x.unsqueeze(dim));
  }
  return cat(layers, dim);
}

Tensor hstack(TensorList tensors) {
  require_some("hstack", tensors);
  return cat(with_rank_at_least(tensors, 1), tensors[0].dim() <= 1 ? 0 : 1);
}

Tensor vstack(TensorList tensors) { return cat(with_rank_at_least(tensors, 2), 0); }

Tensor column_stack(TensorList tensors) {
  std::vector<Tensor> columns;
  for (const Tensor& x : tensors) columns.push_back(x.dim() <= 1 ? x.reshape({x.sym_numel(), 1}) : x);
  return cat(columns, 1);
}

Tensor block_diag(TensorList tensors) {
  std::vector<Tensor> strips = with_rank_at_least(tensors, 2);
  Size width = 0;
  for (const Tensor& block : strips) {
    require_rank("block_diag", "each tensor", block, 0, 2);
    width += block.sym_size(1);
  }
  Size before = 0;
  for (Tensor& strip : strips) {
    const Size start = std::exchange(before, before + strip.sym_size(1));
    strip = constant_pad_nd(strip, {start, width - before});
  }
  return cat(strips, 0);
}

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  Sizes shape;
  for (const Tensor& x : tensors) broadcast_into("broadcast_tensors", shape, x.sym_sizes());
  std::vector<Tensor> expanded;
  for (const Tensor& x : tensors) expanded.push_back(x.expand(shape));
  return expanded;
}

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  require_some("meshgrid", tensors);
  const bool swaps = choose("meshgrid", "the indexing", indexing, {"ij", "xy"}) == 1 && tensors.size() > 1;
  std::vector<Tensor> axes;
  for (size_t i = 0; i < tensors.size(); ++i) {
    require_rank("meshgrid", "each tensor", tensors[i], 0, 1);
    require_same_dtype("meshgrid", tensors[0], tensors[i]);
    Sizes shape(tensors.size(), 1);
    shape[swaps && i < 2 ? 1 - i : i] = tensors[i].sym_numel();
    axes.push_back(tensors[i].view(shape));
  }
  return broadcast_tensors(axes);
}

}  // namespace lazuli
