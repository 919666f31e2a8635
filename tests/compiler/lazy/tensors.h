// Small helpers for tests of lazy tensors.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "lazuli/compiler/lazy/core/program_cache.h"
#include "lazuli/lazuli.h"

// The expression throws an Error whose message has this part.
#define EXPECT_REFUSED(expression, part)              \
  EXPECT_THAT([&] { static_cast<void>(expression); }, \
              testing::ThrowsMessage<lazuli::Error>(testing::HasSubstr(part)))

namespace lazuli::test {

using Floats = std::vector<float>;

// 0, 1, 2 and so on, as data, so that no folding can hide a fault.
inline Tensor counting(SizeList shape) {
  Floats values(ir::product(shape).constant());
  std::iota(values.begin(), values.end(), 0);
  return tensor(values).view(shape);
}

// Zeros, as data too.
inline Tensor blank(SizeList shape) { return tensor(Floats(ir::product(shape).constant())).view(shape); }

// Its elements in row-major order.
inline auto holds(const Floats& values) {
  return testing::ResultOf([](const Tensor& x) { return x.to_vector<float>(); },
                           testing::ElementsAreArray(values));
}

inline auto has_geometry(const Ints& sizes, const Ints& strides) {
  return testing::AllOf(testing::Property(&Tensor::sizes, testing::ElementsAreArray(sizes)),
                        testing::Property(&Tensor::strides, testing::ElementsAreArray(strides)));
}

// Counts from its creation on.
class Meter {
 public:
  Stats reading() const { return stats() - start_; }
  // An earlier run of the tests may have left the code on disk.
  int64_t compiles() const { return reading().compiles + reading().disk_hits; }

 private:
  Stats start_ = stats();
};

// Starts with nothing compiled.
class ColdTest : public testing::Test {
 protected:
  ColdTest() {
    lazy::ProgramCache::shared().reset();
    clear_memory_cache();
  }
};

}  // namespace lazuli::test
