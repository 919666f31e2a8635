#include "lazuli/compiler/driver/options.h"

#include "lazuli/runtime/environment.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

constexpr int64_t kMaxCacheMegabytes = 1 << 20;

std::string default_cache_folder() {
  if (const auto folder = environment_text("LAZULI_CACHE_DIR")) return *folder;
  // The XDG specification says to ignore a relative path.
  const auto caches = environment_text("XDG_CACHE_HOME");
  if (caches && caches->starts_with('/')) return *caches + "/lazuli";
  const auto home = environment_text("HOME");
  return home ? *home + "/.cache/lazuli" : "";
}

}  // namespace

absl::StatusOr<CompileOptions> CompileOptions::from_environment() {
  const absl::StatusOr<Stages> dump = parse_stages(environment_text("LAZULI_DUMP_IR").value_or(""));
  if (!dump.ok()) return invalid("LAZULI_DUMP_IR: %s", dump.status().message());
  CompileOptions options{
      .interpret = environment_flag("LAZULI_INTERPRET"),
      .explain = environment_flag("LAZULI_EXPLAIN"),
      .dump = *dump,
      .dump_folder = environment_text("LAZULI_DUMP_DIR").value_or(""),
      .cache_folder = default_cache_folder(),
      .cpu = environment_text("LAZULI_CPU").value_or(""),
      .vector_bytes = static_cast<int>(environment_integer("LAZULI_VECTOR_BYTES", 16, 64).value_or(0))};
  if (const auto megabytes = environment_integer("LAZULI_CACHE_MB", 0, kMaxCacheMegabytes)) {
    options.cache_bytes = *megabytes << 20;
  }
  return options;
}

}  // namespace lazuli
