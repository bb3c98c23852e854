#pragma once

#include <limits>
#include <string>
#include <vector>

#include "collective/spec.hpp"

namespace tutti::inline select {

inline constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

// Something that a rule can ask about a call. `spec` is the chosen algorithm in a fallback, and auto elsewhere.
struct Property {
  std::string_view name;
  bool is_flag;
  std::int64_t (*of)(const Shape& shape, const Spec& spec);
};

// Properties and numbers multiplied together: "ranks * 128KiB". It saturates at `unbounded`.
class Product {
 public:
  Product() = default;
  explicit Product(std::int64_t constant) : constant_(constant) {}
  // Throws InputError.
  static Product parse(std::string_view text);

  std::int64_t of(const Shape& shape, const Spec& spec = {}) const;
  std::string text() const;

 private:
  friend class Condition;
  std::int64_t constant_ = 1;
  std::vector<const Property*> properties_;
};

struct Comparison {
  Product left;
  Product right;
  bool if_less = false;
  bool if_equal = false;
  bool if_greater = false;
};

// Comparisons and flags that must all hold: "ranks <= 64 and not commutative". The empty condition always holds.
class Condition {
 public:
  Condition() = default;
  // Throws InputError.
  static Condition parse(std::string_view text);
  // Both ends are inclusive.
  static Condition within(const std::string& quantity, std::int64_t least, std::int64_t most);

  bool holds(const Shape& shape, const Spec& spec = {}) const;
  const std::string& text() const { return text_; }
  const std::vector<Comparison>& comparisons() const { return comparisons_; }
  Condition operator&(const Condition& other) const;

 private:
  static Comparison parse_term(const std::string& term);

  std::string text_;
  std::vector<Comparison> comparisons_;
};

}  // namespace tutti::inline select
