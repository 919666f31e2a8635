#include "arguments.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>

#include "lazuli/compiler/lazy/error.h"
#include "lazuli/compiler/lazy/safetensors.h"
#include "lazuli/runtime/npy.h"
#include "lazuli/runtime/scalar.h"
#include "lazuli/runtime/status.h"

namespace lazuli::cli {
namespace {

constexpr size_t kMaxListed = 12;

using Paths = std::vector<std::optional<std::string>>;

// As "argument 0 (x): f32[3]".
std::string describe(const ir::Graph& graph, size_t position) {
  const ir::Parameter& parameter = graph.parameters()[position];
  const std::string name = parameter.name.empty() ? "" : " (" + parameter.name + ")";
  return absl::StrCat("argument ", position, name, ": ", parameter.value.type().to_string());
}

// A line for each parameter that has no file yet.
std::string list_unbound(const ir::Graph& graph, const Paths& paths) {
  std::string lines;
  size_t count = 0;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i] && ++count <= kMaxListed) absl::StrAppend(&lines, "\n  ", describe(graph, i));
  }
  if (count > kMaxListed) absl::StrAppend(&lines, "\n  and ", count - kMaxListed, " more");
  return lines;
}

// By its name or else its position. A name, like a path, may hold '='.
std::optional<size_t> named_parameter(const ir::Graph& graph, const std::string& input, size_t& path_start) {
  for (const bool by_name : {true, false}) {
    for (size_t i = 0; i < graph.parameters().size(); ++i) {
      const std::string name = by_name ? graph.parameters()[i].name : std::to_string(i);
      path_start = name.size() + 1;
      if (!name.empty() && input.starts_with(name + "=")) return i;
    }
  }
  return std::nullopt;
}

absl::StatusOr<Paths> assign_paths(const ir::Graph& graph, const std::vector<std::string>& inputs,
                                   bool needs_all) {
  Paths paths(graph.parameters().size());
  std::vector<std::string> unnamed;
  for (const std::string& input : inputs) {
    std::error_code error;
    const std::string name = input.substr(0, input.find('='));
    if (name == input || std::filesystem::exists(input, error)) {
      unnamed.push_back(input);
      continue;
    }
    size_t path_start = 0;
    const std::optional<size_t> position = named_parameter(graph, input, path_start);
    if (!position) {
      return invalid("'%s' is no file, and no argument is named '%s'; the program takes%s", input, name,
                     paths.empty() ? " none" : list_unbound(graph, Paths(paths.size())));
    }
    if (paths[*position]) return invalid("two inputs are given for %s", describe(graph, *position));
    paths[*position] = input.substr(path_start);
  }
  auto next = unnamed.begin();
  for (std::optional<std::string>& path : paths) {
    if (!path && next != unnamed.end()) path = *next++;
  }
  if (next == unnamed.end() && (!needs_all || inputs.size() == paths.size())) return paths;
  const std::string rest = next != unnamed.end() ? "; the first one too many is " + *next
                                                 : "; there is none for" + list_unbound(graph, paths);
  return invalid("the program takes %d input%s but got %d%s", paths.size(), paths.size() == 1 ? "" : "s",
                 inputs.size(), rest);
}

// The file may have other tensors too.
absl::Status add_named_weights(const ir::Graph& graph, const std::string& path,
                               std::map<int64_t, Array>& weights) try {
  const std::map<std::string, Tensor> tensors = load_safetensors(path);
  const size_t count_before = weights.size();
  for (int64_t i = 0; i < std::ssize(graph.parameters()); ++i) {
    const auto found = tensors.find(graph.parameters()[i].name);
    if (found != tensors.end() && !weights.emplace(i, found->second.to_array()).second)
      return invalid("two inputs are given for %s", describe(graph, i));
  }
  if (weights.size() > count_before) return absl::OkStatus();
  return invalid("no tensor of %s is named for an argument; the program takes%s", path,
                 list_unbound(graph, Paths(graph.parameters().size())));
} catch (const Error& error) {
  return invalid("%s", error.what());
}

