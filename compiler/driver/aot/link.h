// Joins objects into the file that a user gets. This header shows no LLVM.
#pragma once

#include <absl/status/statusor.h>

#include <set>
#include <string>
#include <vector>

#include "lazuli/lowering/plan/target.h"

namespace lazuli::aot {

// The symbols that the objects use and do not define.
absl::StatusOr<std::set<std::string>> undefined_symbols(const std::vector<std::string>& objects);

// One relocatable object, in which all symbols but `exported` are local, so that those of two models cannot
// meet.
absl::StatusOr<std::string> link_object(const std::vector<std::string>& objects,
                                        const std::vector<std::string>& exported);

struct SharedLibrary {
  std::string model_symbol;          // It is exported as kLibraryModelName too.
  std::vector<std::string> needed;   // The names of libraries, which need not be on this machine.
  std::vector<std::string> folders;  // Where the loader looks for them.
};

absl::StatusOr<std::string> link_shared(const std::vector<std::string>& objects,
                                        const std::vector<std::string>& exported,
                                        const SharedLibrary& library, const plan::Target& target);

}  // namespace lazuli::aot
