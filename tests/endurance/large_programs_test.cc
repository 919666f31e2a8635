#include <absl/strings/str_format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lazuli/compiler/stablehlo/reader.h"

namespace lazuli::test {
namespace {

// Its ops are within their limit, but each is hundreds of primitives.
TEST(LargeProgramTest, OneThatExpandsTooFarIsRefused) {
  constexpr int kLevels = 18;
  constexpr char kFunction[] = "func.func %s(%%x: !t) -> !t {\n%s\nreturn %%z : !t\n}\n";
  std::string text = "!t = tensor<4xf32>\n";
  absl::StrAppendFormat(&text, kFunction, "private @f0", "%z = chlo.zeta %x, %x : !t, !t -> !t");
  for (int level = 1; level <= kLevels; ++level) {
    const std::string calls = absl::StrFormat(
        "%%y = call @f%1$d(%%x) : (!t) -> !t\n%%z = call @f%1$d(%%y) : (!t) -> !t", level - 1);
    absl::StrAppendFormat(&text, kFunction,
                          level < kLevels ? absl::StrFormat("private @f%d", level) : "@main", calls);
  }
  EXPECT_THAT(stablehlo::read(text, "model.mlir").status().ToString(),
              testing::HasSubstr("expands to more than 4000000 primitives"));
}

}  // namespace
}  // namespace lazuli::test
