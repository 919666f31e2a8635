// The readers of programs. Their seeds are random graphs, and the programs in the docs, examples and tests.
#include <absl/strings/str_split.h>
#include <xxhash.h>

#include <filesystem>

#include "lazuli/compiler/stablehlo/reader.h"
#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/serialize.h"
#include "lazuli/ir/text.h"
#include "lazuli/runtime/file.h"
#include "lazuli/tests/fuzz/graph_properties.h"
#include "lazuli/tests/fuzz/readers.h"
#include "lazuli/tests/support/graphs.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::fuzz {
namespace {

constexpr uint64_t kRandomSeedCount = 40;
constexpr std::string_view kSavedGraphMagic = "\x89LAZULI\r\n";

bool accepts(const absl::StatusOr<ir::GraphPtr>& graph) {
  if (graph.ok()) check_graph(**graph);
  return graph.ok();
}

// The texts that stand between `open` and `close` in the files under a folder of the project.
Strings quoted_in(const std::string& folder, const std::string& open, const std::string& close) {
  Strings quoted;
  for (const auto& file : std::filesystem::recursive_directory_iterator(LAZULI_SOURCE_DIR "/" + folder)) {
    if (!file.is_regular_file()) continue;
    const Strings parts = absl::StrSplit(test::value_or_throw(read_file(file.path())), open);
    for (const std::string& part : std::span(parts).subspan(1))
      quoted.push_back(part.substr(0, part.find(close)));
  }
  return quoted;
}

Strings text_seeds() {
  Strings seeds = quoted_in("docs", "```lazuli", "```");
  std::ranges::copy(quoted_in("tests", "R\"(", ")\""), std::back_inserter(seeds));
  std::erase_if(seeds, [](const std::string& text) { return !ir::parse(text).ok(); });
  for (uint64_t seed = 0; seed < kRandomSeedCount; ++seed)
    seeds.push_back(ir::print(*test::random_graph(seed).graph));
  return seeds;
}

Strings text_dictionary() {
  Strings words = absl::StrSplit(
      "symbol in inf nan return as name donated floordiv mod min max true false argmax argmin assign "
      "0x7fc00001 "
      "1e39 .5 \"00ff\" \\x00 // # [] {} -1",
      ' ');
  for (const DTypeInfo& row : kDTypes) words.emplace_back(row.name);
  for (const ir::OpInfo& row : ir::op_table()) {
    words.emplace_back(row.name);
    for (const ir::Attr name : row.attributes) words.emplace_back(name_of(name));
  }
  return words;
}

Strings stablehlo_seeds() {
  Strings seeds = quoted_in("tests/compiler/stablehlo", "R\"mlir(", ")mlir\"");
  for (const std::string& text : quoted_in("tests/compiler/stablehlo", "R\"(", ")\""))
    seeds.push_back(text.starts_with('(') ? "func.func @main" + text : text);
  std::erase_if(seeds, [](const std::string& text) { return !stablehlo::read(text).ok(); });
  return seeds;
}

Strings stablehlo_dictionary() {
  Strings words = absl::StrSplit(
      "i1 i8 ui8 i32 ui32 i64 ui64 f16 bf16 f32 f64 index ?x *x tensor< tuple< complex< !stablehlo.token "
      "dense< "
      "dense_resource< sparse< affine_map< array<i64: #stablehlo.bounds< loc( callsite( func.func call "
      "return "
      "module private ^bb0 applies TOTALORDER THREE_FRY true false unit \"0x01\" #1 -> {-# #-}",
      ' ');
  for (const stablehlo::Rule* rule : stablehlo::all_rules()) words.emplace_back(rule->name);
  return words;
}

// An input is the message alone, since a fuzzer cannot guess its checksum.
bool check_saved_graph(std::string_view message) {
  const uint64_t checksum = XXH3_64bits(message.data(), message.size());
  std::string bytes(kSavedGraphMagic);
  bytes += message;
  if (ir::from_bytes(bytes).ok()) throw std::logic_error("a graph loads without its checksum");
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
  return accepts(ir::from_bytes(bytes));
}

Strings saved_graph_seeds() {
  Strings seeds = text_seeds();
  for (std::string& seed : seeds) {
    seed = test::value_or_throw(ir::to_bytes(*test::graph_of(seed))).substr(kSavedGraphMagic.size());
    seed.resize(seed.size() - sizeof(uint64_t));
  }
  return seeds;
}

}  // namespace

const Reader kTextReader = {"text", [](std::string_view text) { return accepts(ir::parse(text)); },
                            text_seeds, text_dictionary};
const Reader kStableHloReader = {"stablehlo",
                                 [](std::string_view text) { return accepts(stablehlo::read(text)); },
                                 stablehlo_seeds, stablehlo_dictionary};
const Reader kSavedGraphReader = {"protobuf", check_saved_graph, saved_graph_seeds, text_dictionary};

}  // namespace lazuli::fuzz
