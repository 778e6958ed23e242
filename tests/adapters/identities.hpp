// For each rule of data/rule/identities.rules, a function before and after it, in a notation that both the LLVM and the
// MLIR test turn into their IR.
//
// A statement is `name op operands`, with flags after dots in the op; the last statement or word is the result. A
// name's first letter gives its type: `a` and `b` are narrow, `p` and `q` are bools, and all others have the type under
// test. In `5/1`, the second number stands for the first where the type has one bit.
#pragma once

#include "support/catch.hpp"

#include <fstream>
#include <string>
#include <vector>

#include <npufuse/rule_text.hpp>

#include "support/split.hpp"

namespace identities {

enum class needs { any_width, several_bits, floats };

struct example {
  std::string rule;
  std::string before;
  std::string after;
  needs type = needs::any_width;
  bool is_in_arith = true;
};

inline const std::vector<example>& examples() {
  using enum needs;
  static const std::vector<example> all = {
      {"A1", "r sub x x", "0"},
      {"A2", "r and -1 x", "x"},
      {"A3", "s add y x; r sub s y", "x"},
      {"A4", "s xor -1 x; r add s 1", "r sub 0 x"},
      {"A5", "s xor y x; t and x y; r or s t", "r or x y"},
      {"A6", "s xor x -1; t xor y -1; r and s t", "s or x y; r xor s -1"},
      {"A7", "s mul y x; t mul x z; r add s t", "s add y z; r mul x s"},
      {"A8", "pr icmp.ugt 1 x", "pr icmp.eq x 0"},
      {"A9", "s select p y z; r select p x s", "r select p x z"},
      {"A10", "r fadd x -0.0", "x", floats},
      {"A11", "r fmul 2.0 x", "r fadd x x", floats},
      {"B1", "s add.nsw x 3/1; r add s 4/1", "r add x 7/0"},
      {"B2", "s add x 3/1; r sub 1/0 s", "r sub -2/1 x"},
      {"B3", "r mul x 8/1", "r shl x 3/0"},
      {"B4", "r urem x 16/1", "r and x 15/0"},
      {"B5", "s add x 3/1; pr icmp.eq s 1/0", "pr icmp.eq x -2/1"},
      {"B6", "s or x 3/0; r and s 12/1", "r and x 12/1"},
      {"B7", "s udiv x 3/1; r udiv s 5/1", "r udiv x 15/1"},
      {"B8", "s and x 3/0; pr icmp.eq s 4/1", "p0"},
      {"B9", "p1 icmp.sge x -3/1; p2 icmp.sgt 4/0 x; pr and p2 p1", "s sub x -3/1; pr icmp.ult s 7/1"},
      {"B10", "s smax x 5/0; r smin s -2/1", "-2/1"},
      {"B11", "r fdiv x -4.0", "r fmul x -0.25", floats},
      {"C1", "r add x MIN", "r xor x MIN"},
      {"C2", "pr icmp.sle x -1", "pr icmp.slt x 0"},
      {"C3", "s shl x 3/0; r shl s 4/0", "r shl x 7/0"},
      {"C4", "s shl x LAST; r lshr s LAST", "r and x 1"},
      {"C5", "s zext a; ar trunc s", "a", several_bits},
      {"C6", "a1 trunc x; r zext a1", "r and x 31", several_bits},
      {"C7", "s zext a; t zext b; r and s t", "a1 and a b; r zext a1", several_bits},
      {"C8", "s zext a; pr icmp.ult s 17", "pr icmp.ult a -15", several_bits},
      {"C9", "p1 icmp.slt x 0; r select p1 -1 0", "r ashr x LAST"},
      {"C10", "s shl x 1; t lshr x LAST; r or t s", "r fshl x x 1", any_width, false},
      {"D1", "s mul.nsw y x; r sdiv s y", "x"},
      {"D2", "s add.nsw x 2; pr icmp.slt x s", "p1", several_bits},
      {"D3", "s lshr.exact x y; r shl s y", "x", any_width, false},
      {"D4", "r or.disjoint x y", "r add.nuw.nsw x y", any_width, false},
      {"D5", "s add.nuw x 3/0; r add.nuw.nsw s 4/1", "r add.nuw x 7/1"},
      {"D6", "s add.nsw x 3/0; r add.nsw s -4/1", "r add.nsw x -1"},
      {"D7", "r fadd.nsz x 0.0", "x", floats},
      {"D8", "r fsub.nnan x x", "0.0", floats},
      {"E1", "s and x 6/0; r and s 7/1", "s and x 6/0"},
      {"E2", "s and x 6/0; t and y 9/1; r add s t", "s and x 6/0; t and y 9/1; r or.disjoint s t", any_width, false},
      {"E3", "s lshr x 1; t and y 7; r sdiv s t", "s lshr x 1; t and y 7; r udiv s t", several_bits},
      {"E4", "pr select p q 0", "pr and p q"},
      {"F1", "s xor 5/1 x; r xor s 3/1", "r xor x 6/0"},
      {"F2", "s select p 12/1 20/0; r udiv s 4/1", "r select p 3/1 5/0"},
      {"F3", "p1 icmp.ult x y; pr xor p1 1", "pr icmp.uge x y"},
      {"F4", "pr icmp.sle 1 x", "pr icmp.sge x 1"},
      {"G1", "s lshr x LAST; r and s 7", "s lshr x LAST; r and s 1", several_bits},
      {"G2", "s mul.nuw x 12/1; r udiv s 4/1", "r mul.nuw x 3/1"}};
  return all;
}

inline npufuse::loaded_rules rule_named(const std::string& name) {
  std::ifstream file(NPUFUSE_TEST_DATA "/rule/identities.rules");
  std::string text;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("numbers") || line.starts_with(name + ":")) text += line;
  }
  const auto rules = npufuse::load_rules(text);
  REQUIRE((rules && rules->size() == 1));
  return *rules;
}

