#include "lazuli/compiler/lazy/core/program_cache.h"

#include <algorithm>

#include "lazuli/compiler/lazy/fail.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/runtime/status.h"

namespace lazuli::lazy {
namespace {

constexpr int64_t kMaxFamilies = 512;
constexpr int64_t kMaxVariants = 16;
constexpr int64_t kPatienceGrowth = 16;

// Broadcasting and vector code turn on dims and strides of 0 and 1, so those never become symbols.
bool have_same_special_extents(const Numbers& a, const Numbers& b, const Roles& roles) {
  for (size_t slot = 0; slot < roles.size(); ++slot) {
    if (roles[slot] == Role::kExtent && a[slot] != b[slot] && std::min(a[slot], b[slot]) <= 1) return false;
  }
  return true;
}

}  // namespace

bool ProgramCache::Variant::bind(const Numbers& numbers, Ints& symbols) const {
  if (!generalization.symbols().empty()) {
    return generalization.bind(numbers, symbols) && ir::check_symbols(executable->graph(), symbols).ok();
  }
  symbols.clear();
  return numbers == sample;
}

bool ProgramCache::Family::has_settled_on(const Ints& symbols) {
  repeats = symbols == last_symbols ? repeats + 1 : 0;
  last_symbols = symbols;
  if (repeats < patience) return false;
  patience *= kPatienceGrowth;
  return true;
}

ProgramCache& ProgramCache::shared() {
  static auto* const cache = new ProgramCache;
  return *cache;
}

void ProgramCache::reset(HashFunction hash) {
  const std::scoped_lock lock(mutex_);
  hash_ = hash;
  families_.clear();
  family_count_ = 0;
}

ExecutablePtr ProgramCache::find_or_compile(const Structure& structure, const Numbers& numbers,
                                            Ints& symbols) {
  std::vector<Numbers> samples;
  {
    const std::scoped_lock lock(mutex_);
    if (Family* family = find_family(structure)) {
      const auto found = std::ranges::find_if(
          family->variants, [&](const Variant& variant) { return variant.bind(numbers, symbols); });
      if (found == family->variants.end()) {
        for (const Variant& variant : family->variants) samples.push_back(variant.sample);
      } else if (!found->generalization.has_symbolic_extent() || !family->has_settled_on(symbols)) {
        tally(Counter::kCacheHits);
        return found->executable;
      }
    }
  }

  const Roles roles = find_roles(structure);
  std::erase_if(samples,
                [&](const Numbers& sample) { return !have_same_special_extents(sample, numbers, roles); });
  samples.insert(samples.begin(), numbers);
  absl::StatusOr<Variant> variant = compile_variant(structure, samples, roles);
  // Some op needs a constant where a number changed.
  if (!variant.ok() && samples.size() > 1) variant = compile_variant(structure, {&numbers, 1}, roles);
  Variant compiled = value_or_fail("eval", std::move(variant));
  compiled.generalization.bind(numbers, symbols);
  ExecutablePtr executable = compiled.executable;
  add(structure, std::move(compiled));
  return executable;
}

absl::StatusOr<ProgramCache::Variant> ProgramCache::compile_variant(const Structure& structure,
                                                                    std::span<const Numbers> samples,
                                                                    const Roles& roles) {
  Generalization generalization(samples, roles);
  Ints symbols;
  generalization.bind(samples[0], symbols);
  const auto example = [&](const ir::Index& index) { return generalization.evaluate(index, symbols); };
  LAZULI_ASSIGN_OR_RETURN(ir::GraphPtr graph, build_graph(structure, generalization.expressions(),
                                                          generalization.symbols(), example));
  LAZULI_RETURN_IF_ERROR(ir::check_symbols(*graph, symbols));
  LAZULI_ASSIGN_OR_RETURN(ExecutablePtr executable, compile(std::move(graph)));
  return Variant{samples[0], std::move(generalization), std::move(executable)};
}

ProgramCache::Family* ProgramCache::find_family(const Structure& structure) {
  const auto bucket = families_.find(hash_(structure));
  if (bucket == families_.end()) return nullptr;
  const auto family = std::ranges::find(bucket->second, structure, &Family::structure);
  if (family == bucket->second.end()) return nullptr;
  family->last_use = ++clock_;
  return &*family;
}

void ProgramCache::add(const Structure& structure, Variant variant) {
  const std::scoped_lock lock(mutex_);
  Family* family = find_family(structure);
  if (family == nullptr) {
    if (family_count_ == kMaxFamilies) evict_oldest_family();
    family = &families_[hash_(structure)].emplace_back(Family{.structure = structure, .last_use = ++clock_});
    ++family_count_;
  }
  std::vector<Variant>& variants = family->variants;
  const auto is_constant = [](const Variant& other) { return other.generalization.symbols().empty(); };
  const auto first_symbolic = [&] { return std::ranges::find_if_not(variants, is_constant); };
  if (std::ssize(variants) == kMaxVariants) {
    const bool is_mostly_constant = first_symbolic() - variants.begin() > kMaxVariants / 2;
    variants.erase((is_mostly_constant ? first_symbolic() : variants.end()) - 1);
  }
  const auto place = is_constant(variant) ? variants.begin() : first_symbolic();
  variants.insert(place, std::move(variant));
}

void ProgramCache::evict_oldest_family() {
  uint64_t oldest_use = UINT64_MAX;
  uint64_t oldest_hash = 0;
  for (const auto& [hash, bucket] : families_) {
    const uint64_t last_use = std::ranges::min_element(bucket, {}, &Family::last_use)->last_use;
    if (last_use < oldest_use) std::tie(oldest_use, oldest_hash) = std::pair(last_use, hash);
  }
  std::vector<Family>& bucket = families_[oldest_hash];
  bucket.erase(std::ranges::find(bucket, oldest_use, &Family::last_use));
  if (bucket.empty()) families_.erase(oldest_hash);
  --family_count_;
}

}  // namespace lazuli::lazy
