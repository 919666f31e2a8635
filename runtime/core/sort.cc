// The stable sort that compiled code calls: by counting for short rows, by insertion or selection when few of
// the keys are wanted, and by radix otherwise.
#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "lazuli/runtime/call.h"

namespace lazuli {
namespace {

constexpr int64_t kMaxCountingLength = 64;
constexpr int64_t kMinWideDigitLength = 4096;
constexpr int64_t kMinKeysPerSelected = 16;
constexpr int64_t kMaxInsertedCount = 32;
constexpr int64_t kMinKeysPerInserted = 8;

constexpr int kBlock = 32;
// A table, because the compiler vectorizes a load of these but not a shift.
constexpr auto kLaneBits = [] {
  std::array<uint32_t, kBlock> bits{};
  for (int i = 0; i < kBlock; ++i) bits[i] = 1U << i;
  return bits;
}();

template <typename Key>
struct Item {
  Key key;
  int32_t position;

  friend bool operator<(Item a, Item b) { return a.key != b.key ? a.key < b.key : a.position < b.position; }
};
static_assert(2 * sizeof(Item<uint32_t>) <= kSortScratchPerKey &&
              sizeof(Item<uint64_t>) <= kSortScratchPerKey);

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

// Calls `take` with each position from `first` on whose key is below `limit`, which `take` may lower. Such
// keys soon get rare, so whole blocks are tested at once.
template <typename Key>
void for_keys_below(std::span<const Key> keys, int64_t first, const Key& limit, auto take) {
  for (; first + kBlock <= std::ssize(keys); first += kBlock) {
    const Key* block = &keys[first];
    uint32_t below = 0;
    for (int i = 0; i < kBlock; ++i) below |= kLaneBits[i] & -uint32_t{block[i] < limit};
    for (; below != 0; below &= below - 1) {
      const int i = std::countr_zero(below);
      if (block[i] < limit) take(static_cast<int32_t>(first + i));
    }
  }
  for (; first < std::ssize(keys); ++first) {
    if (keys[first] < limit) take(static_cast<int32_t>(first));
  }
}

// Keeps the least keys so far in order.
template <typename Key>
void sort_by_insertion(std::span<const Key> keys, std::span<int32_t> positions, Item<Key>* items) {
  const int32_t count = static_cast<int32_t>(positions.size());
  const auto insert = [&](int32_t position, int32_t place) {
    const Key key = keys[position];
    for (; place > 0 && key < items[place - 1].key; --place) items[place] = items[place - 1];
    items[place] = {key, position};
  };
  for (int32_t i = 0; i < count; ++i) insert(i, i);
  for_keys_below(keys, count, items[count - 1].key, [&](int32_t position) { insert(position, count - 1); });
  for (int32_t i = 0; i < count; ++i) positions[i] = items[i].position;
}

// Gathers the keys below a limit, and lowers the limit whenever it has twice as many as it needs.
template <typename Key>
void sort_by_selection(std::span<const Key> keys, std::span<int32_t> positions, Item<Key>* items) {
  const int32_t count = static_cast<int32_t>(positions.size());
  int32_t held = 0;
  for (; held < count; ++held) items[held] = {keys[held], held};
  Key limit = std::max_element(items, items + count)->key;
  for_keys_below(keys, count, limit, [&](int32_t position) {
    items[held++] = {keys[position], position};
    if (held < 2 * count) return;
    std::nth_element(items, items + count - 1, items + held);
    limit = items[count - 1].key;
    held = count;
  });
  std::sort(items, items + held);
  for (int32_t i = 0; i < count; ++i) positions[i] = items[i].position;
}

using NarrowItem = Item<uint32_t>;

template <int kDigitBits>
void sort_by_digits(std::span<NarrowItem> items, NarrowItem* spare) {
  constexpr int kPasses = (32 + kDigitBits - 1) / kDigitBits;
  const auto digit = [](NarrowItem item, int pass) {
    return (item.key >> (pass * kDigitBits)) % (1 << kDigitBits);
  };

  std::array<std::array<uint32_t, 1 << kDigitBits>, kPasses> counts{};
  for (const NarrowItem item : items) {
#pragma GCC unroll 4
    for (int pass = 0; pass < kPasses; ++pass) ++counts[pass][digit(item, pass)];
  }
  NarrowItem* sorted = items.data();
  for (int pass = 0; pass < kPasses; ++pass) {
    auto& next_place = counts[pass];
    const bool digits_are_equal = next_place[digit(sorted[0], pass)] == items.size();
    if (digits_are_equal) continue;
    uint32_t total = 0;
    for (uint32_t& count : next_place) total += std::exchange(count, total);
    for (const NarrowItem item : std::span(sorted, items.size()))
      spare[next_place[digit(item, pass)]++] = item;
    std::swap(sorted, spare);
  }
  if (sorted != items.data()) std::copy_n(sorted, items.size(), items.data());
}

void sort_items(std::span<NarrowItem> items, NarrowItem* spare) {
  if (std::ssize(items) <= kMaxCountingLength) return std::sort(items.begin(), items.end());
  if (std::ssize(items) < kMinWideDigitLength) return sort_by_digits<8>(items, spare);
  sort_by_digits<11>(items, spare);
}

// The highest 32 bits that vary settle the order of most wide keys. Those that tie are sorted by the rest.
template <typename Key>
void sort_by_radix(std::span<const Key> keys, std::span<int32_t> positions, NarrowItem* items) {
  Key varying = 0;
  for (const Key key : keys) varying |= key ^ keys[0];
  const int shift = std::max(static_cast<int>(std::bit_width(varying)) - 32, 0);
  const int32_t length = static_cast<int32_t>(keys.size());
  for (int32_t i = 0; i < length; ++i) items[i] = {static_cast<uint32_t>(keys[i] >> shift), i};
  sort_items({items, keys.size()}, items + length);
  for (int32_t first = 0, end = 1; shift > 0 && first < std::ssize(positions); first = end++) {
    while (end < length && items[end].key == items[first].key) ++end;
    if (end - first == 1) continue;
    const std::span ties(items + first, items + end);
    for (NarrowItem& item : ties) item.key = static_cast<uint32_t>(keys[item.position]);
    sort_items(ties, items + length);
  }
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = items[i].position;
}

template <typename Key>
void sort_keys(const void* address, int64_t length, std::span<int32_t> positions, std::byte* scratch) {
  const std::span keys(static_cast<const Key*>(address), length);
  auto* items = reinterpret_cast<Item<Key>*>(scratch);
  const int64_t count = std::ssize(positions);
  if (count <= kMaxInsertedCount && length >= kMinKeysPerInserted * count)
    return sort_by_insertion(keys, positions, items);
  if (length <= kMaxCountingLength) return sort_by_counting(keys, positions);
  if (length >= kMinKeysPerSelected * count) return sort_by_selection(keys, positions, items);
  sort_by_radix(keys, positions, reinterpret_cast<NarrowItem*>(scratch));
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
