#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "lazuli/compiler/lazy/containers.h"
#include "lazuli/compiler/lazy/elements.h"
#include "lazuli/compiler/lazy/error.h"
#include "lazuli/compiler/lazy/lists.h"
#include "lazuli/compiler/lazy/operand.h"
#include "lazuli/compiler/lazy/options.h"
#include "lazuli/runtime/array.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli {

namespace lazy {
struct TensorState;
}

namespace indexing {
class TensorIndex;
}

class Tensor;
using TensorList = ArrayRef<Tensor>;
using TensorPair = std::tuple<Tensor, Tensor>;
// Empty and undefined both mean "not given".
using OptionalTensor = std::optional<Tensor>;

// A handle to a strided view of a storage. Copies are the same tensor; views share the storage. Ops only
// record their work, which runs when a value is read or eval() asks for it. A call that is given a bad
// shape or dtype throws Error and changes nothing.
class Tensor {
 public:
  // An undefined tensor, which can only be assigned to.
  Tensor() = default;
  // Shares the array's memory, and never writes to it while the caller does too.
  explicit Tensor(Array array);
  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept;
  ~Tensor() {
    if (state_ != nullptr) release();
  }

  // Assigning to a variable rebinds it. Assigning to a temporary, as in `x[i][j] = y`, writes.
  Tensor& operator=(const Tensor& other) &;
  Tensor& operator=(Tensor&& other) & noexcept;
  Tensor& operator=(const Tensor& source) &&;
  Tensor& operator=(Scalar value) &&;

  // Properties. None evaluates anything.

  bool defined() const { return state_ != nullptr; }
  DType dtype() const;
  DType scalar_type() const { return dtype(); }
  TensorOptions options() const { return dtype(); }
  bool is_floating_point() const { return is_float(dtype()); }
  int64_t element_size() const { return byte_width(dtype()); }
  int64_t dim() const;
  int64_t ndimension() const { return dim(); }
  IntArrayRef sizes() const;
  IntArrayRef strides() const;
  int64_t size(int64_t dim) const;
  int64_t stride(int64_t dim) const;
  int64_t numel() const;
  int64_t storage_offset() const;
  // These also serve inside a compiled function with symbolic sizes, where those above throw.
  SizeList sym_sizes() const;
  Size sym_size(int64_t dim) const;
  Size sym_numel() const;
  bool is_contiguous() const;
  bool is_same(const Tensor& other) const { return state_ == other.state_; }
  bool is_alias_of(const Tensor& other) const;

  // Reading. Each evaluates the storage.

  Item item() const;
  template <Element T>
  T item() const {
    return item().to<T>();
  }
  // The elements in row-major order, converted to T.
  template <Element T>
  std::vector<T> to_vector() const {
    const Array array = to_array(dtype_of<T>());
    return {array.elements<T>().begin(), array.elements<T>().end()};
  }
  // The same without a copy if the tensor is contiguous. T must be the dtype.
  template <Element T>
  Span<T> span() const {
    auto [owner, data] = borrow(dtype_of<T>());
    return {std::move(owner), static_cast<const T*>(data), static_cast<size_t>(numel())};
  }
  // The address of the first element. It is valid until the storage is written to or destroyed.
  template <Element T>
  const T* data_ptr() const {
    return static_cast<const T*>(address(dtype_of<T>()));
  }
  // It is valid as long as data_ptr() is, and as this tensor's shape.
  template <Element T, size_t kRank>
  TensorAccessor<T, kRank> accessor() const& {
    return {data_ptr<T>(), sizes_of_rank(kRank), strides().data()};
  }
  template <Element T, size_t kRank>
  void accessor() && = delete;
  // Row-major data that must not be written to: it may be the tensor's own memory.
  Array to_array(std::optional<DType> dtype = std::nullopt) const;

  // Views.

  Tensor operator[](Size index) const { return select(0, index); }
  Tensor select(int64_t dim, Size index) const;
  Tensor slice(int64_t dim = 0, std::optional<Size> start = std::nullopt,
               std::optional<Size> end = std::nullopt, int64_t step = 1) const;
  Tensor narrow(int64_t dim, Size start, Size length) const;
  // The start is an integer scalar. It is evaluated here, except inside a traced function.
  Tensor narrow(int64_t dim, const Tensor& start, Size length) const;
  Tensor permute(IntArrayRef dims) const;
  Tensor transpose(int64_t dim0, int64_t dim1) const;
  Tensor t() const;
  Tensor mT() const { return transpose(-2, -1); }
  Tensor movedim(int64_t source, int64_t destination) const;
  Tensor squeeze() const;
  Tensor squeeze(int64_t dim) const;
  Tensor unsqueeze(int64_t dim) const;
  Tensor diagonal(int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) const;
  Tensor unfold(int64_t dim, Size size, int64_t step) const;
  Tensor expand(SizeList shape) const;
  Tensor expand_as(const Tensor& other) const { return expand(other.sym_sizes()); }
  Tensor broadcast_to(SizeList shape) const { return expand(shape); }
  // The geometry lies over the storage, not over this view.
  Tensor as_strided(SizeList size, SizeList stride, std::optional<Size> offset = std::nullopt) const;
  Tensor view(SizeList shape) const;
  Tensor view_as(const Tensor& other) const { return view(other.sym_sizes()); }
  Tensor alias() const;
  std::vector<Tensor> unbind(int64_t dim = 0) const;
  std::vector<Tensor> split(int64_t size, int64_t dim = 0) const;
  std::vector<Tensor> split_with_sizes(SizeList sizes, int64_t dim = 0) const;
  std::vector<Tensor> chunk(int64_t chunks, int64_t dim = 0) const;

