// A tensor's handle and properties.
#include "lazuli/compiler/lazy/tensor.h"

#include "lazuli/compiler/lazy/core/evaluate.h"
#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/compiler/lazy/ops/rules.h"

namespace lazuli {
namespace {

using lazy::TensorState;

const ir::Geometry& geometry_of(const Tensor& tensor) { return TensorState::of(tensor).geometry; }

// A replay sees its arguments as row-major, so it must not serve other ones once the function has looked.
const ir::Geometry& layout_of(const Tensor& tensor) {
  if (lazy::Trace* trace = lazy::Trace::current()) trace->note_use_of_layout();
  return geometry_of(tensor);
}

IntArrayRef constant_sizes(const char* op, const Sizes& sizes) {
  for (const Size size : sizes) lazy::constant_size(op, size);
  return {reinterpret_cast<const int64_t*>(sizes.data()), sizes.size()};
}

Size entry_at(const char* op, const Sizes& list, int64_t dim) {
  if (list.empty()) lazy::fail("%s: dim %d was asked of a tensor that has no dims", op, dim);
  return list[lazy::wrap_dim(op, dim, std::ssize(list))];
}

}  // namespace

std::string lazy::type_string(const Tensor& tensor) {
  return std::string(name_of(tensor.dtype())) + tensor.sym_sizes().to_string();
}

void lazy::check_shape(const char* op, SizeList shape) {
  if (const absl::Status status = ir::check_sizes(shape); !status.ok()) fail("%s: %s", op, status.message());
  for (const Size size : shape) check_size_is_known(op, size);
}

Tensor::Tensor(const Tensor& other) : state_(other.state_) {
  if (state_ != nullptr) TensorState::of(other).references.add();
}

Tensor::Tensor(Tensor&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {
  if (state_ != nullptr) lazy::note_change(other, *state_);
}

void Tensor::release() noexcept {
  lazy::note_change(*this, *state_);
  if (state_->references.remove()) delete state_;
}

Tensor& Tensor::operator=(const Tensor& other) & {
  if (this != &other) *this = Tensor(other);
  return *this;
}

Tensor& Tensor::operator=(Tensor&& other) & noexcept {
  Tensor taken = std::move(other);
  if (is_same(taken)) return *this;
  if (state_ != nullptr) lazy::note_change(*this, *state_);
  std::swap(state_, taken.state_);
  if (state_ != nullptr) lazy::VariableFinder::note_assignment(*this, *state_);
  return *this;
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copy_ handles it.
Tensor& Tensor::operator=(const Tensor& source) && {
  copy_(source);
  return *this;
}

Tensor& Tensor::operator=(Scalar value) && {
  fill_(lazy::assigned("operator=", value, dtype()));
  return *this;
}

DType Tensor::dtype() const { return TensorState::of(*this).dtype; }
int64_t Tensor::dim() const { return geometry_of(*this).rank(); }
IntArrayRef Tensor::sizes() const { return constant_sizes("sizes", geometry_of(*this).sizes); }
IntArrayRef Tensor::strides() const { return constant_sizes("strides", layout_of(*this).strides); }
int64_t Tensor::size(int64_t dim) const { return lazy::constant_size("size", sym_size(dim)); }
int64_t Tensor::numel() const { return lazy::constant_size("numel", sym_numel()); }
SizeList Tensor::sym_sizes() const { return geometry_of(*this).sizes; }
Size Tensor::sym_size(int64_t dim) const { return entry_at("size", geometry_of(*this).sizes, dim); }
Size Tensor::sym_numel() const { return geometry_of(*this).element_count(); }
bool Tensor::is_contiguous() const { return geometry_of(*this).is_contiguous(); }

int64_t Tensor::stride(int64_t dim) const {
  return lazy::constant_size("stride", entry_at("stride", layout_of(*this).strides, dim));
}

int64_t Tensor::storage_offset() const {
  return lazy::constant_size("storage_offset", layout_of(*this).offset);
}

const int64_t* Tensor::sizes_of_rank(int64_t rank) const {
  lazy::require_rank("accessor", "the tensor", *this, rank);
  return sizes().data();
}

bool Tensor::is_alias_of(const Tensor& other) const {
  return TensorState::of(*this).storage == TensorState::of(other).storage;
}

void eval(TensorList tensors) {
  if (lazy::is_tracing()) return;
  absl::InlinedVector<lazy::NodeRef, 8> roots;
  for (const Tensor& tensor : tensors) roots.push_back(TensorState::of(tensor).storage->load_own());
  lazy::evaluate(roots);
}

}  // namespace lazuli
