#include "lazuli/compiler/lazy/exchange/dlpack.h"

#include <cstring>

#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

// Another library's f32 tensor, which counts its deleter's calls.
template <typename Managed>
struct Producer {
  Producer(void* data, Ints given_shape) : shape(std::move(given_shape)) {
    managed.dl_tensor = {data, {kDLCPU, 0}, static_cast<int>(shape.size()), {kDLFloat, 32, 1}, shape.data()};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; };
  }

  Ints shape;
  Managed managed{.dl_tensor = {.device = {kDLCPU, 0}}};
  int deletions = 0;
};

TEST(DlpackTest, TheDeleterRunsOnceNothingReadsTheMemory) {
  Floats values = {1, 2, 3, 4};
  Producer<DLManagedTensor> producer(values.data(), {2, 2});
  const Meter meter;
  const Tensor sums = from_dlpack(&producer.managed).sum(0);
  EXPECT_EQ(producer.deletions, 0);
  EXPECT_THAT(sums, holds({4, 6}));
  EXPECT_EQ(producer.deletions, 1);
  EXPECT_EQ(meter.reading().bytes_copied, 0);
}

TEST(DlpackTest, ImportsAnyStridesAtAnyAlignment) {
  const Floats values = {0, 1, 2, 3, 4, 5};
  alignas(4) char bytes[25];
  std::memcpy(bytes + 1, values.data(), 24);
  Ints strides = {1, -3};
  Producer<DLManagedTensorVersioned> producer(bytes, {3, 2});
  producer.managed.version = {1, 3};
  producer.managed.dl_tensor.strides = strides.data();
  producer.managed.dl_tensor.byte_offset = 13;
  const Meter meter;
  EXPECT_THAT(from_dlpack(&producer.managed) * 2, holds({6, 0, 8, 2, 10, 4}));
  EXPECT_EQ(meter.reading().bytes_allocated, 24);
}

TEST(DlpackTest, ABorrowLetsTheProducerReuseItsMemory) {
  Floats values = {1, 2};
  Producer<DLManagedTensor> producer(values.data(), {2});
  const Tensor doubled = Borrow(producer.managed).tensor() * 2;
  values[0] = -1;
  EXPECT_THAT(doubled, holds({2, 4}));
  EXPECT_EQ(producer.deletions, 0);
}

TEST(DlpackTest, ARefusedTensorStaysTheCallers) {
  Floats values = {1};
  Producer<DLManagedTensorVersioned> producer(values.data(), {-1});
  DLTensor& described = producer.managed.dl_tensor;
  producer.managed.version = {2, 0};
  EXPECT_REFUSED(from_dlpack(&producer.managed), "from_dlpack: the tensor has DLPack version 2.0");
  producer.managed.version = {1, 0};
  EXPECT_REFUSED(from_dlpack(&producer.managed), "negative size");
  described.dtype = {kDLComplex, 64, 1};
  EXPECT_REFUSED(from_dlpack(&producer.managed), "type code 5 with 64 bits");
  described.shape = nullptr;
  EXPECT_REFUSED(from_dlpack(&producer.managed), "but no shape");
  described.device.device_type = kDLCUDA;
  EXPECT_REFUSED(from_dlpack(&producer.managed), "move it to the CPU");
  EXPECT_EQ(producer.deletions, 0);
}

TEST(DlpackTest, ExportsAViewInPlaceAndKeepsItUnchanged) {
  const Tensor m = counting({3, 4});
  const Meter meter;
  DLManagedTensorVersioned* const exported = to_dlpack_versioned(m.slice(0, 1).t());
  EXPECT_EQ(meter.reading().bytes_allocated, 0);
  const DLTensor& described = exported->dl_tensor;
  EXPECT_EQ(exported->version.major, 1);
  EXPECT_EQ(exported->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(described.data, m.data_ptr<float>() + 4);
  EXPECT_EQ(IntArrayRef(described.shape, described.ndim), IntArrayRef({4, 2}));
  EXPECT_EQ(IntArrayRef(described.strides, described.ndim), IntArrayRef({1, 4}));
  eval(m.add_(100));
  EXPECT_EQ(static_cast<const float*>(described.data)[0], 4);
  exported->deleter(exported);
}

TEST(DlpackTest, ExportsBorrowedMemoryAsACopy) {
  Floats values = {1, 2, 3};
  DLManagedTensorVersioned* const exported = to_dlpack_versioned(Borrow(values.data(), {2}, {2}).tensor());
  values[0] = -1;
  EXPECT_EQ(exported->flags, DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_THAT(from_dlpack(exported), holds({1, 3}));
}

TEST(DlpackTest, EveryDtypeAndShapeComesBack) {
  for (const DTypeInfo& type : kDTypes) {
    const Tensor x = tensor({1, 0}, *dtype_named(type.name));
    const Tensor back = from_dlpack(to_dlpack(x));
    EXPECT_EQ(back.dtype(), x.dtype());
    EXPECT_EQ(back.to_array().buffer.data(), x.to_array().buffer.data());
  }
  EXPECT_THAT(from_dlpack(to_dlpack(tensor(1.0).fill_(5))), holds({5}));
  EXPECT_THAT(from_dlpack(to_dlpack(blank({2, 0}))), has_geometry({2, 0}, {1, 1}));
}

}  // namespace
}  // namespace lazuli::test
