// The ops that storage itself needs.
#pragma once

#include "lazuli/compiler/lazy/core/node.h"
#include "lazuli/ir/geometry.h"

namespace lazuli::lazy {

// The sizes of these two are the view's sizes, its strides and its offset.
extern const Recipe kView;    // (storage)
extern const Recipe kUpdate;  // (storage, source). The source is converted and broadcast.
// (old value, new value): the new one. The old is there for the storage to go back to if the new one fails.
extern const Recipe kOverwrite;
// (op): the result that the attribute names.
extern const Recipe kResult;

NodeRef view_of(NodeRef storage, const ir::Geometry& geometry);
NodeRef update_of(NodeRef storage, NodeRef source, const ir::Geometry& geometry);
// As update_of, for the part of the geometry from `start` on in `dim`. The source has that part's type.
NodeRef update_at(NodeRef storage, NodeRef source, const ir::Geometry& geometry, int64_t dim, NodeRef start);
NodeRef overwrite_of(NodeRef old_value, NodeRef new_value);
// The value converted and broadcast, as a node of its own.
NodeRef copy_of(NodeRef value, DType dtype, SizeList shape);
// It costs nothing until it is read.
NodeRef zeros_of(DType dtype, SizeList shape);
// One result of a node that has several.
NodeRef result_of(NodeRef op, int64_t index, DType dtype, SizeList shape);

}  // namespace lazuli::lazy
