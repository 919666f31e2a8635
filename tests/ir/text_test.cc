// The text form and saved graphs.
#include "lazuli/ir/text.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <xxhash.h>

#include "lazuli/ir/serialize.h"
#include "lazuli/runtime/file.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

using namespace test;

std::string source_file(const std::string& path) {
  return value_or_throw(read_file(LAZULI_SOURCE_DIR "/" + path));
}

std::string version1_text() { return source_file("tests/ir/data/version1.lazuli"); }
std::string version1_bytes() { return source_file("tests/ir/data/version1.graph"); }

std::string repeated(const std::string& part, int count) {
  return absl::StrJoin(std::vector(count, part), "");
}

TEST(TextTest, PrintsWhatItReads) {
  constexpr char kText[] = R"(symbol "batch size" in [1, inf]
symbol n in [0, 8]
%x = parameter f32["batch size", 2*n + 1], donated=0
%0 = parameter i32[], size=[n], name="params['w']"
%1 = slice %x, starts=[0, 1], shape=[1, n], steps=[1, 2] : f32[1, n]
%2 = scan %1, dim=1 : f32[1, n] {
  %a = parameter f32[]
  %b = parameter f32[]
  %3 = max %a, %b : f32[]
  return %3
}
%4 = constant u8[2, 1] [[1], [255]]
return %x, %2 as peak, %4 as "a \"table\"\n"
)";
  EXPECT_EQ(print(*graph_of(kText)), kText);
}

TEST(TextTest, FloatsKeepTheirBits) {
  for (const char* literal : {"f32[8] [0.33333334, -0, inf, -inf, nan, -nan, 0x7fc00001, 1e-45]",
                              "f64[3] [5e-324, 1.7976931348623157e+308, 0x7ff0000000000001]",
                              "f16[2] [0.1, 0x7c01]", "i64[2] [-9223372036854775808, 9223372036854775807]"}) {
    EXPECT_EQ(text_of(array_of(literal)), literal);
  }
  EXPECT_EQ(array_of("f32 0.33333334").elements<uint32_t>()[0], 0x3eaaaaab);
}

TEST(TextTest, EveryHalfRoundTrips) {
  for (const DType dtype : {kFloat16, kBFloat16}) {
    const Array row = value_or_throw(Array::allocate(dtype, {256}));
    for (int high = 0; high < 256; ++high) {
      for (int low = 0; low < 256; ++low) row.elements<uint16_t>()[low] = high << 8 | low;
      ASSERT_TRUE(std::ranges::equal(array_of(text_of(row)).elements<uint16_t>(), row.elements<uint16_t>()))
          << text_of(row);
    }
  }
}

TEST(TextTest, LargeLiteralsAreHexadecimalBytes) {
  const std::string text = "i16[300] \"" + repeated("0201", 300) + "\"";
  EXPECT_EQ(text_of(array_of("i16[300] 258")), text);
  EXPECT_EQ(array_of(text).elements<int16_t>()[299], 258);
}

TEST(TextTest, OneNumberFillsAnyShapeWithoutMemory) {
  EXPECT_EQ(print(*graph_of("%x = constant i8[100000000000] 7 return %x")),
            "%0 = constant i8[] 7\n%1 = expand %0, [100000000000] : i8[100000000000]\nreturn %1\n");
}

TEST(TextTest, ReadsFilesAsEditorsSaveThem) {
  std::string text = "\xEF\xBB\xBF" +
                     absl::StrReplaceAll(version1_text(), {{"\n", "\r\n"}, {" = ", "\t=\t"}, {"# ", "// "}});
  text.resize(text.size() - 2);
  EXPECT_EQ(print(*graph_of(text)), print(*graph_of(version1_text())));
}

TEST(TextTest, AnErrorShowsItsPlace) {
  EXPECT_EQ(parse("%x = parameter f32[2]\r\n\t%y = exp %z  # why\r\n", "model.lazuli").status().message(),
            "model.lazuli:2:11: %z is not defined\n\t%y = exp %z  # why\n\t         ^");
  EXPECT_THAT(parse("%x = parameter i32[2]\r%y = exp %x\rreturn %y"),
              FailsWith("<text>:2:6: exp: the dtype i32"));
}

