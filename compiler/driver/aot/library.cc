#include "lazuli/compiler/driver/aot/library.h"

#include <absl/container/fixed_array.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <llvm/Object/ELFObjectFile.h>

#include <filesystem>

#include "lazuli/compiler/driver/aot/private_folder.h"
#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/driver/export.h"
#include "lazuli/compiler/driver/jit.h"
#include "lazuli/ir/serialize.h"
#include "lazuli/lowering/mlir/targets.h"
#include "lazuli/runtime/core/model_checks.h"
#include "lazuli/runtime/file.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace aot {
namespace {

absl::Status status_of(LazuliStatus status, const LazuliContext& context) {
  if (status == kLazuliOk) return absl::OkStatus();
  return status == kLazuliBadIndex ? absl::OutOfRangeError(context.error)
                                   : absl::InvalidArgumentError(context.error);
}

// dlopen runs a library's code, and crashes on one that is cut short. So this comes first.
absl::Status check_is_model(const std::string& path) {
  auto file = llvm::object::ObjectFile::createObjectFile(path);
  if (!file) return invalid("cannot load %s: %s", path, llvm::toString(file.takeError()));
  const auto* library = llvm::dyn_cast<llvm::object::ELFObjectFileBase>(file->getBinary());
  if (library == nullptr || library->getEType() != llvm::ELF::ET_DYN)
    return invalid("%s is no shared library; --emit=shared makes one", path);
  if (!lowering::has_host_architecture({.triple = library->makeTriple().str()})) {
    return invalid("%s is code for %s, which this machine cannot run", path,
                   library->makeTriple().getArchName().str());
  }
  for (const llvm::object::ELFSymbolRef& symbol : library->getDynamicSymbolIterators()) {
    if (llvm::expectedToOptional(symbol.getName()) == kLibraryModelName) return absl::OkStatus();
  }
  return invalid("%s is no model that Lazuli exported", path);
}

// The loader knows a library by its path, and would give the old one for a file that has been replaced since.
// So each load goes through a link with a new path.
absl::StatusOr<std::shared_ptr<void>> open_library(const std::string& path) {
  LAZULI_ASSIGN_OR_RETURN(const auto folder, PrivateFolder::make());
  const std::string link = folder->path_of("model.so");
  std::error_code error;
  std::filesystem::create_symlink(std::filesystem::absolute(path, error), link, error);
  void* const handle = error ? nullptr : dlopen(link.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return invalid("cannot load %s: %s", path, error ? error.message() : dlerror());
  return std::shared_ptr<void>(handle, dlclose);
}

}  // namespace

absl::StatusOr<int64_t> model_scratch_bytes(const LazuliModel& model, std::span<const int64_t> symbols) {
  if (const int64_t bytes = lazuli_scratch_bytes(&model, symbols.data()); bytes >= 0) return bytes;
  LazuliContext context{};
  return status_of(check_sizes(model, symbols.data(), &context), context);
}

absl::Status run_model(const LazuliModel& model, std::span<void* const> inputs,
                       std::span<const int64_t> symbols, std::span<Buffer> outputs) {
  LazuliContext context{};
  LAZULI_ASSIGN_OR_RETURN(context.scratch_bytes, model_scratch_bytes(model, symbols));
  const Buffer scratch = Buffer::allocate(context.scratch_bytes);
  context.scratch = scratch.data();
  bool has_memory = static_cast<bool>(scratch);

  absl::FixedArray<void*> buffers(model.ports.count);
  std::ranges::copy(inputs, buffers.begin());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int64_t port = model.outputs[i].port;
    if (port < model.input_count) continue;
    outputs[i] = Buffer::allocate(port_bytes(model.ports[port], symbols.data()));
    has_memory = has_memory && outputs[i];
    buffers[port] = outputs[i].data();
  }
  if (!has_memory) return absl::ResourceExhaustedError("out of memory for the model's results and scratch");
  return status_of(lazuli_run(&model, &context, symbols.data(), buffers.data()), context);
}

}  // namespace aot

bool is_machine_code(const std::string& path) {
  // Reading a pipe would take its first bytes.
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  const absl::StatusOr<File> file = File::open(path, O_RDONLY);
  std::string magic(4, '\0');
  return file.ok() && file->read(magic.data(), std::ssize(magic)).ok() && magic == llvm::ELF::ElfMagic;
}

absl::StatusOr<ExecutablePtr> load_library(const std::string& path) {
  LAZULI_RETURN_IF_ERROR(aot::check_is_model(path));
  LAZULI_ASSIGN_OR_RETURN(const std::shared_ptr<void> library, aot::open_library(path));
  const auto* const model = static_cast<const LazuliModel*>(dlsym(library.get(), kLibraryModelName));
  if (model == nullptr) return invalid("cannot load %s: %s", path, dlerror());
  LazuliContext context{};
  LAZULI_RETURN_IF_ERROR(aot::status_of(check_support(*model, &context), context));
  LAZULI_ASSIGN_OR_RETURN(ir::GraphPtr signature,
                          ir::from_bytes({model->signature.begin(), model->signature.end()}));
  if (std::ssize(signature->symbols()) != model->sizes.count)
    return invalid("%s has a size that no argument gives, so only its C interface can run it", path);

  auto program = std::make_shared<driver::LoadedProgram>();
  program->model = model;
  program->code = library;
  program->info.kernel_count = model->kernel_count;
  for (const LazuliModel::Output& output : model->outputs)
    program->info.reused_inputs.push_back(output.port < model->input_count ? static_cast<int>(output.port)
                                                                           : -1);
  return std::make_shared<const Executable>(std::move(signature), std::move(program));
}

}  // namespace lazuli
