#include "lazuli/compiler/stablehlo/reader.h"

#include <algorithm>

#include "lazuli/compiler/stablehlo/survey.h"
#include "lazuli/compiler/stablehlo/syntax/parser.h"
#include "lazuli/compiler/stablehlo/translator.h"
#include "lazuli/runtime/status.h"

namespace lazuli::stablehlo {
namespace {

const Function* find_main(const Module& module) {
  if (const Function* const main = module.find("main")) return main;
  if (std::ranges::count_if(module.functions, &Function::is_public) != 1) return nullptr;
  return &*std::ranges::find_if(module.functions, &Function::is_public);
}

// JAX counts positions in i32. Knowing that they fit keeps a mask of them a comparison of indices.
void bound_counted_dims(const ir::Graph& graph, Symbols& symbols) {
  for (const ir::NodePtr& node : graph.nodes()) {
    if (node->op() == ir::Op::kIota && node->type().dtype == kInt32)
      symbols.learn_not_negative(INT32_MAX - node->type().shape[node->integer(ir::Attr::kDim)]);
  }
}

}  // namespace

absl::StatusOr<ir::GraphPtr> read(std::string_view text, std::string_view file_name) {
  LAZULI_ASSIGN_OR_RETURN(const Source source, Source::make(text, file_name));
  LAZULI_ASSIGN_OR_RETURN(const Module module, parse(source));
  const Function* const main = find_main(module);
  if (main == nullptr)
    return invalid("%s must have a function @main, or exactly one public function", file_name);
  LAZULI_RETURN_IF_ERROR(survey(source, module, *main));
  for (Symbols symbols;; symbols.start_again()) {
    absl::StatusOr<ir::GraphPtr> graph = Translator(source, module, symbols).translate(*main);
    if (graph.ok()) bound_counted_dims(**graph, symbols);
    if (!symbols.has_news()) return graph;
  }
}

}  // namespace lazuli::stablehlo
