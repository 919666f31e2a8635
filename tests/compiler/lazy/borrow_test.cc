#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "lazuli/compiler/lazy/exchange/dlpack.h"
#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

using BorrowTest = ColdTest;

TEST_F(BorrowTest, ReadsTheCallersMemoryInPlace) {
  const Floats values(1000, 2);
  const Meter meter;
  {
    const Borrow borrow(values.data(), {10, 100});
    EXPECT_EQ(borrow.tensor().data_ptr<float>(), values.data());
    EXPECT_EQ(borrow.tensor().sum().item<float>(), 2000);
  }
  EXPECT_EQ(meter.reading().bytes_copied, 0);
  EXPECT_LT(meter.reading().bytes_allocated, 1000);
}

TEST_F(BorrowTest, ABatchBufferIsRefilledWithoutACopyOrACompile) {
  Floats batch(1000);
  std::vector<int64_t> rows(1);
  const Tensor totals = blank({2});
  std::vector<Tensor> peaks;
  const Meter meter;
  for (int step = 0; step < 50; ++step) {
    std::ranges::fill(batch, step);
    rows[0] = step % 2;
    const Borrow x(batch.data(), {1000});
    const Borrow row(rows.data(), {1});
    totals.index_add_(0, row.tensor(), x.tensor().mean().view({1}));
    peaks.push_back(x.tensor().max() + 1);
  }
  EXPECT_EQ(meter.reading().pending_nodes, 0);
  EXPECT_EQ(meter.reading().bytes_copied, 0);
  EXPECT_LE(meter.compiles(), 4);
  EXPECT_THAT(totals, holds({600, 625}));
  for (int step = 0; step < 50; ++step) EXPECT_EQ(peaks[step].item<float>(), step + 1);
}

TEST_F(BorrowTest, ItsEndEvaluatesNoOtherTensor) {
  const Floats values = {1, 2};
  const Borrow lasting(values.data(), {2});
  const Tensor later = lasting.tensor() * 2;
  const Meter meter;
  Borrow(values.data(), {2}).end();
  EXPECT_EQ(meter.reading().kernels_run, 0);
  EXPECT_THAT(later, holds({2, 4}));
}

TEST_F(BorrowTest, ViewsClonesAndSpansOutliveIt) {
  Floats values = {1, 2, 3, 4};
  Borrow borrow(values.data(), {2, 2});
  const Tensor column = borrow.tensor().select(1, 1);
  const Tensor clone = borrow.tensor().clone();
  const Span<float> span = borrow.tensor().span<float>();
  const Tensor shared(borrow.tensor().to_array());
  const Meter meter;
  borrow.end();
  EXPECT_EQ(meter.reading().bytes_copied, 16);
  std::ranges::fill(values, -1);
  EXPECT_THAT(column, holds({2, 4}));
  EXPECT_THAT(clone, holds({1, 2, 3, 4}));
  EXPECT_THAT(shared, holds({1, 2, 3, 4}));
  EXPECT_EQ(span[3], 4);
  EXPECT_REFUSED(borrow.tensor(), "Borrow: it has ended");
}

TEST_F(BorrowTest, AHugeTemporaryCostsACopyInsteadOfAStore) {
  Floats values(100'000, 1);
  Borrow borrow(values.data(), {100'000});
  const Tensor all_pairs = borrow.tensor().unsqueeze(1) + borrow.tensor();
  const Meter meter;
  borrow.end();
  EXPECT_EQ(meter.reading().bytes_allocated, 400'000);
  values[0] = -1;
  EXPECT_EQ(all_pairs[0].sum().item<float>(), 200'000);
}

TEST_F(BorrowTest, WritesNeverReachTheCallersMemory) {
  const Floats values = {1, 2, 3};
  const Borrow lazy(values.data(), {3});
  const Borrow replayed(values.data(), {3});
  lazy.tensor()[0] = 9;
  compile([](const Tensor& x) { x[0] = 9; })(replayed.tensor());
  EXPECT_THAT(lazy.tensor(), holds({9, 2, 3}));
  EXPECT_THAT(replayed.tensor(), holds({9, 2, 3}));
  EXPECT_EQ(values[0], 1);
}

TEST_F(BorrowTest, ABadIndexThrowsAtTheNextReadAndCostsNoState) {
  std::vector<int64_t> labels = {7};
  const Tensor counts = counting({3});
  counts.index_add_(0, Borrow(labels.data(), {1}).tensor(), ones({1}));
  labels[0] = 0;
  EXPECT_REFUSED(eval(counts), "index_add");
  EXPECT_THAT(counts, holds({0, 1, 2}));
}

TEST_F(BorrowTest, TakesAnyStrides) {
  const Floats values = {0, 1, 2, 3, 4, 5};
  EXPECT_THAT(Borrow(values.data(), {3, 2}, {1, 3}).tensor(), holds({0, 3, 1, 4, 2, 5}));
  EXPECT_THAT(Borrow(&values[1], {2, 2}, {0, 4}).tensor(), holds({1, 5, 1, 5}));
  EXPECT_THAT(Borrow(&values[4], {2, 2}, {-3, 1}).tensor(), holds({4, 5, 1, 2}));
  EXPECT_THAT(Borrow(&values[2], {1, 1}, {INT64_MIN, 99}).tensor(), holds({2}));
  EXPECT_THAT(Borrow(&values[2], {}).tensor(), holds({2}));
  EXPECT_THAT(Borrow(nullptr, kFloat32, {0, 2}).tensor(), has_geometry({0, 2}, {2, 1}));
}

TEST_F(BorrowTest, ReadsNoByteOutsideTheElements) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  auto* const pages =
      static_cast<char*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_READ), 0);
  for (const int64_t rows : {1, 5, 37}) {
    for (const char* data : {pages + page, pages + 2 * page - rows * 3 * sizeof(float)}) {
      const Borrow borrow(data, kFloat32, {rows, 3});
      const Tensor x = borrow.tensor() + 1;
      EXPECT_EQ((x.t().matmul(x).sum() + x.flip(0).select(1, 2).sum()).item<float>(), 10 * rows);
    }
  }
  munmap(pages, 3 * page);
}

TEST_F(BorrowTest, AnotherThreadMayEvaluateWhileItEnds) {
  Floats values(100'000);
  for (int step = 0; step < 40; ++step) {
    std::ranges::fill(values, step);
    Borrow borrow(values.data(), {100'000});
    const Tensor kept = step % 2 == 0 ? borrow.tensor() : Tensor();
    const Tensor least = borrow.tensor().min();
    std::thread reader([&] { EXPECT_EQ(least.item<float>(), step); });
    borrow.end();
    std::ranges::fill(values, -1);
    reader.join();
  }
}

TEST_F(BorrowTest, RefusesWhatDescribesNoMemory) {
  const Floats values = {1};
  EXPECT_REFUSED(Borrow(nullptr, kFloat32, {2}), "Borrow: the data for the shape [2] is null");
  EXPECT_REFUSED(Borrow(values.data(), {-1}), "negative size");
  EXPECT_REFUSED(Borrow(values.data(), {1, 1}, {1}), "must be equally long");
  EXPECT_REFUSED(Borrow(values.data(), {3}, {INT64_MIN}), "overflows");
  EXPECT_REFUSED(compile([&] { Borrow(values.data(), {1}).end(); })(), "borrow before the call");
}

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
