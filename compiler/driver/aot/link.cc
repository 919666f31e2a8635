#include "lazuli/compiler/driver/aot/link.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <llvm/InterfaceStub/ELFObjHandler.h>
#include <llvm/InterfaceStub/IFSHandler.h>
#include <llvm/InterfaceStub/IFSStub.h>
#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Program.h>

#include <filesystem>

#include "generated/export_settings.h"
#include "lazuli/compiler/driver/aot/private_folder.h"
#include "lazuli/runtime/file.h"
#include "lazuli/runtime/model_layout.h"
#include "lazuli/runtime/status.h"

namespace lazuli::aot {
namespace {

absl::Status link_status(llvm::Error error) {
  if (!error) return absl::OkStatus();
  return absl::InternalError("cannot link the model: " + llvm::toString(std::move(error)));
}

absl::StatusOr<std::unique_ptr<llvm::object::ObjectFile>> parse_object(const std::string& bytes) {
  auto object = llvm::object::ObjectFile::createObjectFile(llvm::MemoryBufferRef(bytes, "model"));
  if (!object) return link_status(object.takeError());
  return std::move(*object);
}

// One run of lld, on files in a private folder. It is a child process, with no shell, because lld as a
// library resets the LLVM options of the whole process and may end it.
class Linker {
 public:
  explicit Linker(const PrivateFolder& folder) : folder_(folder) {}

  void add_flag(std::string flag) { arguments_.push_back(std::move(flag)); }
  absl::Status add_object(const std::string& bytes) { return write_file(add_input(), {bytes}); }

  // An empty library of this name, which the result will then need.
  absl::Status add_stub(const std::string& name, const plan::Target& target) {
    llvm::ifs::IFSStub stub;
    stub.SoName = name;
    stub.Target = llvm::ifs::parseTriple(target.triple);
    // LLVM would take each % in the folder's path for a random digit.
    const std::filesystem::path path = add_input();
    LAZULI_ASSIGN_OR_RETURN(const File folder, File::open(path.parent_path(), O_PATH));
    return link_status(llvm::ifs::writeBinaryStub(
        absl::StrCat("/proc/self/fd/", folder.descriptor(), "/", path.filename().string()), stub));
  }

  absl::StatusOr<std::string> link() const {
    const std::string output = folder_.path_of("output");
    const std::string log = folder_.path_of("log");
    // lld would misread a % in the output's path, as add_stub says.
    std::vector<llvm::StringRef> command = {kLinkerPath, "-o", "-"};
    command.insert(command.end(), arguments_.begin(), arguments_.end());
    const std::optional<llvm::StringRef> redirects[] = {"", output, log};
    std::string cause;
    if (llvm::sys::ExecuteAndWait(kLinkerPath, command, std::nullopt, redirects, 0, 0, &cause) == 0)
      return read_file(output);
    return absl::InternalError(absl::StrCat(kLinkerPath, " failed: ", cause, read_file(log).value_or("")));
  }

 private:
  const std::string& add_input() {
    return arguments_.emplace_back(folder_.path_of(absl::StrCat("input", arguments_.size())));
  }

  const PrivateFolder& folder_;
  std::vector<std::string> arguments_;
};

absl::StatusOr<std::string> keep_only_global(const std::string& bytes,
                                             const std::vector<std::string>& names) {
  namespace objcopy = llvm::objcopy;
  objcopy::ConfigManager config;
  for (const std::string& name : names) {
    LAZULI_RETURN_IF_ERROR(link_status(config.Common.SymbolsToKeepGlobal.addMatcher(
        objcopy::NameOrPattern::create(name, objcopy::MatchStyle::Literal, nullptr))));
  }
  LAZULI_ASSIGN_OR_RETURN(const auto object, parse_object(bytes));
  std::string result;
  llvm::raw_string_ostream stream(result);
  LAZULI_RETURN_IF_ERROR(link_status(objcopy::executeObjcopyOnBinary(config, *object, stream)));
  return result;
}

}  // namespace

absl::StatusOr<std::set<std::string>> undefined_symbols(const std::vector<std::string>& objects) {
  std::set<std::string> undefined;
  std::set<std::string> defined;
  for (const std::string& bytes : objects) {
    LAZULI_ASSIGN_OR_RETURN(const auto object, parse_object(bytes));
    for (const llvm::object::SymbolRef& symbol : object->symbols()) {
      const bool is_undefined =
          (llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) != 0;
      (is_undefined ? undefined : defined).insert(llvm::cantFail(symbol.getName()).str());
    }
  }
  std::erase_if(undefined, [&](const std::string& name) { return defined.contains(name); });
  return undefined;
}

absl::StatusOr<std::string> link_object(const std::vector<std::string>& objects,
                                        const std::vector<std::string>& exported) {
  LAZULI_ASSIGN_OR_RETURN(const auto folder, PrivateFolder::make());
  Linker linker(*folder);
  linker.add_flag("--relocatable");
  for (const std::string& object : objects) LAZULI_RETURN_IF_ERROR(linker.add_object(object));
  LAZULI_ASSIGN_OR_RETURN(const std::string joined, linker.link());
  return keep_only_global(joined, exported);
}

absl::StatusOr<std::string> link_shared(const std::vector<std::string>& objects,
                                        const std::vector<std::string>& exported,
                                        const SharedLibrary& library, const plan::Target& target) {
  LAZULI_ASSIGN_OR_RETURN(const auto folder, PrivateFolder::make());
  Linker linker(*folder);
  // With -Bsymbolic a library runs its own model, even beside another of the same name.
  for (const char* flag : {"--shared", "-Bsymbolic", "--build-id", "-znow"}) linker.add_flag(flag);
  linker.add_flag(absl::StrCat("--defsym=", kLibraryModelName, "=", library.model_symbol));
  for (const std::string& folder : library.folders) linker.add_flag("--rpath=" + folder);
  const std::string script = folder->path_of("exports");
  LAZULI_RETURN_IF_ERROR(write_file(script, {absl::StrCat("{ global: ", kLibraryModelName, "; ",
                                                          absl::StrJoin(exported, "; "), "; local: *; };")}));
  linker.add_flag("--version-script=" + script);
  for (const std::string& object : objects) LAZULI_RETURN_IF_ERROR(linker.add_object(object));
  for (const std::string& name : library.needed) LAZULI_RETURN_IF_ERROR(linker.add_stub(name, target));
  return linker.link();
}

}  // namespace lazuli::aot
