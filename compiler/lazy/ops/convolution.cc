#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/spatial.h"
#include "lazuli/ir/autodiff/windows.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;

namespace {

// The attributes are the window, then the number of groups.
Handle build_convolution(const Inputs& in) {
  const ir::Window window = decode_window(in.attributes.first(in.attributes.size() - 1));
  return ir::convolution_with_gradient(in.operands[0], in.operands[1], window, in.attributes.back());
}

constexpr Recipe kConvolution{.name = "convolution", .build = build_convolution};

// `input_channels` is how many the weight takes in all its groups.
void check_channels(const Spatial& spatial, const Tensor& x, const Tensor& weight, int64_t groups,
                    Size input_channels) {
  if (weight.size(0) % groups != 0 || x.sym_size(-spatial.rank - 1) != input_channels) {
    fail("%s: the weight %s in %d groups does not fit the channels of the input %s", spatial.op,
         type_string(weight), groups, type_string(x));
  }
}

// Checks the arguments, and gives the kernel's size.
IntArrayRef checked_kernel(const Spatial& spatial, const Tensor& x, const Tensor& weight, int64_t groups) {
  require_images(spatial, x);
  require_rank(spatial.op, "the weight", weight, spatial.rank + 2);
  require_same_dtype(spatial.op, x, weight);
  per_dim(spatial.op, "the number of groups", groups, 1, 1);
  return weight.sizes().subspan(2);
}

Tensor convolved(const Spatial& spatial, const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                 const Sweeps& sweeps, int64_t groups) {
  if (x.dim() < weight.dim())
    return convolved(spatial, x.unsqueeze(0), weight, bias, sweeps, groups).squeeze(0);
  const Sizes shape = resized(swept_shape(spatial.op, x, sweeps), 1, weight.sym_size(0));
  Ints attributes = encode(sweeps);
  attributes.push_back(groups);
  const Tensor result =
      record(kConvolution, x.dtype(), shape, {.operands = {x, weight}, .attributes = attributes});
  if (!is_given(bias)) return result;
  require_same_dtype(spatial.op, x, *bias);
  require_shape(spatial.op, "the bias", *bias, weight.sym_size(0));
  return result + along_dim(*bias, -spatial.rank - 1);
}

}  // namespace

PaddingRule ConvPadding::rule_named(std::string_view name) {
  return static_cast<PaddingRule>(choose("convolution", "the padding", name, {"valid", "same"}));
}

Tensor Convolve::operator()(const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                            IntArrayRef stride, const ConvPadding& padding, IntArrayRef dilation,
                            int64_t groups) const {
  Sweeps sweeps =
      make_sweeps(*this, checked_kernel(*this, x, weight, groups), stride, padding.amounts, dilation);
  check_channels(*this, x, weight, groups, weight.sym_size(1) * groups);
  if (padding.keeps_size) {
    for (Sweep& sweep : sweeps) {
      if (sweep.stride != 1)
        fail("%s: the padding \"same\" needs a stride of 1, but it is %d", op, sweep.stride);
      sweep.low = (sweep.reach() - 1) / 2;
      sweep.high = sweep.reach() / 2;
    }
  }
  return convolved(*this, x, weight, bias, sweeps, groups);
}

// A plain convolution of the input, spread out by the stride, with the kernel flipped and its channels
// swapped.
Tensor ConvolveTransposed::operator()(const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                                      IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                                      int64_t groups, IntArrayRef dilation) const {
  Sweeps sweeps = make_sweeps(*this, checked_kernel(*this, x, weight, groups), stride, padding, dilation);
  check_channels(*this, x, weight, groups, weight.sym_size(0));
  const Ints extras = per_dim(op, "the output padding", output_padding, rank, 0);
  for (int64_t d = 0; d < rank; ++d) {
    Sweep& sweep = sweeps[d];
    if (extras[d] >= std::max(sweep.stride, sweep.dilation)) {
      fail("%s: the output padding %d must be below the stride or the dilation", op, extras[d]);
    }
    sweep.input_dilation = std::exchange(sweep.stride, 1);
    sweep.low = sweep.reach() - 1 - sweep.low;
    sweep.high = sweep.low + extras[d];
  }
  const Tensor grouped = weight.flip(dim_range(2, rank + 2)).unflatten(0, {groups, weight.size(0) / groups});
  return convolved(*this, x, grouped.transpose(1, 2).flatten(0, 1), bias, sweeps, groups);
}

}  // namespace lazuli
