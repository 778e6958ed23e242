// `simplify` against a naive rewriter, on random rules, trees and DAGs.
#include "support/catch.hpp"

#include <cstddef>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "arena.hpp"

namespace {

namespace nf = npufuse;
using trees::arena;
using trees::id;

/// Both sides are trees in the arena, in which a leaf that starts with `v` is a variable.
struct rule {
  id pattern;
  id replacement;
};

/// It recurses, remembers nothing, and tries each rule in each operand order.
struct naive_rewriter {
  using binding = std::map<std::string, id>;

  arena& a;
  const std::vector<rule>& rules;
  std::vector<std::size_t> applied = std::vector<std::size_t>(rules.size());
  /// A rule had two bindings with different results, of which an engine may take either.
  bool had_a_choice = false;

  std::vector<binding> bindings(id pattern, id node, binding known) const {
    if (a.op_of(pattern)[0] == 'v') {
      const id bound = known.emplace(a.op_of(pattern), node).first->second;
      return a.same(bound, node) ? std::vector{known} : std::vector<binding>{};
    }
    if (a.op_of(pattern) != a.op_of(node)) return {};
    std::vector<binding> all;
    for (std::size_t swapped = 0; swapped < (a.op_of(node) == "Add" ? 2U : 1U); ++swapped) {
      std::vector<binding> some{known};
      for (std::size_t i = 0; i < a.items[node].operands.size(); ++i) {
        for (const binding& one : std::exchange(some, {})) {
          for (const binding& more : bindings(a.items[pattern].operands[i], a.items[node].operands[i ^ swapped], one))
            some.push_back(more);
        }
      }
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }

  id instance(id part, const binding& bound) {
    if (a.op_of(part)[0] == 'v') return bound.at(a.op_of(part));
    std::vector<id> operands = a.items[part].operands;
    for (id& operand : operands) operand = instance(operand, bound);
    return a.add(a.op_of(part), operands);
  }

  id run(id node) {
    std::vector<id> operands = a.items[node].operands;
    for (id& operand : operands) operand = run(operand);
    if (operands != a.items[node].operands) node = a.add(a.op_of(node), operands);
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const std::vector<binding> found = bindings(rules[i].pattern, node, {});
      if (found.empty()) continue;
      const id made = instance(rules[i].replacement, found[0]);
      for (const binding& other : found) had_a_choice |= a.text(instance(rules[i].replacement, other)) != a.text(made);
      ++applied[i];
      return run(made);
    }
    return node;
  }
};

struct generator {
  arena& a;
  std::mt19937 random;

  std::size_t below(std::size_t bound) { return random() % bound; }

  template <std::invocable Leaf>
  id tree(std::size_t ops, const Leaf& leaf) {
    if (ops == 0) return leaf();
    const std::size_t op = below(4);
    if (op == 0) return a.add("Neg", {tree(ops - 1, leaf)});
    const std::size_t left = below(ops);
    return a.add(op == 1 ? "Sub" : op == 2 ? "Add" : "Min", {tree(left, leaf), tree(ops - 1 - left, leaf)});
  }

  /// Its replacement has fewer ops, and no variable more often, so any set settles.
  rule shrinking_rule() {
    std::vector<std::string> uses;
    const std::size_t ops = 2 + below(2);
    const id pattern = tree(ops, [&] { return a.add(uses.emplace_back("v" + std::to_string(below(2)))); });
    return {pattern, tree(below(ops), [&] { return a.add(uses.empty() ? "Leaf" : take(uses)); })};
  }

  std::string take(std::vector<std::string>& from) {
    std::swap(from[below(from.size())], from.back());
    std::string taken = from.back();
    from.pop_back();
    return taken;
  }

  id subject(bool shares) {
    const auto fresh = [&] { return a.add(below(2) == 0 ? "p" : "q"); };
    std::vector<id> shared{fresh()};
    const auto leaf = [&] { return shares && below(2) == 0 ? shared[below(shared.size())] : fresh(); };
    while (shares && shared.size() < 5) shared.push_back(tree(1 + below(3), leaf));
    return tree(4 + below(12), leaf);
  }
};

/// Rule text with more than ops and variables. Its replacements need not be smaller.
struct rule_writer {
  generator& make;
  bool is_infix;
  std::vector<std::string> bound{};

  std::string pattern(std::size_t ops, bool binds = true) {
    if (ops == 0) {
      const std::string name = "v" + std::to_string(make.below(3));
      return make.below(8) == 0 ? "_" : binds ? bound.emplace_back(name) : name;
    }
    const std::size_t left = make.below(ops);
    const std::size_t kind = make.below(is_infix ? 12 : 17);
    if (kind < 2) return "Neg(" + pattern(ops - 1, binds) + ")";
    if (kind == 12) return "either(Neg(" + pattern(left, false) + "), Min(_, " + pattern(ops - 1 - left, false) + "))";
    if (kind == 13) return "Neg(maybe(Neg(link), " + pattern(ops - 1, binds) + "))";
    const std::string first = pattern(left, binds);
    const std::string second = pattern(ops - 1 - left, binds);
    if (kind == 14) return "[Min, Sub](" + first + ", " + second + ")";
    if (kind == 15) return "any_op(" + first + ", " + second + ")";
    return binary(kind, first, second);
  }

