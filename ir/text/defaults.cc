#include "lazuli/ir/text/syntax.h"

namespace lazuli::ir::text {

std::optional<Attribute> default_attribute(Op op, Attr name, std::span<const Value> operands,
                                           std::span<const Attribute> earlier, bool has_bodies) {
  const Shape shape = operands.empty() ? Shape() : operands[0].shape();
  switch (name) {
    case Attr::kSteps:
    case Attr::kDilations:
      return Ints(op == Op::kWindows ? std::get<Ints>(earlier[0]).size() : shape.size(), 1);
    case Attr::kInterior:
      return Ints(shape.size(), 0);
    case Attr::kLhsBatch:
    case Attr::kRhsBatch:
      return Ints();
    case Attr::kOffset:
      return Index(0);
    case Attr::kSize:
      return Shape();
    case Attr::kDim:
      if (op == Op::kIota && std::get<Shape>(earlier[1]).size() == 1) return int64_t{0};
      break;
    case Attr::kCount:
      if (!shape.empty()) return shape.back();
      break;
    case Attr::kCombiner:
      if (has_bodies) return Combiner::kCustom;
      if (op == Op::kScatter) return Combiner::kAssign;
      break;
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace lazuli::ir::text
