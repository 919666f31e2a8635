#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "arguments.h"
#include "commands.h"
#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/driver/profile.h"
#include "lazuli/ir/lists.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/runtime/status.h"
#include "lazuli/runtime/threads.h"
#include "profile.h"
#include "program.h"
#include "timing.h"

namespace lazuli::cli {
namespace {

// Shorter calls are timed in batches, or reading the clock would be a large part of the time.
constexpr double kMinSampleSeconds = 10e-6;
constexpr size_t kMaxSamples = 10'000'000;
constexpr double kWarmUpShare = 0.1;

// Calls a program as a user's loop would: a donated argument is given away, and replaced by its result.
class Caller {
 public:
  Caller(const Executable& executable, std::vector<Array> arguments)
      : executable_(executable), arguments_(std::move(arguments)), feedback_(arguments_.size(), -1) {
    const ir::Graph& graph = executable.graph();
    const std::vector<int>& reused = executable.info().reused_inputs;
    for (int i = 0; i < std::ssize(arguments_); ++i) {
      const ir::Parameter& parameter = graph.parameters()[i];
      const int64_t result = parameter.next_value >= 0 ? parameter.next_value : ir::position_of(reused, i);
      const bool fits =
          result < std::ssize(reused) && graph.outputs()[result].value.type() == parameter.value.type();
      if (parameter.donated && fits && !ir::contains(feedback_, result)) feedback_[i] = result;
    }
  }

  absl::Status call() {
    std::vector<Array> arguments;
    arguments.reserve(arguments_.size());
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (feedback_[i] >= 0) {
        arguments.push_back(std::move(arguments_[i]));
      } else {
        arguments.push_back(arguments_[i]);
      }
    }
    LAZULI_ASSIGN_OR_RETURN(std::vector<Array> results, executable_.run(std::move(arguments)));
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (feedback_[i] >= 0) arguments_[i] = std::move(results[feedback_[i]]);
    }
    return absl::OkStatus();
  }

 private:
  const Executable& executable_;
  std::vector<Array> arguments_;
  std::vector<int64_t> feedback_;  // For each argument, the result that replaces it, or -1.
};

// The seconds of a call in each batch, in rising order.
absl::StatusOr<std::vector<double>> sample(Caller& caller, int64_t batch, double seconds) {
  std::vector<double> samples;
  const Stopwatch total;
  while (samples.size() < kMinSamples || (total.seconds() < seconds && samples.size() < kMaxSamples)) {
    const Stopwatch stopwatch;
    for (int64_t i = 0; i < batch; ++i) LAZULI_RETURN_IF_ERROR(caller.call());
    samples.push_back(stopwatch.seconds() / static_cast<double>(batch));
  }
  std::ranges::sort(samples);
  return samples;
}

// The program is compiled again, so that timers cannot slow the calls that are timed whole.
absl::StatusOr<nlohmann::ordered_json> profile(const ir::GraphPtr& graph, std::vector<Array> arguments,
                                               const Request& request) {
  LAZULI_ASSIGN_OR_RETURN(const driver::ProfiledProgram profiled,
                          driver::compile_for_profiling(graph, arguments, request.options));
  Caller caller(*profiled.executable, std::move(arguments));
  return profile_kernels([&] { return caller.call(); }, profiled.work, request.seconds);
}

void print_report(const nlohmann::ordered_json& report, bool as_json) {
  if (as_json) {
    std::cout << report.dump() << '\n';
    return;
  }
  for (const auto& [name, value] : report.items()) {
    if (name == "profile") {
      print_profile(value);
    } else {
      absl::PrintF("%-14s %s\n", name, value.dump());
    }
  }
}

}  // namespace

absl::Status bench_command(const Request& request) {
  if (request.profile && request.options.interpret)
    return invalid("--profile times kernels, and the interpreter has none");
  if (!request.options.interpret) prepare_compiler();
  const Stopwatch compiling;
  LAZULI_ASSIGN_OR_RETURN(const Program program, Program::open(request.program));
  if (request.profile && program.is_library())
    return invalid("--profile compiles the program with timers, so it needs the program and not a library");
  const ir::GraphPtr& graph = program.graph();
  LAZULI_ASSIGN_OR_RETURN(const ExecutablePtr executable, program.executable(request.options));
  const double compile_seconds = compiling.seconds();

  LAZULI_ASSIGN_OR_RETURN(std::vector<Array> arguments, request.inputs.empty()
                                                            ? generate_arguments(*graph, request.sizes)
                                                            : read_arguments(*graph, request.inputs));
  LAZULI_ASSIGN_OR_RETURN(const int64_t scratch_bytes, executable->scratch_bytes(arguments));
  // The profile starts from the same values, which the first call then has to copy if they are donated.
  Caller caller(*executable, request.profile ? arguments : std::exchange(arguments, {}));
  LAZULI_ASSIGN_OR_RETURN(const std::vector<double> warm_up,
                          sample(caller, 1, kWarmUpShare * request.seconds));
  const auto batch = static_cast<int64_t>(std::ceil(kMinSampleSeconds / std::max(median(warm_up), 1e-8)));
  LAZULI_ASSIGN_OR_RETURN(const std::vector<double> samples, sample(caller, batch, request.seconds));

  nlohmann::ordered_json report = {
      {"median_us", rounded(median(samples) * 1e6)}, {"min_us", rounded(samples.front() * 1e6)},
      {"calls", std::ssize(samples) * batch},        {"compile_ms", rounded(compile_seconds * 1e3)},
      {"disk_hit", stats().disk_hits > 0},           {"scratch_bytes", scratch_bytes},
      {"kernels", executable->info().kernel_count},  {"threads", thread_count()}};
  if (request.profile) {
    LAZULI_ASSIGN_OR_RETURN(report["profile"], profile(graph, std::move(arguments), request));
  }
  print_report(report, request.json);
  return absl::OkStatus();
}

}  // namespace lazuli::cli
