// Writes the definition of `run_generated` to the file that it is given: a switch on the root's op, then a function
// that tries each rule's operand orders in turn, as straight tests. They trust an op's number of operands, as a
// compiler's own code does.
#include <fstream>
#include <map>

#include "matchers.hpp"

namespace bench {
namespace {

/// The tests below one part: the ops from the top down, and then the comparisons.
struct condition {
  std::string ops;
  std::string comparisons;
  std::map<std::size_t, std::string> first_use;

  void add(const term& part, const std::string& path) {
    for (std::size_t i = 0; i < part.operands.size(); ++i) {
      const term& operand = part.operands[i];
      const std::string below = path + "->operands[" + std::to_string(i) + "]";
      if (operand.op >= 0) {
        ops += " && " + below + "->op == " + std::to_string(operand.op);
        add(operand, below);
      } else if (const auto [first, is_new] = first_use.emplace(operand.variable, below); !is_new) {
        comparisons += " && " + below + " == " + first->second;
      }
    }
  }
};

void write_set(std::ostream& out, std::size_t set) {
  const rule_family family(generated_sets[set].shape);
  const std::vector<term> rules = family.rules(generated_sets[set].rules);
  std::map<int, std::string> by_root;
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    std::string any_order = "false";
    for (const term& order : family.orders_of(rules[rule])) {
      condition tests;
      tests.add(order, "n");
      any_order += " || (true" + tests.ops + tests.comparisons + ")";
    }
    by_root[rules[rule].op] += "if (" + any_order + ") found.add(n, std::size_t{" + std::to_string(rule) + "});\n";
  }
  const std::string name = "set_" + std::to_string(set);
  std::string cases;
  for (const auto& [op, tests] : by_root) {
    const std::string function = name + "_op_" + std::to_string(op);
    out << "[[gnu::noinline]] static void " << function << "(const instruction* n, tally& found) {\n" << tests << "}\n";
    cases += "case " + std::to_string(op) + ": " + function + "(n, found); break;\n";
  }
  out << "static tally " << name << "(const function& f) {\ntally found;\n"
      << "for (const instruction* const n : f.body) {\nswitch (n->op) {\n"
      << cases << "default: break;\n}\n}\nreturn found;\n}\n";
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream out(argv[1]);
  out << "#include \"generated/matchers.hpp\"\nnamespace bench {\n";
  std::string sets;
  for (std::size_t set = 0; set < std::size(bench::generated_sets); ++set) {
    bench::write_set(out, set);
    sets += "set_" + std::to_string(set) + ", ";
  }
  out << "tally run_generated(std::size_t set, const function& f) { return std::array{" << sets << "}[set](f); }\n}\n";
  return out.flush() ? 0 : 1;
}
