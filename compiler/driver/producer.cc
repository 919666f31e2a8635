#include "lazuli/compiler/driver/producer.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <link.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "lazuli/lowering/mlir/object.h"

namespace lazuli::driver {
namespace {

using Segment = ElfW(Phdr);
using Note = ElfW(Nhdr);

std::span<const Segment> segments_of(const dl_phdr_info& module) {
  return {module.dlpi_phdr, module.dlpi_phnum};
}

bool contains(const dl_phdr_info& module, const void* address) {
  return std::ranges::any_of(segments_of(module), [&](const Segment& segment) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - module.dlpi_addr - segment.p_vaddr;
    return segment.p_type == PT_LOAD && offset < segment.p_memsz;
  });
}

// The linker's hash of the whole module, in hexadecimal; empty if it has none.
std::string build_id_of(const dl_phdr_info& module) {
  for (const Segment& segment : segments_of(module)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [unit = std::max<size_t>(segment.p_align, 4)](size_t bytes) {
      return (bytes + unit - 1) / unit * unit;
    };
    const auto* notes = reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);
    for (size_t offset = 0; offset + sizeof(Note) <= segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const Note*>(notes + offset);
      const std::string_view owner(notes + offset + sizeof(Note), note.n_namesz);
      const size_t content = padded(offset + sizeof(Note) + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
        return absl::BytesToHexString({notes + content, note.n_descsz});
      }
      offset = padded(content + note.n_descsz);
    }
  }
  return "";
}

struct BuildIds {
  std::string own;
  std::string llvm;
};

int collect_build_id(dl_phdr_info* module, size_t /*size*/, void* result) {
  BuildIds& ids = *static_cast<BuildIds*>(result);
  const std::string_view path = module->dlpi_name;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (contains(*module, reinterpret_cast<const void*>(&collect_build_id))) {
    ids.own = build_id_of(*module);
  } else if (name.starts_with("libLLVM") || name.starts_with("libMLIR")) {
    ids.llvm += build_id_of(*module);
  }
  return 0;
}

std::optional<std::string> describe_producer() {
  BuildIds ids;
  dl_iterate_phdr(collect_build_id, &ids);
  if (ids.own.empty()) return std::nullopt;
  const plan::Target& target = lowering::host_target();
  return absl::StrCat(ids.own, " ", ids.llvm, " ", target.triple, " ", target.cpu, " ", target.features, " ",
                      target.vector_bytes, " ", target.vector_registers);
}

}  // namespace

const std::optional<std::string>& this_producer() {
  static const auto* const producer = new std::optional<std::string>(describe_producer());
  return *producer;
}

}  // namespace lazuli::driver
