#pragma once

#include "protocol/control_file.hpp"
#include "world/world.hpp"

namespace tutti::world {

// The engine's end of the memory that it shares with the ranks. It copies and checks all that it reads there.
class Mailboxes {
 public:
  // Every thread starts as running.
  Mailboxes(World& world, bool measures_computation, int cores);

  // For a job that has been spawned.
  void add(const Job& job);

  int descriptor() const { return file_.descriptor(); }
  Rank processes() const { return world_.processes(); }
  protocol::Header& header() const { return *reinterpret_cast<protocol::Header*>(file_.data()); }
  protocol::ProcessRecord& record(ProcessId process) const { return record_of(header(), process); }
  protocol::Mailbox& mailbox(ThreadId thread) const { return *ports_[thread].mailbox; }
  bool is_running(ThreadId thread) const {
    return !ports_[thread].is_dismissed && mailbox(thread).state == protocol::RunState::running;
  }

  // Submits the commands that the thread has written so far, even while it runs. Says whether it has come to one after
  // which the thread blocks.
  bool collect(ThreadId thread);

  // The rest is for a blocked thread whose commands have all been collected.

  // Each writes a reply if there is room, and says whether there was.
  bool reply(ThreadId thread, const protocol::Reply& reply, std::span<const std::byte> payload = {});
  // Consumes as much of the data as it has written.
  bool reply(ThreadId thread, Completion& completion);
  // Returns the offset in the arena.
  Bytes reserve(ThreadId thread, Bytes room);
  // Lets the thread read its replies. Unless they `resume` it, it acknowledges them and blocks again.
  void unblock(ThreadId thread, bool resumes);
  // Lets it read its last replies.
  void dismiss(ThreadId thread);
  // Gives the time that its upcall took.
  Seconds take_acknowledgement(ThreadId thread);

 private:
  struct Port {
    protocol::Mailbox* mailbox;
    protocol::QueueReader<protocol::Command> commands;
    protocol::QueueWriter<protocol::Reply> replies;
    bool has_blocked = false;
    bool is_dismissed = false;
    Piece reserved;
    Rope being_read;
  };

  void open(const Job& job, std::byte* memory);

  World& world_;
  int cores_;
  SharedFile file_;
  IdVector<ThreadId, Port> ports_;
};

}  // namespace tutti::world
