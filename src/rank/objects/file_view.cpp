#include "rank/objects/file_view.hpp"

#include <algorithm>
#include <limits>

namespace tutti::rank {

FileView::FileView(Bytes displacement, Datatype& elementary_type, Datatype& file_type, Representation representation)
    : displacement_(non_negative(displacement, "displacement", Fault::argument)),
      elementary_type_(&elementary_type),
      file_type_(&file_type),
      representation_(std::move(representation)),
      position_bytes_(std::max<Bytes>(representation_.in_file(elementary_type)->size(), 1)) {
  if (!elementary_type.committed || !file_type.committed)
    fail(Fault::type, "the datatype has not been committed: call MPI_Type_commit first");
  const Ref<Datatype> tile = representation_.in_file(file_type);
  tile_bytes_ = tile->size();
  tile_extent_ = tile->extent();
  if (tile_bytes_ % position_bytes_ != 0) fail(Fault::argument, "the file type is not made of elementary types");
  if (tile_extent_ < 0) fail(Fault::input_output, "the extent of the file type is negative");
  tile->visit_runs([this](Bytes offset, Bytes length) {
    const Run last = runs_.empty() ? Run{} : runs_.back();
    if (offset < last.offset) fail(Fault::input_output, "the file type has a negative or decreasing displacement");
    if (!runs_.empty() && offset == last.offset + last.length) {
      runs_.back().length += length;
    } else {
      runs_.push_back({last.data_before + last.length, offset, length});
    }
  });
  // Tiles that touch make one endless run.
  if (runs_.size() == 1 && tile_bytes_ == tile_extent_)
    runs_[0].length = tile_bytes_ = std::numeric_limits<Bytes>::max();
}

Count FileView::positions_in(Bytes stored) const {
  if (stored % position_bytes_ != 0) {
    fail(Fault::input_output, "{} bytes are not a whole number of the view's elementary type, which has {}", stored,
         position_bytes_);
  }
  return stored / position_bytes_;
}

FileView::Run FileView::run_from(Bytes data) const {
  const Bytes within = data % tile_bytes_;
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, within, {}, &Run::data_before));
  const Bytes skipped = within - run.data_before;
  const Bytes tile = checked_sum(displacement_, checked_product(data / tile_bytes_, tile_extent_));
  return {within, checked_sum(tile, checked_sum(run.offset, skipped)), run.length - skipped};
}

Bytes FileView::offset_of(Count position) const {
  return runs_.empty() ? displacement_ : run_from(checked_product(position, position_bytes_)).offset;
}

Count FileView::end_position(Bytes file_size) const {
  if (runs_.empty()) return 0;
  Count low = 0, high = 1;
  while (high < file_size && offset_of(high) < file_size) high *= 2;
  while (low < high) {
    const Count middle = low + (high - low) / 2;
    if (offset_of(middle) < file_size) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void FileView::for_each_run(Count position, Bytes bytes, const std::function<bool(Bytes, Bytes)>& visit) const {
  if (runs_.empty()) return;
  Bytes data = checked_product(position, position_bytes_);
  for (const Bytes end = checked_sum(data, bytes); data < end;) {
    const Run run = run_from(data);
    const Bytes length = std::min(run.length, end - data);
    if (!visit(run.offset, length)) return;
    data += length;
  }
}

}  // namespace tutti::rank
