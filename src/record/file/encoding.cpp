#include "record/file/encoding.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "support/error.hpp"

namespace tutti::record {
namespace {

using protozero::pbf_tag_type;
using protozero::pbf_wire_type;
using Texts = std::multimap<std::string, std::string>;

template <typename T, typename Message>
concept Is = std::same_as<std::remove_const_t<T>, Message>;

// The schema: each message's fields, by ascending number. A number is never given another meaning.

void fields(Is<Record> auto& record, auto& field) {
  field(1, record.verb);
  field(2, record.origin);
  field(3, record.continues_call);
  field(4, record.work);
  field(5, record.polled);
  field(6, record.operation);
  field(7, record.operations);
  field(8, record.context);
  field(9, record.rank);
  field(10, record.peer);
  field(11, record.tag);
  field(12, record.bytes);
  field(13, record.count);
  field(14, record.mode);
  field(15, record.is_blocking);
  field(16, record.slept);
  field(17, record.claims);
  field(18, record.is_cancelled);
  field(19, record.is_one_by_one);
  field(20, record.lateness);
  field(21, record.collective);
  field(22, record.root);
  field(23, record.element_bytes);
  field(24, record.output_bytes);
  field(25, record.op);
  field(26, record.scalar);
  field(27, record.in_place);
  field(28, record.commutative);
  field(29, record.builtin_operation);
  field(30, record.is_internal);
  field(31, record.returns_errors);
  field(32, record.send_counts);
  field(33, record.receive_counts);
  field(34, record.members);
  field(35, record.original);
  field(36, record.colour);
  field(37, record.key);
  field(38, record.work_per_element);
  field(39, record.storage_action);
  field(40, record.update);
  field(41, record.fetches);
  field(42, record.is_exclusive);
  field(43, record.releases);
  field(44, record.applications);
  field(45, record.thread);
  field(46, record.thread_event);
  field(47, record.own_work);
  field(48, record.lets_others_go_on);
}

void fields(Is<Outcome> auto& outcome, auto& field) {
  field(1, outcome.operation);
  field(2, outcome.is_cancelled);
  field(3, outcome.peer);
  field(4, outcome.tag);
  field(5, outcome.work_per_element);
}

void fields(Is<Origin> auto& origin, auto& field) {
  field(1, origin.call);
  field(2, origin.site);
}

void fields(Is<std::pair<std::string, std::string>> auto& entry, auto& field) {
  field(1, entry.first);
  field(2, entry.second);
}

void fields(Is<Setting> auto& setting, auto& field) {
  field(1, setting.program);
  field(2, setting.work_unit);
  field(3, setting.options);
  field(4, setting.environment);
  field(5, setting.cluster_files);
  field(6, setting.selector_files);
  field(7, setting.nodes);
  field(8, setting.seconds);
  field(9, setting.spawned);
}

void fields(Is<Extent> auto& extent, auto& field) {
  field(1, extent.offset);
  field(2, extent.length);
}

void fields(Is<Chunk> auto& chunk, auto& field) {
  field(1, chunk.records);
  field(2, chunk.outcomes);
}

void fields(Is<Directory> auto& directory, auto& field) {
  field(1, directory.chunks);
  field(2, directory.origins);
  field(3, directory.outcomes);
}

void fields(Is<RankPart> auto& part, auto& field) {
  field(1, part.base);
  field(2, part.directory);
}

void fields(Is<Contents> auto& contents, auto& field) {
  field(1, contents.setting);
  field(2, contents.ranks);
}

template <typename T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;

template <Whole T>
std::uint64_t to_varint(T value) {
  if constexpr (std::is_signed_v<T>) return protozero::encode_zigzag64(value);
  return static_cast<std::uint64_t>(value);
}

template <Whole T>
T from_varint(std::uint64_t bits) {
  auto value = static_cast<T>(bits);
  if constexpr (std::is_signed_v<T>) value = static_cast<T>(protozero::decode_zigzag64(bits));
  if (to_varint(value) != bits) throw InputError("a number is too large for its field");
  return value;
}

// Leaves out what is zero or empty.
class FieldWriter {
 public:
  explicit FieldWriter(std::string& bytes) : writer_(bytes) {}