Scalar random_element(DType dtype, std::mt19937& generator) {
  if (is_float(dtype)) return Scalar(static_cast<double>(generator() % 256) / 256).to(dtype);
  return Scalar::from_bits(dtype, dtype == kBool ? generator() % 2 : 0);
}

// From a NAME=N for each of the graph's symbols.
absl::StatusOr<Ints> parse_sizes(const ir::Graph& graph, const std::vector<std::string>& sizes) {
  Ints values;
  for (const ir::Index& symbol : graph.symbols()) {
    const std::string start = symbol.to_string() + "=";
    const auto size =
        std::ranges::find_if(sizes, [&](const std::string& text) { return text.starts_with(start); });
    if (size == sizes.end())
      return invalid("the program has a symbolic size; give input files, or --size %sN", start);
    if (!absl::SimpleAtoi(size->substr(start.size()), &values.emplace_back()))
      return invalid("--size %s does not end in an integer", *size);
  }
  if (sizes.size() > values.size())
    return invalid("--size is given %d times, but the symbolic sizes are %s", sizes.size(),
                   ir::to_string(graph.symbols()));
  LAZULI_RETURN_IF_ERROR(ir::check_symbols(graph, values));
  return values;
}

}  // namespace

absl::StatusOr<std::vector<Array>> read_arguments(const ir::Graph& graph,
                                                  const std::vector<std::string>& inputs) {
  LAZULI_ASSIGN_OR_RETURN(const Paths paths, assign_paths(graph, inputs, /*needs_all=*/true));
  std::vector<Array> arguments(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    LAZULI_ASSIGN_OR_RETURN(arguments[i], read_npy(*paths[i]));
  }
  // A wrong type is reported now, not after a compile.
  LAZULI_RETURN_IF_ERROR(ir::bind_symbols(graph, arguments).status());
  return arguments;
}

absl::StatusOr<std::map<int64_t, Array>> read_weights(const ir::Graph& graph,
                                                      const std::vector<std::string>& inputs) {
  std::map<int64_t, Array> weights;
  std::vector<std::string> single_files;
  for (const std::string& input : inputs) {
    if (input.ends_with(".safetensors")) {
      LAZULI_RETURN_IF_ERROR(add_named_weights(graph, input, weights));
    } else {
      single_files.push_back(input);
    }
  }
  LAZULI_ASSIGN_OR_RETURN(const Paths paths, assign_paths(graph, single_files, /*needs_all=*/false));
  for (int64_t i = 0; i < std::ssize(paths); ++i) {
    if (!paths[i]) continue;
    if (weights.contains(i)) return invalid("two inputs are given for %s", describe(graph, i));
    LAZULI_ASSIGN_OR_RETURN(weights[i], read_npy(*paths[i]));
  }
  return weights;
}

absl::StatusOr<std::vector<Array>> generate_arguments(const ir::Graph& graph,
                                                      const std::vector<std::string>& sizes) {
  LAZULI_ASSIGN_OR_RETURN(const Ints symbols, parse_sizes(graph, sizes));
  const auto value_of = [&](const ir::Index& size) {
    return ir::evaluate(size, graph, symbols).value_or(INT64_MAX);
  };
  std::mt19937 generator;
  std::vector<Array> arguments;
  for (const ir::Parameter& parameter : graph.parameters()) {
    Ints shape;
    for (const ir::Dim& dim : parameter.value.shape()) shape.push_back(value_of(dim));
    LAZULI_ASSIGN_OR_RETURN(Array array, Array::allocate(parameter.value.dtype(), shape));
    const int64_t bytes = array.byte_count();
    for (int64_t offset = 0; offset < bytes; offset += byte_width(array.dtype)) {
      random_element(array.dtype, generator).store(array.buffer.data() + offset);
    }
    for (const ir::Index& size : parameter.value.node->indices(ir::Attr::kSize))
      Scalar(value_of(size)).to(array.dtype).store(array.buffer.data());
    arguments.push_back(std::move(array));
  }
  return arguments;
}

}  // namespace lazuli::cli
