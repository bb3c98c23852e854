#pragma once

#include "protocol/client.hpp"
#include "protocol/control_file.hpp"

namespace tutti::protocol {

// What a connection needs from the process around it.
class ConnectionHost {
 public:
  // Reading or writing the arena has failed with this errno, which is 0 at the end of the file.
  [[noreturn]] virtual void on_arena_error(int error) = 0;
  // Runs a user's operation, and returns the simulated time that it took.
  virtual Seconds apply(Transfer& transfer, const std::byte* left, std::byte* right, Count elements) = 0;
  // The first stretch whose contents mean nothing and need not move, or else an empty one at the end.
  virtual std::span<const std::byte> first_folded(std::span<const std::byte> bytes) { return bytes.last(0); }

 protected:
  ~ConnectionHost() = default;
};

// A thread's end of its mailbox: queues the client's commands, blocks, and passes the replies back to the client.
class Connection final : Transport {
 public:
  Connection(Header& header, Mailbox& mailbox, ConnectionHost& host);

  Client& client() { return client_; }
  // After a command that blocks. Answers upcalls until the engine resumes the thread.
  void block();

 private:
  void post(const Command& command, std::span<const std::byte> payload) override;
  bool take_replies();
  void take_fragment(const Fragment& fragment, QueueReader<Reply>& replies);
  Seconds apply_operation(const Operands& operands);
  void fault_in(std::span<std::byte> buffer);
  void copy_whole(auto read_or_write, auto data, Bytes offset);
  void for_each_unfolded(auto data, const auto& visit);
  bool is_blank(const Command& command, std::span<const std::byte> payload);

  Header& header_;
  Mailbox& mailbox_;
  ConnectionHost& host_;
  const LaunchConfig config_;
  Client client_;
  QueueWriter<Command> commands_;
  Spinner spinner_;
  Bytes reserved_ = 0;
  std::array<std::uintptr_t, 7> faulted_in_{};  // marks of recent buffers
};

}  // namespace tutti::protocol
