// rng_bit_generator. The specification leaves the bits open; these are laid out as XLA lays them out, so that
// a program draws the same numbers on both.
#include "lazuli/ir/library/random.h"

#include <algorithm>

#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/library/bits.h"

namespace lazuli::stablehlo {
namespace {

using ir::Shape;

struct Draw {
  Handle bits;
  ir::Dim blocks;  // How many counters it used.
};

// Interleaves the parts, which have one shape, along `dim`, and keeps the first `length` there.
Handle interleave(Handles parts, Shape shape, int64_t dim, const ir::Dim& length) {
  Shape with_unit = shape;
  with_unit.insert(with_unit.begin() + dim + 1, 1);
  for (Handle& part : parts) part = reshape(part, with_unit);
  shape[dim] *= std::ssize(parts);
  return slice_in_dim(reshape(concatenate(parts, dim + 1), shape), dim, 0, length);
}

// The first even dim, or else the largest.
int64_t dim_to_halve(const Shape& shape) {
  const auto even = std::ranges::find_if(shape, [](const ir::Dim& size) { return mod(size, 2) == 0; });
  return (even != shape.end() ? even : std::ranges::max_element(shape, {}, &ir::Dim::upper_bound)) -
         shape.begin();
}

Draw draw_threefry(const Handles& state, const ir::Type& type) {
  if (byte_width(type.dtype) == 8) return {ir::random_bits({state[0], state[1]}, type), type.element_count()};
  const Shape whole = type.rank() == 0 ? Shape{1} : type.shape;
  const int64_t dim = dim_to_halve(whole);
  Shape half = whole;
  half[dim] = ceil_div(whole[dim], 2);
  const auto [low, high] = split_words(ir::random_bits({state[0], state[1]}, {kUInt64, half}));
  return {interleave({low, high}, half, dim, whole[dim]), ir::product(half)};
}

Draw draw_philox(const Handles& state, const ir::Type& type) {
  const bool is_wide = byte_width(type.dtype) == 8;
  const ir::Dim blocks = ceil_div(type.element_count(), is_wide ? 2 : 4);
  const Handle low = state[1] + state[0].builder().iota({kUInt64, {blocks}}, 0);
  const Handle high = state[state.size() == 3 ? 2 : 0] + convert(lt(low, state[1]), kUInt64);
  const auto [word0, word1] = split_words(low);
  const auto [word2, word3] = split_words(high);
  const std::array<Handle, 4> words = ir::philox(split_words(state[0]), {word0, word1, word2, word3});
  const Handles parts = is_wide ? Handles{join_words(words[0], words[1]), join_words(words[2], words[3])}
                                : Handles(words.begin(), words.end());
  return {interleave(parts, {blocks}, 0, type.element_count()), blocks};
}

Results rng_bit_generator(Call& call) {
  const bool is_threefry = call.text("rng_algorithm") == "THREE_FRY";
  const bool is_long = !is_threefry && call[0].type() == ir::Type{kUInt64, {3}};
  if (!is_long && call[0].type() != ir::Type{kUInt64, {2}}) {
    return invalid("the state must be u64[2], or u64[3] for Philox, but is %s", call[0].type());
  }
  const TensorType& declared = call.result_type(1);
  const ir::Type type{
      ir::unsigned_dtype(declared.dtype),
      call.size() == 2 ? call.sizes_in(call[1], std::ssize(declared.sizes)) : call.result_shape(1)};
  Handles state;
  for (int64_t i = 0; i < (is_long ? 3 : 2); ++i)
    state.push_back(reshape(slice_in_dim(call[0], 0, i, 1), {}));
  const Draw draw = is_threefry ? draw_threefry(state, type) : draw_philox(state, type);

  const Handle counter = state[1] + convert(call.builder().size(draw.blocks), kUInt64);
  if (is_long) state[2] = state[2] + convert(lt(counter, state[1]), kUInt64);
  state[1] = counter;
  for (Handle& word : state) word = reshape(word, {1});
  return Handles{concatenate(state, 0),
                 bitcast_resizing(convert(reshape(draw.bits, type.shape), type.dtype), declared.dtype)};
}

constexpr Rule kRandomRules[] = {
    {"rng_bit_generator", rng_bit_generator, 1},
    {"@stablehlo.dynamic_rng_bit_generator", rng_bit_generator, 2},
};

}  // namespace

std::span<const Rule> random_rules() { return kRandomRules; }

}  // namespace lazuli::stablehlo
