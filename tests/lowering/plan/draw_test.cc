#include <absl/strings/str_split.h>

#include "lazuli/compiler/driver/stage.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;

std::string drawing_of(const std::string& program) { return emit(*graph_of(program), Stage::kDot).value(); }

// The labels in order, with braces around those of a cluster, and without the types.
std::string outline_of(const std::string& program) {
  std::string outline;
  for (const absl::string_view line : absl::StrSplit(drawing_of(program), '\n')) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::ByAnyChar("\"\\"));
    if (parts.back().ends_with("{")) outline += "{ ";
    if (line == "}") outline += "} ";
    if (parts.front().ends_with("label=")) outline += parts[1] + "; ";
  }
  return outline;
}

TEST(DrawTest, AKernelFramesItsOpsAndCheapOnesRepeat) {
  EXPECT_EQ(outline_of(R"(
    %x = parameter f32[5, 19]
    %size = abs %x
    %rows = reduce %size, [1], add
    %columns = reduce %size, [0], max
    return %rows as rows, %columns)"),
            "{ x; { kernel0; abs; reduce add; } { kernel1; abs; reduce max; } rows; result 1; } ");
}

TEST(DrawTest, TheBlocksOfALongSumShareItsFrame) {
  EXPECT_EQ(outline_of("%x = parameter f32[100000]\n%sum = reduce %x, [0], add\nreturn %sum"),
            "{ x; { kernel0, kernel1; reduce add; } result 0; } ");
}

TEST(DrawTest, ALoopHoldsTheKernelsOfItsBodies) {
  EXPECT_THAT(outline_of(R"(
    %x = parameter f32
    %y = while %x {
      %v = parameter f32
      %small = lt %v, 100
      return %small
    } {
      %v = parameter f32
      %next = exp %v
      return %next
    }
    return %y)"),
              testing::ContainsRegex("while; [{] condition; .* lt; [}] .* body; .* kernel.; exp; [}]"));
}

TEST(DrawTest, ArrowsLeadFromOperandsAndNamesStayText) {
  const std::vector<std::string> lines = absl::StrSplit(drawing_of(R"(
    %x = parameter f32[2], name="a\"] \\N &lt;\n"
    %y = exp %x
    return %y)"),
                                                        '\n');
  EXPECT_THAT(lines, testing::Contains(testing::StartsWith(R"(n0 [label="a\"] \\N &amp;lt; \nf32[2]")")));
  EXPECT_THAT(std::vector(lines.end() - 4, lines.end()), ElementsAre("n0 -> n2", "n2 -> n3", "}", ""));
}

}  // namespace
}  // namespace lazuli::test
