#include "lazuli/compiler/lazy/exchange/foreign.h"

#include <algorithm>

#include "lazuli/compiler/lazy/core/storage.h"
#include "lazuli/compiler/lazy/from_data.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/runtime/stats.h"

namespace lazuli::lazy {
namespace {

struct ForeignBlock : BufferBlock {
  std::shared_ptr<const void> owner;
};

Buffer foreign_buffer(const std::byte* data, int64_t bytes, std::shared_ptr<const void> owner) {
  auto* const block = new ForeignBlock;
  block->size = bytes;
  block->data = const_cast<std::byte*>(data);
  block->dispose = [](BufferBlock* done) { delete static_cast<ForeignBlock*>(done); };
  block->owner = std::move(owner);
  return Buffer::adopt(block);
}

// Elements as a tensor can view them: from the lowest address up, and then flipped.
struct RisingLayout {
  ir::Geometry geometry;
  Ints flipped_dims;
  int64_t length = 0;        // From the lowest address to the highest.
  int64_t first_offset = 0;  // Of the element at position 0.
};

RisingLayout rising_layout(const char* op, const ForeignElements& elements) {
  const SizeList shape = elements.shape;
  RisingLayout layout;
  layout.geometry.lay_out(shape);
  for (size_t d = 0; d < elements.strides.size(); ++d) {
    if (shape[d] == 1) continue;
    const int64_t stride = elements.strides[d];
    layout.geometry.strides[d] = std::abs(std::max(stride, -INT64_MAX));
    if (stride < 0) layout.flipped_dims.push_back(d);
  }
  const std::optional<Size> end = layout.geometry.end_address();
  if (!end || end->constant() > INT64_MAX / byte_width(elements.dtype)) {
    fail("%s: the last address of %s with strides %s overflows", op, shape.to_string(),
         SizeList(elements.strides).to_string());
  }
  layout.length = end->constant();
  for (const int64_t d : layout.flipped_dims)
    layout.first_offset -= (elements.shape[d] - 1) * elements.strides[d];
  return layout;
}

// Compiled code relies on a bool being 0 or 1.
bool has_other_bools(const std::byte* data, DType dtype, int64_t length) {
  return dtype == kBool &&
         std::any_of(data, data + length, [](std::byte byte) { return byte > std::byte{1}; });
}

}  // namespace

ForeignTensor read_in_place(const char* op, const ForeignElements& elements,
                            std::shared_ptr<const void> owner, BorrowMask borrow) {
  const auto [first, dtype, shape, strides] = elements;
  check_shape(op, shape);
  if (!strides.empty() && strides.size() != shape.size()) {
    fail("%s: the shape %s and the strides %s must be equally long", op, SizeList(shape).to_string(),
         SizeList(strides).to_string());
  }
  if (ir::product(SizeList(shape)) == 0) return {.tensor = copy_of(nullptr, dtype, shape, dtype)};
  if (first == nullptr) fail("%s: the data for the shape %s is null", op, SizeList(shape).to_string());

  const RisingLayout layout = rising_layout(op, elements);
  const bool is_whole = layout.geometry.is_contiguous();
  const Ints storage_shape = is_whole ? Ints(shape.begin(), shape.end()) : Ints{layout.length};
  const std::byte* const data =
      static_cast<const std::byte*>(first) - layout.first_offset * byte_width(dtype);
  ForeignTensor result;
  if (has_other_bools(data, dtype, layout.length)) {
    tally(Counter::kBytesCopied, layout.length);
    result.tensor = copy_of(data, dtype, storage_shape, dtype);
  } else {
    Buffer buffer = foreign_buffer(data, layout.length * byte_width(dtype), std::move(owner));
    result.memory = Node::from_buffer(dtype, storage_shape, std::move(buffer));
    result.memory->borrows = borrow;
    result.tensor = TensorState::holding(result.memory);
  }
  if (!is_whole)
    result.tensor = TensorState::viewing(TensorState::of(result.tensor).storage, dtype, layout.geometry);
  if (!layout.flipped_dims.empty()) result.tensor = result.tensor.flip(layout.flipped_dims);
  return result;
}

}  // namespace lazuli::lazy
