// Puts an error in rule text into words: where it is, what is wrong, what was probably meant, and the line itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/text/detail/parser.hpp>

namespace npufuse::detail {

/// The end of the message, for a name that is wrong.
inline std::string suggestion_for(const parser& failed) {
  const text_error& found = failed.in.error;
  std::vector<std::string_view> known;
  if (found.expected == expected_name::clause) known = {"if", "let", "over", "keep_escaping", "priority"};
  if (found.expected == expected_name::declaration) known = {"commutative", "associative", "ordered", "numbers"};
  for (std::size_t code = 0; found.expected == expected_name::function && code < std::size(operations); ++code) {
    if (is_text_function(static_cast<operation>(code))) known.push_back(operations[code].name);
  }
  for (const auto code : named_element_codes) {
    if (found.expected == expected_name::element_type) known.push_back(to_string(static_cast<element_type>(code)));
  }
  for (int at = 0; found.expected == expected_name::bound && at < failed.parts[0].size; ++at) {
    const part& here = failed.parts[at];
    const bool is_visible = here.binds() && here.kind != part_kind::link && here.number == 0;
    if (is_visible && std::find(known.begin(), known.end(), here.name) == known.end()) known.push_back(here.name);
  }
  for (int at = 0; found.expected == expected_name::bound && at < failed.clause_count; ++at) {
    if (failed.clauses[at].name.size != 0) known.push_back(failed.clauses[at].name.view());
  }
  constexpr std::size_t longest = 100;  // comparing names takes quadratic time
  std::erase_if(known, [](std::string_view name) { return name.size() > longest; });
  std::string nearest = found.subject.empty() ? "" : did_you_mean(found.subject, known);
  if (!nearest.empty() || known.empty() || found.expected != expected_name::bound) return nearest;
  known.resize(std::min<std::size_t>(known.size(), 12));
  return "; it binds " + comma_separated(known);
}

/// The line, or of a long one the stretch around the place, with a caret under the place.
inline std::string excerpt(const char* line_start, const char* place, const char* end) {
  constexpr std::ptrdiff_t reach = 80;
  const char* first = place - std::min(reach, place - line_start);
  const char* last =
      std::find_if(place, place + std::min(reach, end - place), [](char c) { return c == '\n' || c == '\r'; });
  const auto continues_character = [](char c) { return (c & 0xc0) == 0x80; };
  while (first != line_start && first != place && continues_character(*first)) ++first;
  while (last != end && last != place && continues_character(*last)) --last;
  const auto shown = [](const char* from, const char* to) {
    std::string text(from, to);
    std::replace(text.begin(), text.end(), '\t', ' ');
    return printable(text);
  };
  const std::string before = (first == line_start ? "" : "...") + shown(first, place);
  const bool is_cut = last != end && *last != '\n' && *last != '\r';
  const auto width =
      before.size() - static_cast<std::size_t>(std::count_if(before.begin(), before.end(), continues_character));
  return "  " + before + shown(place, last) + (is_cut ? "...\n  " : "\n  ") + std::string(width, ' ') + '^';
}

/// `origin` names the text, as a file's path does; it may be empty.
[[gnu::cold]] inline error error_of(const parser& failed, std::string_view text, std::string_view origin) {
  const text_error& found = failed.in.error;
  const char* const end = text.data() + text.size();
  const char* place = found.place;
  // At the end of the text, point just past its last word, and not at an empty line.
  while (found.place == end && place != failed.in.begin() &&
         character::kinds.of[static_cast<unsigned char>(place[-1])] == character::space) {
    --place;
  }
  const text_position position = position_in(failed.in.begin(), place);
  const std::string line = std::to_string(position.line);
  const std::string column = std::to_string(position.column);
  const std::string where =
      origin.empty() ? "line " + line + ", column " + column : printable(origin) + ':' + line + ':' + column;
  return {where + ": " + found.message + suggestion_for(failed) + '\n' + excerpt(position.line_start, place, end),
          position.line, position.column};
}

}  // namespace npufuse::detail
