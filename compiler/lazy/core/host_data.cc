// Moves elements between tensors and the host's memory.
#include <cstring>
#include <ostream>

#include "lazuli/compiler/lazy/core/storage.h"
#include "lazuli/compiler/lazy/from_data.h"
#include "lazuli/runtime/print.h"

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
    list.elements_[i].to(array.dtype).store(array.buffer.data() + i * byte_width(array.dtype));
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
  const DType wanted = dtype.value_or(value->dtype);
  if (wanted == value->dtype && value->buffer && is_contiguous() &&
      sym_numel() == ir::product(value->shape)) {
    return {wanted, {sizes().begin(), sizes().end()}, value->buffer};
  }
  Array array = allocate("to_vector", wanted, sizes());
  gather_elements(value->data(), value->dtype, TensorState::of(*this).geometry, array);
  return array;
}

const void* Tensor::address(DType dtype) const {
  check_element_type("data_ptr", *this, dtype);
  return first_element(*this, *lazy::evaluate_storage("data_ptr", *this));
}

std::pair<Buffer, const void*> Tensor::borrow(DType dtype) const {
  check_element_type("span", *this, dtype);
  const NodeRef value = lazy::evaluate_storage("span", *this);
  if (value->buffer && is_contiguous()) return {value->buffer, first_element(*this, *value)};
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
