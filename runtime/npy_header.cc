#include "lazuli/runtime/npy_header.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

// NumPy's name for a dtype, without the byte order.
std::string type_code(DType dtype) {
  if (dtype == kBFloat16) return "V2";
  return name_of(dtype).front() + std::to_string(byte_width(dtype));
}

const char* describe_kind(std::string_view code) {
  if (code.starts_with('c')) return "complex numbers";
  if (code.starts_with('O')) return "Python objects";
  if (code.starts_with('U') || code.starts_with('S')) return "strings";
  if (code.starts_with('M') || code.starts_with('m')) return "dates or times";
  return "elements";
}

absl::Status parse_descriptor(std::string_view descriptor, NpyHeader& header) {
  header.is_big_endian = descriptor.starts_with('>');
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  for (size_t i = 0; i < std::size(kDTypes); ++i) {
    header.dtype = static_cast<DType>(i);
    if (code == type_code(header.dtype)) return absl::OkStatus();
  }
  return invalid(
      "it holds %s of type '%s'; Lazuli reads bool, integers of 8 to 64 bits, f16, bf16, f32 and f64",
      describe_kind(code), absl::CEscape(std::string(descriptor)));
}

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  absl::StatusOr<NpyHeader> parse() {
    if (!consume("{")) return expected("'{'");
    std::set<std::string_view> keys;
    while (!consume("}")) {
      LAZULI_ASSIGN_OR_RETURN(const std::string_view key, parse_string());
      if (!consume(":")) return expected("':'");
      LAZULI_RETURN_IF_ERROR(parse_value(key));
      keys.insert(key);
      if (!consume(",") && !rest_.starts_with('}')) return expected("',' or '}'");
    }
    if (keys.size() != 3) return invalid("its header lacks one of 'descr', 'fortran_order' and 'shape'");
    return header_;
  }

 private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool consume(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  absl::Status expected(const char* what) const {
    return invalid("its header is malformed: expected %s before \"%s\"", what,
                   absl::CEscape(std::string(rest_.substr(0, 20))));
  }

  absl::StatusOr<std::string_view> parse_string() {
    const char quote = consume("'") ? '\'' : consume("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) return expected("a quoted string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  absl::Status parse_value(std::string_view key) {
    if (key == "shape") return parse_shape();
    if (key == "fortran_order") {
      header_.is_column_major = consume("True");
      return header_.is_column_major || consume("False") ? absl::OkStatus() : expected("True or False");
    }
    if (key != "descr")
      return invalid("its header has the unknown key '%s'", absl::CEscape(std::string(key)));
    if (consume("[")) return invalid("it holds records; save each field as an array of its own");
    LAZULI_ASSIGN_OR_RETURN(const std::string_view descriptor, parse_string());
    return parse_descriptor(descriptor, header_);
  }

  absl::Status parse_shape() {
    if (!consume("(")) return expected("'('");
    header_.sizes.clear();
    while (!consume(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) return expected("a size");
      rest_.remove_prefix(end - rest_.data());
      consume("L");  // Python 2 marks its long integers.
      header_.sizes.push_back(size);
      if (header_.sizes.size() > NpyHeader::kMaxRank)
        return invalid("it has over %d dims", NpyHeader::kMaxRank);
      if (!consume(",") && !rest_.starts_with(')')) return expected("',' or ')'");
    }
    return absl::OkStatus();
  }

  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

absl::StatusOr<NpyHeader> parse_npy_header(std::string_view text) { return HeaderParser(text).parse(); }

std::string print_npy_header(DType dtype, const Ints& sizes) {
  return absl::StrFormat("{'descr': '%c%s', 'fortran_order': False, 'shape': (%s%s), }",
                         byte_width(dtype) == 1 ? '|' : '<', type_code(dtype), absl::StrJoin(sizes, ", "),
                         sizes.size() == 1 ? "," : "");
}

}  // namespace lazuli
