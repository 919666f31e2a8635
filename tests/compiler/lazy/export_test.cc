#include "lazuli/tests/compiler/lazy/tensors.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {
namespace {

class ExportedFunctionTest : public testing::Test {
 protected:
  std::vector<Tensor> call(TensorList arguments) const {
    return run(*load_library(options_.path).value(), arguments);
  }

  TemporaryFolder folder_;
  ExportOptions options_{.path = folder_ / "model.so", .format = ExportFormat::kShared};
};

TEST_F(ExportedFunctionTest, BuildsInWhatItCapturedAndServesAllSizes) {
  const Tensor weights = counting({2, 2}) + 1;
  const auto layer = compile([&](const Tensor& x, int shift) { return (x.matmul(weights) + shift).t(); },
                             {{symbol("n", 1, 8), 2}});
  options_.argument_names = {"x"};
  layer.export_to(options_, blank({1, 2}), 100);
  EXPECT_THAT(folder_.read("model.h"), testing::HasSubstr("const float* in_x /* f32[dim_n, 2] */"));

  weights.zero_();
  EXPECT_THAT(call({counting({3, 2})}), testing::ElementsAre(holds({103, 111, 119, 104, 116, 128})));
  EXPECT_REFUSED(call({counting({9, 2})}), "n must be in [1, 8]");
}

TEST_F(ExportedFunctionTest, AWrittenArgumentIsUpdatedInPlaceButNotByExporting) {
  const Tensor w = counting({4});
  compile([](const Tensor& state, const Tensor& rate) {
    state.slice(0, 2).sub_(rate);
  }).export_to(options_, w, 0.0F);
  EXPECT_THAT(w, holds({0, 1, 2, 3}));
  EXPECT_THAT(folder_.read("model.h"), testing::HasSubstr("float* inout_0 /* f32[4], updated in place */"));
  EXPECT_THAT(call({w, scalar_tensor(0.5)}), testing::ElementsAre(holds({0, 1, 1.5, 2.5})));
}

TEST_F(ExportedFunctionTest, ARandomOpTakesASeed) {
  compile([] { return rand({4}); }).export_to(options_);
  const auto draw = [&](int seed) { return call({scalar_tensor(seed).to(kUInt64)})[0].to_vector<float>(); };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
}

TEST_F(ExportedFunctionTest, KeepsWhatTheFunctionAssumedOfItsSizes) {
  compile([](const Tensor& x) { return x.narrow(0, 1, 2) * 2; }, {{symbol("n", 0, 8)}})
      .export_to(options_, blank({4}));
  EXPECT_THAT(call({counting({3})}), testing::ElementsAre(holds({2, 4})));
  EXPECT_REFUSED(call({counting({2})}), "n = 2");
}

TEST_F(ExportedFunctionTest, ALibraryThatWasReplacedIsLoadedAnew) {
  compile([](const Tensor& x) { return x + 1; }).export_to(options_, blank({2}));
  const ExecutablePtr first = load_library(options_.path).value();
  compile([](const Tensor& x) { return x + 2; }).export_to(options_, blank({2}));
  EXPECT_THAT(call({counting({2})})[0], holds({2, 3}));
  EXPECT_THAT(run(*first, {counting({2})})[0], holds({1, 2}));
}

TEST_F(ExportedFunctionTest, RefusesAWriteToACapturedTensor) {
  const Tensor total = blank({2});
  EXPECT_REFUSED(compile([&](const Tensor& x) { total.add_(x); }).export_to(options_, blank({2})),
                 "pass that tensor as an argument");
  EXPECT_THAT(folder_.names(), testing::IsEmpty());
}

}  // namespace
}  // namespace lazuli::test
