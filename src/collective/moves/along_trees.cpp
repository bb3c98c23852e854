#include "collective/moves/along_trees.hpp"

#include <bit>

#include "collective/moves/burst.hpp"
#include "collective/moves/partial.hpp"

namespace tutti::inline collective {

Steps pass_down(Call c, Tree tree, Slice data, Pace pace) {
  const Segments segments = begin_pipeline(c, segments_of(c, data.count, pace.segment));
  ReceiveWindow arrivals(pace.receives, tree.parent ? segments.count() : 0);
  const auto post = [&](Count s, Batch& batch) { c.post_recv(*tree.parent, data.part(segments[s]), batch); };
  for (Count s = 0; s < segments.count(); ++s) {
    c.begin_round();
    if (tree.parent) co_await arrivals.wait(c, s, post);
    Burst sends(c, pace.sends, tree.children.size());
    for (const Rank child : tree.children) co_await sends.send(child, data.part(segments[s]));
    co_await sends.finish();
  }
}

Steps combine_up(Call c, Tree tree, Pace pace) {
  const Segments segments = begin_pipeline(c, segments_of(c, c.input.count, pace.segment));
  const auto children = static_cast<Count>(tree.children.size());
  if (children == 0) {
    Burst sends(c, pace.sends);
    for (Count s = 0; s < segments.count(); ++s) {
      c.begin_round();
      co_await sends.send(*tree.parent, c.input.part(segments[s]));
    }
    co_await sends.finish();
    co_return;
  }
  // Operand i is segment i / children of a child, and has a slot of scratch while it is in the window.
  ReceiveWindow arrivals(pace.receives, segments.count() * children);
  const Slice slots = c.scratch(arrivals.size() * segments.length());
  const auto sender = [&](Count i) { return tree.children[to_size(children - 1 - i % children)]; };
  const auto slot = [&](Count i) {
    return slots.part(i % arrivals.size() * segments.length(), segments[i / children].count);
  };
  const auto post = [&](Count i, Batch& batch) { c.post_recv(sender(i), slot(i), batch); };

  const Slice outbox = tree.parent ? c.scratch(segments.length()) : Slice{};
  for (Count s = 0; s < segments.count(); ++s) {
    c.begin_round();
    Partial sum(c.input.part(segments[s]), tree.parent ? outbox.first(segments[s].count) : c.output.part(segments[s]));
    for (Count i = s * children; i < (s + 1) * children; ++i) {
      co_await arrivals.wait(c, i, post);
      sum.absorb(c, sender(i), slot(i));
    }
    if (tree.parent) co_await c.send(*tree.parent, sum.value());
  }
}

Steps scatter_pieces(Call c, Slice whole, Blocks blocks) {
  const Tree tree = rooted(c, knomial_tree, 2);
  const auto share_of = [&](Rank rank) {
    const Rank v = Ring{c.size, c.root}.distance_to(rank);
    return blocks.of(whole, v, knomial_subtree_size(v, c.size, 2));
  };
  if (tree.parent && !share_of(c.rank).empty()) co_await c.recv(*tree.parent, share_of(c.rank));
  for (const Rank child : tree.children) {
    if (!share_of(child).empty()) co_await c.send(child, share_of(child));
  }
}

namespace {

// One stream's part in the timetable. A segment climbs one level each tick and reaches the top at tick `height`.
class Lane {
 public:
  Lane(const Call& c, const Stream& stream, Rank height, Flow flow, Bytes segment)
      : tree_(&stream.tree),
        segments_(segments_of(c, stream.span.count, segment)),
        input_(c.input.part(stream.span)),
        output_(c.output.part(stream.span)),
        sends_up_at_(height - stream.depth),
        sends_down_at_(height + stream.depth),
        flow_(flow) {
    if (flow == Flow::down || tree_->children.empty()) return;
    slots_ = c.scratch(static_cast<Count>(tree_->children.size()) * segments_.length());
    if (c.output.empty()) output_ = c.scratch(stream.span.count);
  }

  Count segments() const { return segments_.count(); }
  void leave_out(Count segments) { segments_ = segments_.without(segments); }
  Count ticks() const { return segments_.count() + sends_down_at_; }

  void post(const Call& c, Count tick, Batch& batch) const {
    if (const Count s = tick - sends_up_at_; flow_ != Flow::down) {
      for (std::size_t i = 0; i < tree_->children.size() && segments_.has(s + 1); ++i) {
        c.post_recv(tree_->children[i], slot(i, s + 1), batch);
      }
      const Slice sums = tree_->children.empty() ? input_ : output_;
      if (tree_->parent && segments_.has(s)) c.post_send(*tree_->parent, sums.part(segments_[s]), batch);
    }
    if (const Count s = tick - sends_down_at_; flow_ != Flow::up) {
      if (tree_->parent && segments_.has(s + 1)) c.post_recv(*tree_->parent, output_.part(segments_[s + 1]), batch);
      for (std::size_t i = 0; i < tree_->children.size() && segments_.has(s); ++i) {
        c.post_send(tree_->children[i], output_.part(segments_[s]), batch);
      }
    }
  }

  void combine_arrivals(const Call& c, Count tick) const {
    const Count s = tick - sends_up_at_ + 1;
    if (flow_ == Flow::down || !segments_.has(s)) return;
    Partial sum(input_.part(segments_[s]), output_.part(segments_[s]));
    for (std::size_t i = tree_->children.size(); i-- > 0;) sum.absorb(c, tree_->children[i], slot(i, s));
  }

 private:
  Slice slot(std::size_t child, Count s) const {
    return slots_.part(static_cast<Count>(child) * segments_.length(), segments_[s].count);
  }

  const Tree* tree_;
  Segments segments_;
  Slice input_;
  Slice output_;
  Slice slots_;
  Rank sends_up_at_;
  Rank sends_down_at_;
  Flow flow_;
};

}  // namespace

Steps stream_in_lockstep(Call c, FrameVector<Stream> streams, Rank height, Flow flow, Bytes segment) {
  FrameVector<Lane> lanes;
  for (const Stream& stream : streams) {
    if (stream.span.count > 0) lanes.emplace_back(c, stream, height, flow, segment);
  }
  if (lanes.empty()) co_return;
  const Count rounds = std::ranges::min(lanes, {}, &Lane::segments).segments();
  const Count left_out = rounds - c.begin_loop(rounds);
  Count ticks = 0;
  for (Lane& lane : lanes) {
    lane.leave_out(left_out);
    ticks = std::max(ticks, lane.ticks());
  }
  Batch batch;
  for (Count tick = 0; tick < ticks; ++tick) {
    c.begin_round();
    for (const Lane& lane : lanes) lane.post(c, tick, batch);
    co_await c.wait(batch);
    for (const Lane& lane : lanes) lane.combine_arrivals(c, tick);
  }
}

Steps stream_through_twin_trees(Call c, Flow flow) {
  const Rank v = Ring{c.size, c.root}.distance_to(c.rank);
  FrameVector<Stream> streams;
  for (const int which : {0, 1}) {
    const Rank depth = depth_in([&](Rank other) { return twin_tree(other, c.size, which); }, v);
    streams.push_back({rooted(c, twin_tree, which), depth, Blocks::even(c.input.count, 2).span(which)});
  }
  const auto height = static_cast<Rank>(std::bit_width(to_size(c.size - 1)));
  return stream_in_lockstep(c, std::move(streams), height, flow, c.parameter("segment"));
}

}  // namespace tutti::inline collective
