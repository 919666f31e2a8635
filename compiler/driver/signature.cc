#include "lazuli/compiler/driver/signature.h"

#include <algorithm>
#include "lazuli/ir/lists.h"

namespace lazuli::driver {
namespace {

constexpr int64_t kUnknown = -1;

}  // namespace

Signature::Signature(const ir::Graph& graph) : graph_(graph) {
  for (const ir::Parameter& parameter : graph.parameters()) {
    inputs_.push_back(port_of(parameter.value.type()));
    has_size_parameter_ |= !parameter.value.node->indices(ir::Attr::kSize).empty();
  }
  for (const ir::Output& output : graph.outputs()) outputs_.push_back(port_of(output.value.type()));
}

absl::StatusOr<Ints> Signature::bind(std::span<const Array> arguments) const {
  Ints symbols(graph_.symbols().size(), kUnknown);
  if (has_size_parameter_ || !read_symbols(arguments, symbols)) return ir::bind_symbols(graph_, arguments);
  return symbols;
}

Signature::Port Signature::port_of(const ir::Type& type) const {
  const std::span<const ir::Index> symbols = graph_.symbols();
  Port port{.dtype = type.dtype};
  for (const ir::Dim& dim : type.shape) {
    const auto found = std::ranges::find(symbols, dim);
    port.sizes.push_back({&dim, found != symbols.end() ? static_cast<int>(found - symbols.begin()) : -1});
  }
  return port;
}

int64_t Signature::evaluate(const Size& size, std::span<const int64_t> symbols) const {
  if (size.dim->is_constant()) return size.dim->constant();
  return size.symbol >= 0 ? symbols[size.symbol]
                          : ir::evaluate(*size.dim, graph_, symbols).value_or(kUnknown);
}

std::vector<Array> Signature::evaluate(const std::vector<Port>& ports,
                                       std::span<const int64_t> symbols) const {
  std::vector<Array> arrays(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    arrays[i].dtype = ports[i].dtype;
    for (const Size& size : ports[i].sizes) arrays[i].sizes.push_back(evaluate(size, symbols));
  }
  return arrays;
}

// True if the arguments are right, and each size is a constant or a symbol.
bool Signature::read_symbols(std::span<const Array> arguments, Ints& symbols) const {
  if (arguments.size() != inputs_.size()) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Array& argument = arguments[i];
    const Port& port = inputs_[i];
    if (argument.dtype != port.dtype || argument.sizes.size() != port.sizes.size()) return false;
    for (size_t d = 0; d < port.sizes.size(); ++d) {
      const Size& size = port.sizes[d];
      if (size.symbol < 0 && !size.dim->is_constant()) return false;
      if (size.symbol >= 0 && symbols[size.symbol] == kUnknown) symbols[size.symbol] = argument.sizes[d];
      if (argument.sizes[d] != evaluate(size, symbols)) return false;
    }
    if (!argument.buffer || argument.buffer.size() < argument.byte_count()) return false;
  }
  if (symbols.empty()) return true;
  return !ir::contains(symbols, kUnknown) && ir::check_symbols(graph_, symbols).ok();
}

}  // namespace lazuli::driver
