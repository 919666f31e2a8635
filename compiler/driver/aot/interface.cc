#include "lazuli/compiler/driver/aot/interface.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>

#include "lazuli/compiler/driver/size_guard.h"
#include "lazuli/ir/binding.h"
#include "lazuli/runtime/status.h"

namespace lazuli::aot {
namespace {

// Its letters and digits, with one underscore for whatever stands between them: "params['w']" gives
// "params_w".
std::string identifier_part(std::string text) {
  std::ranges::replace_if(text, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::StrJoin(absl::StrSplit(text, '_', absl::SkipEmpty()), "_");
}

// The prefixes keep identifiers apart from keywords, and from the macros of the user's other headers.
class Identifiers {
 public:
  std::string make(const char* prefix, const std::string& name, int64_t position) {
    const std::string part = identifier_part(name);
    std::string identifier = absl::StrCat(prefix, part.empty() ? absl::StrCat(position) : part);
    while (!taken_.insert(absl::AsciiStrToUpper(identifier)).second)
      absl::StrAppend(&identifier, "_", position);
    return identifier;
  }

 private:
  absl::flat_hash_set<std::string> taken_;
};

bool is_identifier(const std::string& name) {
  return !name.empty() && absl::ascii_isalpha(name.front()) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

absl::StatusOr<std::string> model_name(const ExportOptions& options) {
  std::string name = options.name;
  if (name.empty()) {
    name = identifier_part(std::filesystem::path(options.path).stem());
    if (!is_identifier(name)) name = "model" + name;
  }
  if (!is_identifier(name))
    return invalid("a model's name has letters, digits and underscores and starts with a letter, unlike '%s'",
                   name);
  if (name == "lazuli")
    return invalid("the runtime's own symbols start with 'lazuli_'; give the model another name");
  return name;
}

template <typename Named>
absl::Status rename_first(std::vector<Named>& items, const std::vector<std::string>& names,
                          const char* kind) {
  if (names.size() > items.size())
    return invalid("%d %s names are given, but the model has only %d", names.size(), kind, items.size());
  for (size_t i = 0; i < names.size(); ++i) items[i].name = names[i];
  return absl::OkStatus();
}

// Which buffers a call overwrites must follow from the signature, and not from the planner's choices.
void keep_only_updates(std::vector<ir::Parameter>& parameters, const std::vector<ir::Output>& outputs) {
  absl::flat_hash_set<int> taken;
  for (ir::Parameter& parameter : parameters) {
    const int next = parameter.next_value;
    parameter.donated = parameter.donated && next >= 0 &&
                        outputs[next].value.type() == parameter.value.type() && taken.insert(next).second;
    if (!parameter.donated) parameter.next_value = -1;
  }
}

absl::StatusOr<ir::GraphPtr> exported_graph(const ir::Graph& graph, const ExportOptions& options) {
  std::vector<ir::Parameter> parameters(graph.parameters().begin(), graph.parameters().end());
  std::vector<ir::Output> outputs(graph.outputs().begin(), graph.outputs().end());
  LAZULI_RETURN_IF_ERROR(rename_first(parameters, options.argument_names, "argument"));
  LAZULI_RETURN_IF_ERROR(rename_first(outputs, options.result_names, "result"));
  keep_only_updates(parameters, outputs);
  return ir::Graph::make(std::move(parameters), std::move(outputs),
                         {graph.assertions().begin(), graph.assertions().end()});
}

void list_ports(Interface& interface) {
  const ir::Graph& graph = *interface.graph;
  Identifiers identifiers;
  for (int64_t i = 0; const ir::Index& symbol : graph.symbols())
    interface.size_identifiers.push_back(identifiers.make("dim_", symbol.as_atom()->name, i++));
  std::vector<Port>& ports = interface.ports;
  interface.output_ports.assign(graph.outputs().size(), -1);
  for (const ir::Parameter& parameter : graph.parameters()) {
    if (parameter.donated) interface.output_ports[parameter.next_value] = std::ssize(ports);
    ports.push_back(
        {parameter.donated ? Port::Role::kUpdated : Port::Role::kInput,
         identifiers.make(parameter.donated ? "inout_" : "in_", parameter.name, std::ssize(ports)),
         parameter.value, ir::size_value(parameter.value)});
  }
  for (int64_t i = 0; i < std::ssize(graph.outputs()); ++i) {
    if (interface.output_ports[i] >= 0) continue;
    const ir::Output& output = graph.outputs()[i];
    interface.output_ports[i] = std::ssize(ports);
    ports.push_back({Port::Role::kOutput, identifiers.make("out_", output.name, i), output.value});
  }
}

}  // namespace

int64_t Interface::size_number(const ir::Atom& symbol) const {
  return ir::symbol_position(graph->symbols(), symbol);
}

absl::StatusOr<Interface> make_interface(const ir::Graph& graph, const ExportOptions& options,
                                         std::span<const ir::Requirement> requirements) {
  Interface interface;
  LAZULI_ASSIGN_OR_RETURN(interface.name, model_name(options));
  LAZULI_ASSIGN_OR_RETURN(interface.graph, exported_graph(graph, options));
  list_ports(interface);

  const std::vector<ir::Requirement> limits = driver::SizeGuard(graph).requirements();
  for (const std::span<const ir::Requirement> list : {graph.requirements(), requirements, std::span(limits)})
    interface.conditions.insert(interface.conditions.end(), list.begin(), list.end());
  for (const auto& [slack, message] : interface.conditions) {
    if (slack.upper_bound() < 0) return invalid("%s", message);
  }
  return interface;
}

}  // namespace lazuli::aot
