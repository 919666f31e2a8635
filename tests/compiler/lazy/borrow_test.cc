#include <sys/mman.h>
#include <unistd.h>

#include <thread>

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

}  // namespace
}  // namespace lazuli::test
