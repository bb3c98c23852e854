#pragma once

#include "rank/calls/entry.hpp"

// The client copies every message as it is posted. So a buffer for buffered sends only sets a limit, and is never in
// use.
namespace tutti::rank {

inline constinit std::optional<AttachedBuffer> process_buffer;

// A communicator does not know which session it comes from, so it may use the buffer of any.
inline Bytes room_for_buffered_send(const Communicator& communicator) {
  if (communicator.buffer) return communicator.buffer->size;
  Bytes room = process_buffer ? process_buffer->size : 0;
  for (const Session* session : Session::all_open()) room = std::max(room, session->buffer ? session->buffer->size : 0);
  return room;
}

inline void attach_buffer(std::optional<AttachedBuffer>& slot, void* address, Bytes size) {
  if (slot) fail(Fault::buffer, "a buffer is attached already");
  slot = {address, is_automatic_buffer(address) ? INT64_MAX : non_negative(size, "size", Fault::argument)};
}

inline void detach_buffer(std::optional<AttachedBuffer>& slot, void* address, CountOut size) {
  const AttachedBuffer buffer = std::exchange(slot, std::nullopt).value_or(AttachedBuffer{});
  *static_cast<void**>(address) = buffer.address;
  size.set(buffer.size == INT64_MAX ? 0 : buffer.size);
}

inline void start_flush(Handles<Request> request) { immediate(Exchange::on(Communicator::world()), request); }

template <class Owner>
struct BufferCalls {
  static void attach(Owner& owner, void* address, Bytes size) { attach_buffer(owner.buffer, address, size); }
  static void detach(Owner& owner, void* address, CountOut size) { detach_buffer(owner.buffer, address, size); }
  static void flush(Owner& /*owner*/) {}
  static void start(Owner& /*owner*/, Handles<Request> request) { start_flush(request); }
};

namespace local {

inline void Buffer_attach(void* address, Bytes size) { attach_buffer(process_buffer, address, size); }
inline void Buffer_detach(void* address, CountOut size) { detach_buffer(process_buffer, address, size); }
inline void Buffer_flush() {}
inline constexpr auto& Comm_attach_buffer = BufferCalls<Communicator>::attach;
inline constexpr auto& Comm_detach_buffer = BufferCalls<Communicator>::detach;
inline constexpr auto& Comm_flush_buffer = BufferCalls<Communicator>::flush;
inline constexpr auto& Session_attach_buffer = BufferCalls<Session>::attach;
inline constexpr auto& Session_detach_buffer = BufferCalls<Session>::detach;
inline constexpr auto& Session_flush_buffer = BufferCalls<Session>::flush;

}  // namespace local

namespace communicating {

inline constexpr auto& Buffer_iflush = start_flush;
inline constexpr auto& Comm_iflush_buffer = BufferCalls<Communicator>::start;
inline constexpr auto& Session_iflush_buffer = BufferCalls<Session>::start;

}  // namespace communicating
}  // namespace tutti::rank
