#include "lazuli/compiler/lazy/exchange/dlpack.h"

#include "lazuli/compiler/lazy/borrow.h"
#include "lazuli/compiler/lazy/core/host_data.h"
#include "lazuli/runtime/stats.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr DLPackVersion kDlpackVersion = {1, 0};

DLDataType dlpack_type_of(DType dtype) {
  uint8_t code = kDLFloat;
  if (dtype == kBool) code = kDLBool;
  if (dtype == kBFloat16) code = kDLBfloat;
  if (is_integer(dtype)) code = is_signed(dtype) ? kDLInt : kDLUInt;
  return {.code = code, .bits = static_cast<uint8_t>(bit_width(dtype)), .lanes = 1};
}

DType dtype_for(const char* op, DLDataType type) {
  for (size_t i = 0; i < std::size(kDTypes); ++i) {
    const DLDataType known = dlpack_type_of(static_cast<DType>(i));
    if (type.code == known.code && type.bits == known.bits && type.lanes == 1) return static_cast<DType>(i);
  }
  fail("%s: no dtype has the DLPack type code %d with %d bits and %d lanes", op, type.code, type.bits,
       type.lanes);
}

ForeignElements described_by(const char* op, const DLTensor& tensor) {
  // Pinned memory is the host's too.
  const DLDeviceType device = tensor.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    fail("%s: the tensor is on a device of DLPack type %d; move it to the CPU first", op,
         static_cast<int>(device));
  }
  if (tensor.ndim < 0) fail("%s: the tensor has %d dims", op, tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr)
    fail("%s: the tensor has %d dims, but no shape", op, tensor.ndim);
  const auto* const data = static_cast<const std::byte*>(tensor.data);
  return {.first = data != nullptr ? data + tensor.byte_offset : nullptr,
          .dtype = dtype_for(op, tensor.dtype),
          .shape = IntArrayRef(tensor.shape, tensor.ndim),
          .strides = IntArrayRef(tensor.strides, tensor.strides != nullptr ? tensor.ndim : 0)};
}

// Calls the deleter, once it has been given the tensor.
template <typename Managed>
struct Imported {
  ~Imported() {
    if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
  }

  Managed* managed = nullptr;
};

template <typename Managed>
Tensor take_over(Managed* managed) {
  const char* const op = "from_dlpack";
  if (managed == nullptr) fail("%s: the tensor is null", op);
  const auto owner = std::make_shared<Imported<Managed>>();
  Tensor tensor = read_in_place(op, elements_of(op, *managed), owner).tensor;
  owner->managed = managed;
  return tensor;
}

// What a consumer's tensor points into.
template <typename Managed>
struct Exported {
  Managed managed{.dl_tensor = {.device = {kDLCPU, 0}}};
  Buffer buffer;
  Ints sizes;
  Ints strides;
  bool is_copy = false;
};

template <typename Managed>
Exported<Managed>& hand_out(const Tensor& tensor) {
  const NodeRef value = evaluate_storage("to_dlpack", tensor);
  auto exported = std::make_unique<Exported<Managed>>();
  ir::Geometry geometry = TensorState::of(tensor).geometry;
  exported->is_copy = !is_shareable(*value);
  if (exported->is_copy) {
    exported->buffer = tensor.to_array().buffer;
    tally(Counter::kBytesCopied, tensor.nbytes());
    geometry = {};
    geometry.lay_out(tensor.sym_sizes());
  } else {
    exported->buffer = value->buffer;
  }
  for (const Size size : geometry.sizes) exported->sizes.push_back(size.constant());
  for (const Size stride : geometry.strides) exported->strides.push_back(stride.constant());

  // The offset goes into the pointer, as PyTorch and NumPy have it: some consumers ignore `byte_offset`.
  DLTensor& described = exported->managed.dl_tensor;
  if (!geometry.is_empty())
    described.data = exported->buffer.data() + geometry.offset.constant() * tensor.element_size();
  described.ndim = tensor.dim();
  described.dtype = dlpack_type_of(tensor.dtype());
  described.shape = exported->sizes.data();
  described.strides = exported->strides.data();
  exported->managed.manager_ctx = exported.get();
  exported->managed.deleter = [](Managed* self) {
    delete static_cast<Exported<Managed>*>(self->manager_ctx);
  };
  return *exported.release();
}

}  // namespace

ForeignElements lazy::elements_of(const char* op, const DLManagedTensor& managed) {
  return described_by(op, managed.dl_tensor);
}

ForeignElements lazy::elements_of(const char* op, const DLManagedTensorVersioned& managed) {
  if (managed.version.major != kDlpackVersion.major) {
    fail("%s: the tensor has DLPack version %d.%d, and Lazuli reads %d.x", op, managed.version.major,
         managed.version.minor, kDlpackVersion.major);
  }
  return described_by(op, managed.dl_tensor);
}

Tensor from_dlpack(DLManagedTensor* managed) { return take_over(managed); }
Tensor from_dlpack(DLManagedTensorVersioned* managed) { return take_over(managed); }

DLManagedTensor* to_dlpack(const Tensor& tensor) { return &hand_out<DLManagedTensor>(tensor).managed; }

DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor) {
  auto& exported = hand_out<DLManagedTensorVersioned>(tensor);
  exported.managed.version = kDlpackVersion;
  exported.managed.flags = exported.is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : DLPACK_FLAG_BITMASK_READ_ONLY;
  return &exported.managed;
}

}  // namespace lazuli
