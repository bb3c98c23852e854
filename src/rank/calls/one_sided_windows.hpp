#pragma once

#include <bit>
#include <charconv>

#include "rank/calls/attributes.hpp"
#include "rank/calls/communicators.hpp"

namespace tutti::rank {

inline std::optional<Bytes> number_in_hint(std::string_view text) {
  Bytes number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number >= 0 ? std::optional(number) : std::nullopt;
}

inline bool is_ordering(std::string_view list) {
  for (;; list.remove_prefix(4)) {
    const std::string_view first = list.substr(0, list.find(','));
    if (first != "rar" && first != "raw" && first != "war" && first != "waw") return false;
    if (first == list) return true;
  }
}

// The hints of a window after `changes`. Only the standard's are kept, and only with a valid value.
inline Ref<Info> window_hints(const Info* before, const Info* changes) {
  auto hints = make<Info>();
  const auto keep = [&](const char* key, const char* initial, bool (*is_valid)(std::string_view)) {
    hints->set(key, initial);
    for (const Info* source : {before, changes}) {
      if (const auto value = source ? source->value_of(key) : std::nullopt; value && is_valid(*value))
        hints->set(key, *value);
    }
  };
  for (const char* key : {"no_locks", "same_size", "same_disp_unit", "alloc_shared_noncontig"})
    keep(key, "false", [](std::string_view value) { return value == "true" || value == "false"; });
  keep("accumulate_ordering", "rar,raw,war,waw",
       [](std::string_view value) { return value == "none" || is_ordering(value); });
  keep("accumulate_ops", "same_op_no_op",
       [](std::string_view value) { return value == "same_op" || value == "same_op_no_op"; });
  keep("mpi_accumulate_granularity", "0", [](std::string_view value) { return number_in_hint(value).has_value(); });
  return hints;
}

inline Bytes alignment_in(const Info* hints) {
  constexpr Bytes cache_line = 64;
  const auto text = hints ? hints->value_of("mpi_minimum_memory_alignment") : std::nullopt;
  const Bytes asked = text ? number_in_hint(*text).value_or(0) : 0;
  return std::has_single_bit(to_size(asked)) ? std::max(asked, cache_line) : cache_line;
}

// Returns the base of this rank's part.
inline void* make_window(Flavor flavor, WindowMemory::Part own, const Info* hints, Communicator& communicator,
                         Handles<Window> result) {
  static constexpr std::array<int, 4> flavors = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED,
                                                 MPI_WIN_FLAVOR_DYNAMIC};
  result.clear();
  non_negative(own.size, "size", Fault::window_size);
  if (own.unit <= 0) fail(Fault::displacement, "the displacement unit is {}, and must be positive", own.unit);
  const auto window = make<Window>(intra(communicator), flavor, own, alignment_in(hints));
  window->hints = window_hints(nullptr, hints);
  window->description = {static_cast<int>(own.unit), flavors[static_cast<std::size_t>(flavor)], MPI_WIN_UNIFIED};
  result.set(window);
  return bytes_at(window->memory().own().base);
}

template <Flavor flavor>
void allocate_window(Bytes size, Bytes unit, const Info* hints, Communicator& communicator, void* base,
                     Handles<Window> result) {
  void*& memory = Pointer(static_cast<void**>(base), "baseptr");
  memory = make_window(flavor, {0, size, unit}, hints, communicator, result);
}

namespace communicating {

inline void Win_create(void* base, Bytes size, Bytes unit, const Info* hints, Communicator& communicator,
                       Handles<Window> result) {
  make_window(Flavor::created, {address_of(base), size, unit}, hints, communicator, result);
}

inline constexpr auto& Win_allocate = allocate_window<Flavor::allocated>;
inline constexpr auto& Win_allocate_shared = allocate_window<Flavor::shared>;

inline void Win_create_dynamic(const Info* hints, Communicator& communicator, Handles<Window> result) {
  make_window(Flavor::dynamic, {}, hints, communicator, result);
}

inline void Win_attach(Window& window, void* base, Bytes size) { window.attach(address_of(base), size); }
inline void Win_detach(Window& window, const void* base) { window.detach(address_of(base)); }

inline void Win_free(Handles<Window> handle) {
  Window& window = handle[0];
  raising_on(window, [&] {
    window.epochs().require_closed();
    window.erase_attributes();
    window.free();
  });
  handle.free();
}

}  // namespace communicating

namespace local {

// A part that this rank cannot load from counts as empty.
inline void Win_shared_query(const Window& window, int rank, CountOut size, CountOut unit, void* base) {
  const WindowMemory& memory = window.memory();
  if (memory.flavor() == Flavor::dynamic) fail(Fault::window_flavor, "a dynamic window has no memory to share");
  const Rank ranks = window.communicator().size();
  const auto visible = [&](Rank owner) {
    WindowMemory::Part part = memory.of(owner);
    if (part.base == 0) part.size = 0;
    return part;
  };
  WindowMemory::Part part = visible(rank == MPI_PROC_NULL ? 0 : rank_below(ranks, rank, "rank"));
  for (Rank next = 1; rank == MPI_PROC_NULL && part.size == 0 && next < ranks; ++next) part = visible(next);
  size.set(part.size);
  unit.set(part.unit);
  Pointer(static_cast<void**>(base), "baseptr")[0] = bytes_at(part.base);
}

inline void Win_get_group(const Window& window, Handles<Group> group) { group.set(&window.communicator().group()); }
inline void Win_set_info(Window& window, const Info* hints) { window.hints = window_hints(window.hints.get(), hints); }
inline void Win_get_info(const Window& window, Handles<Info> hints) {
  hints.set(window_hints(window.hints.get(), nullptr));
}

inline constexpr auto& Win_create_keyval = AttributeCalls<Window>::create_keyval;
inline constexpr auto& Win_free_keyval = AttributeCalls<Window>::free_keyval;
inline constexpr auto& Win_set_attr = AttributeCalls<Window>::set;
inline constexpr auto& Win_get_attr = AttributeCalls<Window>::get;
inline constexpr auto& Win_delete_attr = AttributeCalls<Window>::erase;
inline constexpr auto& Win_set_name = AttributeCalls<Window>::set_name;
inline constexpr auto& Win_get_name = AttributeCalls<Window>::get_name;

inline constexpr auto& Win_create_errhandler = ErrorHandlerCalls<Window>::create;
inline constexpr auto& Win_set_errhandler = ErrorHandlerCalls<Window>::set;
inline constexpr auto& Win_get_errhandler = ErrorHandlerCalls<Window>::get;
inline constexpr auto& Win_call_errhandler = ErrorHandlerCalls<Window>::call;

}  // namespace local
}  // namespace tutti::rank