enum class role { tested, narrow, truth };

struct operand {
  std::string text;
  role type;
  bool is_constant;
};
struct statement {
  operand result;
  std::string op;
  std::vector<std::string> flags;
  std::vector<operand> operands;
};
struct body {
  std::vector<statement> statements;
  operand result;
};

/// `width` is that of the type under test, or 0 for a float. The results `p0` and `p1` are false and true.
inline body parse(const std::string& text, unsigned width) {
  const auto read = [&](std::string word, role otherwise) -> operand {
    if (word[0] >= 'a')
      return {word,
              word[0] <= 'b'                     ? role::narrow
              : word[0] == 'p' || word[0] == 'q' ? role::truth
                                                 : role::tested,
              false};
    if (const std::size_t slash = word.find('/'); slash != std::string::npos)
      word = width == 1 ? word.substr(slash + 1) : word.substr(0, slash);
    if (word == "LAST") word = std::to_string(width - 1);
    if (word == "MIN") word = to_string(npufuse::detail::wrapping::signed_min({npufuse::number_kind::signless, width}));
    return {word, otherwise, true};
  };
  if (text == "p0" || text == "p1") return {{}, {text.substr(1), role::truth, true}};
  body made;
  for (const std::string& line : support::split(text, ';')) {
    const std::vector<std::string> words = support::split(line, ' ');
    made.result = read(words[0], role::tested);
    if (words.size() == 1) break;
    const std::vector<std::string> op = support::split(words[1], '.');
    statement one{made.result, op[0], {op.begin() + 1, op.end()}, {}};
    role shared = made.result.type;
    for (std::size_t i = 2; op[0] == "icmp" && i < words.size(); ++i) {
      if (const operand other = read(words[i], shared); !other.is_constant) shared = other.type;
    }
    for (std::size_t i = 2; i < words.size(); ++i) one.operands.push_back(read(words[i], shared));
    made.statements.push_back(one);
  }
  return made;
}

}  // namespace identities
