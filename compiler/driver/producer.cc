#include "lazuli/compiler/driver/producer.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <link.h>

#include <algorithm>
#include <span>
#include <string_view>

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

BuildIds read_build_ids() {
  BuildIds ids;
  dl_iterate_phdr(collect_build_id, &ids);
  return ids;
}

}  // namespace

std::optional<std::string> producer_for(const plan::Target& target) {
  static const auto* const ids = new BuildIds(read_build_ids());
  if (ids->own.empty()) return std::nullopt;
  // Naming every field makes a new one an error here, and so keeps it from being left out.
  const auto& [triple, cpu, features, vector_bytes, vector_registers, l1_bytes, l2_bytes] = target;
  return absl::StrJoin(std::tie(ids->own, ids->llvm, triple, cpu, features, vector_bytes, vector_registers,
                                l1_bytes, l2_bytes),
                       " ");
}

}  // namespace lazuli::driver
