#include "lazuli/runtime/core/model_checks.h"

#include <alloca.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <span>

namespace lazuli {
namespace {

using Operation = LazuliModel::Operation;

// Moves `word` past one expression. Nothing on overflow, or for a divisor below 1.
std::optional<int64_t> take_expression(const int64_t*& word, const int64_t* sizes) {
  const auto operation = static_cast<Operation>(*word++);
  if (operation == Operation::kConstant) return *word++;
  if (operation == Operation::kSize) return sizes[*word++];
  const std::optional<int64_t> a = take_expression(word, sizes);
  const std::optional<int64_t> b = a ? take_expression(word, sizes) : std::nullopt;
  if (!b) return std::nullopt;
  int64_t result = 0;
  switch (operation) {
    case Operation::kAdd:
      return __builtin_add_overflow(*a, *b, &result) ? std::nullopt : std::optional(result);
    case Operation::kMultiply:
      return __builtin_mul_overflow(*a, *b, &result) ? std::nullopt : std::optional(result);
    case Operation::kFloorDivide:
      return *b < 1 ? std::nullopt : std::optional(*a / *b - (*a % *b < 0 ? 1 : 0));
    default:
      return operation == Operation::kMin ? std::min(*a, *b) : std::max(*a, *b);
  }
}

// The memory of one buffer.
struct Extent {
  uintptr_t begin;
  uintptr_t end;
  const char* name;
  bool is_written;
};

Extent extent_of(const void* address, int64_t bytes, const char* name, bool is_written) {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  return {begin, begin + bytes, name, is_written};
}

LazuliStatus check_overlap(const LazuliModel& model, std::span<Extent> extents, LazuliContext* context) {
  std::ranges::sort(extents, {}, &Extent::begin);
  Extent furthest{};
  Extent furthest_written{};
  for (const Extent& extent : extents) {
    const Extent& earlier = extent.is_written ? furthest : furthest_written;
    if (extent.begin < earlier.end) {
      ErrorWriter(model, context) << earlier.name << " and " << extent.name
                                  << " overlap, but the call writes to one of them";
      return kLazuliBadBuffer;
    }
    if (extent.end > furthest.end) furthest = extent;
    if (extent.is_written && extent.end > furthest_written.end) furthest_written = extent;
  }
  return kLazuliOk;
}

LazuliStatus check_buffer(const LazuliModel& model, const LazuliModel::Port& port, const void* buffer,
                          const int64_t* sizes, LazuliContext* context) {
  if (buffer == nullptr) {
    ErrorWriter(model, context) << port.name << " is null";
    return kLazuliBadBuffer;
  }
  if ((reinterpret_cast<uintptr_t>(buffer) & (port.element_bytes - 1)) != 0) {
    ErrorWriter(model, context) << port.name << " must be aligned to " << port.element_bytes << " bytes";
    return kLazuliBadBuffer;
  }
  if (port.value == nullptr) return kLazuliOk;
  // All targets are little-endian, so a narrower integer is the start of a wider one.
  const int64_t value = evaluate_formula(port.value, sizes);
  if (std::memcmp(buffer, &value, port.element_bytes) == 0) return kLazuliOk;
  ErrorWriter(model, context) << port.name << " gives a size, so it must be " << value;
  return kLazuliBadSize;
}

}  // namespace

ErrorWriter::ErrorWriter(const LazuliModel& model, LazuliContext* context) : context_(context) {
  *this << model.name << ": ";
}

ErrorWriter& ErrorWriter::operator<<(std::string_view text) {
  if (context_ == nullptr) return *this;
  length_ += text.copy(context_->error + length_, sizeof(context_->error) - 1 - length_);
  context_->error[length_] = '\0';
  return *this;
}

ErrorWriter& ErrorWriter::operator<<(int64_t number) {
  char digits[24];
  return *this << std::string_view(digits, std::to_chars(digits, std::end(digits), number).ptr);
}

int64_t evaluate_formula(LazuliModel::Formula formula, const int64_t* sizes) {
  return take_expression(formula, sizes).value_or(-1);
}

int64_t port_bytes(const LazuliModel::Port& port, const int64_t* sizes) {
  return evaluate_formula(port.elements, sizes) * port.element_bytes;
}

LazuliStatus check_support(const LazuliModel& model, LazuliContext* context) {
  if (model.version != LazuliModel::kVersion) {
    ErrorWriter(model, context) << "the model has format " << model.version
                                << ", but this runtime runs format " << LazuliModel::kVersion
                                << "; export it again";
    return kLazuliUnsupported;
  }
  const CpuFeatures missing = model.features & ~host_features();
  if (missing == 0) return kLazuliOk;
  ErrorWriter error(model, context);
  error << "this CPU lacks";
  for (int bit = 0; const char* name : kCpuFeatures) {
    if ((missing >> bit++ & 1) != 0) error << " " << name;
  }
  error << "; export the model for an older CPU";
  return kLazuliUnsupported;
}

LazuliStatus check_sizes(const LazuliModel& model, const int64_t* sizes, LazuliContext* context) {
  for (int64_t i = 0; i < model.sizes.count; ++i) {
    const auto& [name, low, high] = model.sizes[i];
    if (sizes[i] >= low && sizes[i] <= high) continue;
    ErrorWriter(model, context) << "the size " << name << " must be at "
                                << (sizes[i] < low ? "least " : "most ") << std::clamp(sizes[i], low, high)
                                << ", but is " << sizes[i];
    return kLazuliBadSize;
  }
  for (const LazuliModel::Condition& condition : model.conditions) {
    if (evaluate_formula(condition.slack, sizes) >= 0) continue;
    ErrorWriter error(model, context);
    error << condition.message;
    for (int64_t i = 0; i < model.sizes.count; ++i)
      error << (i == 0 ? "; " : ", ") << model.sizes[i].name << " = " << sizes[i];
    return kLazuliBadSize;
  }
  return kLazuliOk;
}

LazuliStatus check_buffers(const LazuliModel& model, const int64_t* sizes, void* const* buffers,
                           const int64_t* bytes, LazuliContext* context) {
  auto* const extents = static_cast<Extent*>(alloca((model.ports.count + 1) * sizeof(Extent)));
  size_t count = 0;
  for (int64_t i = 0; i < model.ports.count; ++i) {
    if (bytes[i] == 0) continue;
    const LazuliModel::Port& port = model.ports[i];
    if (const LazuliStatus status = check_buffer(model, port, buffers[i], sizes, context)) return status;
    extents[count++] = extent_of(buffers[i], bytes[i], port.name, port.is_written != 0);
  }
  if (context != nullptr && context->scratch != nullptr && context->scratch_bytes > 0)
    extents[count++] = extent_of(context->scratch, context->scratch_bytes, "the scratch", true);
  return check_overlap(model, {extents, count}, context);
}

}  // namespace lazuli
