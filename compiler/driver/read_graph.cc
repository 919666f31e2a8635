// Tells the kinds of program files apart by their content, since names and extensions vary.
#include <algorithm>

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/driver/llvm_access.h"
#include "lazuli/compiler/stablehlo/reader.h"
#include "lazuli/ir/serialize.h"
#include "lazuli/ir/text.h"
#include "lazuli/ir/text/source.h"
#include "lazuli/runtime/file.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

struct WrongFormat {
  std::string_view magic;
  const char* advice;
};

constexpr WrongFormat kWrongFormats[] = {
    {"\177ELF", "is machine code, which cannot be read as a graph"},
    {"\x93NUMPY", "is a tensor file, not a program; the program comes before its inputs"},
    {"\xFF\xFE", "is UTF-16 text; save it as UTF-8"},
    {"\xFE\xFF", "is UTF-16 text; save it as UTF-8"},
    {"HloModule", "is XLA's HLO, and Lazuli reads StableHLO. Print it with `lowered.as_text()` in JAX"},
};

// In MLIR, a line that starts with '#' defines an alias. The module still follows.
std::string_view skip_space_and_comments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with("//") && !text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

bool is_mlir(std::string_view text) {
  constexpr std::string_view kOpenings[] = {"module", "builtin.", "func.", "sdy.", "\"", "!", "ML\xEFR"};
  const std::string_view start = skip_space_and_comments(text);
  return std::ranges::any_of(kOpenings, [&](std::string_view opening) { return start.starts_with(opening); });
}

absl::StatusOr<ir::GraphPtr> load_saved_graph(std::string_view bytes, const std::string& path) {
  absl::StatusOr<ir::GraphPtr> graph = ir::from_bytes(bytes);
  if (graph.ok()) return graph;
  return invalid("%s: %s", path, graph.status().message());
}

absl::StatusOr<ir::GraphPtr> read_stablehlo(std::string_view text, const std::string& path) {
  constexpr int64_t kBytesPerCharacter = 16;
  const driver::LlvmAccess access(driver::LlvmAccess::kSmallJobBytes + kBytesPerCharacter * std::ssize(text));
  LAZULI_RETURN_IF_ERROR(access.status());
  return stablehlo::read(text, path);
}

}  // namespace

absl::StatusOr<ir::GraphPtr> read_graph(const std::string& path) {
  LAZULI_ASSIGN_OR_RETURN(const std::string bytes, read_file(path));
  if (ir::is_saved_graph(bytes)) return load_saved_graph(bytes, path);
  const std::string_view text = ir::text::without_byte_order_mark(bytes);
  for (const WrongFormat& format : kWrongFormats) {
    if (text.starts_with(format.magic)) return invalid("%s %s", path, format.advice);
  }
  if (skip_space_and_comments(text).empty()) return invalid("%s holds no program", path);
  return is_mlir(text) ? read_stablehlo(text, path) : ir::parse(text, path);
}

}  // namespace lazuli