  // A view if the strides allow one, else a copy.

  Tensor reshape(SizeList shape) const;
  Tensor reshape_as(const Tensor& other) const { return reshape(other.sym_sizes()); }
  Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) const;
  Tensor unflatten(int64_t dim, SizeList sizes) const;
  Tensor contiguous() const;
  Tensor to(TensorOptions options) const;

  // Copies, with new row-major storage.

  Tensor clone() const;
  Tensor as_strided_scatter(const Tensor& source, SizeList size, SizeList stride,
                            std::optional<Size> offset = std::nullopt) const;
  Tensor slice_scatter(const Tensor& source, int64_t dim = 0, std::optional<Size> start = std::nullopt,
                       std::optional<Size> end = std::nullopt, int64_t step = 1) const;
  Tensor select_scatter(const Tensor& source, int64_t dim, Size index) const;
  Tensor diagonal_scatter(const Tensor& source, int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) const;

  // Writes. Every alias sees them; values computed earlier do not.

  const Tensor& copy_(const Tensor& source) const;
  const Tensor& fill_(Scalar value) const;
  const Tensor& fill_(const Tensor& value) const;
  const Tensor& zero_() const { return fill_(0); }
  const Tensor& resize_(SizeList shape) const;

  // The ops. An in-place form computes the plain op's result and writes it.

  // NOLINTBEGIN(bugprone-macro-parentheses)
#define LAZULI_OP(Result, name, parameters, arguments) Result name parameters const;
#define LAZULI_WRITING_OP(name, parameters, arguments) \
  Tensor name parameters const;                        \
  const Tensor& name##_ parameters const { return overwrite(#name "_", name arguments); }
#include "lazuli/compiler/lazy/ops/table.h"
#undef LAZULI_WRITING_OP
#undef LAZULI_OP
  // NOLINTEND(bugprone-macro-parentheses)

  // The ops that are only methods.

  Tensor where(const Tensor& condition, TensorOrScalar other) const;
  Tensor type_as(const Tensor& other) const { return to(other.dtype()); }
  Tensor toType(DType dtype) const { return to(dtype); }
  Tensor to(const Tensor& other) const { return type_as(other); }
  Tensor to(Device, DType dtype) const { return to(dtype); }
  Tensor to(TensorOptions options, bool non_blocking, bool copy = false) const;
  Tensor contiguous(MemoryFormat) const { return contiguous(); }
  Tensor clone(MemoryFormat) const { return clone(); }
  const Tensor& copy_(const Tensor& source, bool /*non_blocking*/) const { return copy_(source); }
  Tensor cpu() const { return *this; }
  Device device() const { return kCPU; }
  int64_t nbytes() const { return numel() * element_size(); }
  bool is_nonzero() const { return item<bool>(); }
  // These change the tensor's own geometry, for all its handles.
  const Tensor& squeeze_() const;
  const Tensor& squeeze_(int64_t dim) const;
  const Tensor& unsqueeze_(int64_t dim) const;
  const Tensor& transpose_(int64_t dim0, int64_t dim1) const;
  const Tensor& t_() const;
  // The same bits as another dtype. Unlike libtorch's, it is a copy.
  Tensor view(DType dtype) const;
  Tensor new_full(SizeList shape, Scalar value, TensorOptions options = {}) const;
  Tensor new_zeros(SizeList shape, TensorOptions options = {}) const;
  Tensor new_ones(SizeList shape, TensorOptions options = {}) const { return new_full(shape, 1, options); }
  Tensor new_empty(SizeList shape, TensorOptions options = {}) const { return new_zeros(shape, options); }
  Tensor polygamma(int64_t n) const;
  const Tensor& fill_diagonal_(Scalar value) const;

  // The index is an integer scalar, read as by narrow().
  Tensor operator[](const Tensor& index) const;
  // Python's x[...] and x[...] = value.
  Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
  const Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, TensorOrScalar value,
                           bool accumulate = false) const;
  Tensor index_put(ArrayRef<indexing::TensorIndex> indices, TensorOrScalar value,
                   bool accumulate = false) const;

  const Tensor& uniform_(double from = 0, double to = 1) const;
  const Tensor& normal_(double mean = 0, double deviation = 1) const;
  const Tensor& exponential_(double rate = 1) const;
  const Tensor& bernoulli_(TensorOrScalar p = 0.5) const;
  const Tensor& random_(int64_t from, int64_t to) const;
  const Tensor& random_(int64_t to) const { return random_(0, to); }

 private:
  friend struct lazy::TensorState;

  const Tensor& overwrite(const char* op, const Tensor& result) const;

  void release() noexcept;
  const void* address(DType dtype) const;
  const int64_t* sizes_of_rank(int64_t rank) const;
  std::pair<Buffer, const void*> borrow(DType dtype) const;

  lazy::TensorState* state_ = nullptr;
};

inline DType lazy::Operand::dtype() const { return tensor_ != nullptr ? tensor_->dtype() : scalar_.dtype(); }
inline SizeList lazy::Operand::sizes() const {
  return tensor_ != nullptr ? tensor_->sym_sizes() : SizeList();
}

// Computes these tensors in one graph. A bad index in it throws here. Inside a traced function it does
// nothing.
void eval(TensorList tensors);

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace lazuli
