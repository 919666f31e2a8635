#include "lazuli/compiler/driver/explainer.h"

#include <gtest/gtest.h>

#include "lazuli/tests/support/graphs.h"

namespace lazuli::driver {
namespace {

using testing::HasSubstr;

class ExplainerTest : public testing::Test {
 protected:
  std::string explain(const std::string& type, const std::string& op) {
    return explainer_.explain_compile(
        *test::graph_of("%x = parameter " + type + "\n%y = " + op + " %x\nreturn %y"));
  }

  Explainer explainer_;
};

TEST_F(ExplainerTest, ShowsTheSizesThatDifferFromTheNearestGraph) {
  EXPECT_EQ(explain("f32[4]", "exp"), "lazuli: compiling graph 1 (2 nodes): it is the first\n");
  explain("i8[2, 2]", "neg");
  EXPECT_EQ(
      explain("f32[15]", "exp"),
      "lazuli: compiling graph 3 (2 nodes): it has the ops of graph 1, but other sizes, offsets, constants "
      "or operands\n"
      "  was: %x = parameter f32[4]\n  now: %x = parameter f32[15]\n"
      "  was: %0 = exp %x : f32[4]\n  now: %0 = exp %x : f32[15]\n");
}

TEST_F(ExplainerTest, ShowsTheFirstOpOrTypeThatDiffers) {
  explain("f32[4]", "exp");
  EXPECT_THAT(
      explain("f32[4]", "log"),
      HasSubstr("graph 1, in ops or types, first at line 2\n  was: %0 = exp %x : f32[4]\n  now: %0 = log"));
  EXPECT_THAT(explain("f64[4]", "log"),
              HasSubstr("was: %x = parameter f32[4]\n  now: %x = parameter f64[4]"));
}

TEST_F(ExplainerTest, RecognizesAGraphThatWasCompiledBefore) {
  explain("f32[4]", "exp");
  EXPECT_THAT(explain("f32[4]", "exp"), HasSubstr("it equals graph 1"));
}

}  // namespace
}  // namespace lazuli::driver
