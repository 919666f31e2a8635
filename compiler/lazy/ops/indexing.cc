// Python's subscripts. Integers, slices, None and the ellipsis make a view; tensors then gather from it or
// scatter into it.
#include "lazuli/compiler/lazy/indexing.h"

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;
using indexing::TensorIndex;

namespace {

// The dims of the tensor indices take the place of the dims that they index if those are adjacent, and come
// first otherwise.
int64_t first_index_dim(std::span<const int64_t> dims) {
  return dims.back() - dims.front() + 1 == std::ssize(dims) ? dims.front() : 0;
}

template <typename Shape>
Shape selected_shape(Shape shape, std::span<const int64_t> dims, const Shape& index_shape) {
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) shape.erase(shape.begin() + *dim);
  shape.insert(shape.begin() + first_index_dim(dims), index_shape.begin(), index_shape.end());
  return shape;
}

// The arguments of a gather or scatter. The operands start with x and an index for each attribute, its dim.
struct Coordinates {
  explicit Coordinates(const Inputs& in) : dims(in.attributes.begin(), in.attributes.end()) {
    const ir::Shape& whole = in.operands[0].shape();
    for (size_t i = 0; i < dims.size(); ++i) {
      indices.push_back(checked_index(in.name, in.operands[i + 1], whole[dims[i]], /*wraps=*/true));
    }
    indices = ir::broadcast_all(indices);
    const int64_t first = first_index_dim(dims);
    const int64_t index_rank = indices[0].rank();
    shape = selected_shape(whole, dims, indices[0].shape());
    for (Handle& index : indices)
      index = ir::broadcast_in_dim(index, shape, dim_range(first, first + index_rank));
    for (int64_t d = 0, kept = 0; d < std::ssize(whole); ++d) {
      const bool is_indexed = ir::contains(dims, d);
      along.push_back(is_indexed ? -1 : kept < first ? kept : kept + index_rank);
      if (!is_indexed) ++kept;
    }
  }

  Ints dims;
  Handles indices;
  Ints along;
  ir::Shape shape;
};

Handle build_index(const Inputs& in) {
  const Coordinates at(in);
  return ir::gather(in.operands[0], at.indices, at.dims, at.along);
}

// The last operand is the value.
template <Combiner kCombiner>
Handle build_put(const Inputs& in) {
  const Coordinates at(in);
  const Handle updates = ir::broadcast_to(ir::convert(in.operands.back(), in.dtype), at.shape);
  return ir::scatter(in.operands[0], updates, at.indices, at.dims, at.along, kCombiner);
}

constexpr Recipe kIndex = checking("index", build_index);
constexpr Recipe kPut = checking("index_put_", build_put<Combiner::kAssign>);
constexpr Recipe kAccumulate = checking("index_put_", build_put<Combiner::kAdd>);

bool is_mask(const Tensor& index) { return index.dtype() == kBool || index.dtype() == kUInt8; }

int64_t dims_consumed(const TensorIndex& index) {
  if (const auto* tensor = std::get_if<Tensor>(&index.entry())) return is_mask(*tensor) ? tensor->dim() : 1;
  return std::holds_alternative<Size>(index.entry()) ||
         std::holds_alternative<indexing::Slice>(index.entry());
}

Tensor select_by_tensor(const char* op, const Tensor& x, int64_t dim, const Tensor& position) {
  if (position.dim() != 0 || !is_integer(position.dtype())) {
    fail("%s: the index must be an integer scalar, but is %s; use index() or index_put_()", op,
         type_string(position));
  }
  return x.narrow(dim, position, 1).squeeze(dim);
}

// A tensor with its subscripts applied, but for the tensors among them.
class Subscripted {
 public:
  Subscripted(const char* op, const Tensor& x, ArrayRef<TensorIndex> indices) : op_(op), view_(x.alias()) {
    int64_t spare_dims = x.dim();
    for (const TensorIndex& index : indices) spare_dims -= dims_consumed(index);
    if (spare_dims < 0)
      fail("%s: the subscripts name %d dims, but the tensor is %s", op, x.dim() - spare_dims, type_string(x));
    int64_t dim = 0;
    for (const TensorIndex& index : indices) {
      const TensorIndex::Entry& entry = index.entry();
      if (const auto* position = std::get_if<Size>(&entry)) {
        view_ = view_.select(dim, *position);
      } else if (const auto* slice = std::get_if<indexing::Slice>(&entry)) {
        view_ = view_.slice(dim++, slice->start, slice->stop, slice->step);
      } else if (const auto* added = std::get_if<TensorIndex::NewDim>(&entry)) {
        view_ = view_.unsqueeze(dim).narrow(dim, 0, added->size);
        ++dim;
      } else if (const auto* tensor = std::get_if<Tensor>(&entry)) {
        dim = add_tensor(dim, *tensor);
      } else {
        dim += std::exchange(spare_dims, 0);
      }
    }
  }

  Tensor read() {
    if (indices_.empty()) return view_;
    const Sizes shape = resolve_masks();
    return record(kIndex, view_.dtype(), shape, {.operands = operands(), .attributes = dims_});
  }

