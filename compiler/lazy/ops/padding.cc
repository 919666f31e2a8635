#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli {

using namespace lazy;

namespace {

// The sizes are the amounts as the user gives them.
Handle build_pad(const Inputs& in) {
  const Handle& x = in.operands[0];
  ir::Shape low(x.rank(), 0);
  ir::Shape high(x.rank(), 0);
  for (size_t pair = 0; 2 * pair < in.sizes.size(); ++pair) {
    low[x.rank() - 1 - pair] = in.sizes[2 * pair];
    high[x.rank() - 1 - pair] = in.sizes[2 * pair + 1];
  }
  return ir::pad(x, in.operands[1], low, high);
}

constexpr Recipe kPad{.name = "pad", .build = build_pad};

enum class Mode : uint8_t { kConstant, kReflect, kReplicate, kCircular };

Sizes padded_shape(const Tensor& x, SizeList amounts) {
  if (amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * x.dim()) {
    fail("pad: the amounts %s must be pairs, at most one for each dim of %s", amounts.to_string(),
         type_string(x));
  }
  Sizes shape = x.sym_sizes().copy();
  for (size_t i = 0; i < amounts.size(); ++i) {
    Size& size = shape[x.dim() - 1 - i / 2];
    size += amounts[i];
    if (surely_less(size, 0))
      fail("pad: the amounts %s are too far from the size of %s", amounts.to_string(), type_string(x));
  }
  check_shape("pad", shape);
  return shape;
}

// The `amount` elements that go before x along `dim`, or after it.
Tensor border(const Tensor& x, int64_t dim, Size amount, Mode mode, bool before) {
  const Size size = x.sym_size(dim);
  const Size needed = mode == Mode::kReplicate ? 1 : mode == Mode::kReflect ? amount + 1 : amount;
  if (!require_less_equal("pad", needed, size)) {
    fail("pad: padding by %s needs %s elements in dim %d of %s", amount.to_string(), needed.to_string(), dim,
         type_string(x));
  }
  if (mode == Mode::kReflect) return x.narrow(dim, before ? 1 : size - needed, amount).flip(dim);
  if (mode == Mode::kCircular) return x.narrow(dim, before ? size - amount : 0, amount);
  return x.narrow(dim, before ? 0 : size - 1, 1).expand(resized(x.sym_sizes(), dim, amount));
}

Tensor padded_from_itself(const Tensor& x, int64_t dim, Size low, Size high, Mode mode) {
  const Size cut_low = max(-low, Size(0));
  const Tensor middle = x.narrow(dim, cut_low, x.sym_size(dim) - cut_low - max(-high, Size(0)));
  // Only circular padding takes its borders from what is left after the cuts.
  const Tensor& source = mode == Mode::kCircular ? middle : x;
  std::vector<Tensor> parts = {middle};
  if (!surely_less_equal(low, 0))
    parts.insert(parts.begin(), border(source, dim, low, mode, /*before=*/true));
  if (!surely_less_equal(high, 0)) parts.push_back(border(source, dim, high, mode, /*before=*/false));
  return cat(parts, dim);
}

}  // namespace

Tensor constant_pad_nd(const Tensor& x, SizeList amounts, Scalar value) {
  return record(kPad, x.dtype(), padded_shape(x, amounts),
                {.operands = {x, fitted("pad", value, x.dtype())}, .sizes = amounts});
}

Tensor pad(const Tensor& x, SizeList amounts, std::string_view mode_name, std::optional<double> value) {
  const auto mode = static_cast<Mode>(
      choose("pad", "the mode", mode_name, {"constant", "reflect", "replicate", "circular"}));
  if (mode == Mode::kConstant) return constant_pad_nd(x, amounts, value.value_or(0));
  if (value.value_or(0) != 0) fail("pad: the mode \"%s\" takes no value", mode_name);
  padded_shape(x, amounts);
  Tensor result = x.clone();
  for (size_t pair = 0; 2 * pair < amounts.size(); ++pair) {
    result = padded_from_itself(result, x.dim() - 1 - pair, amounts[2 * pair], amounts[2 * pair + 1], mode);
  }
  return result;
}

Tensor EdgePad::operator()(const Tensor& x, SizeList amounts) const {
  if (std::ssize(amounts) != 2 * rank)
    fail("%s: it takes %d amounts, but got %s", op, 2 * rank, amounts.to_string());
  return pad(x, amounts, mode);
}

}  // namespace lazuli
