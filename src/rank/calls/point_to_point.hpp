#pragma once

#include "rank/calls/buffers.hpp"

namespace tutti::rank {

inline int tag_or_wildcard(int tag) { return tag == MPI_ANY_TAG ? client::any_tag : checked_tag(tag); }

template <SendMode mode>
Ref<Request> send_in_mode(const void* address, Count count, Datatype* type, int destination, int tag,
                          Communicator& communicator) {
  const Buffer buffer(address, count, type);
  const Bytes room = mode == SendMode::buffered ? room_for_buffered_send(communicator) : 0;
  if (mode == SendMode::buffered && buffer.bytes > room && destination != MPI_PROC_NULL) {
    fail(Fault::buffer, "the message has {} bytes, but MPI_Buffer_attach or its kin has provided {}", buffer.bytes,
         room);
  }
  const auto exchange = Exchange::on(communicator);
  exchange->add_send(buffer, to_rank(destination), checked_tag(tag), mode);
  return exchange;
}

// Returns whether there is such a message. With `message`, claims it.
inline bool probe_for(int source, int tag, Communicator& communicator, Request::Patience patience,
                      const Handles<Message>* message, Pointer<MPI_Status> status) {
  const auto sighting = probe(communicator, to_rank(source), tag_or_wildcard(tag), patience, message != nullptr);
  if (!sighting) return false;
  if (message) {
    message->set(source == MPI_PROC_NULL ? find<Message>(MPI_MESSAGE_NO_PROC)
                                         : make<Message>(&communicator, sighting->claim));
  }
  write_status(status, sighting->status);
  return true;
}

namespace described {

inline constexpr auto& Send = send_in_mode<SendMode::standard>;
inline constexpr auto& Rsend = send_in_mode<SendMode::standard>;
inline constexpr auto& Ssend = send_in_mode<SendMode::synchronous>;
inline constexpr auto& Bsend = send_in_mode<SendMode::buffered>;

inline Ref<Request> Recv(void* address, Count count, Datatype* type, int source, int tag, Communicator& communicator) {
  const auto exchange = Exchange::on(communicator);
  exchange->add_receive({address, count, type}, to_rank(source), tag_or_wildcard(tag));
  return exchange;
}

inline Ref<Request> Mrecv(void* address, Count count, Datatype* type, Handles<Message> handle) {
  const Message& message = handle[0];
  const auto exchange = Exchange::on(message.communicator ? *message.communicator : Communicator::world());
  exchange->add_receive({address, count, type}, message);
  handle.free();
  return exchange;
}

inline Ref<Request> Sendrecv(const void* from, Count send_count, Datatype* send_type, int destination, int send_tag,
                             void* into, Count receive_count, Datatype* receive_type, int source, int receive_tag,
                             Communicator& communicator) {
  const auto exchange = Exchange::on(communicator);
  exchange->add_receive({into, receive_count, receive_type}, to_rank(source), tag_or_wildcard(receive_tag));
  exchange->add_send({from, send_count, send_type}, to_rank(destination), checked_tag(send_tag));
  return exchange;
}

inline Ref<Request> Sendrecv_replace(void* address, Count count, Datatype* type, int destination, int send_tag,
                                     int source, int receive_tag, Communicator& communicator) {
  const Buffer buffer(address, count, type);
  const auto exchange = Exchange::on(communicator);
  // The send goes first, to be copied before the receive can overwrite it.
  exchange->add_send(buffer, to_rank(destination), checked_tag(send_tag));
  exchange->add_receive(buffer, to_rank(source), tag_or_wildcard(receive_tag));
  return exchange;
}

}  // namespace described

namespace communicating {

inline void Probe(int source, int tag, Communicator& communicator, Pointer<MPI_Status> status) {
  probe_for(source, tag, communicator, Request::Patience::block, nullptr, status);
}

inline void Iprobe(int source, int tag, Communicator& communicator, int& flag, Pointer<MPI_Status> status) {
  flag = probe_for(source, tag, communicator, Request::Patience::poll, nullptr, status);
}

inline void Mprobe(int source, int tag, Communicator& communicator, Handles<Message> message,
                   Pointer<MPI_Status> status) {
  probe_for(source, tag, communicator, Request::Patience::block, &message, status);
}

inline void Improbe(int source, int tag, Communicator& communicator, int& flag, Handles<Message> message,
                    Pointer<MPI_Status> status) {
  message.set(nullptr);
  flag = probe_for(source, tag, communicator, Request::Patience::poll, &message, status);
}

}  // namespace communicating
}  // namespace tutti::rank
