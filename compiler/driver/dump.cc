#include "lazuli/compiler/driver/dump.h"

#include <atomic>
#include <cstdio>

#include "lazuli/runtime/file.h"
#include "lazuli/runtime/status.h"

namespace lazuli::driver {

StageObserver make_dumper(const CompileOptions& options, const ir::Graph& graph) {
  if (!options.dumps()) return {};
  // The number orders one process's dumps, and the hash keeps those of different programs apart.
  static std::atomic<int> dumped_graphs = 0;
  const std::string name = absl::StrFormat("%04d-%08x", dumped_graphs++, graph.hash() >> 32);

  const auto write = [name, folder = options.dump_folder](Stage stage, const std::string& text) {
    const StageInfo& info = kStages[static_cast<int>(stage)];
    if (folder.empty()) {
      const std::string dump =
          absl::StrFormat("%s ---- %s of %s ----\n%s\n", info.comment, info.name, name, text);
      std::fwrite(dump.data(), 1, dump.size(), stderr);
      return absl::OkStatus();
    }
    LAZULI_RETURN_IF_ERROR(create_folder(folder));
    return write_file(absl::StrFormat("%s/%s.%s.%s", folder, name, info.name, info.extension), {text});
  };
  return {options.dump.empty() ? *parse_stages("all") : options.dump, write};
}

}  // namespace lazuli::driver
