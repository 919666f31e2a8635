// Lets absl::StrFormat print dtypes, indices, shapes and types with %s.
#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <string>

#include "lazuli/ir/node.h"
#include "lazuli/runtime/status.h"

namespace lazuli {

using Formatted = absl::FormatConvertResult<absl::FormatConversionCharSet::kString>;

inline Formatted format_as_text(const std::string& text, absl::FormatSink* sink) {
  sink->Append(text);
  return {true};
}

inline Formatted AbslFormatConvert(DType dtype, const absl::FormatConversionSpec&, absl::FormatSink* sink) {
  return format_as_text(std::string(name_of(dtype)), sink);
}

namespace ir {

inline Formatted AbslFormatConvert(const Index& index, const absl::FormatConversionSpec&,
                                   absl::FormatSink* sink) {
  return format_as_text(index.to_string(), sink);
}

inline Formatted AbslFormatConvert(const Shape& shape, const absl::FormatConversionSpec&,
                                   absl::FormatSink* sink) {
  return format_as_text(to_string(shape), sink);
}

inline Formatted AbslFormatConvert(const Type& type, const absl::FormatConversionSpec&,
                                   absl::FormatSink* sink) {
  return format_as_text(type.to_string(), sink);
}

// As "[0, 2]".
inline std::string list_text(const Ints& list) { return absl::StrCat("[", absl::StrJoin(list, ", "), "]"); }

// The error with the op's name in front.
inline absl::Status in_op(Op op, const absl::Status& error) {
  return invalid("%s: %s", info(op).name, error.message());
}

}  // namespace ir
}  // namespace lazuli
