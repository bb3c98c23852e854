#pragma once

#include <map>
#include <tuple>

#include "rank/calls/arguments.hpp"
#include "rank/objects/type_constructors.hpp"

namespace tutti::rank {

// Notes a constructor's arguments as MPI_Type_get_contents gives them back: in order, each in the list for its C type.
class Constructor {
 public:
  struct Array {
    Integers values;
    Count length;
  };

  // `large` says that it is the large-count form, whose 64-bit arguments are not addresses.
  template <class... Arguments>
  Constructor(int combiner, bool large, Arguments&&... arguments) : contents_{combiner}, large_(large) {
    (note(arguments), ...);
    for (const int portable : {MPI_COMBINER_DUP, MPI_COMBINER_CONTIGUOUS, MPI_COMBINER_VECTOR, MPI_COMBINER_INDEXED,
                               MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_SUBARRAY, MPI_COMBINER_DARRAY})
      contents_.counts_in_elements = contents_.counts_in_elements || combiner == portable;
  }

  void note(int value) { contents_.integers.push_back(value); }
  void note(Count value) { (large_ ? contents_.large_counts : contents_.addresses).push_back(value); }
  void note(Datatype& type) { contents_.types.emplace_back(&type); }
  void note(const Array& array) {
    for (const Count value : array.values.first(array.length))
      array.values.wide() ? note(value) : note(static_cast<int>(value));
  }

  const Ref<Datatype>& attach_to(const Ref<Datatype>& type) {
    type->contents = std::make_unique<Datatype::Contents>(std::move(contents_));
    return type;
  }

