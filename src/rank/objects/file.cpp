#include "rank/objects/file.hpp"

#include <fcntl.h>

#include <array>
#include <cstdlib>

#include "rank/objects/collectives.hpp"

namespace tutti::rank {
namespace {

void check_mode(const File::Mode& mode) {
  if (!mode.reads && !mode.writes)
    fail(Fault::access_mode, "the mode needs just one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
  if (!mode.writes && (mode.creates || mode.is_exclusive))
    fail(Fault::access_mode, "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  if (mode.reads && mode.writes && mode.is_sequential)
    fail(Fault::access_mode, "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL");
}

void await_storage_of(client::Context file) {
  client::use_storage(file, {.action = protocol::StorageFields::Action::metadata});
}

}  // namespace

void File::remove(std::string_view name) {
  const DiskFile file(name);
  await_storage_of(client::Context::world);
  check_file_error(file.remove(), "delete", file.path());
}

File::File(Communicator& communicator, std::string_view name, Mode mode, Datatype& byte, const Info* hints)
    : communicator_(communicator.duplicate()), disk_(name), mode_(mode), view_(0, byte, byte, {"native"}) {
  communicator_->error_handler = nullptr;
  hints_.set("filename", name.substr(0, Info::longest_portable_value));
  add_hints(hints);
  require_same(mode.bits, "access mode");
  check_mode(mode);
  open();
}

void File::open() {
  const int flags = !mode_.writes ? O_RDONLY : mode_.reads ? O_RDWR : O_WRONLY;
  const std::string octal(hints_.value_of("file_perm").value_or(""));
  const auto hinted = static_cast<unsigned>(std::strtoul(octal.c_str(), nullptr, 8));
  const unsigned permissions = hinted != 0 ? hinted : 0666;
  if (mode_.creates)
    on_first_rank("open", [&] { return disk_.open(flags | O_CREAT | (mode_.is_exclusive ? O_EXCL : 0), permissions); });

  await_storage();
  const int error = mode_.creates && communicator_->rank() == 0 ? 0 : disk_.open(flags, 0);
  std::array<Count, 2> outcome = {error, error == 0 && mode_.appends ? disk_.size() : 0};
  reduce_internally(*communicator_, Collective::allreduce, Operator::max, outcome);
  check_file_error(static_cast<int>(outcome[0]), "open", disk_.path());
  position_ = epoch_start_ = outcome[1];
}

void File::close() {
  await_storage();
  std::array<Count, 1> error = {disk_.close()};
  reduce_internally(*communicator_, Collective::allreduce, Operator::max, error);
  if (mode_.deletes_on_close) on_first_rank("delete", [this] { return disk_.remove(); });
  check_file_error(static_cast<int>(error[0]), "close", disk_.path());
}

void File::await_storage() { await_storage_of(communicator_->context()); }
void File::synchronise() { context_id_allreduce(*communicator_)->run(); }

void File::require_same(Count value, const char* what) {
  std::array<Count, 2> extremes = {value, ~value};
  reduce_internally(*communicator_, Collective::allreduce, Operator::max, extremes);
  if (extremes[0] != ~extremes[1]) fail(Fault::not_same, "the ranks do not all give the same {}", what);
}

void File::on_first_rank(const char* action, const std::function<int()>& system_call) {
  int error = 0;
  if (communicator_->rank() == 0) {
    await_storage();
    error = system_call();
  }
  broadcast_internally(*communicator_, {&error, sizeof error}, 0);
  check_file_error(error, action, disk_.path());
}

void File::require_writable() const {
  if (!mode_.writes) fail(Fault::read_only, "'{}' was opened with MPI_MODE_RDONLY", disk_.path());
}

void File::require_random_access() const {
  if (mode_.is_sequential) fail(Fault::unsupported, "'{}' was opened with MPI_MODE_SEQUENTIAL", disk_.path());
}

void File::resize(Bytes size) {
  require_same(non_negative(size, "size", Fault::argument), "size");
  require_writable();
  require_random_access();
  on_first_rank("resize", [&] { return disk_.resize(size); });
}

void File::allocate(Bytes size) {
  require_same(non_negative(size, "size", Fault::argument), "size");
  require_writable();
  require_random_access();
  on_first_rank("allocate space for", [&] { return disk_.allocate(size); });
}

void File::set_atomic(bool is_atomic) {
  require_same(is_atomic ? 1 : 0, "flag");
  is_atomic_ = is_atomic;
}

void File::set_view(FileView view) {
  synchronise();
  view_ = std::move(view);
  position_ = 0;
  set_shared(0);
}

void File::add_hints(const Info* hints) {
  if (hints == nullptr) return;
  for (const char* key : {"access_style", "cb_block_size", "cb_buffer_size", "cb_nodes", "chunked", "chunked_item",
                          "chunked_size", "collective_buffering", "file_perm", "io_node_list", "nb_proc",
                          "num_io_nodes", "striping_factor", "striping_unit"}) {
    if (const auto value = hints->value_of(key)) hints_.set(key, *value);
  }
}

Ref<Info> File::hints() const {
  auto copy = make<Info>();
  copy->hints = hints_.hints;
  return copy;
}

Bytes File::size() {
  await_storage();
  return disk_.size();
}

void File::flush() {
  await_storage();
  disk_.flush();
}

Count File::position() const {
  require_random_access();
  return position_;
}

Count File::sought(Count distance, Origin origin, Count current) {
  const Count from = origin == Origin::start ? 0 : origin == Origin::current ? current : view_.end_position(size());
  return checked_sum(from, distance);
}

void File::seek(Count distance, Origin origin) {
  position_ = non_negative(sought(distance, origin, position()), "new position", Fault::argument);
}

Count File::shared_position() { return advance_shared(0); }

void File::set_shared(Count position) {
  ++epoch_;
  epoch_start_ = position;
}

void File::seek_shared(Count distance, Origin origin) {
  require_random_access();
  require_same(distance, "offset");
  Count target = 0;
  if (communicator_->rank() == 0) target = sought(distance, origin, origin == Origin::current ? shared_position() : 0);
  broadcast_internally(*communicator_, {&target, sizeof target}, 0);
  set_shared(non_negative(target, "new position", Fault::argument));
}

Bytes File::common_offset() { return view_.offset_of(advance_shared_in_rank_order(0)); }

// Both return the position from which this rank's share starts.

Count File::advance_shared(Count positions) {
  const protocol::StorageFields turn{protocol::StorageFields::Action::take_turn, positions, epoch_};
  return epoch_start_ + client::use_storage(communicator_->context(), turn);
}

Count File::advance_shared_in_rank_order(Count positions) {
  std::array<Count, 1> up_to_here = {positions};
  reduce_internally(*communicator_, Collective::scan, Operator::sum, up_to_here);
  const Rank last = communicator_->size() - 1;
  Count start = communicator_->rank() == last ? advance_shared(up_to_here[0]) : 0;
  broadcast_internally(*communicator_, {&start, sizeof start}, last);
  return start + up_to_here[0] - positions;
}

}  // namespace tutti::rank
