#pragma once

#include "lazuli/compiler/driver/options.h"
#include "lazuli/compiler/driver/pipeline.h"

namespace lazuli::driver {

// Writes the stages that the options ask for, of one compile, to standard error or to files.
StageObserver make_dumper(const CompileOptions& options, const ir::Graph& graph);

}  // namespace lazuli::driver
