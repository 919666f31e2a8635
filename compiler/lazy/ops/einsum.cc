// General contractions: einsum and tensordot.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <array>
#include <bitset>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;

namespace {

// The attributes are the number of batch dims, then pairs of a dim of a and one of b: first the batch dims,
// then the contracted ones.
Handle build_dot(const Inputs& in) {
  ir::DotDims dims;
  for (size_t i = 1; i < in.attributes.size(); i += 2) {
    const bool is_batch = std::ssize(dims.lhs_batch) < in.attributes[0];
    (is_batch ? dims.lhs_batch : dims.lhs_contract).push_back(in.attributes[i]);
    (is_batch ? dims.rhs_batch : dims.rhs_contract).push_back(in.attributes[i + 1]);
  }
  return ir::dot(in.operands[0], in.operands[1], std::move(dims));
}

constexpr Recipe kEinsum{.name = "einsum", .build = build_dot};
constexpr Recipe kTensordot{.name = "tensordot", .build = build_dot};

// A letter's label is its character. The dims of an ellipsis count from its right end, starting at 0.
using Labels = Ints;
constexpr int kLabelCount = 128;
using LabelSet = std::bitset<kLabelCount>;
static_assert(ir::kMaxRank <= 'A');

constexpr std::string_view kEllipsis = "...";

LabelSet set_of(const Labels& labels) {
  LabelSet set;
  for (const int64_t label : labels) set.set(label);
  return set;
}

Labels parse_labels(std::string_view text, int64_t ellipsis_rank) {
  Labels labels;
  const size_t ellipsis = text.find(kEllipsis);
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t d = ellipsis_rank - 1; d >= 0; --d) labels.push_back(d);
      i += kEllipsis.size() - 1;
    } else if (absl::ascii_isalpha(text[i])) {
      labels.push_back(text[i]);
    } else {
      fail("einsum: the subscripts \"%s\" may hold only letters and one \"...\"", text);
    }
  }
  return labels;
}

// A tensor with a label for each dim.
struct Factor {
  Tensor tensor;
  Labels labels;
};

Factor parse_factor(std::string_view text, const Tensor& tensor) {
  const int64_t unnamed = tensor.dim() - std::ssize(parse_labels(text, 0));
  Factor factor{tensor, parse_labels(text, unnamed)};
  if (std::ssize(factor.labels) != tensor.dim()) {
    fail("einsum: the subscripts \"%s\" do not fit the dims of %s", text, type_string(tensor));
  }
  return factor;
}

// Without an explicit one, the result has the ellipsis, then the letters that come once, in their order.
Labels parse_result(const std::string* text, const std::vector<Factor>& factors) {
  std::array<int, kLabelCount> uses = {};
  for (const Factor& factor : factors) {
    for (const int64_t label : factor.labels) ++uses[label];
  }
  std::string implicit(kEllipsis);
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (uses[letter] == 1) implicit += letter;
  }
  const Labels labels = parse_labels(text != nullptr ? *text : implicit, ir::position_of(uses, 0));
  for (const int64_t label : labels) {
    if (uses[label] == 0 || std::ranges::count(labels, label) > 1) {
      fail("einsum: the result's subscript %c must come once there, and in some operand",
           static_cast<char>(label));
    }
  }
  return labels;
}

// A label that comes twice takes the diagonal.
void merge_repeated_labels(Factor& factor) {
  for (int64_t d = std::ssize(factor.labels) - 1; d > 0; --d) {
    const int64_t first = ir::position_of(factor.labels, factor.labels[d]);
    if (first == d) continue;
    if (factor.tensor.sym_size(first) != factor.tensor.sym_size(d)) {
      fail("einsum: the subscript %c names dims of different sizes in %s",
           static_cast<char>(factor.labels[d]), type_string(factor.tensor));
    }
    factor.tensor = factor.tensor.diagonal(0, first, d).movedim(-1, first);
    factor.labels.erase(factor.labels.begin() + d);
  }
}

// Drops the dims of size 1 whose label is larger elsewhere, so that equal labels have equal sizes.
void drop_broadcast_dims(std::vector<Factor>& factors) {
  std::array<Size, kLabelCount> sizes;
  sizes.fill(1);
  for (const Factor& factor : factors) {
    for (size_t d = 0; d < factor.labels.size(); ++d) {
      Size& known = sizes[factor.labels[d]];
      const Size size = factor.tensor.sym_size(d);
      if (known != 1 && size != 1 && known != size) {
        fail("einsum: dim %d of %s has size %s, but its subscript has size %s in an earlier operand", d,
             type_string(factor.tensor), size.to_string(), known.to_string());
      }
      if (size != 1) known = size;
    }
  }
  for (Factor& factor : factors) {
    for (int64_t d = std::ssize(factor.labels) - 1; d >= 0; --d) {
      if (factor.tensor.sym_size(d) == sizes[factor.labels[d]]) continue;
      factor.tensor = factor.tensor.squeeze(d);
      factor.labels.erase(factor.labels.begin() + d);
    }
  }
}

