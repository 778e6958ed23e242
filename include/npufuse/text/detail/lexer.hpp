// Reads the names, numbers and strings of rule text, and skips its comments. It runs at compile time too, where clang
// allows about a million statements for a whole text, so the common paths are written with few statements and calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

namespace npufuse::detail {

/// Where the suggestion for a wrong name comes from.
enum class expected_name : std::uint8_t { none, bound, element_type, clause, declaration, function };

/// The first error in a text.
struct text_error {
  const char* message = nullptr;  // null if there is none
  const char* place = nullptr;
  std::string_view subject{};  // the name that is wrong, if one is
  expected_name expected = expected_name::none;
};

struct text_position {
  std::size_t line = 1;
  std::size_t column = 1;  // in characters
  const char* line_start;
};

/// A line ends at LF, at CRLF, or at a CR alone.
constexpr text_position position_in(const char* begin, const char* place) {
  text_position found{.line_start = begin};
  for (const char* at = begin; at != place; ++at)
    *at == '\n' || (*at == '\r' && (at + 1 == place || at[1] != '\n')) ? void((++found.line, found.line_start = at + 1))
                                                                       : void();
  for (const char* at = found.line_start; at != place; ++at) found.column += (*at & 0xc0) != 0x80 ? 1 : 0;
  return found;
}

// At compile time, an error reads past the end of this array. C++20 has no way to build a message, but the compiler
// then gives the line number as the index, and shows the message among the calls that led there.
inline constexpr char npufuse_rule_text_has_an_error_on_line[1]{};

constexpr char report_rule_text_error(const char* /*message*/, std::size_t line, std::size_t /*column*/) {
  return npufuse_rule_text_has_an_error_on_line[line];
}

/// A name without its backquotes, and with its escapes as written. Each character has one spelling, so equal names
/// have equal texts.
struct name_token {
  const char* text = nullptr;
  std::size_t size = 0;
  std::uint32_t hash = 0;
  bool is_quoted = false;

  constexpr std::string_view view() const { return {text, size}; }
  constexpr bool equals(const name_token& other) const {
    std::size_t left = size == other.size ? size : 0;
    while (left != 0 && text[left - 1] == other.text[left - 1]) --left;
    return left == 0 && size == other.size;
  }
};

struct number_token {
  std::string_view text{};  // without its sign
  bool is_negative = false;
  bool is_real = false;
  std::uint64_t magnitude = 0;  // of an integer

  constexpr bool fits_int64() const { return !is_real && (is_negative || magnitude >> 63U == 0); }
  constexpr std::int64_t to_int64() const { return static_cast<std::int64_t>(is_negative ? 0 - magnitude : magnitude); }
};

/// What a character can be, as bits.
namespace character {
inline constexpr std::uint8_t space = 1;
inline constexpr std::uint8_t in_name = 2;
inline constexpr std::uint8_t starts_name = 4;
inline constexpr std::uint8_t digit = 8;
inline constexpr std::uint8_t starts_operator = 16;

inline constexpr struct table {
  std::uint8_t of[256]{};

  constexpr table() {
    for (const char blank : std::string_view(" \t\n\r\f\v")) of[static_cast<unsigned char>(blank)] = space;
    for (int i = 0; i < 26; ++i) of['a' + i] = of['A' + i] = in_name | starts_name;
    for (int i = 0; i < 10; ++i) of['0' + i] = in_name | digit;
    for (const char sign : std::string_view("+-*/%^&|<>=!?")) of[static_cast<unsigned char>(sign)] = starts_operator;
    of[+'_'] = in_name | starts_name;
    of[+'.'] = in_name;
    of[+'`'] = starts_name;
  }
} kinds;
}  // namespace character

/// It always stands at the start of a token. After an error it stands at the end, so that every loop ends.
class lexer {
 public:
  constexpr explicit lexer(std::string_view text) : begin_(text.data()), end_(begin_ + text.size()), at(begin_) {
    if (text.starts_with("\xef\xbb\xbf")) at = begin_ += 3;
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) fail("this is UTF-16; save the rules as UTF-8");
    skip(0);
  }

 private:
  const char* begin_;
  const char* end_;

 public:
  const char* at;
  /// The first character of the token; 0 at the end.
  unsigned char next = 0;
  text_error error;

  constexpr const char* begin() const { return begin_; }
  constexpr bool is_done() const { return at == end_; }
  constexpr bool looks_at(std::string_view text) const { return std::string_view(at, end_).starts_with(text); }
  constexpr char after_next() const { return end_ - at > 1 ? at[1] : '\0'; }
  constexpr bool at_name() const { return (character::kinds.of[next] & character::starts_name) != 0; }
  constexpr bool at_number() const {
    return (character::kinds.of[next] & character::digit) != 0 || next == '-' ||
           (next == '.' && is_digit(after_next()));
  }