TEST(TextTest, RefusesBadText) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "1:1: expected a statement such as '%y = exp %x' or 'return %y', but the text ends"},
      {"%y = frobnicate %x", "unknown op 'frobnicate'"},
      {"%x = parameter f33[2]", "expected a dtype"},
      {"%x = parameter f32[2 3]", "expected ',' or ']', but found '3'"},
      {"%x = parameter f32[n]", "unknown symbol n"},
      {"%x = parameter f32[99999999999999999999]", "an integer that fits in 64 bits"},
      {"%x = parameter f32[4294967296 * 4294967296]", "the expression overflows"},
      {"%x = parameter f32[floordiv(4, 0)]", "the divisor 0 must be positive"},
      {"%x = parameter f32 %x = parameter f32", "%x is defined twice"},
      {"%x = parameter f32 : f64", "the result is f32[], not f64[]"},
      {"%x, %y = parameter f32", "the result count is 1"},
      {"%x = parameter f32, donated=1 return %x", "donated to output 1, but the output count is 1"},
      {"%x = iota f32[2], axis=0", "iota takes dtype, dim"},
      {"%x = iota f32[2, 2]", "iota: the attribute dim is missing"},
      {"%x = constant i8[2] [1, 128]", "128 is no value of i8"},
      {"%x = constant u64 -1", "-1 is no value of u64"},
      {"%x = constant f16 70000", "70000 is no value of f16"},
      {"%x = constant i8[2, 2] [[1, 2], [3]]", "the length of this list must be 2, but is 1"},
      {"%x = constant i8[2] \"00\"", "i8[2] takes 2 bytes, but got 1"},
      {"%x = constant bool[1] \"02\"", "a bool must be stored as 0 or 1"},
      {"%x = add 1, 2", "no other operand gives this number a dtype"},
      {"%x = parameter f32, name=\"x", "the string has no closing quote"},
      {"%i = parameter i32 %y = case %i { return %i }", "a body sees only its own values"},
      {"symbol n in [3, 2]", "must satisfy 0 <= low <= high"},
      {"symbol n symbol n", "the symbol n is declared twice"},
      {"return return", "expected nothing after the return statement"},
      {std::string("\0", 1), "unexpected character '\\x00'"},
      {"%x = size " + repeated("(", 10'000), "nests deeper than the limit of 32"},
      {repeated("%i = parameter i32 %y = case %i {", 10'000), "bodies nest deeper than the limit of 32"},
      {"symbol a %x = parameter f32[" + repeated("a + 1, ", 20) + "]", "have over 4096 parts"},
      {"symbol a symbol b symbol c %x = size 1" + repeated("*(a + b + c)", 30),
       "names symbols over 256 times"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(parse(text), FailsWith(error));
}

TEST(TextTest, AHighPowerIsNotDividedByASum) {
  const std::string power =
      "symbol a symbol b %x = parameter i8[a, b] %y = size floordiv(" + repeated("a*", 70);
  EXPECT_EQ(interpreted(*graph_of(power + "7, 2 - a) return %y"), {"i8[1, 0] []"}), "i64[] 7");
  EXPECT_EQ(interpreted(*graph_of(power + "7, a + b + 1) return %y"), {"i8[1, 1] 0"}), "i64[] 2");
}

TEST(TextTest, AnErrorStaysShort) {
  const absl::Status error =
      parse("%x = parameter f32[2] %y = reverse %x, [" + repeated("0, ", 10'000) + "]").status();
  EXPECT_THAT(std::string(error.message()), testing::HasSubstr("dim 0 is named twice"));
  EXPECT_LT(error.message().size(), 2500);
}

TEST(TextTest, EveryCutOfAFileIsAGraphOrAnErrorWithAPlace) {
  const std::string text = version1_text();
  for (size_t length = 0; length < text.size(); length += 3) {
    const absl::StatusOr<GraphPtr> graph = parse(text.substr(0, length), "cut");
    EXPECT_TRUE(graph.ok() || (absl::StartsWith(graph.status().message(), "cut:") &&
                               absl::EndsWith(graph.status().message(), "^")))
        << length;
  }
}

TEST(TextTest, TheManualsExamplesParse) {
  const std::vector<std::string> blocks = absl::StrSplit(source_file("docs/text-ir.md"), "```lazuli\n");
  ASSERT_GT(blocks.size(), 1);
  for (const std::string& block : std::span(blocks).subspan(1)) {
    EXPECT_EQ(parse(block.substr(0, block.find("```"))).status(), absl::OkStatus());
  }
}

TEST(SavedGraphTest, Version1FilesStillRun) {
  const GraphPtr saved = value_or_throw(from_bytes(version1_bytes()));
  EXPECT_EQ(print(*saved), print(*graph_of(version1_text())));
  EXPECT_EQ(saved->parameters()[1].name, "running total");
  EXPECT_EQ(saved->outputs()[2].name, "second column");
  EXPECT_EQ(interpreted(*saved, {"f32[2, 2] [1, 4, 2, 8]", "f32[2] [100, 200]", "i32 3"}),
            "f32[2] [106, 222.5]; f32[2] [48, 180]; f32[2] [4, 8]");
  EXPECT_EQ(interpreted(*saved, {"f32[1, 2] 0", "f32[2] 0", "i32 0"}), "too few rows: 1");
}

TEST(SavedGraphTest, TheMagicTellsItFromText) {
  EXPECT_TRUE(is_saved_graph(version1_bytes()));
  EXPECT_FALSE(is_saved_graph(version1_text()));
  EXPECT_THAT(from_bytes(""), FailsWith("no saved Lazuli graph"));
}

TEST(SavedGraphTest, EveryCutAndEveryChangedByteIsAnError) {
  const std::string bytes = version1_bytes();
  ASSERT_FALSE(bytes.empty());
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 1;
    EXPECT_FALSE(from_bytes(changed).ok()) << i;
    EXPECT_FALSE(from_bytes(bytes.substr(0, i)).ok()) << i;
  }
}

// The fixture with one part of its message replaced, and the checksum made right again.
absl::StatusOr<GraphPtr> load_edited(const std::string& from, const std::string& to) {
  constexpr size_t kMagicBytes = 9;
  std::string bytes = version1_bytes();
  bytes.replace(bytes.find(from), from.size(), to);
  const uint64_t hash = XXH3_64bits(bytes.data() + kMagicBytes, bytes.size() - kMagicBytes - sizeof hash);
  std::memcpy(bytes.data() + bytes.size() - sizeof hash, &hash, sizeof hash);
  return from_bytes(bytes);
}

TEST(SavedGraphTest, NamesWhatItDoesNotKnow) {
  EXPECT_THAT(load_edited("\x08\x01", "\x08\x02"),
              FailsWith("format version 2, and this version of Lazuli reads 1"));
  EXPECT_THAT(load_edited("reshape", "reshake"), FailsWith("unknown op \"reshake\""));
  EXPECT_THAT(load_edited("starts", "stasis"), FailsWith("slice: the attribute starts is missing"));
  EXPECT_THAT(load_edited("f32", "f64"), FailsWith("dot: operand 0 is f64[n, 2]"));
}

TEST(SavedGraphTest, OnlyADonatedParameterHasANextValue) {
  const GraphPtr identity = graph_of("%x = parameter f32 return %x");
  const GraphPtr graph = value_or_throw(
      Graph::make({{.value = identity->outputs()[0].value, .next_value = 0}}, {identity->outputs()[0]}));
  EXPECT_EQ(value_or_throw(from_bytes(value_or_throw(to_bytes(*graph))))->parameters()[0].next_value, -1);
}

TEST(SavedGraphTest, HoldsTheDeepestNesting) {
  const int depth = kMaxNesting - 1;
  const GraphPtr graph = graph_of(repeated("%i = parameter i32 %y = case %i, %i {", depth) +
                                  "%y = parameter i32 return %y" + repeated("} return %y", depth));
  EXPECT_EQ(interpreted(*value_or_throw(from_bytes(value_or_throw(to_bytes(*graph)))), {"i32 7"}), "i32[] 7");
}

}  // namespace
}  // namespace lazuli::ir
