#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "lazuli/compiler/lazy/recipe.h"

namespace lazuli::lazy {

// Remembers what running a recipe found out, for a bounded number of ops. The answer lasts until the next
// call.
template <typename Answer>
class Memo {
 public:
  // The op is told by `key`, to which this appends, and by its bodies.
  const Answer& find(std::vector<int64_t>& key, std::span<const BodyPtr> bodies,
                     absl::FunctionRef<Answer()> compute) {
    for (const BodyPtr& body : bodies) key.push_back(reinterpret_cast<intptr_t>(body.get()));
    // A dead body's address may have gone to another.
    const auto found = entries_.find(key);
    if (found != entries_.end() && std::ranges::none_of(found->second.bodies, &WeakBody::expired))
      return found->second.answer;
    Entry entry{compute(), {bodies.begin(), bodies.end()}};
    if (entries_.size() == kMaxEntries) entries_.clear();
    return entries_.insert_or_assign(key, std::move(entry)).first->second.answer;
  }

 private:
  static constexpr size_t kMaxEntries = 4096;

  using WeakBody = std::weak_ptr<const Body>;
  struct Entry {
    Answer answer;
    std::vector<WeakBody> bodies;
  };

  absl::flat_hash_map<std::vector<int64_t>, Entry> entries_;
};

}  // namespace lazuli::lazy
