// The stable sort that compiled code calls: by counting for short rows, by selection when few of the keys
// are wanted, and by radix otherwise.
#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "lazuli/runtime/call.h"

namespace lazuli {
namespace {

constexpr int64_t kMaxCountingLength = 64;
constexpr int64_t kMinWideDigitLength = 4096;
constexpr int64_t kMinKeysPerSelected = 16;

template <typename Key>
struct Item {
  Key key;
  int32_t position;

  friend bool operator<(Item a, Item b) { return a.key != b.key ? a.key < b.key : a.position < b.position; }
};
static_assert(2 * sizeof(Item<uint64_t>) <= kSortScratchPerKey);

// A key's place is the number of keys that precede it. Quadratic, but with no branch to mispredict.
template <typename Key>
void sort_by_counting(std::span<const Key> keys, std::span<int32_t> positions) {
  std::array<bool, kMaxCountingLength> taken{};
  for (size_t i = 0; i < keys.size(); ++i) {
    uint32_t place = 0;
    for (const Key other : keys) place += other < keys[i];
    while (taken[place]) ++place;
    taken[place] = true;
    if (place < positions.size()) positions[place] = static_cast<int32_t>(i);
  }
}

// Gathers the keys below a limit, and lowers the limit whenever it has twice as many as it needs.
template <typename Key>
void sort_by_selection(std::span<const Key> keys, std::span<int32_t> positions, Item<Key>* items) {
  const int32_t length = static_cast<int32_t>(keys.size());
  const int32_t count = static_cast<int32_t>(positions.size());
  int32_t held = 0;
  for (; held < count; ++held) items[held] = {keys[held], held};
  Key limit = std::max_element(items, items + count)->key;
  for (int32_t i = count; i < length; ++i) {
    if (keys[i] >= limit) continue;
    items[held++] = {keys[i], i};
    if (held < 2 * count) continue;
    std::nth_element(items, items + count - 1, items + held);
    limit = items[count - 1].key;
    held = count;
  }
  std::sort(items, items + held);
  for (int32_t i = 0; i < count; ++i) positions[i] = items[i].position;
}

template <int kDigitBits, typename Key>
void sort_by_radix(std::span<const Key> keys, std::span<int32_t> positions, Item<Key>* items) {
  constexpr int kPasses = (8 * sizeof(Key) + kDigitBits - 1) / kDigitBits;
  const auto digit = [](Key key, int pass) { return (key >> (pass * kDigitBits)) % (1 << kDigitBits); };

  std::array<std::array<uint32_t, 1 << kDigitBits>, kPasses> counts{};
  for (size_t i = 0; i < keys.size(); ++i) {
    const Key key = keys[i];
    items[i] = {key, static_cast<int32_t>(i)};
#pragma GCC unroll 8
    for (int pass = 0; pass < kPasses; ++pass) ++counts[pass][digit(key, pass)];
  }
  Item<Key>* spare = items + keys.size();
  for (int pass = 0; pass < kPasses; ++pass) {
    auto& next_place = counts[pass];
    const bool digits_are_equal = next_place[digit(keys[0], pass)] == keys.size();
    if (digits_are_equal) continue;
    uint32_t total = 0;
    for (uint32_t& count : next_place) total += std::exchange(count, total);
    for (const Item<Key> item : std::span(items, keys.size()))
      spare[next_place[digit(item.key, pass)]++] = item;
    std::swap(items, spare);
  }
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = items[i].position;
}

template <typename Key>
void sort_keys(const void* address, int64_t length, std::span<int32_t> positions, std::byte* scratch) {
  const std::span keys(static_cast<const Key*>(address), length);
  auto* items = reinterpret_cast<Item<Key>*>(scratch);
  if (length <= kMaxCountingLength) return sort_by_counting(keys, positions);
  if (length >= kMinKeysPerSelected * std::ssize(positions)) return sort_by_selection(keys, positions, items);
  if (length < kMinWideDigitLength) return sort_by_radix<8>(keys, positions, items);
  sort_by_radix<11>(keys, positions, items);
}

}  // namespace

void lazuli_sort(const void* keys, int64_t key_bytes, int64_t length, int64_t count, int32_t* positions,
                 std::byte* scratch) {
  count = std::min(count, length);
  if (count <= 0) return;
  const auto sort = key_bytes == 4 ? sort_keys<uint32_t> : sort_keys<uint64_t>;
  sort(keys, length, std::span(positions, count), scratch);
}

}  // namespace lazuli
