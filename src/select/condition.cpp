#include "select/condition.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "select/rules.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::inline select {
namespace {

std::int64_t saturating_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? unbounded : product;
}

// MPICH's word for a group whose ranks share nodes, unless it is itself the part of a larger group on one node.
bool is_parent(const Shape& shape) { return shape.layout.most_per_node() > 1 && shape.scope != Scope::node; }

// Open MPI's rounding: to the nearest element, with an exact half going down.
Count elements_per_segment(const Shape& shape, const Spec& spec) {
  const Bytes segment = parameter_of(spec, "segment");
  if (segment < shape.element_bytes || segment >= shape.bytes()) return shape.count;
  return (segment + (shape.element_bytes - 1) / 2) / shape.element_bytes;
}

template <auto function>
constexpr Property property(std::string_view name) {
  return {name, std::is_same_v<decltype(function(Shape())), bool>,
          [](const Shape& shape, const Spec&) -> std::int64_t { return function(shape); }};
}

using Asked = const Shape&;
constexpr std::array properties = {
    property<[](Asked call) { return call.size(); }>("ranks"),
    property<[](Asked call) { return call.layout.nodes(); }>("nodes"),
    property<[](Asked call) { return call.layout.most_per_node(); }>("ppn"),
    property<[](Asked call) { return static_cast<Rank>(std::bit_floor(to_size(call.size()))); }>("pof2"),
    property<[](Asked call) { return call.bytes() / (counts_all_blocks(call.collective) ? call.size() : 1); }>("bytes"),
    property<[](Asked call) {
      return saturating_product(call.bytes(), counts_all_blocks(call.collective) ? 1 : call.size());
    }>("total_bytes"),
    property<[](Asked call) { return call.count; }>("count"),
    property<[](Asked call) { return call.element_bytes; }>("element_bytes"),
    Property{"segment", false, [](Asked, const Spec& spec) { return parameter_of(spec, "segment"); }},
    Property{"segment_count", false, elements_per_segment},
    property<[](Asked call) { return call.commutative; }>("commutative"),
    property<[](Asked call) { return call.builtin_operation; }>("builtin_operation"),
    property<[](Asked call) { return call.in_place; }>("in_place"),
    property<[](Asked call) { return call.equal_blocks; }>("equal_blocks"),
    property<[](Asked call) { return call.layout.uniform(); }>("uniform"),
    property<[](Asked call) { return call.layout.blocked(); }>("blocked"),
    property<[](Asked call) { return std::has_single_bit(to_size(call.size())); }>("power_of_two"),
    property<[](Asked call) { return call.size() % 2 == 0; }>("even"),
    property<[](Asked call) { return call.scope != Scope::call; }>("phase"),
    property<[](Asked call) { return call.scope == Scope::node; }>("within_node"),
    property<[](Asked call) { return call.scope == Scope::leaders; }>("among_leaders"),
    property<is_parent>("parent"),
    property<[](Asked call) { return is_parent(call) && call.layout.blocked(); }>("node_consecutive"),
};

const Property* find_property(const std::string& name, bool is_flag) {
  const auto* found = std::ranges::find(properties, name, &Property::name);
  if (found != properties.end()) {
    if (found->is_flag == is_flag) return found;
    throw InputError(is_flag ? fmt::format("'{0}' is a number; compare it, as in '{0} <= 64'", name)
                             : fmt::format("'{0}' is a flag; write '{0}' or 'not {0}'", name));
  }
  std::vector<std::string> known;
  for (const Property& candidate : properties) {
    if (candidate.is_flag == is_flag) known.emplace_back(candidate.name);
  }
  throw InputError(unknown_name(is_flag ? "flag" : "quantity", name, known));
}

}  // namespace

Product Product::parse(std::string_view text) {
  Product product;
  for (const std::string& factor : trimmed_parts(lower_trimmed(text), "*")) {
    if (!factor.empty() && absl::ascii_isalpha(static_cast<unsigned char>(factor[0]))) {
      product.properties_.push_back(find_property(factor, false));
    } else {
      product.constant_ = saturating_product(product.constant_, parse_bytes(factor));
    }
  }
  return product;
}

std::int64_t Product::of(const Shape& shape, const Spec& spec) const {
  std::int64_t value = constant_;
  for (const Property* factor : properties_) value = saturating_product(value, factor->of(shape, spec));
  return value;
}

std::string Product::text() const {
  std::vector<std::string> factors;
  factors.reserve(properties_.size() + 1);
  for (const Property* factor : properties_) factors.emplace_back(factor->name);
  if (factors.empty() || constant_ != 1) factors.push_back(exact_bytes(constant_));
  return absl::StrJoin(factors, " * ");
}

Comparison Condition::parse_term(const std::string& term) {
  const std::size_t start = term.find_first_of("<>=!");
  if (start == std::string::npos) {
    const bool negated = term.starts_with("not ");
    Comparison flag{.right = Product(negated ? 0 : 1), .if_equal = true};
    flag.left.properties_.push_back(find_property(negated ? term.substr(4) : term, true));
    return flag;
  }
  const std::size_t end = std::min(term.size(), term.find_first_not_of("<>=!", start));
  const std::string sign = term.substr(start, end - start);
  const std::vector<std::string> signs = {"<", "<=", "==", "=", "!=", ">=", ">"};
  if (std::ranges::count(signs, sign) == 0) throw InputError(unknown_name("comparison", sign, signs));
  if (start == 0 || end == term.size() || term.find_first_of("<>=!", end) != std::string::npos) {
    throw InputError(fmt::format("write '{}' as comparisons such as 'ranks <= 64', joined by 'and'", term));
  }
  return {.left = Product::parse(term.substr(0, start)),
          .right = Product::parse(term.substr(end)),
          .if_less = sign[0] == '<' || sign[0] == '!',
          .if_equal = sign.back() == '=' && sign[0] != '!',
          .if_greater = sign[0] == '>' || sign[0] == '!'};
}

Condition Condition::parse(std::string_view text) {
  const std::vector<std::string> words = absl::StrSplit(absl::StrReplaceAll(lower_trimmed(text), {{"\u00a0", " "}}),
                                                        absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  if (std::ranges::count(words, "or") != 0) throw InputError("a condition has no 'or'; write one rule for each case");
  Condition condition;
  if (words.empty()) return condition;
  condition.text_ = absl::StrJoin(words, " ");
  for (const std::string& term : trimmed_parts(condition.text_, " and ")) {
    condition.comparisons_.push_back(parse_term(term));
  }
  return condition;
}

Condition Condition::within(const std::string& quantity, std::int64_t least, std::int64_t most) {
  const auto bound = [&](std::string_view sign, std::int64_t value) {
    return parse(fmt::format("{} {} {}", quantity, sign, std::min(value, largest_size)));
  };
  if (most < 0) return bound("<", 0);
  return (least > 0 ? bound(">=", least) : Condition()) & (most < largest_size ? bound("<=", most) : Condition());
}

bool Condition::holds(const Shape& shape, const Spec& spec) const {
  return std::ranges::all_of(comparisons_, [&](const Comparison& test) {
    const auto order = test.left.of(shape, spec) <=> test.right.of(shape, spec);
    return std::is_lt(order) ? test.if_less : std::is_gt(order) ? test.if_greater : test.if_equal;
  });
}

Condition Condition::operator&(const Condition& other) const {
  Condition both = *this;
  both.text_ += (text_.empty() || other.text_.empty() ? "" : " and ") + other.text_;
  both.comparisons_.insert(both.comparisons_.end(), other.comparisons_.begin(), other.comparisons_.end());
  return both;
}

}  // namespace tutti::inline select
