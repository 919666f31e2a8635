#include "lazuli/compiler/stablehlo/module.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace lazuli::stablehlo {

std::string TensorType::to_string() const {
  const auto append_size = [](std::string* out, int64_t size) {
    *out += size == kDynamic ? "?" : std::to_string(size);
  };
  return absl::StrCat(std::string(name_of(dtype)), "[", absl::StrJoin(sizes, ", ", append_size), "]");
}

const std::string& Operation::text(const char* attribute) const {
  return attribute_or_empty(attributes, attribute).text;
}

const Function* Module::find(const std::string& name) const {
  const auto found = function_numbers.find(name);
  return found == function_numbers.end() ? nullptr : &functions[found->second];
}

const Attribute& attribute_or_empty(const Attributes& attributes, const char* name) {
  static const Attribute kEmpty;
  const auto found = attributes.find(name);
  return found == attributes.end() ? kEmpty : found->second;
}

}  // namespace lazuli::stablehlo
