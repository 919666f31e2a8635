#include "lazuli/ir/text.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

absl::StatusOr<GraphPtr> parse_op(const std::string& op) {
  return parse(R"(
    symbol n in [2, 9]
    %v = parameter f32[10]   %m = parameter f32[3, 4]   %s = parameter f32[]     %e = parameter f32[0]
    %i = parameter i32[3]    %k = parameter i32[]       %b = parameter bool[]    %u = parameter u32[5]
    %n = parameter f32[n, 4]
    %result = )" +
               op + "\nreturn %result");
}

struct Case {
  const char* op;
  const char* expected;
};

TEST(InferenceTest, GivesTypes) {
  const Case cases[] = {
      {"lt %s, %m", "bool[3, 4]"},
      {"select %b, %s, %v", "f32[10]"},
      {"as_strided %v, [0], [1], 100", "f32[0]"},
      {"as_strided %v, [1, 2], [9223372036854775807, 1]", "f32[1, 2]"},
      {"slice %n, [1, 0], [n - 1, 2], [1, 3]", "f32[n - 1, 2]"},
      {"reshape %n, [2, -1]", "f32[2, 2*n]"},
      {"expand %n, [n, -1, 4]", "f32[n, n, 4]"},
      {"pad %n, %s, [1, -1], [n, 0], [1, 2]", "f32[3*n, 9]"},
      {"concatenate %n, %m, %n, 0", "f32[2*n + 3, 4]"},
      {"windows %n, [0, 1], [2, 2], [2, 1], [1, 2]", "f32[floordiv(n, 2), 2, 2, 2]"},
      {"windows %v, [0], [12]", "f32[0, 12]"},
      {"dot %n, %m, lhs_contract=[1], rhs_contract=[1]", "f32[n, 3]"},
      {"dot %m, %n, [1], [1], [], []", "f32[4, 3, n]"},
      {"sort %u, 2", "i32[2]"},
  };
  for (const auto& [op, type] : cases) {
    const GraphPtr graph = test::value_or_throw(parse_op(op));
    EXPECT_EQ(graph->outputs()[0].value.type().to_string(), type) << op;
    EXPECT_TRUE(graph->requirements().empty()) << op;
  }
}

TEST(InferenceTest, NamesTheOpTheRuleAndTheValues) {
  const Case cases[] = {
      {"parameter f32[-1]", "parameter: entry 0 of shape [-1] is negative"},
      {"parameter f32[0, 4294967296, 4294967296]",
       "the element count of [0, 4294967296, 4294967296] overflows"},
      {"parameter f32[], size=[n]", "only an integer scalar can give the size n"},
      {"iota i32[2, 2], 2", "iota: i32[2, 2] has no dim 2"},
      {"add %v", "add: the operand count must be 2, but is 1"},
      {"add %v, %m", "add: operand 0 is f32[10] but operand 1 is f32[3, 4]; their shapes must be equal"},
      {"add %s, %k", "their dtypes must be equal"},
      {"exp %i", "exp: the dtype i32 is not one of f16, bf16, f32, f64"},
      {"select %k, %s, %s", "the condition must be bool"},
      {"bitcast %v, i16", "cannot read f32 as i16"},
      {"as_strided %v, [3], [2], 6", "reach address 10, but the storage has 10 elements"},
      {"as_strided %v, [3], [1, 1]", "the length of strides must be 1, but is 2"},
      {"as_strided %v, [1], [-1]", "entry 0 of strides [-1] is negative"},
      {"as_strided %v, [0], [1], -1", "the offset -1 is negative"},
      {"as_strided %v, [5], [4611686018427387904]", "the last address overflows"},
      {"as_strided_update %v, %m, [4, 1]", "reach address 11"},
      {"as_strided_update %v, %i, [1]", "their dtypes must be equal"},
      {"slice %v, [1], [4], [3]", "4 elements from 1 in steps of 3 do not fit in dim 0 of f32[10]"},
      {"slice %v, [0], [1], [0]", "each of steps must be at least 1"},
      {"slice %v, [0], [5], [4611686018427387904]", "the last position overflows"},
      {"slice %n, [0, 0], [10, 4]", "do not fit in dim 0 of f32[n, 4]"},
      {"update_slice %m, %v, [0, 0]", "their ranks must be equal"},
      {"dynamic_slice %m, %k, [1, 1]", "f32[3, 4] needs one start for each dim, but got 1"},
      {"dynamic_slice %v, %s, [1]", "a start must be an integer scalar"},
      {"dynamic_update_slice %e, %v, %k", "the window [10] is larger than f32[0] in dim 0"},
      {"transpose %m, [0, 0]", "dim 0 is named twice in [0, 0]"},
      {"reshape %m, [5, 2]", "f32[3, 4] has 12 elements but the shape [5, 2] has 10"},
      {"reverse %m, [-1]", "f32[3, 4] has no dim -1"},
      {"pad %v, %s, [-6], [-5]", "would get the negative size -1"},
      {"pad %v, %v, [0], [0]", "the padding value must be a scalar"},
      {"pad %v, %s, [0], [0], [9223372036854775807]", "the interior padding overflows"},
      {"concatenate %m, %v, 0", "they may differ only in dim 0"},
      {"windows %v, [0], [2, 2]", "the length of window must be 1"},
      {"gather %v, %v, [0], [-1]", "indices must be integers"},
      {"gather %e, %i, [0], [-1]", "dim 0 of f32[0] is empty"},
      {"gather %m, %u, [0], [-1, 0]", "dim 0 of the indices u32[5] is larger than dim 1 of f32[3, 4]"},
      {"gather %m, %i, [0], [0, 0]", "dim 0 is named twice"},
      {"scatter %v, %v, [0], [-1]", "2 operands are not n targets, n updates and an index"},
      {"scatter %v, %v, %i, [0], [-1]", "their shapes must be equal"},
      {"reduce %m, [1, 0], add", "the dims [1, 0] must rise"},
      {"reduce %m, [0], xor", "the combiner xor does not take f32"},
      {"reduce %m, [0], assign", "only scatter can assign"},
      {"reduce %m, [0], argmax", "argmax is for a reduce of values and their integer positions"},
      {"scan %v, 0, custom", "the body count of the combiner custom must be 1, but is 0"},
      {"scan %v, 0 { %a = parameter f32 return %a }", "the combiner must take (f32[], f32[]), not (f32[])"},
      {"scan %v, 0 { %a = parameter f32 %b = parameter f32 %c = reshape %a, [] return %c }",
       "only elementwise ops on scalars"},
      {"dot %m, %m, lhs_contract=[0], rhs_contract=[1]", "dim 0 of lhs f32[3, 4] is paired with dim 1"},
      {"sort %i", "the keys must be u32 or u64"},
      {"sort %u, 6", "the count 6 is above the last dim of u32[5]"},
      {"while %k", "it needs a condition and a body"},
      {"case %k { %a = iota i8[1] return %a } { %a = iota i8[2] return %a }",
       "branch 1 must return (i8[1]), not (i8[2])"},
      {"check %v, %k, \"\"", "the failure flag must be a bool scalar"},
      {"check %v, %b, %k, \"\"", "the details must be (i64[]), not (i32[])"},
  };
  for (const auto& [op, error] : cases) EXPECT_THAT(parse_op(op), test::FailsWith(error)) << op;
}

}  // namespace
}  // namespace lazuli::ir
