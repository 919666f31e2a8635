// Loads and stores.
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <algorithm>

#include "lazuli/lowering/mlir/elementwise.h"
#include "lazuli/lowering/mlir/emit_values.h"

namespace lazuli::lowering {
namespace {

using ir::Index;
namespace LLVM = mlir::LLVM;

// How the lanes of an access lie in memory.
struct Layout {
  ir::AtomPtr lane;
  bool is_dense = false;  // The lanes in use are side by side, from `start` on.
  bool is_reversed = false;
  Index start;
  std::optional<int> count;  // The lanes in use, if that is constant.
};

Layout layout_of(const plan::Exprs& exprs, const Index& address) {
  Layout layout{.lane = plan::lane_in(address), .start = address};
  const std::optional<Index> stride = plan::lane_stride(exprs, address);
  if (!layout.lane) {
    layout.is_dense = stride.has_value();
    layout.count = 1;
    return layout;
  }
  if (const Index count = plan::lane_count(*layout.lane); count.is_constant())
    layout.count = count.constant();
  layout.is_reversed = stride == Index(-1) && layout.count;
  layout.is_dense = stride == Index(1) || layout.is_reversed;
  if (layout.is_dense)
    layout.start = address - *stride * Index(layout.lane) - (layout.is_reversed ? *layout.count - 1 : 0);
  return layout;
}

// The first `count` lanes, perhaps reversed, and zeros up to `width`.
mlir::Value resize(mlir::OpBuilder& builder, mlir::Value value, int count, int width, bool reversed) {
  const int lanes = Term(builder, value).lanes();
  if (lanes == width && count == width && (!reversed || width == 1)) return value;
  if (lanes == 1) return make<mlir::vector::BroadcastOp>(builder, with_lanes(value.getType(), width), value);
  if (width == 1) return make<mlir::vector::ExtractOp>(builder, value, 0);
  llvm::SmallVector<int64_t> mask;
  for (int lane = 0; lane < width; ++lane)
    mask.push_back(lane >= count ? lanes : reversed ? count - 1 - lane : lane);
  return make<mlir::vector::ShuffleOp>(builder, value, Term(builder, value).number(0).value(), mask);
}

// 32-bit lanes as half as many i64s. The fence hides their ranges: knowing them, LLVM 22 may drop the mask
// that parts a pair again (llvm-project pull request 223750).
Term in_pairs(Term vector) {
  mlir::OpBuilder& builder = vector.builder();
  const mlir::Type type = with_lanes(builder.getF64Type(), vector.lanes() / 2);
  const mlir::Value pairs = make<mlir::vector::BitCastOp>(builder, type, vector.value());
  auto fence = make<LLVM::CallIntrinsicOp>(builder, type, builder.getStringAttr("llvm.arithmetic.fence"),
                                           mlir::ValueRange{pairs});
  return Term(builder, fence.getResult(0)).bits();
}

// The first `count` lanes as i64 scalars. Moving a lane out of its vector is the slowest part of a gather, so
// narrow ones leave in pairs.
std::vector<mlir::Value> take_apart(Term vector, int count, bool is_signed) {
  const bool pairs_up = vector.width() == 32 && !is_signed && vector.lanes() >= 4;
  if (pairs_up) vector = in_pairs(vector);
  std::vector<mlir::Value> scalars;
  for (int64_t i = 0; std::ssize(scalars) < count; ++i) {
    const Term lane = vector.make<mlir::vector::ExtractOp>(vector.value(), i).resize_integer(64, is_signed);
    scalars.push_back((pairs_up ? lane & lane.integer(UINT32_MAX) : lane).value());
    if (pairs_up) scalars.push_back(shift_right_logical(lane, 32).value());
  }
  scalars.resize(count);
  return scalars;
}

// LLVM 22 would make a masked store of this unless it is volatile, and that is several times slower on Zen 1
// to 3 (llvm-project pull request 214187).
bool blends_with_its_place(const plan::Write& write) {
  const plan::Expr& value = *write.value;
  return value.kind == plan::Expr::Kind::kApply && value.op == ir::Op::kSelect && value.width > 1 &&
         std::ranges::any_of(value.operands, [&](plan::ExprRef operand) {
           return operand->kind == plan::Expr::Kind::kLoad && operand->index == write.address;
         });
}

}  // namespace

mlir::Type pointer_type(mlir::Builder& builder) { return LLVM::LLVMPointerType::get(builder.getContext()); }

mlir::Value advance(mlir::OpBuilder& builder, mlir::Value pointer, mlir::Type element, mlir::Value count) {
  return make<LLVM::GEPOp>(builder, pointer.getType(), element, pointer, mlir::ValueRange{count});
}

mlir::Value ValueEmitter::address(plan::BufferId buffer, const Index& index) {
  return finish(pointer_at(buffer, index));
}

ValueEmitter::Placed ValueEmitter::pointer_at(plan::BufferId buffer, const Index& index) {
  if (index == 0) return {buffers_.at(buffer)};
  return remember({index, 1, 64, buffer}, [&] {
    // The constant comes last, where it joins the instruction.
    const Index last = index.constant() != 0 ? Index(index.constant()) : index;
    const Placed base = pointer_at(buffer, index - last);
    const Placed offset = index_at(last);
    const size_t scope = std::max(base.scope, offset.scope);
    move_to(scope);
    return Placed{
        advance(builder_, base.value, storage_type(builder_, workspace_.buffers[buffer].dtype), offset.value),
        scope};
  });
}

// An idle lane gets the address of a lane in use.
std::vector<ValueEmitter::Placed> ValueEmitter::lane_pointers(plan::BufferId buffer, const Index& address,
                                                              int width, size_t scope) {
  const ir::AtomPtr lane = plan::lane_in(address);
  const int count = lane ? plan::last_lane(*lane) + 1 : width;
  std::vector<Placed> pointers;
  if (const std::optional<Index> stride = plan::lane_stride(workspace_.exprs, address)) {
    for (int i = 0; i < count; ++i)
      pointers.push_back(pointer_at(buffer, address + *stride * (min(i, lane->second) - Index(lane))));
    return pointers;
  }
  // Neighbours share their offsets, and differ by a constant.
  const bool is_narrow = plan::fits_32_bits(address);
  const int64_t shift =
      plan::fits_32_bits(address - address.constant()) == is_narrow ? address.constant() : 0;
  const Placed offsets = index_at(address - shift, width, is_narrow ? 32 : 64);
  const Placed base = pointer_at(buffer, shift);
  scope = std::max(scope, offsets.scope);
  move_to(scope);
  const mlir::Type element = storage_type(builder_, workspace_.buffers[buffer].dtype);
  for (const mlir::Value offset :
       take_apart({builder_, offsets.value}, count, (address - shift).lower_bound() < 0))
    pointers.push_back({advance(builder_, base.value, element, offset), scope});
  return pointers;
}

ValueEmitter::Placed ValueEmitter::load(const plan::Expr& expr) {
  const plan::BufferId buffer = expr.buffer();
  size_t scope = scopes_.size() - 1;
  while (scopes_[scope].stored && !scopes_[scope].stored->contains(buffer)) --scope;
  const mlir::Type element = storage_type(builder_, expr.dtype);
  const unsigned alignment = kInputAlignment;
  const Layout layout = layout_of(workspace_.exprs, expr.index);
  const std::vector<Placed> pointers = layout.is_dense ? std::vector{pointer_at(buffer, layout.start)}
                                                       : lane_pointers(buffer, expr.index, expr.width, scope);
  Placed mask;
  if (expr.kind == plan::Expr::Kind::kMaskedLoad) {
    mask = expr_at(expr.operands.back(), expr.width);
  } else if (layout.is_dense && !layout.count) {
    mask = lane_mask(*layout.lane);
  }
  for (const Placed& pointer : pointers) scope = std::max({scope, pointer.scope, mask.scope});
  move_to(scope);

  mlir::Value stored;
  if (layout.is_dense && !mask.value) {
    stored =
        make<LLVM::LoadOp>(builder_, with_lanes(element, *layout.count), pointers.front().value, alignment);
    stored = resize(builder_, stored, *layout.count, expr.width, layout.is_reversed);
  } else {
    stored = Term::constant(builder_, element, 0, expr.width).value();
    if (layout.is_dense)
      stored = make<LLVM::MaskedLoadOp>(builder_, stored.getType(), pointers.front().value, mask.value,
                                        stored, alignment);
    for (int64_t i = 0; !layout.is_dense && i < std::ssize(pointers); ++i) {
      stored = make<mlir::vector::InsertOp>(
          builder_, make<LLVM::LoadOp>(builder_, element, pointers[i].value, alignment), stored, i);
    }
  }
  return {from_storage(builder_, expr.dtype, stored), scope};
}

void ValueEmitter::store(const plan::Write& write) {
  const Layout layout = layout_of(workspace_.exprs, write.address);
  const int width = layout.lane ? plan::lane_width(*layout.lane) : 1;
  const unsigned alignment = byte_width(write.value->dtype);
  const mlir::Value computed = value(write.value, width);
  const mlir::Value stored = to_storage(builder_, write.value->dtype, computed);
  if (!layout.is_dense) {
    const std::vector<Placed> pointers = lane_pointers(write.buffer, write.address, width, 0);
    move_to(scopes_.size() - 1);
    // Idle lanes go first, so that the lane whose address they share overwrites them.
    for (int64_t i = std::ssize(pointers) - 1; i >= 0; --i) {
      make<LLVM::StoreOp>(builder_, make<mlir::vector::ExtractOp>(builder_, stored, i), pointers[i].value,
                          alignment);
    }
    return;
  }
  const mlir::Value pointer = address(write.buffer, layout.start);
  if (layout.count) {
    const bool is_volatile =
        blends_with_its_place(write) && !workspace_.buffers[write.buffer].fits_on_stack();
    make<LLVM::StoreOp>(builder_, resize(builder_, stored, *layout.count, *layout.count, layout.is_reversed),
                        pointer, alignment, is_volatile);
  } else {
    const mlir::Value mask = finish(lane_mask(*layout.lane));
    make<LLVM::MaskedStoreOp>(builder_, stored, pointer, mask, alignment);
  }
}

}  // namespace lazuli::lowering
