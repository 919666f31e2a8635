#include "lazuli/runtime/scalar.h"

#include <gtest/gtest.h>

#include <cmath>

namespace lazuli {
namespace {

double through(DType dtype, Scalar value) { return value.to(dtype).to_double(); }

TEST(ScalarTest, HalvesHaveTheirStandardBits) {
  EXPECT_EQ(Scalar(1.0).to(kFloat16).bits(), 0x3c00);
  EXPECT_EQ(Scalar(-65504.0).to(kFloat16).bits(), 0xfbff);
  EXPECT_EQ(Scalar(0x1p-24).to(kFloat16).bits(), 0x0001);
  EXPECT_EQ(Scalar(-0.0).to(kFloat16).bits(), 0x8000);
  EXPECT_EQ(Scalar(1.0).to(kBFloat16).bits(), 0x3f80);
  EXPECT_EQ(Scalar(0x1p-133).to(kBFloat16).bits(), 0x0001);
  EXPECT_EQ(Scalar::lowest(kBFloat16).bits(), 0xff80);
  EXPECT_TRUE(std::isnan(through(kFloat16, NAN)));
}

TEST(ScalarTest, EveryHalfRoundsToNearestEvenAndReadsBackFromItsText) {
  for (const DType dtype : {kFloat16, kBFloat16}) {
    for (uint64_t bits = 0; bits + 1 < Scalar::highest(dtype).bits(); ++bits) {
      const Scalar low = Scalar::from_bits(dtype, bits);
      const Scalar high = Scalar::from_bits(dtype, bits + 1);
      const double middle = (low.to_double() + high.to_double()) / 2;
      ASSERT_EQ(Scalar(std::nextafter(middle, 0.0)).to(dtype), low);
      ASSERT_EQ(Scalar(middle).to(dtype), bits % 2 == 0 ? low : high);
      ASSERT_EQ(Scalar(std::nextafter(middle, 1e300)).to(dtype), high);
      ASSERT_EQ(Scalar(std::stod(low.to_string())).to(dtype), low);
    }
  }
}

TEST(ScalarTest, HalvesOverflowToInfinityFromTheMidpoint) {
  EXPECT_EQ(through(kFloat16, 65519.9), 65504);
  EXPECT_EQ(through(kFloat16, 65520), INFINITY);
  EXPECT_EQ(through(kBFloat16, -1e300), -INFINITY);
}

TEST(ScalarTest, LargeIntegersRoundOnce) {
  constexpr int64_t kBase = int64_t{1} << 60;
  EXPECT_EQ(through(kFloat32, kBase + (kBase >> 24)), 0x1p60);
  EXPECT_EQ(through(kFloat32, kBase + (kBase >> 24) + 1), 0x1.000002p60);
  EXPECT_EQ(through(kBFloat16, -(kBase + (kBase >> 8) + 1)), -0x1.02p60);
  EXPECT_EQ(through(kFloat32, UINT64_MAX), 0x1p64);
  EXPECT_EQ(through(kFloat32, INT64_MIN), -0x1p63);
}

TEST(ScalarTest, FloatsSaturateAndIntegersWrap) {
  EXPECT_EQ(Scalar(300.7).to(kUInt8).to_int(), 255);
  EXPECT_EQ(Scalar(-3.9).to(kUInt8).to_int(), 0);
  EXPECT_EQ(Scalar(-3.9).to(kInt8).to_int(), -3);
  EXPECT_EQ(Scalar(-1e9).to(kInt16).to_int(), -32768);
  EXPECT_EQ(Scalar(0x1p63).to_int(), INT64_MAX);
  EXPECT_EQ(Scalar(0x1p63).to(kUInt64).bits(), uint64_t{1} << 63);
  EXPECT_EQ(Scalar(NAN).to_int(), 0);
  EXPECT_EQ(Scalar(200).to(kInt8).to_int(), -56);
  EXPECT_EQ(Scalar(-1).to(kInt8).to(kUInt16).to_int(), 65535);
  EXPECT_EQ(Scalar(256).to(kBool), Scalar(true));
  EXPECT_EQ(Scalar(NAN).to(kBool), Scalar(true));
  EXPECT_EQ(Scalar(-0.0).to(kBool), Scalar(false));
}

TEST(ScalarTest, PrintsTheShortestText) {
  EXPECT_EQ(Scalar(0.1).to(kFloat32).to_string(), "0.1");
  EXPECT_EQ(Scalar(1.0 / 3).to(kFloat32).to_string(), "0.33333334");
  EXPECT_EQ(Scalar(1.0 / 3).to(kBFloat16).to_string(), "0.334");
  EXPECT_EQ(Scalar(-0.0).to(kFloat16).to_string(), "-0");
  EXPECT_EQ(Scalar::lowest(kFloat32).to_string(), "-inf");
  EXPECT_EQ(Scalar::lowest(kInt8).to_string(), "-128");
  EXPECT_EQ(Scalar::highest(kUInt64).to_string(), "18446744073709551615");
  EXPECT_EQ(Scalar::highest(kBool).to_string(), "true");
}

}  // namespace
}  // namespace lazuli
