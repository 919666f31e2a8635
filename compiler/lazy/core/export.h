#pragma once

#include "lazuli/compiler/lazy/compiled.h"

namespace lazuli::lazy {

// Traces the function and exports it. The arguments take `shapes`, unless it is empty.
void export_function(const ExportOptions& options, const FlatArguments& arguments,
                     std::span<const Sizes> shapes, FlatFunction function);

}  // namespace lazuli::lazy
