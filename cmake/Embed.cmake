# Run by tutti_embed(): writes FILES into OUTPUT as string literals. They carry their length, since a compiler
# refuses to count that of a large file.
set(entries "")
foreach(file IN LISTS FILES)
  get_filename_component(name ${file} NAME_WLE)
  file(READ ${file} text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"support/embedded.hpp\"
namespace tutti::inline ${FOLDER} {
std::span<const EmbeddedFile> ${FUNCTION}() {
  using namespace std::string_view_literals;
  static constexpr EmbeddedFile files[] = {\n${entries}  };
  return files;
}
}
")
