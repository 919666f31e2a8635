#pragma once

#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {

// A fixture whose values reach the graph as arguments.
class BuildingTest : public testing::Test {
 protected:
  ir::Handle input(const std::string& literal) {
    const Array array = array_of(literal);
    return input({array.dtype, ir::to_shape(array.sizes)}, literal);
  }

  ir::Handle input(ir::Type type, const std::string& literal) {
    arguments_.push_back(literal);
    return builder_->parameter(std::move(type));
  }

  // The results as literals, or the error without its site. The next call of input() starts a new graph.
  std::string run(const ir::Handles& outputs) {
    const absl::StatusOr<ir::GraphPtr> graph = builder_->build(outputs);
    const absl::Status error = builder_->cause().ok() ? graph.status() : builder_->cause();
    builder_.emplace();
    const std::vector<std::string> arguments = std::exchange(arguments_, {});
    return graph.ok() ? interpreted(**graph, arguments) : std::string(error.message());
  }
  std::string run(const ir::Handle& output) { return run(ir::Handles{output}); }

  std::optional<ir::Builder> builder_{std::in_place};
  std::vector<std::string> arguments_;
};

}  // namespace lazuli::test