  template <typename T>
  void operator()(pbf_tag_type number, const T& value) {
    if constexpr (Whole<T>) {
      if (value != T{}) writer_.add_uint64(number, to_varint(value));
    } else if constexpr (std::same_as<T, double>) {
      if (value != 0) writer_.add_double(number, value);
    } else if constexpr (std::same_as<T, std::string>) {
      if (!value.empty()) writer_.add_string(number, value);
    } else if constexpr (std::same_as<T, Texts>) {
      for (const auto& entry : value) (*this)(number, std::pair<std::string, std::string>(entry));
    } else {
      writer_.add_message(number, encode(value));
    }
  }

  template <typename T>
  void operator()(pbf_tag_type number, const std::vector<T>& list) {
    if (list.empty()) return;
    if constexpr (Whole<T>) {
      protozero::packed_field_uint64 packed(writer_, number);
      for (const T value : list) packed.add_element(to_varint(value));
    } else {
      for (const T& value : list) (*this)(number, value);
    }
  }

 private:
  protozero::pbf_writer writer_;
};

// Sets every field, so a message can be used again.
class FieldReader {
 public:
  static void read(std::string_view bytes, auto& message) {
    FieldReader reader(bytes);
    fields(message, reader);
    if (reader.next_ != 0) throw InputError("it has a field that this release does not know");
  }

  template <typename T>
  void operator()(pbf_tag_type number, T& value) {
    if constexpr (std::same_as<T, Texts>) {
      std::vector<std::pair<std::string, std::string>> entries;
      (*this)(number, entries);
      value = {entries.begin(), entries.end()};
    } else if (next_ == number) {
      take(value);
    } else {
      value = {};
    }
  }

  template <typename T>
  void operator()(pbf_tag_type number, std::vector<T>& list) {
    list.clear();
    while (next_ == number) {
      if constexpr (Whole<T>) {
        for (const std::uint64_t bits : expect(pbf_wire_type::length_delimited).get_packed_uint64())
          list.push_back(from_varint<T>(bits));
        advance();
      } else {
        take(list.emplace_back());
      }
    }
  }

 private:
  explicit FieldReader(std::string_view bytes) : reader_(bytes.data(), bytes.size()) { advance(); }

  void advance() { next_ = reader_.next() ? reader_.tag() : 0; }

  protozero::pbf_reader& expect(pbf_wire_type type) {
    if (!reader_.has_wire_type(type)) throw InputError("a field has the wrong type");
    return reader_;
  }

  template <typename T>
  void take(T& value) {
    if constexpr (Whole<T>) {
      value = from_varint<T>(expect(pbf_wire_type::varint).get_uint64());
    } else if constexpr (std::same_as<T, double>) {
      value = expect(pbf_wire_type::fixed64).get_double();
    } else if constexpr (std::same_as<T, std::string>) {
      value = expect(pbf_wire_type::length_delimited).get_string();
    } else {
      const protozero::data_view view = expect(pbf_wire_type::length_delimited).get_view();
      read({view.data(), view.size()}, value);
    }
    advance();
  }

  protozero::pbf_reader reader_;
  pbf_tag_type next_ = 0;
};

[[noreturn]] void refuse_encoding() { throw InputError("a block is not well formed"); }

}  // namespace

template <typename Block>
std::string encode(const Block& block) {
  std::string bytes;
  FieldWriter writer(bytes);
  fields(block, writer);
  return bytes;
}

template <typename Block>
Block decode(std::string_view bytes) try {
  Block block;
  FieldReader::read(bytes, block);
  return block;
} catch (const protozero::exception&) {
  refuse_encoding();
}

template std::string encode(const Chunk&);
template std::string encode(const Directory&);
template std::string encode(const Contents&);
template Chunk decode(std::string_view);
template Directory decode(std::string_view);
template Contents decode(std::string_view);

// Each record follows its length.
void append_record(std::string& records, const Record& record) {
  thread_local std::string bytes;
  bytes.clear();
  FieldWriter writer(bytes);
  fields(record, writer);
  protozero::add_varint_to_buffer(&records, bytes.size());
  records += bytes;
}

void take_record(std::string_view& records, Record& record) try {
  const char* start = records.data();
  const std::uint64_t length = protozero::decode_varint(&start, records.data() + records.size());
  records.remove_prefix(to_size(start - records.data()));
  if (length > records.size()) refuse_encoding();
  FieldReader::read(records.substr(0, length), record);
  records.remove_prefix(length);
} catch (const protozero::exception&) {
  refuse_encoding();
}

}  // namespace tutti::record
