#include "rank/objects/type_constructors.hpp"

#include <algorithm>

namespace tutti::rank {

Ref<Datatype> strided_type(Count blocks, Count length, Bytes stride, Datatype& element) {
  non_negative(length, "count");
  return make<Datatype>(std::vector<Datatype::Piece>{{0, length, &element, blocks, stride}});
}

Ref<Datatype> resized_type(Datatype& type, Bytes lower_bound, Bytes extent) {
  Ref<Datatype> resized = contiguous_type(1, type);
  resized->set_lower_bound(lower_bound);
  resized->set_upper_bound(checked_sum(lower_bound, extent));
  return resized;
}

Selection Selection::range(Count size, Count start, Count length) {
  if (size < 0 || start < 0 || length < 0 || length > size - start) {
    fail(Fault::argument, "{} elements from index {} do not lie in a dimension of {}", length, start, size);
  }
  return {size, start, start + length, length, std::max<Count>(length, 1)};
}

Selection Selection::block_cyclic(Count size, Count length, Count process, Count processes) {
  if (length < 1) fail(Fault::argument, "the block size of a distribution is {}, and must be positive", length);
  const Count period = checked_product(processes, length);
  return {size, std::min(process * length, size), size, length, period};
}

Ref<Datatype> array_type(std::span<const Selection> dimensions, Datatype& element) {
  Ref<Datatype> type = &element;
  for (const auto& [size, start, end, length, period] : dimensions) {
    const Bytes step = type->extent();
    const Bytes extent = checked_product(size, step);
    const Count whole_periods = (end - start) / period;
    const Count last_start = start + whole_periods * period;
    type = make<Datatype>(std::vector<Datatype::Piece>{
        {start * step, length, type, whole_periods, checked_product(period, step)},
        {last_start * step, std::min(length, end - last_start), type},
    });
    type->set_lower_bound(0);
    type->set_upper_bound(extent);
  }
  return type;
}

}  // namespace tutti::rank
