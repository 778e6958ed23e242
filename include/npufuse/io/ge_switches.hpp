// GE's fusion switch file, in its JSON form and in the older form of one `PassName:on` or `PassName:off` a line.
//
//   const auto switches = io::parse_fusion_switches(R"({"Switch": {"GraphFusion": {"ALL": "off", "MyPass": "on"}}})");
//   if (switches && switches->enabled("MyPass")) run();
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/io/detail/ge/text_parser.hpp>
#include <npufuse/io/ge_switch_table.hpp>

namespace npufuse::detail {

inline std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

inline result<> set_switch(io::fusion_switches& switches, std::string_view name, std::string_view state) {
  if (state != "on" && state != "off") {
    return error{"the switch " + detail::quoted(name) + " should be \"on\" or \"off\", not " + detail::quoted(state)};
  }
  if (name == "ALL") {
    switches.all = state == "on";
  } else {
    switches.passes.insert_or_assign(std::string(name), state == "on");
  }
  return {};
}

inline result<io::fusion_switches> parse_switch_lines(std::string_view text) {
  io::fusion_switches switches;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = without_blanks(text.substr(0, std::min(end, text.substr(0, end).find('#'))));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    if (line.empty()) continue;
    const std::size_t colon = line.find(':');
    const result<> set =
        colon == std::string_view::npos || colon == 0
            ? error{"expected PassName:on or PassName:off, but found " + detail::quoted(line.substr(0, 80))}
            : set_switch(switches, without_blanks(line.substr(0, colon)), without_blanks(line.substr(colon + 1)));
    if (!set) return error{"line " + std::to_string(number) + ": " + set.error().message};
  }
  return switches;
}

/// Warns of the first unexpected key in `holder`. Switches under a misspelt or misplaced section would otherwise be
/// ignored in silence.
inline void warn_of_sections(const nlohmann::json& holder, std::string_view wanted, io::fusion_switches& switches) {
  const bool is_top = wanted == "Switch";
  for (auto entry = holder.begin(); entry != holder.end(); ++entry) {
    if (entry.key() == wanted || (!is_top && entry.key() == "UBFusion")) continue;
    switches.warnings.push_back(detail::quoted(std::string_view(entry.key()).substr(0, 80)) +
                                R"( is passed over; switches belong in {"Switch": {"GraphFusion": {...}}})");
    return;
  }
}

inline result<io::fusion_switches> parse_switch_json(std::string_view text) {
  nlohmann::json root;
  try {
    root =
        nlohmann::json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& failure) {
    const std::string_view message = failure.what();  // starts with the exception's id in brackets
    return error{"invalid JSON: " + printable(message.substr(message.find(' ') + 1, 300))};
  }
  io::fusion_switches switches;
  const nlohmann::json* section = &root;
  if (!root.is_object()) return error{"the file should hold a JSON object"};
  for (const char* const key : {"Switch", "GraphFusion"}) {
    const auto found = section->find(key);
    if (section != &root || found == section->end()) warn_of_sections(*section, key, switches);
    if (found == section->end() || found->is_null()) return switches;
    if (!found->is_object()) return error{detail::quoted(key) + " should be a JSON object"};
    section = &*found;
  }
  for (auto entry = section->begin(); entry != section->end(); ++entry) {
    if (!entry->is_string()) {
      return error{"the switch " + detail::quoted(entry.key()) + " should be \"on\" or \"off\", not a JSON " +
                   entry->type_name()};
    }
    if (const auto set = set_switch(switches, entry.key(), entry->get_ref<const std::string&>()); !set)
      return set.error();
  }
  return switches;
}

}  // namespace npufuse::detail

namespace npufuse::io {

/// Names and values are case-sensitive, and any value but `on` and `off` is an error. `UBFusion` and other sections are
/// passed over, with a warning if they may be a mistake. Of two entries for one name, the later holds.
inline result<fusion_switches> parse_fusion_switches(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return error{"is UTF-16 or binary; save it as UTF-8 text"};
  text = detail::without_byte_order_mark(text);
  const std::string_view start = detail::without_blanks(text);
  if (start.empty()) return error{"is empty; a switch file that switches nothing is {}"};
  const bool is_json = start.find_first_of("{[/") == 0;
  return is_json ? detail::parse_switch_json(text) : detail::parse_switch_lines(text);
}

}  // namespace npufuse::io