 private:
  Datatype::Contents contents_;
  bool large_;
};

template <class Number>
inline constexpr bool is_large = sizeof(Number) > sizeof(int);

// The four indexed constructors. `Lengths` is an array, or one length for all blocks.
template <int combiner, class Number, class Lengths>
void indexed_type(Number count, Lengths lengths, Integers displacements, Datatype& element, Handles<Datatype> result) {
  constexpr bool in_bytes = combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  Constructor constructor(combiner, is_large<Number>, count);
  std::vector<Datatype::Piece> pieces(to_size(non_negative(count, "count")));
  for (Count i = 0; i < count; ++i) {
    pieces[to_size(i)] = {checked_product(displacements[i], in_bytes ? 1 : element.extent()), 0, &element};
    if constexpr (std::integral<Lengths>) {
      pieces[to_size(i)].length = lengths;
    } else {
      pieces[to_size(i)].length = lengths[i];
    }
  }
  if constexpr (std::integral<Lengths>) {
    constructor.note(lengths);
  } else {
    constructor.note({lengths, count});
  }
  constructor.note({displacements, count});
  constructor.note(element);
  result.set(constructor.attach_to(make<Datatype>(std::move(pieces))));
}

template <int combiner>
inline constexpr auto indexed_call =
    [](auto count, auto lengths, Integers displacements, Datatype& element, Handles<Datatype> result) {
      indexed_type<combiner>(count, lengths, displacements, element, result);
    };

template <bool large>
void resize_call(Datatype& type, Bytes lower_bound, Bytes extent, Handles<Datatype> result) {
  result.set(Constructor(MPI_COMBINER_RESIZED, large, lower_bound, extent, type)
                 .attach_to(resized_type(type, lower_bound, extent)));
}

inline Ref<Datatype> array_in_order(std::vector<Selection> dimensions, int order, Datatype& element) {
  if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
    fail(Fault::argument, "the order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
  if (dimensions.empty()) fail(Fault::dimensions, "an array needs at least one dimension");
  if (order == MPI_ORDER_C) std::ranges::reverse(dimensions);
  return array_type(dimensions, element);
}

inline Selection distributed(Count size, Count distribution, Count block, Count process, Count processes) {
  const bool by_default = block == MPI_DISTRIBUTE_DFLT_DARG;
  const Count least_block =
      std::max<Count>((non_negative(size, "size", Fault::argument) + processes - 1) / processes, 1);
  if (distribution == MPI_DISTRIBUTE_CYCLIC)
    return Selection::block_cyclic(size, by_default ? 1 : block, process, processes);
  if (distribution == MPI_DISTRIBUTE_NONE) return Selection::block_cyclic(size, least_block, process, processes);
  if (distribution != MPI_DISTRIBUTE_BLOCK) fail(Fault::argument, "{} is not a distribution", distribution);
  if (!by_default && block < least_block)
    fail(Fault::argument, "{} blocks of {} do not cover {} elements", processes, block, size);
  return Selection::block_cyclic(size, by_default ? least_block : block, process, processes);
}

// The type of a Fortran kind. It counts as predefined: asking again gives the same handle.
template <class... Parameters>
Datatype* kind_type(int combiner, std::optional<MPI_Datatype> base, Parameters... parameters) {
  if (!base) fail(Fault::argument, "no Fortran kind has that precision and range");
  static std::map<std::tuple<int, Parameters...>, Datatype*> made;
  Datatype*& type = made[{combiner, parameters...}];
  if (!type)
    type = make_predefined(
        Constructor(combiner, false, parameters...).attach_to(contiguous_type(1, resolve<Datatype>(*base))));
  type->committed = true;
  type->scalar = resolve<Datatype>(*base).scalar;
  return type;
}

inline std::optional<MPI_Datatype> floating_kind(int precision, int range, std::array<MPI_Datatype, 3> kinds) {
  if (precision <= 6 && range <= 37) return kinds[0];
  if (precision <= 15 && range <= 307) return kinds[1];
  return precision <= 18 && range <= 4931 ? std::optional(kinds[2]) : std::nullopt;
}

namespace local {

template <class Number>
inline void Type_contiguous(Number count, Datatype& element, Handles<Datatype> result) {
  result.set(Constructor(MPI_COMBINER_CONTIGUOUS, is_large<Number>, count, element)
                 .attach_to(contiguous_type(count, element)));
}

template <class Number>
inline void Type_vector(Number count, Number length, Number stride, Datatype& element, Handles<Datatype> result) {
  const Ref<Datatype> type = strided_type(count, length, checked_product(stride, element.extent()), element);
  result.set(Constructor(MPI_COMBINER_VECTOR, is_large<Number>, count, length, stride, element).attach_to(type));
}

inline constexpr auto Type_create_hvector = []<class Number>(Number count, Number length, Bytes stride,
                                                             Datatype& element, Handles<Datatype> result) {
  const Ref<Datatype> type = strided_type(count, length, stride, element);
  result.set(Constructor(MPI_COMBINER_HVECTOR, is_large<Number>, count, length, stride, element).attach_to(type));
};

inline constexpr auto& Type_indexed = indexed_call<MPI_COMBINER_INDEXED>;
inline constexpr auto& Type_create_hindexed = indexed_call<MPI_COMBINER_HINDEXED>;
inline constexpr auto& Type_create_indexed_block = indexed_call<MPI_COMBINER_INDEXED_BLOCK>;
inline constexpr auto& Type_create_hindexed_block = indexed_call<MPI_COMBINER_HINDEXED_BLOCK>;
inline constexpr auto& Type_create_resized = resize_call<false>;
inline constexpr auto& Type_create_resized_c = resize_call<true>;

inline constexpr auto Type_create_struct = []<class Number>(Number count, Integers lengths, Integers displacements,
                                                            Handles<Datatype> types, Handles<Datatype> result) {
  using Array = Constructor::Array;
  Constructor constructor(MPI_COMBINER_STRUCT, is_large<Number>, count, Array{lengths, non_negative(count, "count")},
                          Array{displacements, count});
  std::vector<Datatype::Piece> pieces;
  for (Count i = 0; i < count; ++i) {
    constructor.note(types[i]);
    pieces.push_back({displacements[i], lengths[i], &types[i]});
  }
  const auto type = make<Datatype>(std::move(pieces));
  type->pad();
  result.set(constructor.attach_to(type));
};

inline void Type_create_subarray(int rank, Integers sizes, Integers lengths, Integers starts, int order,
                                 Datatype& element, Handles<Datatype> result) {
  using Array = Constructor::Array;
  Constructor constructor(MPI_COMBINER_SUBARRAY, sizes.wide(), rank, Array{sizes, rank}, Array{lengths, rank},
                          Array{starts, rank}, order, element);
  std::vector<Selection> dimensions(to_size(rank));
  for (int i = 0; i < rank; ++i) dimensions[to_size(i)] = Selection::range(sizes[i], starts[i], lengths[i]);
  result.set(constructor.attach_to(array_in_order(std::move(dimensions), order, element)));
}

inline void Type_create_darray(int processes, int process, int rank, Integers sizes, Integers distributions,
                               Integers blocks, Integers grid_sizes, int order, Datatype& element,
                               Handles<Datatype> result) {
  using Array = Constructor::Array;
  Constructor constructor(MPI_COMBINER_DARRAY, sizes.wide(), processes, process, rank, Array{sizes, rank},
                          Array{distributions, rank}, Array{blocks, rank}, Array{grid_sizes, rank}, order, element);
  Grid grid;
  for (const int size : grid_sizes.first<int>(rank)) grid.dimensions.push_back({size, false});
  if (grid.size(processes) != processes)
    fail(Fault::argument, "the process grid does not have {} processes", processes);
  const std::vector<int> place = grid.coordinates_of(rank_below(processes, process, "rank"));
  std::vector<Selection> dimensions(to_size(rank));
  for (int i = 0; i < rank; ++i) {
    dimensions[to_size(i)] = distributed(sizes[i], distributions[i], blocks[i], place[to_size(i)], grid_sizes[i]);
  }
  result.set(constructor.attach_to(array_in_order(std::move(dimensions), order, element)));
}

inline void Type_dup(Datatype& original, Handles<Datatype> result) {
  result.clear();
  const Ref<Datatype> copy = Constructor(MPI_COMBINER_DUP, false, original).attach_to(contiguous_type(1, original));
  copy->committed = original.committed;
  copy->inherit_attributes(original);
  result.set(copy);
}

inline void Type_create_f90_integer(int range, Handles<Datatype> result) {
  const MPI_Datatype base = range <= 2   ? MPI_INTEGER1
                            : range <= 4 ? MPI_INTEGER2
                            : range <= 9 ? MPI_INTEGER4
                                         : MPI_INTEGER8;
  result.set(kind_type(MPI_COMBINER_F90_INTEGER, range <= 18 ? std::optional(base) : std::nullopt, range));
}

inline void Type_create_f90_real(int precision, int range, Handles<Datatype> result) {
  const auto base = floating_kind(precision, range, {MPI_REAL4, MPI_REAL8, MPI_LONG_DOUBLE});
  result.set(kind_type(MPI_COMBINER_F90_REAL, base, precision, range));
}

inline void Type_create_f90_complex(int precision, int range, Handles<Datatype> result) {
  const auto base = floating_kind(precision, range, {MPI_COMPLEX8, MPI_COMPLEX16, MPI_C_LONG_DOUBLE_COMPLEX});
  result.set(kind_type(MPI_COMBINER_F90_COMPLEX, base, precision, range));
}

inline void Type_commit(Handles<Datatype> type) { type[0].committed = true; }

inline void Type_free(Handles<Datatype> handle) {
  Datatype& type = handle[0];
  if (type.predefined) fail(Fault::type, "a predefined datatype cannot be freed");
  if (type.holders == 1) type.erase_attributes();
  handle.free();
}

// MPI 1's names.
inline constexpr auto& Type_hvector = Type_create_hvector;
inline constexpr auto& Type_hindexed = Type_create_hindexed;
inline constexpr auto& Type_struct = Type_create_struct;

}  // namespace local
}  // namespace tutti::rank
