#include "lazuli/compiler/driver/aot/c_header.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "generated/export_settings.h"

namespace lazuli::aot {
namespace {

constexpr char kHeaderTemplate[] = R"(%1$s Do not edit.
 * The model %2$s, for %3$s. Link it with%4$s. */
#ifndef LAZULI_EXPORTED_%2$s_H
#define LAZULI_EXPORTED_%2$s_H

%5$s
#ifdef __cplusplus
extern "C" {
#endif

extern const LazuliModel %6$s;

/* Runs the model. Buffers are dense and row-major, and one that is written overlaps no other. With scratch in the
 * context, the call allocates nothing. After kLazuliBadIndex, the written buffers hold no valid data. */
LazuliStatus %7$s(
    LazuliContext* context%8$s);

/* The scratch for a call, or -1 if the call would fail; the call then says why. */
int64_t %9$s(%10$s);
%11$s
#ifdef __cplusplus
}
#endif

#endif
)";

// C has no f16 or bf16, so they pass as their bits.
std::string c_type(DType dtype) {
  if (dtype == kBool) return "bool";
  if (dtype == kFloat32) return "float";
  if (dtype == kFloat64) return "double";
  return absl::StrFormat("%sint%d_t", is_signed(dtype) ? "" : "u", bit_width(dtype));
}

class HeaderWriter {
 public:
  explicit HeaderWriter(const Interface& interface) : interface_(interface) {}

  std::string run_parameters() const {
    std::string text;
    for (const std::string& size : interface_.size_identifiers)
      absl::StrAppend(&text, ",\n    int64_t ", size);
    for (const Port& port : interface_.ports) {
      absl::StrAppendFormat(&text, ",\n    %s%s* %s /* %s */",
                            port.role == Port::Role::kInput ? "const " : "", c_type(port.value.dtype()),
                            port.identifier, describe(port));
    }
    return text;
  }

  std::string size_parameters() const {
    const std::vector<std::string>& sizes = interface_.size_identifiers;
    return sizes.empty() ? "void" : "int64_t " + absl::StrJoin(sizes, ", int64_t ");
  }

  // The bounds of the sizes, and the dims and element counts of the buffers.
  std::string extents() const {
    std::string text;
    for (size_t i = 0; i < interface_.size_identifiers.size(); ++i) {
      const ir::Atom& symbol = *interface_.graph->symbols()[i].as_atom();
      const std::string& size = interface_.size_identifiers[i];
      absl::StrAppend(&text, "\n", macro(size, "MIN", symbol.lower_bound));
      if (symbol.upper_bound != ir::Index::kUnbounded) text += macro(size, "MAX", symbol.upper_bound);
    }
    for (size_t i = 0; i < interface_.ports.size(); ++i) absl::StrAppend(&text, "\n", port_extents(i));
    return text;
  }

 private:
  std::string formula(const ir::Index& index) const {
    return index.to_string(
        [&](const ir::Atom& symbol) { return interface_.size_identifiers[interface_.size_number(symbol)]; });
  }

  std::string describe(const Port& port) const {
    std::vector<std::string> dims;
    for (const ir::Dim& dim : port.value.shape()) dims.push_back(formula(dim));
    std::string text =
        absl::StrFormat("%s[%s]", std::string(name_of(port.value.dtype())), absl::StrJoin(dims, ", "));
    if (port.role == Port::Role::kUpdated) text += ", updated in place";
    if (port.size) text += ", equal to " + formula(*port.size);
    return text;
  }

  std::string macro(const std::string& identifier, const std::string& suffix, int64_t value) const {
    const std::string name =
        absl::AsciiStrToUpper(absl::StrCat(interface_.name, "_", identifier, "_", suffix));
    return absl::StrFormat("#define %s INT64_C(%d)\n", name, value);
  }

  std::string port_extents(size_t number) const {
    const Port& port = interface_.ports[number];
    const ir::Type& type = port.value.type();
    std::string text;
    for (int64_t d = 0; d < type.rank(); ++d) {
      if (type.shape[d].is_constant())
        text += macro(port.identifier, absl::StrCat("DIM", d), type.shape[d].constant());
    }
    if (const ir::Index count = type.element_count(); count.is_constant())
      return text + macro(port.identifier, "ELEMENTS", count.constant());
    return text + absl::StrFormat(
                      "static inline int64_t %s_%s_elements(%s) {\n"
                      "  const int64_t sizes[] = {%s};\n"
                      "  return lazuli_element_count(&%s, sizes, %d);\n"
                      "}\n",
                      interface_.name, port.identifier, size_parameters(),
                      absl::StrJoin(interface_.size_identifiers, ", "), interface_.model_symbol(), number);
  }

  const Interface& interface_;
};

}  // namespace

std::string c_header(const Interface& interface, const plan::Target& target, const std::string& link_flags) {
  const HeaderWriter writer(interface);
  const std::string machine =
      absl::StrCat(target.triple, target.features.empty() ? "" : " with ", target.features);
  return absl::StrFormat(kHeaderTemplate, std::string(kHeaderOpening), interface.name, machine, link_flags,
                         kRuntimeHeaderText, interface.model_symbol(), interface.run_symbol(),
                         writer.run_parameters(), interface.scratch_symbol(), writer.size_parameters(),
                         writer.extents());
}

}  // namespace lazuli::aot
