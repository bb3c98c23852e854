#pragma once

#include <map>

#include "rank/client/client.hpp"
#include "rank/objects/attributes.hpp"
#include "rank/objects/error.hpp"
#include "rank/objects/group.hpp"
#include "rank/objects/info.hpp"
#include "rank/objects/topology.hpp"

namespace tutti::rank {

inline constexpr int largest_tag = (1 << 29) - 1;

// One of the limited number of communicators that a real library can give a process.
class CommunicatorSlot {
 public:
  explicit CommunicatorSlot(int limit) {
    if (taken_ >= limit)
      fail(Fault::other, "too many communicators: a process can have {} at once; free some with MPI_Comm_free", limit);
    ++taken_;
  }
  CommunicatorSlot(const CommunicatorSlot&) = delete;
  CommunicatorSlot& operator=(const CommunicatorSlot&) = delete;
  ~CommunicatorSlot() { --taken_; }

 private:
  static inline constinit int taken_ = 0;
};

// For buffered sends.
struct AttachedBuffer {
  void* address;
  Bytes size;
};

// An intercommunicator is declared to the engine over both its groups, so that it splits and duplicates like any other.
class Communicator final : public ErrorContext {
 public:
  // This process's place among those who share a context.
  struct Membership {
    client::Context context;
    Rank rank;
  };

  static Communicator& world();
  static Communicator& self();
  static Communicator* self_if_used();
  // Its ranks are the world ranks, of every job. It is for the messages of leaders, and has no collectives.
  static Communicator& everyone();

  // The context must have been declared.
  Communicator(Membership membership, Ref<Group> group, Ref<Group> remote_group = {});
  ~Communicator() override;

  client::Context context() const { return membership_.context; }
  Rank rank_in_context() const { return membership_.rank; }
  Rank rank() const { return rank_; }
  Rank size() const { return group_->size(); }
  Group& group() const { return *group_; }
  bool is_inter() const { return static_cast<bool>(remote_group_); }
  // Those whom a rank in a send or receive names.
  Group& peers() const { return is_inter() ? *remote_group_ : *group_; }
  Comparison compare(const Communicator& other) const;

  // The constructors, which inherit the error handler and nothing else. Each gives null where MPI gives no
  // communicator.

  // Does not communicate: see context_id_allreduce().
  Ref<Communicator> duplicate();
  Ref<Communicator> split(std::optional<int> colour, int key);
  Ref<Communicator> subset(const Group& members);
  // Called by the members alone.
  Ref<Communicator> subset_among(Group& members, int tag);
  // `bridge` matters on the leader only.
  Ref<Communicator> connect(Rank leader, Communicator* bridge, Rank remote_leader, int tag);
  Ref<Communicator> merge(bool high);

  Ref<Info> hints;
  Ref<Topology> topology;
  std::optional<AttachedBuffer> buffer;
  std::optional<CommunicatorSlot> slot;  // none if it is predefined, or for the library's own use

 private:
  client::Context next_context();
  Rank size_of_context() const { return size() + (is_inter() ? remote_group_->size() : 0); }
  Ref<Communicator> child(Membership membership, Ref<Group> group, Ref<Group> remote_group = {}) const;

  Membership membership_;
  Ref<Group> group_;
  Ref<Group> remote_group_;
  Rank rank_;
  std::uint64_t children_ = 0;
  std::map<client::Context, std::uint64_t> subsets_made_;  // by a digest of members and tag
};

}  // namespace tutti::rank
