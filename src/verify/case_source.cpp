#include "verify/case_source.hpp"

#include <algorithm>

namespace tutti::inline verify {
namespace {

void collect_segment_sizes(const Spec& spec, std::vector<Bytes>& sizes) {
  for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
    if (spec.algorithm->parameters[i].is_bytes && spec.parameters[i] > 0) sizes.push_back(spec.parameters[i]);
  }
  for (const Spec& phase : spec.phases) collect_segment_sizes(phase, sizes);
}

std::vector<std::int64_t> values_to_try(const Parameter& parameter) {
  std::vector<std::int64_t> values = parameter.worth_trying;
  values.insert(values.end(), {parameter.default_value, parameter.least, parameter.least + 1, parameter.most});
  // Sizes below, at and between multiples of an element; radices that divide few rank counts.
  values.insert(values.end(), {3, parameter.is_bytes ? 8 : 5, parameter.is_bytes ? 20 : 7});
  std::erase_if(values, [&](std::int64_t value) { return value < parameter.least || value > parameter.most; });
  return values;
}

// Enough to fill a pipeline and a window several times over, where the ranks are few.
Count affordable_segments(const Case& call) {
  if (!counts_a_vector(call.collective)) return call.ranks <= 16 ? 12 : 3;
  return call.ranks <= 16 ? 3 * call.ranks + 8 : call.ranks <= 64 ? call.ranks + 8 : 8;
}

// Aliases are looked up by name, which only works for the catalogue's own entries.
bool is_in_catalogue(const Algorithm& algorithm) {
  return std::ranges::any_of(algorithms_of(algorithm.collective),
                             [&](const Algorithm& entry) { return &entry == &algorithm; });
}

Spec draw_settings(const Algorithm& algorithm, CaseSource& source, int depth) {
  Spec spec(algorithm);
  for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
    spec.parameters[i] = source.one_of(values_to_try(algorithm.parameters[i]));
  }
  for (std::size_t i = 0; i < spec.phases.size() && depth > 0; ++i) {
    const std::span<const Algorithm> choices = algorithms_of(algorithm.phases[i].collective);
    spec.phases[i] = draw_settings(choices[to_size(source.below(std::ssize(choices)))], source, depth - 1);
  }
  return spec;
}

}  // namespace

Case CaseSource::draw(const Spec& spec, Rank ranks) {
  const Collective collective = spec.algorithm->collective;
  Case call{.collective = collective, .spec = spec, .ranks = ranks, .spread = draw_spread(ranks)};
  if (collective == Collective::barrier) return call;
  if (has_root(collective)) call.root = static_cast<Rank>(one_of({0, ranks - 1, below(ranks), below(ranks)}));
  if (allows_ragged_blocks(collective) && below(4) > 0) call.raggedness = static_cast<std::uint32_t>(1 + below(1000));
  call.in_place = allows_in_place(collective) && below(2) == 0;
  if (reduces(collective)) {
    call.element_bytes = one_of({1, 4, 4, 8, 12});
    call.commutative = below(2) == 0;
    call.builtin_operation = below(4) > 0;
  }
  call.count = draw_count(call);
  return call;
}

Spread CaseSource::draw_spread(Rank ranks) {
  using enum Spread::Kind;
  const auto width = static_cast<Rank>(1 + below(one_of({4, 8, ranks})));
  Rank divisor = std::min(width, ranks);
  while (ranks % divisor != 0) ++divisor;
  const std::array<Spread, 8> spreads = {{{blocked, divisor},
                                          {blocked, divisor},
                                          {blocked, ranks / divisor},
                                          {blocked, width},
                                          {cyclic, divisor},
                                          {cyclic, width + 1},
                                          {uneven, width + 1},
                                          {scattered, width + 1}}};
  return spreads[to_size(below(std::ssize(spreads)))];
}

// Counts lie around multiples of the rank count and of the segment sizes, but make only so many segments.
Count CaseSource::draw_count(const Case& call) {
  if (below(24) == 0) return 0;
  const bool is_vector = counts_a_vector(call.collective);
  const Count ranks = call.ranks;
  const Count plain =
      is_vector
          ? one_of({1, 2, 1 + below(ranks), ranks, ranks + 1, ranks * (2 + below(3)), 1 + below(8 * ranks), 100'003})
          : one_of({1, 1, 2, 3, 4 + below(8), 1 + below(2 * ranks), 1009});
  std::vector<Bytes> sizes;
  collect_segment_sizes(call.spec, sizes);
  if (sizes.empty()) return plain;
  const auto elements = [&](Bytes bytes) { return std::clamp<Count>(bytes / call.element_bytes, 1, 4 * GiB); };
  const Count most_segments = affordable_segments(call);
  const Count segment = elements(one_of(sizes));
  const Count segments = 1 + below(one_of({3, 12, most_segments}));
  const Count count = below(4) == 0 ? plain : segment * segments + one_of({0, 1, below(segment)});
  return std::min(count, elements(std::ranges::min(sizes)) * most_segments + 1);
}

std::vector<Spec> variants_of(const Algorithm& algorithm) {
  const Spec defaults(algorithm);
  std::vector<Spec> variants{defaults};
  const auto add = [&](const Spec& spec) {
    if (std::ranges::count(variants, spec) == 0) variants.push_back(spec);
  };
  if (is_in_catalogue(algorithm)) {
    for (const Alias& alias : algorithm.aliases) add(parse_spec(algorithm.collective, alias.name));
  }
  for (std::size_t i = 0; i < defaults.parameters.size(); ++i) {
    Spec varied = defaults;
    for (const std::int64_t value : values_to_try(algorithm.parameters[i])) {
      varied.parameters[i] = value;
      add(varied);
    }
  }
  for (std::size_t i = 0; i < defaults.phases.size(); ++i) {
    Spec varied = defaults;
    for (const Algorithm& inner : algorithms_of(algorithm.phases[i].collective)) {
      varied.phases[i] = Spec(inner);
      add(varied);
    }
  }
  CaseSource source(0);
  for (std::size_t i = 0; i < 6 * (defaults.parameters.size() + defaults.phases.size()); ++i) {
    add(draw_settings(algorithm, source, 2));
  }
  return variants;
}

}  // namespace tutti::inline verify
