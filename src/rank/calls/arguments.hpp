#pragma once

#include <algorithm>
#include <climits>
#include <concepts>
#include <string_view>

#include "rank/calls/handles.hpp"
#include "rank/objects/integers.hpp"

// The bodies in this folder use only the standard's names from mpi.h. An entry point wraps each argument in one of the
// classes below, which becomes whatever the body asks for: a reference is checked, and a pointer may be null.
namespace tutti::rank {

// A handle passed by value.
template <class T>
struct In {
  Handle<T> handle;

  operator T&() const { return resolve<T>(handle); }
  operator T*() const { return find<T>(handle); }
};

template <class T>
class Pointer {
 public:
  Pointer(T* pointer, const char* name) : pointer_(pointer), name_(name) {}

  T* get() const { return pointer_; }
  T& operator[](Count index) const {
    if (!pointer_) fail(Fault::argument, "{} is a null pointer", name_);
    return pointer_[index];
  }

  operator T&() const { return (*this)[0]; }
  operator Integers() const requires std::integral<T> { return {pointer_, name_}; }
  operator std::string_view() const requires std::same_as<T, const char> { return &(*this)[0]; }

 private:
  T* pointer_;
  const char* name_;
};

// A pointer to a handle, or an array of them.
template <class T>
class Handles {
 public:
  Handles(const Handle<T>* handles, const char* name) : handles_(const_cast<Handle<T>*>(handles), name) {}

  bool is_null(Count index = 0) const { return handles_[index] == null_handle<T>(); }
  T& operator[](Count index) const { return resolve<T>(handles_[index]); }
  void set(const Ref<T>& object, Count index = 0) const {
    Handle<T>& handle = handles_[index];
    handle = hand_out(object.get());
  }
  // Gives a handle again that the program holds already.
  void lend(T& object) const { handles_[0] = handle_of(object); }
  // For a constructor to call first: if it then fails, the program is left with the null handle.
  void clear() const { set(nullptr); }
  void free(Count index = 0) const { take_back<T>(handles_[index]); }

  operator Datatypes() const requires std::same_as<T, Datatype> {
    return {handles_.get(), [](const void* handles, Count index) {
              return handles ? find<Datatype>(static_cast<const Handle<T>*>(handles)[index]) : nullptr;
            }};
  }

 private:
  Pointer<Handle<T>> handles_;
};

// A result that is an int in one form of a call, and an MPI_Count in another.
class CountOut {
 public:
  CountOut(Pointer<int> narrow) : narrow_(&narrow[0]) {}
  CountOut(Pointer<long> wide) : wide_(&wide[0]) {}
  CountOut(Pointer<long long> wide) : wide_(reinterpret_cast<Count*>(&wide[0])) {}  // as some ABIs spell MPI_Count

  Count get() const { return wide_ ? *wide_ : *narrow_; }
  // MPI_UNDEFINED if there is none, or it does not fit.
  void set(std::optional<Count> value) const {
    if (wide_) {
      *wide_ = value.value_or(MPI_UNDEFINED);
    } else {
      *narrow_ = value && *value <= INT_MAX ? static_cast<int>(*value) : MPI_UNDEFINED;
    }
  }

 private:
  int* narrow_ = nullptr;
  Count* wide_ = nullptr;
};

inline Rank to_rank(int rank) {
  if (rank == MPI_PROC_NULL) return no_process;
  if (rank == MPI_ANY_SOURCE) return any_process;
  if (rank == MPI_ROOT) return this_process;
  return is_symbolic(rank) ? this_process + 1 : rank;  // as invalid as it was
}

inline int from_rank(Rank rank) {
  return rank == no_process ? MPI_PROC_NULL : rank == any_process ? MPI_ANY_SOURCE : rank;
}

inline int checked_tag(int tag) { return rank_below(Count{largest_tag} + 1, tag, "tag", Fault::tag); }

inline void write_status(Pointer<MPI_Status> statuses, const Status& status, Count index = 0) {
  if (statuses.get() == MPI_STATUS_IGNORE) return;
  MPI_Status& out = statuses[index];
  out.MPI_SOURCE = from_rank(status.source);
  out.MPI_TAG = status.tag == client::any_tag ? MPI_ANY_TAG : status.tag;
  set_hidden_fields(out, status.bytes, status.cancelled);
}

// Cuts the text to fit `capacity` with its terminator, and returns the length written.
inline int write_text(std::string_view text, Pointer<char> into, int capacity) {
  const std::size_t length = text.copy(&into[0], to_size(capacity - 1));
  into.get()[length] = '\0';
  return static_cast<int>(length);
}

// As much as there is room for.
inline void write_array(std::span<const int> values, Pointer<int> into, Count room) {
  for (Count i = 0; i < std::min(std::ssize(values), room); ++i) into[i] = values[to_size(i)];
}

}  // namespace tutti::rank