  constexpr bool at_operator() const { return (character::kinds.of[next] & character::starts_operator) != 0; }
  /// Whether it stands at this whole name.
  constexpr bool at_word(std::string_view word) const {
    return looks_at(word) &&
           (at + word.size() == end_ ||
            (character::kinds.of[static_cast<unsigned char>(at[word.size()])] & character::in_name) == 0);
  }
  /// At a number, and not at a minus sign before anything else.
  constexpr bool at_literal() const {
    if (next != '-') return at_number();
    lexer after = *this;
    return after.skip() && ((after.next != '-' && after.at_number()) || after.at_word("inf") || after.at_word("nan"));
  }

  /// Always false. Only the first error is kept.
  constexpr bool fail(const char* message, const char* place = nullptr, std::string_view subject = {},
                      expected_name expected = expected_name::none) {
    if (place == nullptr) place = at;
    if (std::is_constant_evaluated()) {
      const text_position position = position_in(begin_, place);
      next = static_cast<unsigned char>(report_rule_text_error(message, position.line, position.column));
    }
    if (error.message == nullptr) error = {message, place, subject, expected};
    at = end_;
    next = 0;
    return false;
  }

  /// Moves on by `count` characters, and then to the next token. Always true. One space needs no loop.
  constexpr bool skip(std::ptrdiff_t count = 1) {
    return at += count, at += at != end_ && *at == ' ' ? 1 : 0,
           next = at == end_ ? 0 : static_cast<unsigned char>(*at),
           (next > ' ' && next != '/' && next < 0x80) || skip_gap();
  }
  constexpr bool accept(unsigned char token) { return next == token && skip(); }
  constexpr bool expect(unsigned char token, const char* message) { return next == token ? skip() : fail(message); }

  /// It must stand at a name.
  constexpr name_token name() {
    if (next == '`') return quoted();
    name_token made{at};
    while (at != end_ && ((character::kinds.of[static_cast<unsigned char>(*at)] & character::in_name) != 0 ||
                          (*at == ':' && (at[-1] == ':' || (end_ - at > 1 && at[1] == ':')))))
      made.hash = made.hash * 31 + static_cast<unsigned char>(*at++);
    return made.size = static_cast<std::size_t>(at - made.text), skip(0), made;
  }

  /// A name in backquotes, or a string.
  constexpr name_token quoted() {
    const char* const open = at++;
    name_token made{.text = at, .is_quoted = true};
    for (; at != end_ && *at != *open && !is_control(*at); ++at) {
      if (*at != '\\') continue;
      const std::string_view rest(at + 1, end_);
      if (rest.starts_with('\\') || rest.starts_with(*open)) {
        ++at;
      } else if (rest.size() < 3 || rest[0] != 'x' || !is_escaped_byte(rest[1], rest[2])) {
        return fail("an escape is \\\\, a backslash before the closing quote, or \\x00 to \\x1f or \\x7f"), made;
      }
    }
    if (at != end_ && *at != *open && *at != '\n' && *at != '\r')
      return fail("a control character in quotes is written as an escape, such as \\x09"), made;
    if (at == end_ || *at != *open) return fail("this quote is not closed on its line", open), made;
    made.size = static_cast<std::size_t>(at - made.text);
    for (const char letter : made.view()) made.hash = made.hash * 31 + static_cast<unsigned char>(letter);
    skip();
    return made;
  }

  /// An integer in decimal or hexadecimal, a real number, `inf` or `nan`; each may have a minus sign.
  constexpr number_token number() {
    const char* const start = at;
    number_token made{.is_negative = accept('-')};
    const char* const first = at;
    if (next == 'i' || next == 'n') {
      made.text = name().view();
      made.is_real = made.text == "inf" || made.text == "nan" || fail("expected a number", start);
      return made;
    }
    const bool is_hexadecimal = next == '0' && (after_next() == 'x' || after_next() == 'X');
    const std::uint64_t base = is_hexadecimal ? 16 : 10;
    const char* const digits = at += is_hexadecimal ? 2 : 0;
    bool overflows = false;
    for (std::uint64_t digit = 0; at != end_ && (digit = digit_value(*at)) < base; ++at) {
      overflows = overflows || made.magnitude > (std::numeric_limits<std::uint64_t>::max() - digit) / base;
      made.magnitude = made.magnitude * base + digit;
    }
    made.is_real = !is_hexadecimal && at != end_ && (*at == '.' || *at == 'e' || *at == 'E');
    if (made.is_real ? !skip_real(digits, start) : at == digits) return fail("expected a number", start), made;
    if (at != end_ && (character::kinds.of[static_cast<unsigned char>(*at)] & character::in_name) != 0) {
      return fail("a number has no suffix, and a name that starts with a digit goes in backquotes", start), made;
    }
    if (!made.is_real && (overflows || (made.is_negative && made.magnitude > std::uint64_t{1} << 63U))) {
      return fail("an integer has at most 64 bits; it stands for the same value at any width", start), made;
    }
    if (base == 10 && !made.is_real && *digits == '0' && at - digits > 1) {
      return fail("an integer has no leading 0, since C would read it as octal", start), made;
    }
    made.text = {first, at};
    skip(0);
    return made;
  }

