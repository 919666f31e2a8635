#include "lazuli/compiler/driver/stage.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "lazuli/runtime/status.h"

namespace lazuli {

absl::StatusOr<Stage> parse_stage(std::string_view name) {
  std::vector<std::string> known;
  for (const StageInfo& info : kStages) {
    if (name == info.name) return info.stage;
    known.emplace_back(info.name);
  }
  return invalid("unknown stage '%s'; the stages are %s", std::string(name), absl::StrJoin(known, ", "));
}

absl::StatusOr<Stages> parse_stages(std::string_view names) {
  Stages stages;
  std::vector<std::string> list = absl::StrSplit(std::string(names), ',', absl::SkipWhitespace());
  for (std::string& name : list) {
    absl::StripAsciiWhitespace(&name);
    if (name == "all" || name == "1") {
      for (const StageInfo& info : kStages) {
        if (info.stage != Stage::kDot) stages.insert(info.stage);
      }
    } else if (name != "0") {
      LAZULI_ASSIGN_OR_RETURN(const Stage stage, parse_stage(name));
      stages.insert(stage);
    }
  }
  return stages;
}

}  // namespace lazuli
