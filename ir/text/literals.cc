// Numbers and the values of constants.
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/text/syntax.h"

namespace lazuli::ir::text {
namespace {

// Larger literals print as hexadecimal bytes, and are not filled with one number.
constexpr int64_t kMaxListedElements = 256;

std::optional<Scalar> parse_bit_pattern(const std::string& text, DType dtype) {
  uint64_t bits = 0;
  if (!absl::SimpleHexAtoi(text, &bits) || Scalar::from_bits(dtype, bits).bits() != bits) return std::nullopt;
  return Scalar::from_bits(dtype, bits);
}

std::optional<Scalar> parse_float(const std::string& text, DType dtype) {
  double value = 0;
  if (!absl::SimpleAtod(text, &value)) return std::nullopt;
  const Scalar rounded = Scalar(value).to(dtype);
  if (std::isinf(rounded.to_double()) && !text.ends_with("inf")) return std::nullopt;
  return rounded;
}

template <typename Integer>
std::optional<Scalar> parse_integer(const std::string& text, DType dtype) {
  Integer value = 0;
  if (!absl::SimpleAtoi(text, &value)) return std::nullopt;
  const Scalar narrowed = Scalar(value).to(dtype);
  return narrowed.to_int() == static_cast<int64_t>(value) ? std::optional(narrowed) : std::nullopt;
}

std::optional<Scalar> parse_scalar(const std::string& text, DType dtype) {
  if (text.starts_with("0x")) return parse_bit_pattern(text, dtype);
  if (dtype == kBool && (text == "true" || text == "false")) return Scalar(text == "true");
  if (is_float(dtype)) return parse_float(text, dtype);
  return is_signed(dtype) ? parse_integer<int64_t>(text, dtype) : parse_integer<uint64_t>(text, dtype);
}

// A NaN with a payload has no decimal form.
std::string scalar_text(Scalar value) {
  const std::string decimal = value.to_string();
  return parse_scalar(decimal, value.dtype()) == value ? decimal : absl::StrFormat("0x%x", value.bits());
}

absl::Status append_element(const Tokens& tokens, const Numeral& numeral, DType dtype, std::string& bytes) {
  const std::string text = absl::StrFormat("%s%s", numeral.negative ? "-" : "", numeral.token.text);
  const std::optional<Scalar> value = parse_scalar(text, dtype);
  if (!value) return tokens.error_at(numeral.token, invalid("%s is no value of %s", text, dtype));
  bytes.resize(bytes.size() + byte_width(dtype));
  value->store(reinterpret_cast<std::byte*>(bytes.data() + bytes.size() - byte_width(dtype)));
  return absl::OkStatus();
}

// Reads one element, or a list for each of `sizes`.
absl::Status take_elements(Tokens& tokens, DType dtype, std::span<const int64_t> sizes, std::string& bytes) {
  if (sizes.empty()) {
    LAZULI_ASSIGN_OR_RETURN(const Numeral numeral, take_numeral(tokens));
    return append_element(tokens, numeral, dtype, bytes);
  }
  const Token& start = tokens.peek();
  int64_t length = 0;
  LAZULI_RETURN_IF_ERROR(tokens.take_list([&] {
    ++length;
    return take_elements(tokens, dtype, sizes.subspan(1), bytes);
  }));
  if (length == sizes[0]) return absl::OkStatus();
  return tokens.error_at(start, invalid("the length of this list must be %d, but is %d", sizes[0], length));
}

absl::StatusOr<std::string> take_hexadecimal(Tokens& tokens) {
  const Token& token = tokens.peek();
  LAZULI_ASSIGN_OR_RETURN(const std::string digits, tokens.take_string());
  if (digits.size() % 2 != 0 || !std::ranges::all_of(digits, absl::ascii_isxdigit)) {
    return tokens.error_at(token, invalid("the string must hold two hexadecimal digits for each byte"));
  }
  return absl::HexStringToBytes(digits);
}

absl::StatusOr<std::string> take_bytes(Tokens& tokens, DType dtype, const Ints& sizes) {
  if (tokens.peek().kind == TokenKind::kString) return take_hexadecimal(tokens);
  const int64_t count = Array{dtype, sizes}.element_count();
  std::string bytes;
  if (tokens.peek().text == "[") {
    const bool is_nested = tokens.peek(1).text == "[";
    LAZULI_RETURN_IF_ERROR(take_elements(tokens, dtype, is_nested ? sizes : Ints{count}, bytes));
    return bytes;
  }
  std::string element;
  LAZULI_RETURN_IF_ERROR(take_elements(tokens, dtype, {}, element));
  for (int64_t i = 0; i < count; ++i) bytes += element;
  return bytes;
}

void append_elements(DType dtype, std::span<const int64_t> sizes, const std::byte*& next, std::string& out) {
  if (sizes.empty()) {
    out += scalar_text(Scalar::load(dtype, next));
    next += byte_width(dtype);
    return;
  }
  out += "[";
  for (int64_t i = 0; i < sizes[0]; ++i) {
    if (i > 0) out += ", ";
    append_elements(dtype, sizes.subspan(1), next, out);
  }
  out += "]";
}

}  // namespace

absl::StatusOr<Array> array_from_bytes(DType dtype, const Ints& sizes, const std::string& bytes) {
  const Type type{dtype, to_shape(sizes)};
  LAZULI_RETURN_IF_ERROR(check_shape_size(type.shape));
  const int64_t byte_count = type.element_count().constant() * byte_width(dtype);
  if (byte_count != std::ssize(bytes))
    return invalid("%s takes %d bytes, but got %d", type, byte_count, bytes.size());
  LAZULI_ASSIGN_OR_RETURN(Array array, Array::allocate(dtype, sizes));
  std::memcpy(array.buffer.data(), bytes.data(), bytes.size());
  return array;
}

absl::StatusOr<Numeral> take_numeral(Tokens& tokens) {
  const bool negative = tokens.take_if("-");
  const Token& token = tokens.peek();
  const bool is_named =
      token.text == "inf" || token.text == "nan" || token.text == "true" || token.text == "false";
  if (token.kind != TokenKind::kNumber && !is_named) return tokens.expected("a number");
  return Numeral{negative, tokens.take()};
}

absl::StatusOr<Array> scalar_literal(const Tokens& tokens, const Numeral& numeral, DType dtype) {
  std::string bytes;
  LAZULI_RETURN_IF_ERROR(append_element(tokens, numeral, dtype, bytes));
  return array_from_bytes(dtype, {}, bytes);
}

absl::StatusOr<Literal> take_literal(Tokens& tokens) {
  const Token& start = tokens.peek();
  LAZULI_ASSIGN_OR_RETURN(const DType dtype, take_dtype(tokens));
  Ints sizes;
  if (tokens.peek().text == "[") {
    LAZULI_ASSIGN_OR_RETURN(sizes, tokens.take_integers());
  }
  const Shape shape = to_shape(sizes);
  absl::Status status = check_shape_size(shape);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    status = invalid("%s has a negative size", shape);
  if (!status.ok()) return tokens.error_at(start, status);
  tokens.take_if(",");
  const bool is_one_number = tokens.peek().kind != TokenKind::kString && tokens.peek().text != "[";
  if (is_one_number && product(shape).constant() > kMaxListedElements) sizes.clear();
  LAZULI_ASSIGN_OR_RETURN(const std::string bytes, take_bytes(tokens, dtype, sizes));
  absl::StatusOr<Array> elements = array_from_bytes(dtype, sizes, bytes);
  if (!elements.ok()) return tokens.error_at(start, elements.status());
  return Literal{shape, *std::move(elements)};
}

std::string literal_text(const Array& literal) {
  std::string text = absl::StrFormat("%s%s ", literal.dtype, list_text(literal.sizes));
  const std::byte* next = literal.buffer.data();
  if (literal.element_count() == 0) return text + "[]";
  if (literal.element_count() > kMaxListedElements) {
    return absl::StrCat(text, "\"",
                        absl::BytesToHexString(
                            {reinterpret_cast<const char*>(next), static_cast<size_t>(literal.byte_count())}),
                        "\"");
  }
  append_elements(literal.dtype, literal.sizes, next, text);
  return text;
}

}  // namespace lazuli::ir::text
