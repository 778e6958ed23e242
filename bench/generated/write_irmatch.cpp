// Writes the rules of dense_trees.hpp for Halide's IRMatch.h, with one function for each root op, as in Halide's own
// simplifier. IRMatch.h knows no operand orders, so each rule is written in those that it needs and no others.
#include <algorithm>
#include <cstddef>
#include <fstream>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "../dense_trees.hpp"

namespace {

using bench::dense_family;
using bench::term;

/// In the sequence in which npufuse tries them, so that a rule with two bindings gives one result on both sides.
std::vector<term> orders_of(const term& one) {
  if (one.op < 0) return {one};
  std::vector<term> all;
  for (int swapped = 0; swapped < (dense_family.op_of(one).commutes ? 2 : 1); ++swapped) {
    for (const term& left : orders_of(one.operands[0])) {
      for (const term& right : orders_of(one.operands[1]))
        all.push_back({one.op, 0, swapped == 0 ? std::vector{left, right} : std::vector{right, left}});
    }
  }
  return all;
}

/// Of two ops below a commutative one, Halide's trees have the later in this list first.
bool is_canonical(const term& one) {
  constexpr std::string_view order = "Add Sub Mul Div Min Max";
  if (one.op < 0) return true;
  const term& left = one.operands[0];
  const term& right = one.operands[1];
  const bool is_in_order = !dense_family.op_of(one).commutes || left.op < 0 || right.op < 0 ||
                           order.find(dense_family.op_of(left).name) >= order.find(dense_family.op_of(right).name);
  return is_in_order && is_canonical(left) && is_canonical(right);
}

/// Numbers the variables by their first use, so that patterns which match the same trees are equal.
term renamed(term one, std::vector<std::size_t>& seen) {
  for (term& operand : one.operands) operand = renamed(operand, seen);
  if (one.op >= 0) return one;
  const auto place = static_cast<std::size_t>(std::find(seen.begin(), seen.end(), one.variable) - seen.begin());
  if (place == seen.size()) seen.push_back(one.variable);
  return {-1, place};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream out(argv[1]);
  out << "#include \"generated/irmatch.hpp\"\nnamespace Halide::Internal::IRMatcher {\n";
  std::set<std::string> written;
  for (const std::string op : {"Add", "Sub", "Min", "Max"}) {
    out << "Expr rewrite_" << op << "(const Expr& a, const Expr& b) {\n"
        << "Wild<0> v0; Wild<1> v1; Wild<2> v2; Wild<3> v3;\n"
        << "auto rewrite = rewriter(IRMatcher::" << static_cast<char>(op[0] - 'A' + 'a') << op.substr(1)
        << "(a, b), a.type());\n";
    for (const bench::tree_rule& rule : bench::dense_tree_rules()) {
      for (const term& order : orders_of(rule.pattern)) {
        std::vector<std::size_t> seen;
        if (dense_family.op_of(order).name != op || !is_canonical(order)) continue;
        if (!written.insert(dense_family.text_of(renamed(order, seen))).second) continue;
        out << "if (rewrite(" << infix(order) << ", " << infix(rule.replacement)
            << ")) return std::move(rewrite.result);\n";
      }
    }
    out << "return {};\n}\n";
  }
  out << "const int written_rules = " << written.size() << ";\n}\n";
  out.close();
  return out ? 0 : 1;
}
