#pragma once

#include <array>
#include <cstring>

#include "rank/calls/error_handling.hpp"

namespace tutti::rank {

inline void* as_seen_from_c(AttributeValue& value) {
  return value.integer ? static_cast<void*>(&value.word) : bytes_at(value.word);
}

// A key with the program's callbacks.
template <class Owner>
struct ProgramKeyval final : Keyval {
  using CopyFunction = int(Handle<Owner> owner, int keyval, void* state, void* value, void* copy, int* inherited);
  using DeleteFunction = int(Handle<Owner> owner, int keyval, void* value, void* state);
  using Keyval::Keyval;

  std::optional<AttributeValue> copy(Object& owner, AttributeValue& value) const override {
    if (!copy_function) return std::nullopt;
    // In the standard ABI this is a number, which cannot be called.
    if (reinterpret_cast<void*>(copy_function) == reinterpret_cast<void*>(MPI_COMM_DUP_FN)) return value;
    void* copied = nullptr;
    int inherited = 0;
    const Handle<Owner> from = handle_of(static_cast<Owner&>(owner));
    const threads::Unlocked unlocked;
    check("copy", call_copy ? call_copy(from, value, &copied, &inherited)
                            : copy_function(from, number(), state, as_seen_from_c(value), &copied, &inherited));
    if (!inherited) return std::nullopt;
    return copied == as_seen_from_c(value) ? value : AttributeValue{address_of(copied), call_copy && value.integer};
  }

  void erase(Object& owner, AttributeValue& value) const override {
    if (!delete_function) return;
    const Handle<Owner> from = handle_of(static_cast<Owner&>(owner));
    const threads::Unlocked unlocked;
    check("delete",
          call_delete ? call_delete(from, value) : delete_function(from, number(), as_seen_from_c(value), state));
  }

  static void check(const char* callback, int code) {
    if (code == MPI_SUCCESS) return;
    throw Error{
        Fault::other, fmt::format("an attribute's {} callback returned the error code {}", callback, code), {}, code};
  }

  int number() const { return static_cast<int>(handle); }

  CopyFunction* copy_function = nullptr;
  DeleteFunction* delete_function = nullptr;
  void* state = nullptr;
  // Set if the callbacks are in another language.
  std::function<int(Handle<Owner> owner, AttributeValue&, void** copy, int* inherited)> call_copy;
  std::function<int(Handle<Owner> owner, AttributeValue&)> call_delete;
};

template <class Owner>
inline constexpr Keyval::OwnerKind owner_kind_of = std::same_as<Owner, Communicator> ? Keyval::OwnerKind::communicator
                                                   : std::same_as<Owner, Window>     ? Keyval::OwnerKind::window
                                                                                     : Keyval::OwnerKind::datatype;

template <class Owner>
Keyval& keyval_for(int handle) {
  Keyval& key = resolve<Keyval>(handle);
  if (key.owner_kind != owner_kind_of<Owner>)
    fail(Fault::keyval, "the attribute key is not one for a {}", kind_of<Owner>.noun);
  return key;
}

template <class Owner>
Subject subject_among_owners(Handle<Owner> owner) {
  return std::derived_from<Owner, ErrorContext> ? subject_of_call<Owner>(owner) : Subject{};
}

// Null if the key is not predefined.
inline const int* predefined_attribute(int keyval) {
  static constinit int universe_size = 0, application = 0;
  static constexpr int tag_bound = largest_tag, host = MPI_PROC_NULL, io = MPI_ANY_SOURCE, yes = 1;
  switch (key_in_c(keyval)) {
    case MPI_TAG_UB:
      return &tag_bound;
    case MPI_HOST:
      return &host;
    case MPI_IO:
      return &io;
    case MPI_WTIME_IS_GLOBAL:
      return &yes;
    case MPI_APPNUM:
      return &(application = client::job().application);
    case MPI_LASTUSEDCODE:
      return &last_used_code;
    case MPI_UNIVERSE_SIZE:
      return &(universe_size = client::universe_size());
    default:
      return nullptr;
  }
}

// Nothing if the key is not predefined for such an owner.
inline std::optional<Address> predefined_word(const Datatype& /*owner*/, int /*keyval*/, bool /*as_integer*/) {
  return std::nullopt;
}

inline std::optional<Address> predefined_word(const Communicator& /*owner*/, int keyval, bool as_integer) {
  const int* number = predefined_attribute(keyval);
  if (!number) return std::nullopt;
  return as_integer ? *number : address_of(number);
}

inline std::optional<Address> predefined_word(const Window& owner, int keyval, bool as_integer) {
  const auto word = [as_integer](const auto& number) { return as_integer ? Address{number} : address_of(&number); };
  const int key = key_in_c(keyval);
  if (key == MPI_WIN_BASE) return owner.memory().own().base;
  if (key == MPI_WIN_SIZE) return word(owner.memory().own().size);
  if (key == MPI_WIN_DISP_UNIT) return word(owner.description.unit);
  if (key == MPI_WIN_CREATE_FLAVOR) return word(owner.description.flavor);
  if (key == MPI_WIN_MODEL) return word(owner.description.model);
  return std::nullopt;
}

// C gets a pointer, and Fortran an integer of that size.
template <class Owner>
void get_attribute(Owner& owner, int keyval, void* result, int& found, bool as_integer) {
  if (!result) fail(Fault::argument, "attribute_val is a null pointer");
  Address word = 0;
  if (const auto predefined = predefined_word(owner, keyval, as_integer || keyval != key_in_c(keyval))) {
    word = *predefined;
  } else if (AttributeValue* value = owner.attribute(keyval_for<Owner>(keyval))) {
    word = as_integer ? value->word : address_of(as_seen_from_c(*value));
  } else {
    found = false;
    return;
  }
  std::memcpy(result, &word, sizeof word);
  found = true;
}

// The calls that communicators, datatypes and windows have alike.
template <class Owner>
struct AttributeCalls {
  static void create_keyval(typename ProgramKeyval<Owner>::CopyFunction* copy,
                            typename ProgramKeyval<Owner>::DeleteFunction* erase, int& keyval, void* state) {
    const auto key = make<ProgramKeyval<Owner>>(owner_kind_of<Owner>);
    key->copy_function = copy;
    key->delete_function = erase;
    key->state = state;
    keyval = hand_out<Keyval>(key.get());
  }