Factor summed_to(const Factor& factor, LabelSet needed) {
  Labels kept;
  Ints dims;
  for (int64_t d = 0; d < std::ssize(factor.labels); ++d) {
    if (needed[factor.labels[d]]) {
      kept.push_back(factor.labels[d]);
    } else {
      dims.push_back(d);
    }
  }
  return dims.empty() ? factor
                      : Factor{factor.tensor.sum(dims, /*keepdim=*/false, factor.tensor.dtype()), kept};
}

// The product of two factors, with only the needed labels.
Factor contracted(const Factor& left, const Factor& right, LabelSet needed) {
  const LabelSet shared = set_of(left.labels) & set_of(right.labels);
  const Factor a = summed_to(left, needed | shared);
  const Factor b = summed_to(right, needed | shared);
  Ints attributes = {static_cast<int64_t>((shared & needed).count())};
  Labels labels;
  for (const bool is_batch : {true, false}) {
    for (const int64_t label : a.labels) {
      if (!shared[label] || needed[label] != is_batch) continue;
      attributes.insert(attributes.end(),
                        {ir::position_of(a.labels, label), ir::position_of(b.labels, label)});
      if (is_batch) labels.push_back(label);
    }
  }
  for (const Factor* factor : {&a, &b}) {
    std::ranges::copy_if(factor->labels, std::back_inserter(labels),
                         [&](int64_t label) { return !shared[label]; });
  }
  return {record(kEinsum, {.operands = {a.tensor, b.tensor}, .attributes = attributes}), labels};
}

}  // namespace

Tensor einsum(std::string_view equation, TensorList tensors) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::vector<std::string> sides = absl::StrSplit(compact, absl::MaxSplits("->", 1));
  const std::vector<std::string> subscripts = absl::StrSplit(sides[0], ',');
  if (subscripts.size() != tensors.size()) {
    fail("einsum: \"%s\" names %d operands, but got %d", equation, subscripts.size(), tensors.size());
  }
  DType dtype = kBool;
  for (const Tensor& x : tensors) dtype = promote("einsum", dtype, x.dtype());
  std::vector<Factor> factors;
  for (size_t i = 0; i < tensors.size(); ++i)
    factors.push_back(parse_factor(subscripts[i], tensors[i].to(dtype)));
  const Labels result_labels = parse_result(sides.size() > 1 ? &sides[1] : nullptr, factors);
  for (Factor& factor : factors) merge_repeated_labels(factor);
  drop_broadcast_dims(factors);

  // From left to right, as libtorch does. needed[i] is what outlives factor i.
  std::vector<LabelSet> needed(factors.size(), set_of(result_labels));
  for (size_t i = factors.size() - 1; i > 0; --i) needed[i - 1] = needed[i] | set_of(factors[i].labels);
  Factor product = summed_to(factors[0], needed[0]);
  for (size_t i = 1; i < factors.size(); ++i) product = contracted(product, factors[i], needed[i]);
  Ints order;
  for (const int64_t label : result_labels) order.push_back(ir::position_of(product.labels, label));
  const Tensor result = product.tensor.permute(order);
  // One operand may give a view of itself; a product is row-major like any other.
  return factors.size() == 1 ? result : result.contiguous();
}

Tensor tensordot(const Tensor& a, const Tensor& b, IntArrayRef a_dims, IntArrayRef b_dims) {
  require_same_dtype("tensordot", a, b);
  if (a_dims.size() != b_dims.size()) {
    fail("tensordot: the lists of dims [%s] and [%s] must have the same length", absl::StrJoin(a_dims, ", "),
         absl::StrJoin(b_dims, ", "));
  }
  Ints attributes = {0};
  for (size_t i = 0; i < a_dims.size(); ++i) {
    attributes.insert(attributes.end(),
                      {wrap_dim("tensordot", a_dims[i], a.dim()), wrap_dim("tensordot", b_dims[i], b.dim())});
  }
  return record(kTensordot, {.operands = {a, b}, .attributes = attributes});
}

}  // namespace lazuli
