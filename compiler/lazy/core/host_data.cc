// Moves elements between tensors and the host's memory.
#include "lazuli/compiler/lazy/core/host_data.h"

#include <cstring>
#include <ostream>

#include "lazuli/compiler/lazy/from_data.h"
#include "lazuli/compiler/lazy/ops/rules.h"
#include "lazuli/runtime/print.h"
#include "lazuli/runtime/stats.h"

namespace lazuli {
namespace {

using lazy::fail;
using lazy::NodeRef;
using lazy::TensorState;
using lazy::type_string;

Array allocate(const char* op, DType dtype, IntArrayRef shape) {
  return lazy::value_or_fail(op, Array::allocate(dtype, {shape.begin(), shape.end()}));
}

// Fills `array` with the elements that `geometry` has in `data`.
void gather_elements(const std::byte* data, DType dtype, const ir::Geometry& geometry, const Array& array) {
  if (geometry.is_empty()) return;
  const int width = byte_width(dtype);
  std::byte* next = array.buffer.data();
  if (dtype != array.dtype) {
    ir::for_each_address(geometry, [&](int64_t address) {
      Scalar::load(dtype, data + address * width).to(array.dtype).store(next);
      next += byte_width(array.dtype);
    });
  } else if (geometry.is_contiguous()) {
    std::memcpy(next, data + geometry.offset.constant() * width, array.byte_count());
  } else {
    ir::for_each_address(geometry,
                         [&](int64_t address) { next = std::copy_n(data + address * width, width, next); });
  }
}

const std::byte* first_element(const Tensor& tensor, lazy::Node& value) {
  return value.data() + (tensor.numel() > 0 ? tensor.storage_offset() * tensor.element_size() : 0);
}

bool is_aligned(lazy::Node& value) {
  return reinterpret_cast<uintptr_t>(value.data()) % byte_width(value.dtype) == 0;
}

// The value's own buffer if that is allowed and holds just these elements, else a copy.
Array elements_as(const char* op, DType dtype, const Tensor& tensor, lazy::Node& value, bool may_share) {
  const IntArrayRef sizes = tensor.sizes();
  const bool is_all = tensor.is_contiguous() && tensor.sym_numel() == ir::product(value.shape);
  if (may_share && is_all && dtype == value.dtype) return {dtype, {sizes.begin(), sizes.end()}, value.buffer};
  Array array = allocate(op, dtype, sizes);
  gather_elements(value.data(), value.dtype, TensorState::of(tensor).geometry, array);
  return array;
}

void check_element_type(const char* op, const Tensor& tensor, DType dtype) {
  if (dtype == tensor.dtype()) return;
  fail("%s: the elements of %s are not %s; convert with to(), or use to_vector()", op, type_string(tensor),
       std::string(name_of(dtype)));
}

DType default_dtype_of(std::span<const Scalar> elements) {
  const auto has = [&](DType dtype) { return std::ranges::count(elements, dtype, &Scalar::dtype) > 0; };
  if (elements.empty() || has(kFloat64)) return kFloat32;
  return has(kInt64) || has(kUInt64) ? kInt64 : kBool;
}

}  // namespace

bool lazy::is_shareable(Node& value) { return value.buffer && is_aligned(value) && value.borrows == 0; }

Array lazy::transient_array(const char* op, const Tensor& tensor) {
  const NodeRef value = evaluate_storage(op, tensor);
  return elements_as(op, value->dtype, tensor, *value, /*may_share=*/!value->is_host_scalar());
}

Buffer lazy::copied_bytes(const std::byte* data, int64_t bytes) {
  Buffer copy = Buffer::allocate(bytes);
  if (!copy) return copy;
  std::memcpy(copy.data(), data, bytes);
  tally(Counter::kBytesCopied, bytes);
  return copy;
}

Tensor::Tensor(Array array) {
  lazy::check_shape("Tensor", array.sizes);
  if (!array.buffer || array.buffer.size() < array.byte_count()) {
    fail("Tensor: the array has no buffer that holds %s", array.type_string());
  }
  *this = TensorState::holding(lazy::Node::from_buffer(array.dtype, array.sizes, std::move(array.buffer)));
}

NestedList::NestedList(std::initializer_list<NestedList> rows) : sizes_{std::ssize(rows)} {
  if (rows.size() == 0) return;
  const Ints& row_sizes = rows.begin()->sizes_;
  sizes_.insert(sizes_.end(), row_sizes.begin(), row_sizes.end());
  for (const NestedList& row : rows) {
    if (row.sizes_ != row_sizes) {
      fail("tensor: one row has the shape %s, but another has %s", SizeList(row_sizes).to_string(),
           SizeList(row.sizes_).to_string());
    }
    elements_.insert(elements_.end(), row.elements_.begin(), row.elements_.end());
  }
}

Tensor tensor(const NestedList& list, TensorOptions options) {
  Array array = allocate("tensor", options.dtype_or(default_dtype_of(list.elements_)), list.sizes_);
  for (size_t i = 0; i < list.elements_.size(); ++i) {
    lazy::assigned("tensor", list.elements_[i], array.dtype)
        .store(array.buffer.data() + i * byte_width(array.dtype));
  }
  return Tensor(std::move(array));
}

Tensor lazy::copy_of(const void* data, DType source_dtype, IntArrayRef shape, DType dtype) {
  Array array = allocate("tensor", dtype, shape);
  if (data == nullptr && array.element_count() > 0)
    fail("tensor: the data for %s is null", array.type_string());
  ir::Geometry geometry;
  geometry.lay_out(SizeList(shape));
  // Compiled code relies on a bool being 0 or 1, which the caller's bytes need not be.
  gather_elements(static_cast<const std::byte*>(data), source_dtype == kBool ? kUInt8 : source_dtype,
                  geometry, array);
  return Tensor(std::move(array));
}

Item Tensor::item() const {
  if (sym_numel() != 1) fail("item: %s does not have exactly one element", type_string(*this));
  return Scalar::load(dtype(), first_element(*this, *lazy::evaluate_storage("item", *this)));
}

Array Tensor::to_array(std::optional<DType> dtype) const {
  const NodeRef value = lazy::evaluate_storage("to_vector", *this);
  return elements_as("to_vector", dtype.value_or(value->dtype), *this, *value, lazy::is_shareable(*value));
}

const void* Tensor::address(DType dtype) const {
  check_element_type("data_ptr", *this, dtype);
  const NodeRef value = lazy::evaluate_storage("data_ptr", *this);
  if (is_aligned(*value)) return first_element(*this, *value);
  // A typed pointer must be aligned, so the storage moves to memory that is.
  Buffer copy = lazy::copied_bytes(value->data(), value->buffer.size());
  if (!copy) fail("data_ptr: out of memory for an aligned copy of %d bytes", value->buffer.size());
  const NodeRef moved = lazy::Node::from_buffer(dtype, value->shape, std::move(copy));
  TensorState::of(*this).storage->modify_own([&](const NodeRef& now) { return now == value ? moved : now; });
  return address(dtype);
}

std::pair<Buffer, const void*> Tensor::borrow(DType dtype) const {
  check_element_type("span", *this, dtype);
  const NodeRef value = lazy::evaluate_storage("span", *this);
  if (lazy::is_shareable(*value) && is_contiguous()) return {value->buffer, first_element(*this, *value)};
  const Array copy = to_array();
  return {copy.buffer, copy.buffer.data()};
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  if (!tensor.defined()) return stream << "undefined";
  lazy::evaluate_storage("print", tensor);
  return stream << tensor.to_array();
}

std::ostream& operator<<(std::ostream& stream, IntArrayRef list) {
  return stream << SizeList(list).to_string();
}
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name_of(dtype); }

}  // namespace lazuli
