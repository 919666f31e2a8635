#include "lazuli/tests/compiler/passes/pass_test.h"

namespace lazuli::passes {
namespace {

using namespace ir;

class ControlFlowTest : public PassTest {
 protected:
  // The state after `steps` runs of the body.
  Handles repeat(int steps, Handles state, absl::FunctionRef<Handles(const Handles&)> body) {
    state.push_back(builder_.scalar(0, kInt32));
    Handles results = while_loop(
        state, [&](const Handles& now) { return lt(now.back(), steps); },
        [&](const Handles& now) {
          Handles next = body(now);
          next.push_back(now.back() + 1);
          return next;
        });
    results.pop_back();
    return results;
  }
};

TEST_F(ControlFlowTest, InlinesTheBranchOfAConstantSelector) {
  const Handle x = input(kFloat32, {4});
  const std::vector<Branch> branches = {[&] { return Handles{-x}; }, [&] { return Handles{abs(x)}; }};
  EXPECT_EQ(optimized(switch_case(builder_.scalar(0, kInt32), branches)), "neg");
  EXPECT_EQ(optimized(switch_case(builder_.scalar(-1, kInt32), branches)), "abs");
}

TEST_F(ControlFlowTest, DropsUnusedResultsOfACaseWithTheirOperands) {
  const Handle x = input(kFloat32, {4});
  const Handle unused = floor(x);
  const Handles results = switch_case(
      input(kInt32, {}, {0}), {[&] { return Handles{-unused, abs(x)}; }, [&] { return Handles{unused, x}; }});
  EXPECT_EQ(optimized({results[1]}), "case");
  EXPECT_EQ(body_ops(Op::kCase, 0), "abs");
}

TEST_F(ControlFlowTest, KeepsOnlyTheStateThatFeedsAResult) {
  const Handle x = input(kInt32, {4});
  const Handles results = repeat(3, {x, x, abs(x)}, [](const Handles& now) {
    return Handles{now[0] ^ now[1], -now[1], now[2] * now[0]};
  });
  EXPECT_EQ(optimized({results[0]}), "while");
  EXPECT_EQ(body_ops(Op::kWhile, 1), "xor neg add");
  EXPECT_EQ(last(Op::kWhile).operands().size(), 3);
}

TEST_F(ControlFlowTest, UnchangedStateNeedsNoLoop) {
  const Handle x = input(kInt32, {4});
  const Handles results = repeat(3, {x, x}, [](const Handles& now) { return Handles{now[0], -now[1]}; });
  EXPECT_EQ(optimized({results[0]}), "");
}

TEST_F(ControlFlowTest, ConstantStateFoldsInTheBody) {
  const Handle x = input(kFloat32, {4});
  const Handles results =
      repeat(3, {x, full(1, x)}, [](const Handles& now) { return Handles{-now[0] * now[1], now[1]}; });
  EXPECT_EQ(optimized({results[0]}), "while");
  EXPECT_EQ(body_ops(Op::kWhile, 1), "neg add");
}

TEST_F(ControlFlowTest, HoistsWorkOnUnchangedStateThroughNestedLoops) {
  const Handle x = input(kInt32, {3, 3});
  const Handle w = input(kInt32, {3, 3});
  const Handles results = repeat(2, {x}, [&](const Handles& outer) {
    return repeat(2, {outer[0]},
                  [&](const Handles& now) { return Handles{now[0] + matmul(transpose(w, {1, 0}), w)}; });
  });
  EXPECT_EQ(optimized(results), "transpose dot while");
  EXPECT_EQ(last(Op::kWhile).operands().size(), 3);
}

TEST_F(ControlFlowTest, LeavesViewsBroadcastsAndWideningInTheBody) {
  const Handle x = input(kInt32, {3, 3});
  const Handle narrow = input(kInt8, {3, 3});
  const Handle row = input(kInt32, {3});
  const Handles results = repeat(2, {x}, [&](const Handles& now) {
    return Handles{now[0] + transpose(x, {1, 0}) + convert(narrow, kInt32) * 3 + row * reshape(row, {3, 1})};
  });
  EXPECT_EQ(optimized(results), "while");
}

TEST_F(ControlFlowTest, ACheckStaysInALoopThatNeverRuns) {
  const Handle x = input(kInt32, {4});
  const Handle fails = input(kBool, {}, {true});
  const Handles results =
      repeat(0, {x}, [&](const Handles& now) { return Handles{now[0] + abs(check(x, fails, "failed"))}; });
  EXPECT_EQ(optimized(results), "while");
  EXPECT_EQ(body_ops(Op::kWhile, 1), "check abs add add");
}

TEST_F(ControlFlowTest, UnrollsAShortElementwiseLoopOnLargeState) {
  const Handle x = input(kInt32, {1000});
  const auto step = [](const Handles& now) { return Handles{now[1], now[0] ^ (now[1] * now[2])}; };
  EXPECT_EQ(optimized({repeat(4, {x, abs(x)}, step)[1]}), "abs xor mul xor mul xor");
  EXPECT_EQ(optimized({repeat(0, {x, abs(x)}, step)[1]}), "abs");
}

TEST_F(ControlFlowTest, UnrollsWhateverTheCounterDoes) {
  const Handle rows = input(kInt32, {9, 600});
  const Handle zero = builder_.scalar(0, kInt32);
  const Handles results = while_loop(
      {input(kInt32, {1, 600}), builder_.scalar(8, kInt32)}, [](const Handles& now) { return ne(now[1], 2); },
      [&](const Handles& now) {
        return Handles{now[0] ^ dynamic_slice(rows, {now[1], zero}, {1, 600}), now[1] / 2};
      });
  EXPECT_EQ(optimized(results), "slice xor slice xor");
}

TEST_F(ControlFlowTest, KeepsLoopsThatAreLongOrUncountedOrWouldNotFuse) {
  const Handle x = input(kInt32, {512});
  const auto square = [](const Handles& now) { return Handles{now[0] * now[0]}; };
  EXPECT_EQ(optimized(repeat(150, {x}, square)), "while");
  EXPECT_EQ(
      optimized(repeat(2, {x}, [](const Handles& now) { return Handles{now[0] + reverse(now[0], {0})}; })),
      "while");
  const Handles uncounted = while_loop(
      {x, input(kInt32, {}, {0})}, [](const Handles& now) { return lt(now[1], 2); },
      [](const Handles& now) { return Handles{-now[0], now[1] + 1}; });
  EXPECT_EQ(optimized(uncounted), "while");
}

}  // namespace
}  // namespace lazuli::passes
