// An exported model as its callers see it.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "lazuli/compiler/driver/export.h"
#include "lazuli/ir/graph.h"

namespace lazuli::aot {

// A buffer that the caller passes.
struct Port {
  enum class Role : uint8_t { kInput, kUpdated, kOutput };

  Role role;
  std::string identifier;  // Such as "in_x"; no other port has it, even in another case.
  ir::Value value;
  std::optional<ir::Dim> size;  // For a size parameter, what it must equal.
};

struct Interface {
  std::string name;
  // An argument is donated exactly if it is updated in place, by its next_value.
  ir::GraphPtr graph;
  std::vector<std::string> size_identifiers;  // In the order of the graph's symbols.
  std::vector<Port> ports;                    // The arguments, then the results that update none.
  std::vector<int64_t> output_ports;          // For each output of the graph.
  std::vector<ir::Requirement> conditions;    // All that the sizes must meet, besides their bounds.

  std::string model_symbol() const { return name + "_model"; }
  std::string run_symbol() const { return name + "_run"; }
  std::string scratch_symbol() const { return name + "_scratch_bytes"; }
  int64_t size_number(const ir::Atom& symbol) const;
};

absl::StatusOr<Interface> make_interface(const ir::Graph& graph, const ExportOptions& options,
                                         std::span<const ir::Requirement> requirements);

}  // namespace lazuli::aot