  static void free_keyval(int& keyval) {
    // MPICH lets a key be freed again while an attribute keeps it alive.
    if (keyval_for<Owner>(keyval).holders > 0) take_back<Keyval>(keyval);
    keyval = MPI_KEYVAL_INVALID;
  }

  static void set(Owner& owner, int keyval, void* value) {
    owner.set_attribute(keyval_for<Owner>(keyval), {address_of(value)});
  }
  static void get(Owner& owner, int keyval, void* value, int& found) {
    get_attribute(owner, keyval, value, found, false);
  }
  static void erase(Owner& owner, int keyval) { owner.erase_attribute(keyval_for<Owner>(keyval)); }

  static void set_name(Owner& owner, std::string_view name) {
    owner.name = name.substr(0, std::min<std::size_t>(name.find_last_not_of(' ') + 1, MPI_MAX_OBJECT_NAME - 1));
  }

  static void get_name(In<Owner> owner, Pointer<char> name, int& length) {
    const std::string_view null_name = std::same_as<Owner, Communicator> ? "MPI_COMM_NULL"
                                       : std::same_as<Owner, Window>     ? "MPI_WIN_NULL"
                                                                         : "MPI_DATATYPE_NULL";
    length = write_text(owner.handle == null_handle<Owner>() ? null_name : resolve<Owner>(owner.handle).name, name,
                        MPI_MAX_OBJECT_NAME);
  }
};

namespace local {

inline constexpr auto& Comm_create_keyval = AttributeCalls<Communicator>::create_keyval;
inline constexpr auto& Comm_free_keyval = AttributeCalls<Communicator>::free_keyval;
inline constexpr auto& Comm_set_attr = AttributeCalls<Communicator>::set;
inline constexpr auto& Comm_get_attr = AttributeCalls<Communicator>::get;
inline constexpr auto& Comm_delete_attr = AttributeCalls<Communicator>::erase;
inline constexpr auto& Comm_set_name = AttributeCalls<Communicator>::set_name;
inline constexpr auto& Comm_get_name = AttributeCalls<Communicator>::get_name;

inline constexpr auto& Type_create_keyval = AttributeCalls<Datatype>::create_keyval;
inline constexpr auto& Type_free_keyval = AttributeCalls<Datatype>::free_keyval;
inline constexpr auto& Type_set_attr = AttributeCalls<Datatype>::set;
inline constexpr auto& Type_get_attr = AttributeCalls<Datatype>::get;
inline constexpr auto& Type_delete_attr = AttributeCalls<Datatype>::erase;
inline constexpr auto& Type_set_name = AttributeCalls<Datatype>::set_name;
inline constexpr auto& Type_get_name = AttributeCalls<Datatype>::get_name;

// MPI 1's names.
inline constexpr auto& Keyval_create = Comm_create_keyval;
inline constexpr auto& Keyval_free = Comm_free_keyval;
inline constexpr auto& Attr_put = Comm_set_attr;
inline constexpr auto& Attr_get = Comm_get_attr;
inline constexpr auto& Attr_delete = Comm_delete_attr;

}  // namespace local
}  // namespace tutti::rank
