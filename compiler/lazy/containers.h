// The standard containers of tensors. Moving or swapping one gives it other tensors without touching any of
// them, which a compiled function that captured it would not notice. These specializations tell it, and
// otherwise are the standard's own classes.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lazuli {

class Tensor;

namespace lazy {

// Tells the compiled functions that captured this handle that another container now has it.
void note_new_owner(const Tensor& handle) noexcept;
template <typename Key>
void note_new_owner(const std::pair<const Key, Tensor>& entry) noexcept {
  note_new_owner(entry.second);
}

// With this, a container is no longer the one that is specialized.
template <typename T>
struct PlainAllocator : std::allocator<T> {
  PlainAllocator() = default;
  template <typename Other>
  constexpr PlainAllocator(const std::allocator<Other>& /*other*/) noexcept {}
};

template <typename Plain>
class Watched : public Plain {
 public:
  using allocator_type = std::allocator<typename Plain::value_type>;

  using Plain::Plain;
  Watched() = default;
  Watched(const Watched&) = default;
  Watched(Watched&& other) noexcept : Plain(std::move(other)) { announce(); }

  Watched& operator=(const Watched&) = default;
  Watched& operator=(Watched&& other) noexcept {
    Plain::operator=(std::move(other));
    announce();
    return *this;
  }

  void swap(Watched& other) noexcept {
    Plain::swap(other);
    announce();
    other.announce();
  }

  allocator_type get_allocator() const noexcept { return {}; }

 private:
  void announce() const noexcept {
    for (const auto& element : *this) note_new_owner(element);
  }
};

template <typename Key>
using EntryAllocator = PlainAllocator<std::pair<const Key, Tensor>>;

}  // namespace lazy
}  // namespace lazuli

// NOLINTBEGIN(bugprone-std-namespace-modification): the standard allows it for a program's own types.
template <>
class std::vector<lazuli::Tensor>
    : public lazuli::lazy::Watched<
          std::vector<lazuli::Tensor, lazuli::lazy::PlainAllocator<lazuli::Tensor>>> {
  using Watched::Watched;
};

template <>
class std::deque<lazuli::Tensor>
    : public lazuli::lazy::Watched<std::deque<lazuli::Tensor, lazuli::lazy::PlainAllocator<lazuli::Tensor>>> {
  using Watched::Watched;
};

template <typename Key, typename Less>
class std::map<Key, lazuli::Tensor, Less>
    : public lazuli::lazy::Watched<std::map<Key, lazuli::Tensor, Less, lazuli::lazy::EntryAllocator<Key>>> {
  using map::Watched::Watched;
};

template <typename Key, typename Hash, typename Equal>
class std::unordered_map<Key, lazuli::Tensor, Hash, Equal>
    : public lazuli::lazy::Watched<
          std::unordered_map<Key, lazuli::Tensor, Hash, Equal, lazuli::lazy::EntryAllocator<Key>>> {
  using unordered_map::Watched::Watched;
};
// NOLINTEND(bugprone-std-namespace-modification)
