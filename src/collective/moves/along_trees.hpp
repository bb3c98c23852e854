#pragma once

#include "collective/call.hpp"
#include "collective/patterns/ring.hpp"
#include "collective/patterns/segments.hpp"
#include "collective/patterns/trees.hpp"

namespace tutti::inline collective {

// How a vector flows through a tree. Zero sets no limit.
struct Pace {
  Bytes segment = 0;
  Count receives = 1;  // kept posted
  Count sends = 0;     // started together
};

inline Segments segments_of(const Call& c, Count count, Bytes segment) {
  return {count, segment, c.shape().element_bytes};
}

// Begins a loop with a round for each segment, and returns those to run.
inline Segments begin_pipeline(const Messenger& c, Segments segments) {
  return segments.without(segments.count() - c.begin_loop(segments.count()));
}

// This rank's place in `pattern(v, size, settings...)` when the call's root is at the top.
template <typename Pattern, typename... Settings>
Tree rooted(const Call& c, Pattern pattern, Settings... settings) {
  const Ring from_root{c.size, c.root};
  return pattern(from_root.distance_to(c.rank), c.size, static_cast<Rank>(settings)...).renamed(from_root);
}

// Broadcasts `data` from the top of the tree.
Steps pass_down(Call c, Tree tree, Slice data, Pace pace);

// Reduces c.input into c.output at the top of the tree.
Steps combine_up(Call c, Tree tree, Pace pace);

// Hands out `blocks` of `whole` down a binomial tree: block v goes to the rank v ahead of the root, into the same
// place.
Steps scatter_pieces(Call c, Slice whole, Blocks blocks);

// A part of the vector, and the tree that carries it.
struct Stream {
  Tree tree;
  Rank depth;  // of this rank
  Span span;
};

enum class Flow { up, down, up_then_down };

// Pipelines several streams at once: up the trees as a reduction, down them as a broadcast of c.output, or both
// overlapped. Without tags, the ranks must agree on the order of all messages, so they follow one timetable of ticks.
// No tree is deeper than `height`.
Steps stream_in_lockstep(Call c, FrameVector<Stream> streams, Rank height, Flow flow, Bytes segment);

// The same with half of the vector in each of two twin trees below the root.
Steps stream_through_twin_trees(Call c, Flow flow);

}  // namespace tutti::inline collective
