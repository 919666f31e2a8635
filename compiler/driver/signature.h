#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "lazuli/ir/graph.h"

namespace lazuli::driver {

// The types of a graph's parameters and outputs, in a form that is quick to check and to evaluate.
class Signature {
 public:
  // The graph must outlive the signature.
  explicit Signature(const ir::Graph& graph);

  // As ir::bind_symbols, which it needs only for an error or when a symbol must be solved for.
  absl::StatusOr<Ints> bind(std::span<const Array> arguments) const;

  // Arrays without buffers. The symbols must have passed the size guard.
  std::vector<Array> inputs(std::span<const int64_t> symbols) const { return evaluate(inputs_, symbols); }
  std::vector<Array> outputs(std::span<const int64_t> symbols) const { return evaluate(outputs_, symbols); }

 private:
  struct Size {
    const ir::Dim* dim;
    int symbol;  // The number of the symbol that it is, or -1.
  };
  struct Port {
    DType dtype;
    std::vector<Size> sizes;
  };

  Port port_of(const ir::Type& type) const;
  int64_t evaluate(const Size& size, std::span<const int64_t> symbols) const;
  std::vector<Array> evaluate(const std::vector<Port>& ports, std::span<const int64_t> symbols) const;
  bool read_symbols(std::span<const Array> arguments, Ints& symbols) const;

  const ir::Graph& graph_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  bool has_size_parameter_ = false;
};

}  // namespace lazuli::driver
