// The `lazuli` command: its flags, and how it ends.
#include <absl/strings/numbers.h>

#include <CLI/CLI.hpp>

#include <csignal>
#include <cstdio>
#include <iostream>

#include "commands.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/runtime/status.h"

namespace lazuli::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;
constexpr double kMaxSeconds = 86'400;

void print_stats() {
  const Stats totals = stats();
  absl::FPrintF(stderr, "compiles %d\ndisk_hits %d\nkernels_run %d\nbytes_allocated %d\nbytes_copied %d\n",
                totals.compiles, totals.disk_hits, totals.kernels_run, totals.bytes_allocated,
                totals.bytes_copied);
}

std::string check_stages(const std::string& names) {
  return std::string(parse_stages(names).status().message());
}

std::string check_seconds(const std::string& text) {
  double seconds = 0;
  const bool is_valid = absl::SimpleAtod(text, &seconds) && seconds >= 0 && seconds <= kMaxSeconds;
  return is_valid ? "" : absl::StrFormat("'%s' is not a number from 0 to %g", text, kMaxSeconds);
}

std::string check_not_empty(const std::string& text) { return text.empty() ? "the path is empty" : ""; }

std::string with_dash_as_stdin(const std::string& path) { return path == "-" ? "/dev/stdin" : path; }

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "lazuli " LAZULI_VERSION);
    app_.require_subcommand(0, 1);

    CLI::App& run = add_command("run", "Run a program, and print or save its results", run_command);
    add_inputs(run);
    run.add_option("-o,--output", request_.output, "Write output0.npy, output1.npy and so on to this folder")
        ->type_name("DIR")
        ->check(check_not_empty);
    add_compile_flags(run);

    CLI::App& bench =
        add_command("bench", "Time a program, on made-up inputs if none are given", bench_command);
    add_inputs(bench);
    bench.add_option("--seconds", request_.seconds, "How long to measure (default: 1)")->check(check_seconds);
    bench.add_option("--size", request_.sizes, "A symbolic size of the made-up inputs; may be repeated")
        ->type_name("NAME=N")
        ->allow_extra_args(false)
        ->excludes("inputs");
    bench.add_flag("--json", request_.json, "Print one JSON object");
    bench.add_flag("--profile", request_.profile, "Also time each kernel, beside this machine's limits");
    add_compile_flags(bench);

    add_compile_command();
    add_command("inspect", "List a program's arguments, results and symbolic sizes", inspect_command);
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongUsage;
    }
    if (command_ == nullptr) {
      std::cerr << app_.help();
      return kWrongUsage;
    }
    const absl::Status status = run_chosen_command();
    if (wants_stats_) print_stats();
    if (!status.ok()) std::cerr << "lazuli: " << status.message() << '\n';
    return status.ok() ? 0 : kFailure;
  }

 private:
  using Command = absl::Status (*)(const Request&);

  CLI::App& add_command(const char* name, const char* description, Command command) {
    CLI::App& app = *app_.add_subcommand(name, description);
    app.add_option("program", request_.program,
                   "Lazuli text, StableHLO text, a saved graph or a shared library")
        ->type_name("FILE")
        ->transform(with_dash_as_stdin)
        ->required();
    app.callback([this, command] { command_ = command; });
    return app;
  }

  void add_compile_command() {
    CLI::App& app =
        add_command("compile", "Compile or export a program, or print one of its stages", compile_command);
    std::vector<std::string> forms = {kObjectFile, kSharedLibrary, kSavedGraph};
    for (const StageInfo& stage : kStages) forms.emplace_back(stage.name);
    CLI::Option* emit = app.add_option("--emit", request_.emit,
                                       "Machine code with a C header, a saved graph (proto), or a stage");
    emit->check(CLI::IsMember(forms));
    app.add_option("-o,--output", request_.output, "Write it to this file")->type_name("FILE")->needs(emit);
    app.add_option("--name", request_.name, "How exported symbols start (default: as the file's name)")
        ->needs(emit);
    app.add_option("--header", request_.header, "Write the C header here (default: beside the code)")
        ->type_name("FILE")
        ->needs(emit);
    app.add_option("--weight", request_.weights,
                   "Build this argument in, or those of a .safetensors file; may be repeated")
        ->type_name("[NAME=]FILE.npy")
        ->allow_extra_args(false);
    app.add_option("--target", target_, "x86_64 or aarch64 (default: this machine's)");
    add_compile_flags(app);
  }

  void add_inputs(CLI::App& app) {
    app.add_option("inputs", request_.inputs, "Tensor files, in order or by name")
        ->type_name("[NAME=]FILE.npy")
        ->transform(with_dash_as_stdin);
  }

  void add_compile_flags(CLI::App& app) {
    app.add_option("--cpu", cpu_, "native, sse2, avx2, avx512, neon, or LLVM's name of a CPU");
    app.add_flag("--interpret", interpret_, "Use the reference interpreter");
    app.add_flag("--dump-ir{all}", dump_stages_,
                 "Show all stages on standard error, or those of --dump-ir=A,B")
        ->check(check_stages);
    app.add_option("--dump-dir", dump_folder_, "Write the stages to files in this folder")
        ->type_name("DIR")
        ->check(check_not_empty);
    app.add_flag("--stats", wants_stats_, "Show counts of compiles, kernels and bytes on standard error");
  }

  absl::Status run_chosen_command() {
    LAZULI_ASSIGN_OR_RETURN(request_.options, CompileOptions::from_environment());
    if (interpret_) request_.options.interpret = true;
    request_.options.target = target_;
    if (!cpu_.empty()) request_.options.cpu = cpu_;
    if (!dump_stages_.empty()) request_.options.dump = *parse_stages(dump_stages_);
    if (!dump_folder_.empty()) request_.options.dump_folder = dump_folder_;
    return command_(request_);
  }

  CLI::App app_{"Lazuli compiles tensor programs for CPUs.", "lazuli"};
  Command command_ = nullptr;
  Request request_;
  bool interpret_ = false;
  bool wants_stats_ = false;
  std::string target_;
  std::string cpu_;
  std::string dump_stages_;
  std::string dump_folder_;
};

}  // namespace
}  // namespace lazuli::cli

int main(int argc, char** argv) {
  // Past `ulimit -f`, a write then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int exit_code = lazuli::cli::CommandLine().execute(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return exit_code;
    std::cerr << "lazuli: cannot write to standard output\n";
  } catch (const std::bad_alloc&) {
    std::cerr << "lazuli: out of memory\n";
  }
  return lazuli::cli::kFailure;
}
