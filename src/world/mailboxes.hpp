#pragma once

#include "protocol/control_file.hpp"
#include "world/world.hpp"

namespace tutti::world {

// The engine's end of the memory that it shares with the ranks. It copies and checks all that it reads there.
class Mailboxes {
 public:
  // Every thread starts as running.
  Mailboxes(World& world, bool measures_computation, int cores);

  int descriptor() const { return file_.descriptor(); }
  Rank processes() const { return world_.processes(); }
  protocol::Header& header() const { return *reinterpret_cast<protocol::Header*>(file_.data()); }
  protocol::ProcessRecord& record(ProcessId process) const { return record_of(header(), process); }
  protocol::Mailbox& mailbox(ThreadId thread) const {
    return *reinterpret_cast<protocol::Mailbox*>(file_.data() + mailbox_offset(processes(), thread));
  }
  bool is_running(ThreadId thread) const { return mailbox(thread).state == protocol::RunState::running; }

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
  // Gives the time that its upcall took.
  Seconds take_acknowledgement(ThreadId thread);

 private:
  struct Port {
    protocol::QueueReader<protocol::Command> commands;
    protocol::QueueWriter<protocol::Reply> replies;
    bool has_blocked = false;
    Piece reserved;
    Rope being_read;
  };

  World& world_;
  SharedFile file_;
  IdVector<ThreadId, Port> ports_;
};

}  // namespace tutti::world
