#include "lazuli/compiler/lazy/core/recipes.h"

#include "lazuli/compiler/lazy/core/liveness.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/strided.h"

namespace lazuli::lazy {
namespace {

ir::StridedView view_from(const Inputs& in) {
  const auto strides = in.sizes.begin() + std::ssize(in.sizes) / 2;
  const auto offset = in.sizes.end() - 1;
  return {{in.sizes.begin(), strides}, {strides, offset}, *offset};
}

ir::Handle build_view(const Inputs& in) {
  // Any view of a parameter is a direct address, so nothing is gained there by assuming what is not proven.
  const bool is_parameter = in.operands[0].value().node->op() == ir::Op::kParameter;
  return ir::read_strided(in.operands[0], view_from(in),
                          is_parameter ? ir::Example(ir::no_example) : in.example);
}

ir::Handle build_update(const Inputs& in) {
  const ir::StridedView view = view_from(in);
  const ir::Handle source = ir::broadcast_to(ir::convert(in.operands[1], in.dtype), view.sizes);
  return ir::write_strided(in.operands[0], source, view, in.example);
}

ir::Handle build_update_at(const Inputs& in) {
  return ir::write_strided_at(in.operands[0], in.operands[1], view_from(in), in.attributes[0],
                              in.operands[2]);
}

ir::Handle build_copy(const Inputs& in) {
  return ir::broadcast_to(ir::convert(in.operands[0], in.dtype), recorded_shape(in));
}

constexpr Recipe kUpdateAt{.name = "narrow", .build = build_update_at};
constexpr Recipe kCopy{.name = "copy", .build = build_copy, .is_free = true};
constexpr Recipe kZeros{
    .name = "zeros",
    .build = [](const Inputs& in) { return in.builder.full(0, {in.dtype, recorded_shape(in)}); },
    .is_free = true};

// Numbers that address nothing become 0, so that they cannot tell equal graphs apart.
void add_geometry(Node& node, const ir::Geometry& geometry) {
  const bool is_empty = geometry.is_empty();
  for (const Size size : geometry.sizes) node.numbers.push_back(size.constant());
  for (int64_t d = 0; d < geometry.rank(); ++d) {
    node.numbers.push_back(is_empty || geometry.sizes[d] == 1 ? 0 : geometry.strides[d].constant());
  }
  node.numbers.push_back(is_empty ? 0 : geometry.offset.constant());
}

NodeRef pending_write(const Recipe& recipe, NodeRef storage, NodeRef source) {
  NodeRef node = Node::pending(recipe, storage->dtype, storage->shape);
  node->operands.push_back(std::move(storage));
  node->operands.push_back(std::move(source));
  return node;
}

}  // namespace

constinit const Recipe kView{.name = "view", .build = build_view, .is_free = true};
constinit const Recipe kUpdate{.name = "update", .build = build_update};
constinit const Recipe kOverwrite{.name = "overwrite",
                                  .build = [](const Inputs& in) { return in.operands[1]; }};
constinit const Recipe kResult{.name = "result",
                               .build = [](const Inputs& in) { return in.operands[in.attributes[0]]; }};

NodeRef view_of(NodeRef storage, const ir::Geometry& geometry) {
  NodeRef node = Node::pending(kView, storage->dtype, geometry.sizes);
  add_geometry(*node, geometry);
  node->operands.push_back(std::move(storage));
  node->seal();
  if (is_sliver_of(*node, *node->operands[0])) node->start_watching();
  return node;
}

NodeRef update_of(NodeRef storage, NodeRef source, const ir::Geometry& geometry) {
  NodeRef node = pending_write(kUpdate, std::move(storage), std::move(source));
  add_geometry(*node, geometry);
  node->seal();
  return node;
}

NodeRef update_at(NodeRef storage, NodeRef source, const ir::Geometry& geometry, int64_t dim, NodeRef start) {
  NodeRef node = Node::pending(kUpdateAt, storage->dtype, storage->shape);
  node->operands = {std::move(storage), std::move(source), std::move(start)};
  node->numbers.push_back(dim);
  node->attribute_count = 1;
  add_geometry(*node, geometry);
  node->seal();
  return node;
}

NodeRef overwrite_of(NodeRef old_value, NodeRef new_value) {
  NodeRef node = pending_write(kOverwrite, std::move(old_value), std::move(new_value));
  node->seal();
  return node;
}

NodeRef copy_of(NodeRef value, DType dtype, SizeList shape) {
  NodeRef node = Node::pending(kCopy, dtype, shape);
  for (const Size size : shape) node->numbers.push_back(size.constant());
  node->operands.push_back(std::move(value));
  node->seal();
  return node;
}

NodeRef zeros_of(DType dtype, SizeList shape) {
  NodeRef node = Node::pending(kZeros, dtype, shape);
  for (const Size size : shape) node->numbers.push_back(size.constant());
  node->seal();
  return node;
}

NodeRef result_of(NodeRef op, int64_t index, DType dtype, SizeList shape) {
  NodeRef node = Node::pending(kResult, dtype, shape);
  node->numbers.push_back(index);
  node->attribute_count = 1;
  node->operands.push_back(std::move(op));
  node->seal();
  node->start_watching();
  return node;
}

}  // namespace lazuli::lazy
