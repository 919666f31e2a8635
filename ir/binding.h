// Finds the sizes that a graph's symbols take in a call.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <span>
#include <string>

#include "lazuli/ir/graph.h"

namespace lazuli::ir {

// What each symbol stands for, by name.
using SymbolMap = absl::flat_hash_map<std::string, Index>;

// Symbols that the map lacks stay.
Index substitute_symbols(const Index& index, const SymbolMap& symbols);

// Where a symbol stands among these, which are sorted by name as a graph's are.
int64_t symbol_position(std::span<const Index> symbols, const Atom& symbol);

// As bind_symbols, for arguments that are values of another graph and may have symbols of their own. A symbol
// that no parameter gives is left out.
absl::StatusOr<SymbolMap> match_symbols(const Graph& graph, std::span<const Value> arguments);

}  // namespace lazuli::ir
