#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "lazuli/ir/graph.h"

namespace lazuli::cli {

// An input is NAME=FILE, POSITION=FILE or FILE. Those without a name go to the remaining parameters in order.
absl::StatusOr<std::vector<Array>> read_arguments(const ir::Graph& graph,
                                                  const std::vector<std::string>& inputs);

// The same for some of the parameters. A .safetensors file gives all that its tensors are named for.
absl::StatusOr<std::map<int64_t, Array>> read_weights(const ir::Graph& graph,
                                                      const std::vector<std::string>& inputs);

// The same at every call: floats in [0, 1), random bools, and integers that are 0, a valid index anywhere.
absl::StatusOr<std::vector<Array>> generate_arguments(const ir::Graph& graph,
                                                      const std::vector<std::string>& sizes);

}  // namespace lazuli::cli
