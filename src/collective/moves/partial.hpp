#pragma once

#include "collective/call.hpp"

namespace tutti::inline collective {

// A reduction under way. It starts as the rank's input, and moves to its home when it first takes in an operand, so
// the input is never copied or written.
class Partial {
 public:
  Partial(Slice input, Slice home) : value_(input), home_(home) {}

  Slice value() const { return value_; }
  // Where to receive the next operand: the home while that is free, and scratch afterwards.
  Slice inbox(const Messenger& c) {
    if (value_ != home_) return home_;
    if (spare_.empty()) spare_ = c.scratch(home_.count);
    return spare_;
  }
  // Takes in what `peer` sent to inbox().
  void absorb(const Messenger& c, Rank peer) { absorb(c, peer, inbox(c)); }
  void absorb(const Messenger& c, Rank peer, Slice theirs) {
    c.combine(value_, peer, theirs, home_);
    value_ = home_;
  }

 private:
  Slice value_;
  Slice home_;
  Slice spare_;
};

}  // namespace tutti::inline collective
