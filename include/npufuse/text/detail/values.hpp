// Reads the numbers, strings and types that the parts of a rule hold, from text that the parser has checked.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/pattern/detail/pattern_data.hpp>
#include <npufuse/text/detail/infix_parser.hpp>

namespace npufuse::detail {

inline std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && text[++at] == 'x') {
      plain += static_cast<char>(16 * lexer::digit_value(text[at + 1]) + lexer::digit_value(text[at + 2]));
      at += 2;
    } else {
      plain += text[at];
    }
  }
  return plain;
}

inline double real_of(const number_token& read) {
  auto real = static_cast<double>(read.magnitude);
  if (read.is_real) std::from_chars(read.text.data(), read.text.data() + read.text.size(), real);
  return read.is_negative ? -real : real;
}

/// A number, with a tolerance if `may_be_near`.
inline literal read_literal(lexer& in, bool may_be_near) {
  using enum literal::form;
  for (const literal& word :
       {literal::any_zero(), literal::truth(true), literal::truth(false), literal::of_form(signed_min),
        literal::of_form(signed_max), literal::of_form(unsigned_max)}) {
    if (in.at_name() && in.looks_at(word.text())) return word;
  }
  const number_token read = in.number();
  const double tolerance = may_be_near && in.accept(',') ? real_of(in.number()) : 0;
  if (read.is_real) return literal(real_of(read), tolerance);
  return read.is_negative ? literal(read.to_int64(), tolerance) : literal(read.magnitude, tolerance);
}

inline attribute read_attribute_list(lexer& in) {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> strings;
  for (bool more = in.next != ']'; more; more = in.accept(',')) {
    if (in.next == '"') {
      strings.push_back(unescaped(in.quoted().view()));
      continue;
    }
    const number_token read = in.number();
    reals.push_back(real_of(read));
    if (!read.is_real) integers.push_back(read.to_int64());
  }
  if (!strings.empty()) return strings;
  return integers.size() == reals.size() ? attribute(std::move(integers)) : attribute(std::move(reals));
}

inline tensor read_tensor(lexer& in, element_type element) {
  tensor::extents shape;
  for (bool more = in.next != ']'; more; more = in.accept(',')) shape.push_back(in.number().to_int64());
  in.accept(']');
  in.accept('(');
  std::vector<double> reals;
  std::vector<std::int64_t> integers;  // a uint64 wraps round, and back again when it is stored
  for (bool more = in.next != ')'; more; more = in.accept(',')) {
    const number_token read = in.number();
    is_floating(element) ? reals.push_back(real_of(read)) : integers.push_back(read.to_int64());
  }
  return is_floating(element) ? tensor::from_numbers(element, std::move(shape), reals)
                              : tensor::from_integers(element, std::move(shape), integers);
}

inline attribute read_attribute(lexer& in) {
  if (in.next == '"') return unescaped(in.quoted().view());
  if (in.accept('[')) return read_attribute_list(in);
  if (in.at_name()) {
    const std::string_view name = lexer(in).name().view();
    if (name == "true" || name == "false") return name == "true";
    if (const auto element = element_named(name)) {
      in.name();
      return in.accept('[') ? attribute(read_tensor(in, *element)) : attribute(*element);
    }
  }
  const number_token read = in.number();
  return read.is_real ? attribute(real_of(read)) : attribute(read.to_int64());
}

/// `end` is the end of the text.
inline part_value read_value(const part& holder, const part_source& source, const char* end) {
  part_value made;
  if (source.value == nullptr) {
    if (holder.kind == part_kind::attribute_test) made.expected = true;
    return made;
  }
  lexer in({source.value, end});
  const bool has_brackets = source.value != source.place;
  if (holder.kind == part_kind::attribute_test || holder.test == test_kind::data) {
    made.expected = read_attribute(in);
  } else if (holder.test == test_kind::scalar) {
    made.scalar.expected = read_literal(in, has_brackets);
  } else if (holder.test == test_kind::splat || holder.test == test_kind::literal) {
    made.splat.expected = read_literal(in, has_brackets);
  } else if (holder.test == test_kind::typed) {
    for (bool more = true; more; more = in.accept(',')) made.elements.push_back(*element_named(in.name().view()));
  } else {
    made.count = in.number().to_int64();
  }
  return made;
}

}  // namespace npufuse::detail