  std::string replacement(std::size_t ops) {
    if (ops == 0) return bound.empty() ? "Leaf()" : bound[make.below(bound.size())];
    const std::string first = replacement(ops - 1);
    return binary(make.below(12), first, replacement(0));
  }

  std::string binary(std::size_t kind, const std::string& first, const std::string& second) const {
    if (is_infix && kind < 10) return "(" + first + (kind < 7 ? " + " : " - ") + second + ")";
    return (kind < 7 ? "Add(" : kind < 10 ? "Sub(" : "Min(") + first + ", " + second + ")";
  }
};

std::string text_of(const arena& a, const std::vector<rule>& rules) {
  std::string text = "commutative Add;";
  for (const rule& one : rules) text += "R: " + a.text(one.pattern) + " => " + a.text(one.replacement) + ";\n";
  for (std::size_t at = 0; (at = text.find("Leaf", at)) != std::string::npos;) text.insert(at += 4, "()");
  return text;
}

}  // namespace

TEST_CASE("trees: simplify agrees with a naive rewriter on random trees and DAGs") {
  std::size_t compared = 0;
  std::size_t rewrites = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    arena a;
    a.tells_sharing = seed % 4 < 2;
    generator make{a, std::mt19937(seed)};
    std::vector<rule> rules(seed % 2 == 0 ? 6 : 24);
    for (rule& one : rules) one = make.shrinking_rule();
    const nf::loaded_rules loaded = trees::load(text_of(a, rules));
    const auto prepared = nf::prepare(a, loaded);
    for (int round = 0; round < 30; ++round) {
      const bool shares = round % 2 == 1;
      const id root = make.subject(shares);
      CAPTURE(seed, round, a.text(root), text_of(a, rules));
      naive_rewriter naive{a, rules};
      const id expected = naive.run(root);
      const auto done = round % 3 == 0 ? nf::simplify(a, root, loaded) : nf::simplify(a, root, prepared);
      REQUIRE(done.report.stopped == nf::stop_reason::settled);
      REQUIRE((done.root == root) == (expected == root));
      REQUIRE(naive_rewriter{a, rules}.run(done.root) == done.root);
      if (naive.had_a_choice) continue;
      REQUIRE(a.text(done.root) == a.text(expected));
      for (std::size_t i = 0; !shares && i < rules.size(); ++i)
        REQUIRE(done.report.rules[i].applied == naive.applied[i]);
      ++compared;
      rewrites += done.report.applied();
    }
  }
  CHECK(compared > 600);
  CHECK(rewrites > 1000);
}

// Once `make` has refused a node, the rest of that tree is left to the automaton and the interpreter.
TEST_CASE("trees: variants and direct rules give the trees and reports that the interpreter gives") {
  std::size_t rewrites = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    arena a;
    a.sorts_operands = seed % 2 == 0;
    a.compares_structure = seed % 5 != 0;
    generator make{a, std::mt19937(seed)};
    const bool is_large = seed % 12 == 11;  // more variants for one op than a group of bits holds
    std::string text = "commutative Add; Drop: Old(x) => x;\n";
    for (int i = 0; i < (is_large ? 400 : 16); ++i) {
      rule_writer writer{make, seed % 3 == 2};
      text += "R: " + writer.pattern((is_large ? 4 : 2) + make.below(4));
      text += " => " + writer.replacement(make.below(3));
      text += make.below(6) == 0 ? " priority(1);\n" : make.below(8) == 0 ? " if width(v0) == 8;\n" : ";\n";
      if (!nf::load_rules(text.substr(text.rfind("R: ")))) text.erase(text.rfind("R: "));
    }
    const auto rules = nf::prepare(a, trees::load(text));
    a.refused_op = "Stuck";
    for (int round = 0; round < 30; ++round) {
      const id root = make.subject(round % 2 == 1);
      CAPTURE(seed, round, a.text(root), text);
      const auto run = [&](std::string_view before) {
        return nf::simplify(a, a.add("All", {a.parse(before), root, a.add("p")}), rules, {.max_rewrites = 8});
      };
      const auto quick = run("Abs(Old(p))");
      const auto slow = run("Stuck(Old(p))");
      REQUIRE(slow.not_rebuilt == 1);
      REQUIRE(a.text(a.items[quick.root].operands[1]) == a.text(a.items[slow.root].operands[1]));
      for (std::size_t i = 0; i < quick.report.rules.size(); ++i) {
        REQUIRE(quick.report.rules[i].applied == slow.report.rules[i].applied);
        REQUIRE(quick.report.rules[i].matched == slow.report.rules[i].matched);
      }
      rewrites += quick.report.applied() - 1;
    }
  }
  CHECK(rewrites > 1000);
}
