#include "lazuli/compiler/driver/aot/private_folder.h"

#include <absl/strings/str_cat.h>

#include <cstdlib>
#include <filesystem>

namespace lazuli::aot {

absl::StatusOr<std::unique_ptr<PrivateFolder>> PrivateFolder::make() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  std::string path = error ? "" : std::filesystem::absolute(parent / "lazuli-XXXXXX", error).string();
  if (!error && mkdtemp(path.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error)
    return absl::UnavailableError(absl::StrCat("cannot create a folder in TMPDIR: ", error.message()));
  return std::unique_ptr<PrivateFolder>(new PrivateFolder(std::move(path)));
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace lazuli::aot
