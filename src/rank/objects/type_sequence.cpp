#include "rank/objects/type_sequence.hpp"

namespace tutti::rank {
namespace {

// Modulo 2^64 the powers of a base that leaves 5 when divided by 8 do not come back to 1 for 2^62 steps.
constexpr std::uint64_t hash_base = 0x9e37'79b9'7f4a'7c15;

}  // namespace

TypeSequence TypeSequence::basic(std::string_view name, std::uint64_t identity) {
  TypeSequence sequence;
  sequence.hash_ = 2 * identity + 1;
  sequence.shift_ = hash_base;
  sequence.name_ = name;
  return sequence;
}

TypeSequence TypeSequence::untyped(std::string_view name) {
  TypeSequence sequence = basic(name, 0);
  sequence.untyped_ = true;
  return sequence;
}

TypeSequence& TypeSequence::operator+=(const TypeSequence& next) {
  if (next.empty()) return *this;
  if (empty()) return *this = next;
  if (name_.data() != next.name_.data()) name_ = {};
  hash_ = hash_ * next.shift_ + next.hash_;
  shift_ *= next.shift_;
  untyped_ = untyped_ || next.untyped_;
  return *this;
}

TypeSequence TypeSequence::repeated(Count times) const {
  TypeSequence result;
  for (TypeSequence doubled = *this; times > 0; times /= 2) {
    if (times % 2 == 1) result += doubled;
    doubled += TypeSequence(doubled);
  }
  return result;
}

protocol::Signature TypeSequence::signature() const {
  protocol::Signature signature{.hash = untyped_ ? 0 : hash_};
  name_.copy(signature.letters.data(), signature.letters.size());
  return signature;
}

}  // namespace tutti::rank
