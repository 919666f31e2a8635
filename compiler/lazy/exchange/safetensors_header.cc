#include "lazuli/compiler/lazy/exchange/safetensors_header.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lazuli/compiler/lazy/lists.h"
#include "lazuli/ir/geometry.h"
#include "lazuli/runtime/status.h"

namespace lazuli::lazy {
namespace {

using Json = nlohmann::json;
using HeaderEntry = SafetensorsHeader::Entry;

constexpr const char* kMetadataKey = "__metadata__";

// The format's names are Lazuli's, in capitals.
std::string format_name_of(DType dtype) { return absl::AsciiStrToUpper(std::string(name_of(dtype))); }

// Without the library's error number.
std::string reason_of(const Json::exception& error) {
  const std::string_view text = error.what();
  return std::string(text.substr(text.find(' ') + 1));
}

absl::StatusOr<Ints> counts_in(const Json& fields, const char* field) {
  const auto is_count = [](const Json& number) {
    return number.is_number_unsigned() && number.get<uint64_t>() <= INT64_MAX;
  };
  const auto list = fields.find(field);
  if (list == fields.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_count)) {
    return invalid("its \"%s\" must be a list of integers from 0 to 2^63 - 1", field);
  }
  return Ints(list->begin(), list->end());
}

absl::StatusOr<HeaderEntry> parse_entry(const std::string& name, const Json& fields) {
  const auto type = fields.find("dtype");
  if (type == fields.end() || !type->is_string()) return invalid("its \"dtype\" must be a string");
  const std::string type_name = *type;
  const std::optional<DType> dtype = dtype_named(absl::AsciiStrToLower(type_name));
  if (!dtype) return invalid("Lazuli has no dtype for %s", type_name);
  LAZULI_ASSIGN_OR_RETURN(const Ints sizes, counts_in(fields, "shape"));
  LAZULI_RETURN_IF_ERROR(ir::check_sizes(SizeList(sizes)));
  LAZULI_ASSIGN_OR_RETURN(const Ints offsets, counts_in(fields, "data_offsets"));
  if (offsets.size() != 2) return invalid("its \"data_offsets\" must be a start and an end");

  const Array array{*dtype, sizes};
  const int64_t bytes = offsets[1] - offsets[0];
  if (bytes % byte_width(*dtype) != 0 || bytes / byte_width(*dtype) != array.element_count()) {
    return invalid("%s does not fit its bytes, which are %d to %d", array.type_string(), offsets[0],
                   offsets[1]);
  }
  return HeaderEntry{name, *dtype, sizes, offsets[0], offsets[1]};
}

// Takes each member as the parser ends it: a parsed object would hide names that come twice.
class HeaderParser {
 public:
  absl::StatusOr<SafetensorsHeader> parse(std::string_view text) && {
    try {
      const Json emptied = Json::parse(text, [this](int depth, Json::parse_event_t event, Json& parsed) {
        // Only an exception stops the parser.
        if (const absl::Status status = visit(depth, event, parsed); !status.ok())
          throw std::invalid_argument(std::string(status.message()));
        return !ends_member(depth, event);
      });
    } catch (const Json::exception& error) {
      return invalid("its header is not JSON: %s", reason_of(error));
    } catch (const std::invalid_argument& error) {
      return invalid("%s", error.what());
    }
    return std::move(header_);
  }

 private:
  using enum Json::parse_event_t;

  static bool ends_member(int depth, Json::parse_event_t event) { return depth == 1 && event == object_end; }

  absl::Status visit(int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 0) {
      const bool is_object = event == object_start || event == object_end;
      return is_object ? absl::OkStatus() : invalid("its header is not a JSON object");
    }
    if (event == key) return depth == 1 ? start_member(parsed) : start_field(parsed);
    if (ends_member(depth, event)) return name_ == kMetadataKey ? add_metadata(parsed) : add_entry(parsed);
    const bool is_absent_metadata = event == value && parsed.is_null() && name_ == kMetadataKey;
    if (depth == 1 && event != object_start && !is_absent_metadata) {
      return invalid("'%s' in its header is not a JSON object", name_);
    }
    if (depth > 1 && (event == object_start || (depth > 2 && event == array_start))) {
      return invalid("'%s' in its header is nested too deeply", name_);
    }
    return absl::OkStatus();
  }

  absl::Status start_member(const std::string& name) {
    name_ = name;
    fields_.clear();
    return names_.insert(name).second ? absl::OkStatus() : invalid("its header has '%s' twice", name);
  }

  absl::Status start_field(const std::string& field) {
    return fields_.insert(field).second ? absl::OkStatus() : invalid("'%s' has \"%s\" twice", name_, field);
  }

  absl::Status add_metadata(const Json& fields) {
    for (const auto& item : fields.items()) {
      if (!item.value().is_string()) return invalid("the metadata \"%s\" is not a string", item.key());
      header_.metadata.emplace(item.key(), item.value());
    }
    return absl::OkStatus();
  }

  absl::Status add_entry(const Json& fields) {
    absl::StatusOr<HeaderEntry> entry = parse_entry(name_, fields);
    if (!entry.ok()) return invalid("the tensor '%s': %s", name_, entry.status().message());
    header_.entries.push_back(*std::move(entry));
    return absl::OkStatus();
  }

  SafetensorsHeader header_;
  std::string name_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_set<std::string> fields_;
};

absl::Status check_coverage(std::vector<HeaderEntry>& entries, int64_t data_bytes) {
  std::ranges::sort(entries, {}, [](const HeaderEntry& entry) { return std::pair(entry.begin, entry.end); });
  int64_t covered = 0;
  for (const HeaderEntry& entry : entries) {
    if (entry.begin != covered) {
      return invalid("the tensor '%s' starts at byte %d of the data, but those before it end at %d",
                     entry.name, entry.begin, covered);
    }
    if (entry.end > data_bytes) {
      return invalid("it is truncated: the tensor '%s' ends at byte %d of the data, which has %d", entry.name,
                     entry.end, data_bytes);
    }
    covered = entry.end;
  }
  if (covered < data_bytes) return invalid("its last %d bytes belong to no tensor", data_bytes - covered);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SafetensorsHeader> parse_safetensors_header(std::string_view text, int64_t data_bytes) {
  LAZULI_ASSIGN_OR_RETURN(SafetensorsHeader header, HeaderParser().parse(text));
  LAZULI_RETURN_IF_ERROR(check_coverage(header.entries, data_bytes));
  return header;
}

absl::StatusOr<std::string> print_safetensors_header(const SafetensorsHeader& header) {
  Json members = Json::object();
  if (!header.metadata.empty()) members[kMetadataKey] = header.metadata;
  for (const HeaderEntry& entry : header.entries) {
    if (entry.name == kMetadataKey) return invalid("the format keeps the name '%s' for itself", entry.name);
    Json& fields = members[entry.name];
    fields["dtype"] = format_name_of(entry.dtype);
    fields["shape"] = entry.sizes;
    fields["data_offsets"] = {entry.begin, entry.end};
  }
  try {
    return members.dump();
  } catch (const Json::exception& error) {
    return invalid("names and metadata must be UTF-8: %s", reason_of(error));
  }
}

}  // namespace lazuli::lazy
