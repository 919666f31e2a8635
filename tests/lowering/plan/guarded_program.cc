#include "lazuli/tests/lowering/plan/guarded_program.h"

#include <absl/strings/str_cat.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <stdexcept>

#include "lazuli/compiler/driver/signature.h"
#include "lazuli/lowering/mlir/targets.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/runtime/check.h"
#include "lazuli/runtime/threads.h"
#include "lazuli/runtime/workspace.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {
namespace {

// Buffers of one size, with a guard page between them and at both ends.
class GuardedMemory {
 public:
  GuardedMemory(int64_t bytes, GuardedProgram::Edge edge, int64_t count = 1)
      : usable_(std::max<int64_t>((bytes + page_ - 1) / page_, 1) * page_),
        mapped_(page_ + count * stride()) {
    void* mapping = mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw std::runtime_error("cannot map guarded memory");
    mapping_ = static_cast<std::byte*>(mapping);
    for (int64_t i = 0; i < count; ++i) {
      protect(i, PROT_READ | PROT_WRITE);
      // What is read before it is written shows as NaN or -1.
      std::fill_n(mapping_ + page_ + i * stride(), usable_, std::byte{0xff});
    }
    // As runtime/buffer.h promises, an empty buffer has readable bytes.
    const int64_t readable = bytes == 0 ? Workspace::kAlignment : bytes;
    data_ = mapping_ + page_ + (edge == GuardedProgram::Edge::kEnd ? usable_ - readable : 0);
  }
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory() { munmap(mapping_, mapped_); }

  std::byte* data() const { return data_; }
  int64_t stride() const { return usable_ + page_; }

  void protect(int64_t number, int access) const {
    if (mprotect(mapping_ + page_ + number * stride(), usable_, access) != 0)
      throw std::runtime_error("cannot protect guarded memory");
  }

 private:
  int64_t page_ = sysconf(_SC_PAGESIZE);
  int64_t usable_;
  int64_t mapped_;
  std::byte* mapping_;
  std::byte* data_;
};

}  // namespace

plan::Target cramped_target(uint64_t seed) {
  constexpr int kVectorBytes[] = {32, 16, 32, 64, 32};
  plan::Target target =
      value_or_throw(lowering::with_vector_bytes(lowering::host_target(), kVectorBytes[seed % 5]));
  target.l1_bytes = 256 << seed / 5 % 5;
  target.l2_bytes = target.l1_bytes * 4 << seed / 25 % 2;
  return target;
}

GuardedProgram::GuardedProgram(ir::GraphPtr graph, const plan::Target& target) : graph_(std::move(graph)) {
  // In the arena they would lie side by side.
  const auto make_temporaries_outputs = [&](plan::Plan& plan) {
    using Home = plan::BufferInfo::Home;
    for (plan::BufferId id = 0; id < std::ssize(plan.workspace.buffers); ++id) {
      plan::BufferInfo& buffer = plan.workspace.buffers[id];
      if (buffer.home != Home::kTemporary || buffer.host >= 0) continue;
      buffer.home = Home::kOutput;
      buffer.number = std::ssize(plan.main.results);
      plan.main.results.push_back(id);
      ++temporaries_;
    }
  };
  const driver::StageObserver observer{.amend_plan = make_temporaries_outputs};
  program_ =
      value_or_throw(driver::load_program(value_or_throw(driver::run_pipeline(*graph_, target, observer))));
}

absl::StatusOr<std::vector<Array>> GuardedProgram::run(std::span<const Array> arguments, Edge edge) const {
  const driver::Signature signature(*graph_);
  const Ints symbols = value_or_throw(signature.bind(arguments));
  std::vector<Array> results = signature.outputs(symbols);
  std::vector<int64_t> bytes(Workspace::kFirstOutput + results.size() + temporaries_);
  program_->sizes(symbols.data(), bytes.data());

  std::deque<GuardedMemory> memory;
  std::vector<void*> buffers;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const GuardedMemory& input = memory.emplace_back(arguments[i].byte_count(), edge);
    std::copy_n(arguments[i].buffer.data(), arguments[i].byte_count(), input.data());
    if (!graph_->parameters()[i].donated) input.protect(0, PROT_READ);
    buffers.push_back(input.data());
  }
  for (size_t i = 0; i < results.size() + temporaries_; ++i) {
    const int reused = i < results.size() ? program_->info.reused_inputs[i] : -1;
    buffers.push_back(reused >= 0 ? buffers[reused]
                                  : memory.emplace_back(bytes[Workspace::kFirstOutput + i], edge).data());
  }
  const GuardedMemory scratch(bytes[Workspace::kScratch], edge, thread_count());
  Call call{.buffers = buffers.data(),
            .symbols = symbols.data(),
            .scratch = scratch.data(),
            .scratch_stride = scratch.stride(),
            .threads = thread_count()};
  if (const int64_t failed = program_->entry(&call); failed != 0)
    return check_error(program_->info.checks[failed - 1].message, call.check_details);

  for (size_t place = arguments.size(); Array& result : results) {
    result = value_or_throw(Array::allocate(result.dtype, result.sizes));
    std::copy_n(static_cast<const std::byte*>(buffers[place++]), result.byte_count(), result.buffer.data());
  }
  return results;
}

std::string GuardedProgram::difference_from(const absl::StatusOr<std::vector<Array>>& expected,
                                            std::span<const Array> arguments,
                                            std::span<const double> tolerances) const {
  for (const Edge edge : {Edge::kEnd, Edge::kStart}) {
    const absl::StatusOr<std::vector<Array>> actual = run(arguments, edge);
    if (actual.status() != expected.status())
      return absl::StrCat("the guarded run gives ", actual.status().ToString());
    for (size_t i = 0; expected.ok() && i < expected->size(); ++i) {
      const std::string found = difference((*actual)[i], (*expected)[i], tolerances[i]);
      if (!found.empty()) return absl::StrCat("output ", i, " of the guarded run: ", found);
    }
  }
  return "";
}

}  // namespace lazuli::test
