#pragma once

#include "rank/objects/region.hpp"
#include "rank/objects/request.hpp"

// Partitioned communication. Each of the sender's partitions is one message. The two sides may divide the data
// differently, so in the first round the sender begins with a header that says how it does.
namespace tutti::rank {

class Partitioned : public Request {
 public:
  void cancel() override { fail(Fault::request, "partitioned communication cannot be cancelled"); }

 protected:
  struct Header {
    Count partitions = 0;
    Bytes partition_bytes = 0;
  };

  // `first` is the first partition.
  Partitioned(Communicator& communicator, const Buffer& first, Count partitions, Rank peer, int tag, bool sends);
  ~Partitioned() override { close(); }

  Buffer partition(Count index) const;
  protocol::ProcessId peer_process() const { return protocol::process_of(communicator().peers().world_rank(peer_)); }

  Buffer first_;
  Ref<Datatype> type_;
  Count partitions_;
  Rank peer_;
  int tag_;
  client::Context channel_{};  // this pair of requests' own
  Count rounds_ = 0;
  Header header_;
  client::Transfer header_transfer_;
  std::vector<client::Transfer> messages_;
  std::vector<bool> is_handled_;  // for each partition in this round: marked ready, or handed to the program
};

class PartitionedSend final : public Partitioned {
 public:
  PartitionedSend(Communicator& communicator, const Buffer& first, Count partitions, Rank destination, int tag)
      : Partitioned(communicator, first, partitions, destination, tag, true) {}

  void mark_ready(Count index);

 private:
  void post(client::Context context, bool blocking) override;
  void send(client::Transfer& transfer, int tag, std::span<const std::byte> data);

  Count unready_ = 0;
};

class PartitionedReceive final : public Partitioned {
 public:
  PartitionedReceive(Communicator& communicator, const Buffer& first, Count partitions, Rank source, int tag)
      : Partitioned(communicator, first, partitions, source, tag, false) {}

  // Spends the time of a poll if it has not.
  bool has_arrived(Count index);
  Status status() const override;

 private:
  void post(client::Context context, bool blocking) override;
  void progress() override;
  std::optional<Error> conclude() override;
  std::vector<client::Transfer*> missing_for(Count index);
  void hand_over(Count index);
  Bytes room() const { return partitions_ * first_.bytes; }
  Bytes sent() const { return header_.partitions * header_.partition_bytes; }

  Scratch staging_;
  std::span<std::byte> landing_;
  bool is_staged_ = false;
};

}  // namespace tutti::rank