  static constexpr std::uint64_t digit_value(char letter) {
    if (is_digit(letter)) return static_cast<std::uint64_t>(letter - '0');
    const int lower = letter | 0x20;
    return lower >= 'a' && lower <= 'f' ? static_cast<std::uint64_t>(lower - 'a' + 10) : 16;
  }
  static constexpr bool is_control(char letter) { return static_cast<unsigned char>(letter) < 0x20 || letter == 0x7f; }

 private:
  static constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
  static constexpr bool is_escaped_byte(char high, char low) {
    return ((high == '0' || high == '1') && (is_digit(low) || (low >= 'a' && low <= 'f'))) ||
           (high == '7' && low == 'f');
  }

  /// A byte-order mark counts as a space, since joining two files leaves one in the middle. So does a no-break
  /// space, which text copied from a web page has. Always true.
  constexpr bool skip_gap() {
    while (at != end_ && character::kinds.of[static_cast<unsigned char>(*at)] == character::space) ++at;
    return (next = at == end_ ? 0 : static_cast<unsigned char>(*at)) == '/' || next >= 0x80 ? skip_comments() : true;
  }
  constexpr bool skip_comments() {
    while (true) {
      if (looks_at("//")) {
        while (at != end_ && *at != '\n' && *at != '\r') ++at;
      } else if (looks_at("/*")) {
        const std::size_t close = std::string_view(at, end_).find("*/", 2);
        if (close == std::string_view::npos) return !fail("this comment is not closed");
        at += close + 2;
      } else if (looks_at("\xef\xbb\xbf")) {
        at += 3;
      } else if (looks_at("\xc2\xa0")) {
        at += 2;
      } else {
        next = at == end_ ? 0 : static_cast<unsigned char>(*at);
        return next < 0x80 ||
               !fail("this character is not ASCII, so it may stand only in backquotes, a \"string\" or a comment");
      }
      while (at != end_ && character::kinds.of[static_cast<unsigned char>(*at)] == character::space) ++at;
    }
  }

  /// Moves past the fraction and exponent of a real number whose first digit is at `digits`, and checks its range.
  constexpr bool skip_real(const char* digits, const char* start) {
    const char* const point = at;
    for (at += *at == '.' ? 1 : 0; at != end_ && is_digit(*at);) ++at;
    const std::string_view mantissa(digits, at);
    if (mantissa.find_first_of("0123456789") == std::string_view::npos) return false;
    std::int64_t exponent = 0;
    if (at != end_ && (*at == 'e' || *at == 'E')) {
      const bool is_negative = ++at != end_ && *at == '-';
      at += at != end_ && (*at == '-' || *at == '+') ? 1 : 0;
      if (at == end_ || !is_digit(*at)) return false;
      for (; at != end_ && is_digit(*at); ++at)
        exponent = exponent < 1'000'000'000 ? 10 * exponent + (*at - '0') : exponent;
      exponent = is_negative ? -exponent : exponent;
    }
    const std::size_t leading = mantissa.find_first_not_of("0.");
    if (leading == std::string_view::npos) return true;
    exponent += point - (digits + leading) - (digits + leading < point ? 1 : 0);
    // At the two ends of a double's range, the digits decide.
    const std::string_view significant = mantissa.substr(leading);
    const bool fits = exponent == 308    ? !reaches(significant, "17976931348623158")
                      : exponent == -324 ? reaches(significant, "24703282292062328")
                                         : exponent > -324 && exponent < 308;
    return fits || fail("this number is outside the range of a double", start);
  }

  /// Whether some digits, which may hold a point, are at least those of `bound`.
  static constexpr bool reaches(std::string_view digits, std::string_view bound) {
    for (const char digit : digits) {
      if (digit == '.') continue;
      if (bound.empty() || digit != bound[0]) return bound.empty() || digit > bound[0];
      bound.remove_prefix(1);
    }
    return bound.empty();
  }
};

}  // namespace npufuse::detail