  void write(const Tensor& value, bool accumulate) {
    if (indices_.empty()) {
      const Tensor source = broadcastable(value, view_.sym_sizes());
      accumulate ? view_.add_(source) : source.dim() == 0 ? view_.fill_(source) : view_.copy_(source);
    } else if (indices_.size() == 1 && is_mask(indices_[0]) && value.sym_numel() == 1) {
      // One value for all needs no count of the mask, so nothing is evaluated.
      Tensor mask = indices_[0].to(kBool);
      while (dims_[0] + mask.dim() < view_.dim()) mask = mask.unsqueeze(-1);
      const Tensor element = value.reshape({}).to(view_.dtype());
      lazy::write(op_, view_, where(mask, accumulate ? view_ + element : element, view_));
    } else {
      const Tensor source = broadcastable(value, resolve_masks());
      std::vector<Operand> all = operands();
      all.emplace_back(source);
      lazy::write(op_, view_,
                  record(accumulate ? kAccumulate : kPut, view_.dtype(), view_.sym_sizes(),
                         {.operands = all, .attributes = dims_}));
    }
  }

 private:
  // Gives the dim of the next subscript.
  int64_t add_tensor(int64_t dim, Tensor index) {
    if (!is_mask(index) && index.dim() == 0) {
      view_ = select_by_tensor(op_, view_, dim, index);
      return dim;
    }
    if (index.dim() == 0) {
      view_ = view_.unsqueeze(dim);
      index = index.unsqueeze(0);
    }
    if (is_mask(index)) {
      require_shape(op_, "the mask", index, SizeList(view_.sym_sizes().data() + dim, index.dim()));
    } else {
      require_index(op_, index);
    }
    dims_.push_back(dim);
    indices_.push_back(index);
    return dim + (is_mask(index) ? index.dim() : 1);
  }

  // Replaces each mask by its coordinates, and gives the shape that the indices select.
  Sizes resolve_masks() {
    const Ints first_dims = std::exchange(dims_, {});
    const std::vector<Tensor> given = std::exchange(indices_, {});
    Sizes index_shape;
    for (size_t i = 0; i < given.size(); ++i) {
      int64_t dim = first_dims[i];
      for (const Tensor& index : is_mask(given[i]) ? given[i].nonzero_numpy() : std::vector{given[i]}) {
        broadcast_into(op_, index_shape, index.sym_sizes());
        if (view_.sym_size(dim) == 0 && index.sym_numel() != 0) {
          fail("%s: the index %s points into an empty dim of %s", op_, type_string(index),
               type_string(view_));
        }
        dims_.push_back(dim++);
        indices_.push_back(index);
      }
    }
    return selected_shape(view_.sym_sizes().copy(), dims_, index_shape);
  }

  std::vector<Operand> operands() const {
    std::vector<Operand> all = {view_};
    all.insert(all.end(), indices_.begin(), indices_.end());
    return all;
  }

  // As in Python, the value may have extra leading dims of size 1.
  Tensor broadcastable(Tensor value, SizeList shape) const {
    while (value.dim() > std::ssize(shape) && value.sym_size(0) == 1) value = value.squeeze(0);
    if (!broadcasts_to(value.sym_sizes(), shape)) {
      fail("%s: the value %s does not broadcast to the selected shape %s", op_, type_string(value),
           shape.to_string());
    }
    return value;
  }

  const char* op_;
  Tensor view_;
  Ints dims_;  // The first dim of the view that each index consumes.
  std::vector<Tensor> indices_;
};

}  // namespace

TensorIndex::TensorIndex(std::nullopt_t) : entry_(NewDim{1}) {}
TensorIndex::TensorIndex(bool keep) : entry_(NewDim{keep}) {}
TensorIndex::TensorIndex(EllipsisIndexType ellipsis) : entry_(ellipsis) {}
TensorIndex::TensorIndex(Size position) : entry_(position) {}
TensorIndex::TensorIndex(Slice slice) : entry_(slice) {}
TensorIndex::TensorIndex(Tensor tensor) : entry_(std::move(tensor)) {}

TensorIndex::TensorIndex(const char* text) : entry_(indexing::Ellipsis) {
  choose("index", "a text subscript", text, {"..."});
}

Tensor Tensor::operator[](const Tensor& index) const {
  return select_by_tensor("operator[]", *this, 0, index);
}

Tensor Tensor::index(ArrayRef<TensorIndex> indices) const {
  return Subscripted("index", *this, indices).read();
}

const Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, TensorOrScalar value, bool accumulate) const {
  const char* const op = "index_put_";
  const Tensor source =
      value.tensor() != nullptr ? *value.tensor() : new_full({}, assigned(op, value.scalar(), dtype()));
  Subscripted(op, *this, indices).write(source, accumulate);
  return *this;
}

Tensor Tensor::index_put(ArrayRef<TensorIndex> indices, TensorOrScalar value, bool accumulate) const {
  return clone().index_put_(indices, value, accumulate);
}

}  // namespace lazuli
