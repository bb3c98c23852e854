#pragma once

#include "rank/objects/representation.hpp"

namespace tutti::rank {

// The part of a file that a rank sees: the file type, repeated from the displacement on. A position counts elementary
// types of that data, and an offset counts bytes from the start of the file.
class FileView {
 public:
  // Checks the arguments.
  FileView(Bytes displacement, Datatype& elementary_type, Datatype& file_type, Representation representation);

  Bytes displacement() const { return displacement_; }
  Datatype& elementary_type() const { return *elementary_type_; }
  Datatype& file_type() const { return *file_type_; }
  const Representation& representation() const { return representation_; }

  // How many positions so many stored bytes cover. Throws unless that is whole.
  Count positions_in(Bytes stored) const;
  Bytes offset_of(Count position) const;
  // The first position at or after the end of a file of that size.
  Count end_position(Bytes file_size) const;

  // Calls visit(offset, length) for the runs that hold `bytes` from the position on, until it returns false.
  void for_each_run(Count position, Bytes bytes, const std::function<bool(Bytes, Bytes)>& visit) const;

 private:
  struct Run {
    Bytes data_before;  // in the file type
    Bytes offset;
    Bytes length;
  };

  // The run that holds a byte of the view's data, from that byte on.
  Run run_from(Bytes data) const;

  Bytes displacement_;
  Ref<Datatype> elementary_type_, file_type_;
  Representation representation_;

  // As stored
  Bytes position_bytes_;
  Bytes tile_bytes_, tile_extent_;  // of the file type
  std::vector<Run> runs_;
};

}  // namespace tutti::rank
