#include "platform/simgrid/element.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/text.hpp"
#include "support/units.hpp"

namespace tutti::inline platform {
namespace {

bool same_xml_name(const char* given, std::string_view known) {
  return absl::EqualsIgnoreCase(given, {known.data(), known.size()});
}

}  // namespace

XmlFile::XmlFile(std::string_view text, std::string name) : name_(std::move(name)) {
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) {
    line_ends_.push_back(static_cast<std::ptrdiff_t>(end));
  }
  const pugi::xml_parse_result result =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) {
    throw InputError(name_, line_at(result.offset), "malformed XML: " + lower_trimmed(result.description()));
  }
  if (const std::vector<Element> roots = Element(*this, document_).children(); roots.size() > 1) {
    roots[1].fail("a file has one outermost tag");
  }
}

std::size_t XmlFile::line_at(std::ptrdiff_t offset) const {
  return to_size(std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin()) + 1;
}

std::string Element::tag() const {
  static const std::map<std::string, std::string> renamed = {
      {"as", "zone"}, {"asroute", "zoneroute"}, {"bypassasroute", "bypasszoneroute"}};
  const std::string name = lower_trimmed(node_.name());
  const auto present = renamed.find(name);
  return present == renamed.end() ? name : present->second;
}

std::vector<Element> Element::children() const {
  std::vector<Element> elements;
  for (const pugi::xml_node child : node_.children()) {
    // Stray text is usually a tag that has lost its '<'.
    if (child.type() != pugi::node_element) fail(fmt::format("unexpected text '{:.40}'", trimmed(child.value())));
    elements.emplace_back(*file_, child);
  }
  return elements;
}

std::string Element::origin() const {
  return fmt::format("{}:{}", file_->name(), file_->line_at(node_.offset_debug()));
}

void Element::fail(std::string_view message) const {
  throw XmlError(fmt::format("{}: <{:.80}>: {}", origin(), node_.name(), message));
}

pugi::xml_attribute Element::find(std::string_view attribute) const {
  return node_.find_attribute([&](pugi::xml_attribute given) { return same_xml_name(given.name(), attribute); });
}

void Element::allow(std::initializer_list<std::string_view> attributes) const {
  for (const pugi::xml_attribute given : node_.attributes()) {
    if (std::ranges::none_of(attributes, [&](std::string_view known) { return same_xml_name(given.name(), known); })) {
      fail(unknown_name("attribute", given.name(), {attributes.begin(), attributes.end()}));
    }
    if (find(given.name()) != given) fail(fmt::format("the attribute '{}' is given twice", given.name()));
  }
}

bool Element::has(std::string_view attribute) const { return !text(attribute, "").empty(); }

std::string Element::text(std::string_view attribute) const {
  const pugi::xml_attribute given = find(attribute);
  if (!given) fail(fmt::format("the attribute '{}' is missing", attribute));
  return trimmed(given.value());
}

std::string Element::text(std::string_view attribute, std::string_view otherwise) const {
  const std::string given = trimmed(find(attribute).value());
  return given.empty() ? std::string(otherwise) : given;
}

std::string Element::word(std::string_view attribute, const std::vector<std::string>& words) const {
  std::string given = absl::AsciiStrToUpper(text(attribute, words.front()));
  if (std::ranges::count(words, given) == 0) fail(unknown_name(attribute, given, words));
  return given;
}

}  // namespace tutti::inline platform
