// What `bench --profile` adds to the report.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <nlohmann/json.hpp>

#include <span>

#include "lazuli/lowering/plan/work.h"

namespace lazuli::cli {

// Repeats `call`, which runs a program that was compiled for profiling, and rates each kernel that ran
// against this machine's limits. The slowest comes first. docs/profiling.md lists the fields.
absl::StatusOr<nlohmann::ordered_json> profile_kernels(absl::FunctionRef<absl::Status()> call,
                                                       std::span<const plan::KernelWork> work,
                                                       double seconds);

void print_profile(const nlohmann::ordered_json& profile);

}  // namespace lazuli::cli
