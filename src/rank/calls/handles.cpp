// Every ABI has its own predefined handles. Those that the library makes are the same in all: negative integers, which
// are no address and none of MPICH's constants, and which Fortran can hold as they are.
//
// A new kind of handle needs its kind_of in handles.hpp, its entry in OBJECTS in abi/generate.py, and a line here for
// each predefined object. abi/handles.txt has the predefined handles of every kind.
#include <array>

#include "rank/calls/predefined_types.hpp"
#include "rank/clock/clock.hpp"

namespace tutti::rank {
namespace {

constexpr HandleBits first_made_handle = -0x4000'0000;
constexpr std::size_t most_handles = 0x0400'0000;

struct Slot {
  Object* object;
  const HandleKind* kind;
};

constinit std::vector<Slot> handle_table;
constinit std::vector<HandleBits> free_handles;

Slot& slot_of(HandleBits handle) { return handle_table[to_size(handle - first_made_handle)]; }

template <class T>
T* with_handle(T* object, HandleBits handle) {
  object->handle = handle;
  return object;
}

// The object behind a predefined handle, made when it is first used.
template <class T, class... Arguments>
T* once(T*& cache, HandleBits handle, Arguments... arguments) {
  if (!cache) cache = with_handle(make_predefined(make<T>(arguments...)), handle);
  return cache;
}

Operation* predefined_operation(MPI_Op handle) {
  struct Entry {
    MPI_Op handle;
    Operator op;
    const char* name;
  };
  static const auto entries = std::to_array<Entry>({
      {MPI_SUM, Operator::sum, "MPI_SUM"},
      {MPI_MAX, Operator::max, "MPI_MAX"},
      {MPI_MIN, Operator::min, "MPI_MIN"},
      {MPI_PROD, Operator::product, "MPI_PROD"},
      {MPI_LAND, Operator::logical_and, "MPI_LAND"},
      {MPI_LOR, Operator::logical_or, "MPI_LOR"},
      {MPI_LXOR, Operator::logical_xor, "MPI_LXOR"},
      {MPI_BAND, Operator::bitwise_and, "MPI_BAND"},
      {MPI_BOR, Operator::bitwise_or, "MPI_BOR"},
      {MPI_BXOR, Operator::bitwise_xor, "MPI_BXOR"},
      {MPI_MAXLOC, Operator::max_location, "MPI_MAXLOC"},
      {MPI_MINLOC, Operator::min_location, "MPI_MINLOC"},
      {MPI_REPLACE, Operator::user, "MPI_REPLACE"},
      {MPI_NO_OP, Operator::user, "MPI_NO_OP"},
  });
  static constinit std::array<Operation*, entries.size()> cache{};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].handle == handle) return once(cache[i], bits_of(handle), entries[i].op, entries[i].name);
  }
  return nullptr;
}

ErrorHandler* predefined_handler(MPI_Errhandler handle) {
  static constinit std::array<ErrorHandler*, 4> cache{};
  if (handle == MPI_ERRORS_ARE_FATAL) return once(cache[0], bits_of(handle), true);
  if (handle == MPI_ERRORS_ABORT) return once(cache[1], bits_of(handle), true);
  if (handle == MPI_ERRORS_RETURN) return once(cache[2], bits_of(handle), false);
#ifdef MPIR_ERRORS_THROW_EXCEPTIONS  // MPICH's C++ wrappers throw when an error is returned to them
  if (handle == MPIR_ERRORS_THROW_EXCEPTIONS) return once(cache[3], bits_of(handle), false);
#elif defined(OMPI_ERRORS_THROW_EXCEPTIONS)  // Open MPI's would ignore it
  if (handle == OMPI_ERRORS_THROW_EXCEPTIONS) return once(cache[3], bits_of(handle), true);
#endif
  return nullptr;
}

Object* predefined_object(HandleBits handle, const HandleKind& kind) {
  static constinit Group* empty_group = nullptr;
  static constinit Info* environment = nullptr;
  static constinit Message* no_message = nullptr;
  if (&kind == &kind_of<Datatype>) return predefined_type(handle_from<MPI_Datatype>(handle));
  if (&kind == &kind_of<Operation>) return predefined_operation(handle_from<MPI_Op>(handle));
  if (&kind == &kind_of<ErrorHandler>) return predefined_handler(handle_from<MPI_Errhandler>(handle));
  if (&kind == &kind_of<Group> && handle == bits_of(MPI_GROUP_EMPTY)) return once(empty_group, handle, 0, 0);
  if (&kind == &kind_of<Info> && handle == bits_of(MPI_INFO_ENV)) return once(environment, handle);
  if (&kind == &kind_of<Message> && handle == bits_of(MPI_MESSAGE_NO_PROC))
    return once(no_message, handle, nullptr, protocol::OperationId{});
  return nullptr;
}

Communicator* predefined_communicator(HandleBits handle) {
  if (world_model_state() != InitState::running) return nullptr;
  if (handle == bits_of(MPI_COMM_WORLD)) return with_handle(&Communicator::world(), handle);
  return handle == bits_of(MPI_COMM_SELF) ? with_handle(&Communicator::self(), handle) : nullptr;
}

}  // namespace

Object* find_object(HandleBits handle, const HandleKind& kind) {
  if (handle >= first_made_handle && handle < first_made_handle + std::ssize(handle_table))
    return slot_of(handle).kind == &kind ? slot_of(handle).object : nullptr;
  if (handle == kind.null) return nullptr;
  if (&kind == &kind_of<Communicator>) return predefined_communicator(handle);
  // Spares most calls the search for their datatype and operation.
  static constinit std::array<Slot, 64> recent{};
  Slot& slot = recent[static_cast<std::uint64_t>(handle) * 0x9e37'79b9'7f4a'7c15 >> 58];
  if (slot.kind == &kind && slot.object->handle == handle) return slot.object;
  Object* const object = predefined_object(handle, kind);
  if (object) slot = {object, &kind};
  return object;
}

void assign_handle(Object& object, const HandleKind& kind) {
  if (free_handles.empty()) {
    if (handle_table.size() == most_handles)
      fail(Fault::no_memory, "more than {} MPI objects exist at once", most_handles);
    free_handles.push_back(first_made_handle + std::ssize(handle_table));
    handle_table.emplace_back();
  }
  object.handle = free_handles.back();
  free_handles.pop_back();
  slot_of(object.handle) = {&object, &kind};
}

void Object::forget_handle() {
  slot_of(handle) = {};
  free_handles.push_back(std::exchange(handle, 0));
}

}  // namespace tutti::rank
