// The kinds of loop nest that only larger shapes get, at sizes that leave tails.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <random>

#include "lazuli/runtime/threads.h"
#include "lazuli/tests/lowering/plan/trial.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::test {
namespace {

struct Program {
  const char* name;
  Ints largest;  // Of the sizes $a, $b and $c.
  const char* text;
};

const Program kPrograms[] = {
    {"Product", {200, 90, 130}, R"(
      %x = parameter f32[$a, $b]  %w = parameter f32[$b, $c]
      %y = dot %x, %w, lhs_contract=[1], rhs_contract=[0]
      return %y)"},
    {"ProductOfTransposes", {70, 90, 130}, R"(
      %x = parameter f64[$b, $a]  %w = parameter f64[$c, $b]
      %p = dot %x, %w, lhs_contract=[0], rhs_contract=[1]
      %y = transpose %p, [1, 0]
      return %y)"},
    {"ProductDownConflictingColumns", {1, 400, 400}, R"(
      %x = parameter f32[$b, 128]  %w = parameter f32[$b, $c]
      %y = dot %x, %w, lhs_contract=[0], rhs_contract=[0]
      return %y)"},
    {"LongProduct", {20, 5000, 30}, R"(
      %x = parameter f32[$b, $a]  %w = parameter f32[$b, $c]
      %y = dot %x, %w, lhs_contract=[0], rhs_contract=[0]
      return %y)"},
    {"MaskedAttention", {5, 150, 40}, R"(
      %q = parameter f32[$a, $b, $c]  %k = parameter f32[$a, $b, $c]
      %scores = dot %q, %k, lhs_batch=[0], rhs_batch=[0], lhs_contract=[2], rhs_contract=[2]
      %i = iota i32[$a, $b, $b], 1  %j = iota i32[$a, $b, $b], 2
      %is_past = ge %i, %j
      %masked = select %is_past, %scores, -1
      %y = dot %masked, %k, lhs_batch=[0], rhs_batch=[0], lhs_contract=[2], rhs_contract=[1]
      return %y)"},
    {"Convolution", {12, 30, 30}, R"(
      %x = parameter f32[$a, $b, 21]  %w = parameter f32[$c, $a, 3, 3]
      %zero = constant f32[] 0
      %padded = pad %x, %zero, low=[0, 1, 1], high=[0, 1, 1]
      %windows = windows %padded, dims=[1, 2], window=[3, 3]
      %y = dot %w, %windows, lhs_contract=[1, 2, 3], rhs_contract=[0, 3, 4]
      return %y)"},
    {"SmallImage", {3, 9, 70}, R"(
      %x = parameter f32[$a, $b, 9, 24]  %w = parameter f32[3, 3, 24, $c]
      %zero = constant f32[] 0
      %padded = pad %x, %zero, low=[0, 1, 0, 0], high=[0, 1, 0, 0]
      %windows = windows %padded, dims=[1, 2], window=[3, 3]
      %y = dot %windows, %w, lhs_contract=[4, 5, 3], rhs_contract=[0, 1, 2]
      return %y)"},
    {"FewRowsOfWeights", {6, 400, 900}, R"(
      %x = parameter f32[$a, $b]  %w = parameter f32[$b, $c]
      %y = dot %x, %w, lhs_contract=[1], rhs_contract=[0]
      return %y)"},
    {"TwoProductsOfNarrowWeights", {40, 70, 130}, R"(
      %x = parameter f32[$a, $b]  %u = parameter bf16[$c, $b]  %v = parameter i8[$b, $c]
      %wide_u = convert %u, f32  %wide_v = convert %v, f32
      %p = dot %x, %wide_u, lhs_contract=[1], rhs_contract=[1]
      %q = dot %x, %wide_v, lhs_contract=[1], rhs_contract=[0]
      %y = max %p, %q
      return %y)"},
    {"BagsOfRows", {300, 9000, 70}, R"(
      %table = parameter f32[$b, $c]  %i = parameter i32[$a, 11, 1]
      %indices = expand %i, [$a, 11, $c]
      %rows = gather %table, %indices, dims=[0], along=[-1, 2]
      %y = reduce %rows, [1], add
      return %y)"},
    {"PaddedStencil", {5, 9, 40}, R"(
      %x = parameter f32[$a, $b, $c]
      %seven = constant f32[] 7
      %padded = pad %x, %seven, low=[1, 0, 2], high=[0, 1, 1]
      %p = slice %padded, starts=[0, 0, 0], shape=[$a, $b, $c]  %q = slice %padded, starts=[1, 1, 3], shape=[$a, $b, $c]
      %y = sub %p, %q
      return %y)"},
    {"ShortRows", {9, 70, 1}, R"(
      %x = parameter f32[$a, $b, 4]  %m = parameter f32[$b, 1]  %wide = parameter f32[$a, $b, 7]
      %means = expand %m, [$a, $b, 4]  %wide_means = expand %m, [$a, $b, 7]
      %d = mul %x, %means  %y = div %d, 4
      %e = sub %wide, %wide_means  %z = div %e, 3
      return %y, %z)"},
    {"ReductionsAlongEachAxis", {3000, 1, 150}, R"(
      %x = parameter f32[$a, $c]
      %columns = reduce %x, [0], add  %rows = reduce %x, [1], max  %all = reduce %x, [0, 1], add
      return %columns, %rows, %all)"},
    {"Argmax", {90000, 1, 3}, R"(
      %x = parameter f32[$c, $a]
      %positions = iota i32[$c, $a], 1
      %values, %y = reduce %x, %positions, [1], argmax
      return %values, %y)"},
    {"Transposes", {150, 7, 150}, R"(
      %x = parameter f32[$a, $b, $c]
      %y = transpose %x, [2, 1, 0]  %z = transpose %x, [0, 2, 1]
      return %y, %z)"},
    {"Interleaving", {3000, 1, 1}, R"(
      %x = parameter i16[$a, 3]
      %first = slice %x, starts=[0, 0], shape=[$a, 1]  %rest = slice %x, starts=[0, 1], shape=[$a, 2]
      %negated = neg %first
      %y = concatenate %rest, %negated, dim=1
      return %y)"},
    {"Scans", {200, 1, 300}, R"(
      %x = parameter f32[$a, $c]
      %down = scan %x, 0, add  %across = scan %x, 1, add  %peaks = scan %x, 1, max
      return %down, %across, %peaks)"},
    {"Histogram", {90000, 1, 99}, R"(
      %bins = parameter f32[$c]  %i = parameter i32[$a]  %w = parameter f32[$a]
      %y = scatter %bins, %w, %i, dims=[0], along=[-1], combiner=add
      return %y)"},
    {"ScatterDownColumns", {50, 99, 300}, R"(
      %table = parameter f32[$b, $c]  %i = parameter i32[$a, $c]  %x = parameter f32[$a, $c]
      %squares = mul %x, %x  %updates = max %squares, %x
      %y = scatter %table, %updates, %i, dims=[0], along=[-1, 1], combiner=add
      return %y)"},
    {"LastRowWins", {4000, 99, 40}, R"(
      %table = parameter f32[$b, $c]  %i = parameter i64[$a, 1]  %rows = parameter f32[$a, $c]
      %indices = expand %i, [$a, $c]
      %y = scatter %table, %rows, %indices, dims=[0], along=[-1, 1]
      return %y)"},
    {"FewOrNoUpdates", {3, 99, 3}, R"(
      %table = parameter f32[$b, $c]  %i = parameter i32[$a, 1]  %rows = parameter f32[$a, $c]
      %indices = expand %i, [$a, $c]
      %later = slice %indices, starts=[1, 0], shape=[$a - 1, $c]
      %updates = slice %rows, starts=[1, 0], shape=[$a - 1, $c]
      %negated = neg %table
      %y = scatter %negated, %updates, %later, dims=[0], along=[-1, 1], combiner=max
      return %y)"},
    {"MessagesThroughTwoIndices", {1500, 99, 40}, R"(
      %x = parameter f32[$b, $c]  %names = parameter i32[$b, 1]  %from = parameter i64[$a, 1]  %to = parameter i32[$a, 1]
      %named = gather %names, %from, dims=[0], along=[-1, 1]
      %sources = expand %named, [$a, $c]  %destinations = expand %to, [$a, $c]
      %messages = gather %x, %sources, dims=[0], along=[-1, 1]
      %y = scatter %x, %messages, %destinations, dims=[0], along=[-1, 1], combiner=add
      return %y)"},
    {"RolledRowsOfPaddedIndices", {40, 99, 21}, R"(
      %table = parameter f64[$b]  %i = parameter i32[$a, $c]
      %head = slice %i, starts=[0, 0], shape=[$a, 1]  %tail = slice %i, starts=[0, 1], shape=[$a, $c - 1]
      %rolled = concatenate %tail, %head, dim=1
      %picked = gather %table, %rolled, dims=[0], along=[-1]
      %one = constant f64[] 1
      %y = pad %picked, %one, low=[0, 3], high=[1, 2]
      return %y)"},
    {"NestedLoopsThatExchangeState", {4, 70, 1}, R"(
      %x = parameter f32[$a, $b]  %w = parameter f32[$a, $b]  %first = constant i32[] 0
      %turns, %y, %z = while %first, %x, %w {
        %n = parameter i32  %u = parameter f32[$a, $b]  %v = parameter f32[$a, $b]
        %more = lt %n, 3
        return %more
      } {
        %n = parameter i32  %u = parameter f32[$a, $b]  %v = parameter f32[$a, $b]
        %last, %inner = while %n, %u {
          %k = parameter i32  %s = parameter f32[$a, $b]
          %more = lt %k, 2
          return %more
        } {
          %k = parameter i32  %s = parameter f32[$a, $b]
          %flipped = reverse %s, [1]  %twice = add %s, %s
          %mixed = sub %flipped, %twice  %next = add %k, 1
          return %next, %mixed
        }
        %next = add %n, 1
        return %next, %v, %inner
      }
      return %y, %z)"},
};

std::string with_sizes(const Program& program, const std::vector<std::string>& sizes) {
  return absl::StrReplaceAll(program.text, {{"$a", sizes[0]}, {"$b", sizes[1]}, {"$c", sizes[2]}});
}

ir::SymbolMap random_sizes(const Program& program, uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto up_to = [&](int64_t most) {
    const int64_t range = seed % 2 == 0 ? (most + 1) / 2 : most;  // Every other seed stays large.
    return most - static_cast<int64_t>(random() % range);
  };
  return {
      {"a", up_to(program.largest[0])}, {"b", up_to(program.largest[1])}, {"c", up_to(program.largest[2])}};
}

std::string with_sizes(const Program& program, const ir::SymbolMap& sizes) {
  return with_sizes(
      program, std::vector{sizes.at("a").to_string(), sizes.at("b").to_string(), sizes.at("c").to_string()});
}

class ScheduleTest : public testing::TestWithParam<Program> {};

TEST_P(ScheduleTest, AgreesWithTheInterpreterAtConstantSizes) {
  for (const uint64_t seed : test_seeds(2))
    check_graph(with_sizes(GetParam(), random_sizes(GetParam(), seed)));
}

TEST_P(ScheduleTest, OneExecutableServesAllSizes) {
  const std::string text = "symbol a in [1, 100000]  symbol b in [1, inf]  symbol c in [1, 1000]" +
                           with_sizes(GetParam(), std::vector<std::string>{"a", "b", "c"});
  const Stats before = stats();
  for (const uint64_t seed : test_seeds(3)) check_graph(text, random_sizes(GetParam(), seed));
  EXPECT_LE((stats() - before).compiles, 1);
}

TEST_P(ScheduleTest, HasTheSameBitsOnAnyNumberOfThreads) {
  const ir::GraphPtr graph = graph_of(with_sizes(GetParam(), random_sizes(GetParam(), 0)));
  std::vector<Array> arguments = arguments_for(*graph);
  for (Array& argument : arguments) {
    if (argument.dtype != kFloat32) continue;
    for (float& value : argument.elements<float>()) value /= 7;  // So that sums round.
  }
  const int usual = thread_count();
  std::vector<std::string> results;
  for (const int threads : {1, 2, 5}) {
    set_thread_count(threads);
    std::string& bytes = results.emplace_back();
    for (const Array& result : value_or_throw(value_or_throw(compile(graph))->run(arguments)))
      bytes += bytes_of(result);
  }
  set_thread_count(usual);
  EXPECT_TRUE(results[0] == results[1] && results[0] == results[2]);
}

INSTANTIATE_TEST_SUITE_P(Programs, ScheduleTest, testing::ValuesIn(kPrograms),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace lazuli::test
