// Seeded rule sets of the two shapes that real compilers have, and graphs for them, as plain data.
//
// sparse  250 ops and 16 literals, drawn with Zipf's law in rules and graphs alike. Rules are mostly two levels deep; a
//         fifth repeat a variable, and a quarter have a literal. Their ops tell them apart.
// dense   6 ops, of which 4 are roots. Rules have 3 or 4 ops and repeat a variable, which is what tells them apart.
//
// In a graph every op occurs, commutative operands are in random order, and each 25 nodes or so hold one match of a
// rule and one near miss, which differs from a match in one leaf or one inner op.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace bench {

enum class set_shape : std::uint8_t { sparse, dense };

struct op_kind {
  std::string name;
  std::size_t arity;  // 0 for a literal
  bool commutes;
  double share;  // of a graph's nodes
};

/// A pattern: an op over operands, or a variable.
struct term {
  int op = -1;
  std::size_t variable = 0;
  std::vector<term> operands{};
};

/// The first `inputs` values are the graph's inputs, and each node makes the next.
struct dag {
  static constexpr std::uint32_t inputs = 8;
  struct node {
    std::size_t op;
    std::array<std::uint32_t, 2> operands;
  };
  std::vector<node> nodes;
};

/// The same sequence on every standard library, which the distributions of <random> do not promise.
class random_source {
 public:
  explicit random_source(unsigned seed) : engine_(seed) {}
  std::size_t below(std::size_t bound) { return engine_() % bound; }
  double fraction() { return static_cast<double>(engine_()) / 0x1p32; }

 private:
  std::mt19937 engine_;
};

class rule_family {
 public:
  std::vector<op_kind> ops;

  explicit rule_family(set_shape shape) : shape_(shape) {
    if (shape == set_shape::dense) {
      for (const char* name : {"Add", "Min", "Max", "Sub", "Mul", "Div"}) {
        ops.push_back({name, 2, name != std::string("Sub") && name != std::string("Div"), 1});
      }
    } else {
      // Mul, Sub and Neg come first, so that the one-pattern workload's pattern is a rule of this family too.
      for (std::size_t i = 0; i < 250; ++i) {
        const std::string name = i < 3 ? std::array{"Mul", "Sub", "Neg"}[i] : "Op" + std::to_string(i);
        ops.push_back({name, i % 3 == 2 ? 1U : 2U, i % 3 != 2 && i % 12 == 0, 1.0 / static_cast<double>(i + 1)});
      }
      for (std::size_t i = 0; i < 16; ++i)
        ops.push_back({"Lit" + std::to_string(i), 0, false, 0.2 / static_cast<double>(i + 1)});
    }
    double total = 0;
    for (const op_kind& op : ops) total += op.share;
    for (op_kind& op : ops) op.share /= total;
  }

  const op_kind& op_of(const term& one) const { return ops[static_cast<std::size_t>(one.op)]; }

  /// Distinct rules. A smaller set is the start of a larger one.
  std::vector<term> rules(std::size_t count) const {
    random_source random(1);
    std::vector<term> made;
    for (std::set<std::string> seen; made.size() < count;) {
      term rule = shape_ == set_shape::dense ? dense_rule(random) : sparse_rule(random);
      // A real rule is written for a special case, so one that fits a node in 10,000 by chance is left out.
      if ((shape_ == set_shape::dense || chance_of(rule) < 1e-4) && seen.insert(text_of(rule)).second)
        made.push_back(std::move(rule));
    }
    return made;
  }

  /// `planted` are the rules whose matches and near misses it holds.
  dag graph(std::size_t size, std::span<const term> planted, unsigned seed) const {
    builder made{*this, random_source(seed)};
    for (std::size_t op = 0; size >= 10 * ops.size() && op < ops.size(); ++op) made.add_random(op);
    for (std::size_t turn = made.random.below(19); made.graph.nodes.size() < size; ++turn) {
      if (turn % 19 == 0 || turn % 19 == 9) {
        made.plant(planted[made.random.below(planted.size())], turn % 19 == 9);
      } else {
        made.add_random(draw_op(made.random, true));
      }
    }
    made.graph.nodes.resize(size);
    return std::move(made.graph);
  }

  std::string text_of(const term& one) const {
    if (one.op < 0) return "v" + std::to_string(one.variable);
    std::string text = op_of(one).name + "(";
    for (const term& operand : one.operands) text += (text.back() == '(' ? "" : ", ") + text_of(operand);
    return text + ")";
  }

  /// Rule text. Each rule forwards one of its variables, if it has any.
  std::string text_of(std::span<const term> rules) const {
    std::string text;
    for (const op_kind& op : ops) text += op.commutes ? "commutative " + op.name + ";\n" : "";
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const std::string pattern = text_of(rules[i]);
      text += "Rule" + std::to_string(i) + ": " + pattern +
              (pattern.find("v0") == std::string::npos ? " => Lit0();\n" : " => v0;\n");
    }
    return text;
  }

  /// The rule in each order of its commutative operands, for peers that know no such thing.
  std::vector<term> orders_of(const term& one) const {
    if (one.operands.empty()) return {one};
    std::vector<term> all;
    for (const term& left : orders_of(one.operands[0])) {
      if (one.operands.size() == 1) all.push_back({one.op, 0, {left}});
      for (const term& right : one.operands.size() == 2 ? orders_of(one.operands[1]) : std::vector<term>{}) {
        all.push_back({one.op, 0, {left, right}});
        if (op_of(one).commutes && text_of(left) != text_of(right)) all.push_back({one.op, 0, {right, left}});
      }
    }
    return all;
  }

 private:
  struct builder {
    const rule_family& family;
    random_source random;
    dag graph{};
    std::vector<std::uint32_t> unread{};

    std::uint32_t values() const { return dag::inputs + static_cast<std::uint32_t>(graph.nodes.size()); }
    /// As in real code, most values are read once, soon after they are made.
    std::uint32_t operand() {
      if (unread.empty() || random.below(5) >= 3)
        return values() - 1 - static_cast<std::uint32_t>(random.below(std::min(values(), 64U)));
      const std::uint32_t latest = unread.back();
      unread.pop_back();
      return latest;
    }
    std::uint32_t add(std::size_t op, std::array<std::uint32_t, 2> operands) {
      if (family.ops[op].commutes && random.below(2) == 0) std::swap(operands[0], operands[1]);
      graph.nodes.push_back({op, operands});
      return values() - 1;
    }
    void add_random(std::size_t op) {
      std::array<std::uint32_t, 2> operands{};
      for (std::size_t i = 0; i < family.ops[op].arity; ++i) operands[i] = operand();
      unread.push_back(add(op, operands));
    }
    void plant(const term& rule, bool misses) {
      std::vector<std::uint32_t> variables;
      std::ptrdiff_t until_fault = misses ? static_cast<std::ptrdiff_t>(random.below(size_of(rule) - 1)) + 2 : 0;
      unread.push_back(instance(rule, variables, until_fault));
    }
    std::uint32_t instance(const term& part, std::vector<std::uint32_t>& variables, std::ptrdiff_t& until_fault) {
      if (--until_fault == 0) return operand();
      while (part.op < 0 && variables.size() <= part.variable) variables.push_back(operand());
      if (part.op < 0) return variables[part.variable];
      std::array<std::uint32_t, 2> operands{};
      for (std::size_t i = 0; i < part.operands.size(); ++i)
        operands[i] = instance(part.operands[i], variables, until_fault);
      return add(static_cast<std::size_t>(part.op), operands);
    }
  };

  static std::size_t size_of(const term& one) {
    std::size_t size = 1;
    for (const term& operand : one.operands) size += size_of(operand);
    return size;
  }

  std::size_t draw_op(random_source& random, bool may_be_literal) const {
    while (true) {
      std::size_t op = 0;
      for (double left = random.fraction(); op + 1 < ops.size() && (left -= ops[op].share) > 0;) ++op;
      if (may_be_literal || ops[op].arity != 0) return op;
    }
  }

  term with_op(std::size_t op) const { return {static_cast<int>(op), 0, std::vector<term>(ops[op].arity)}; }

  static void list_leaves(term& one, std::vector<term*>& leaves) {
    if (one.op < 0) leaves.push_back(&one);
    for (term& operand : one.operands) list_leaves(operand, leaves);
  }
  static std::vector<term*> leaves_of(term& one) {
    std::vector<term*> leaves;
    list_leaves(one, leaves);
    return leaves;
  }

  /// Gives each leaf a variable of its own, but for `repeats` of them.
  static void name_leaves(term& rule, std::size_t repeats, random_source& random) {
    const std::vector<term*> leaves = leaves_of(rule);
    std::size_t names = 0;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const bool is_repeat = names != 0 && random.below(leaves.size() - i) < repeats;
      leaves[i]->variable = is_repeat ? random.below(names) : names++;
      repeats -= is_repeat ? 1 : 0;
    }
  }

  term sparse_rule(random_source& random) const {
    term rule = with_op(draw_op(random, false));
    const auto grow = [&](std::size_t op) {
      const std::vector<term*> leaves = leaves_of(rule);
      *leaves[random.below(leaves.size())] = with_op(op);
    };
    for (int more = std::array{0, 1, 1, 1, 1, 1, 1, 2, 2, 3}[random.below(10)]; more > 0; --more)
      grow(draw_op(random, false));
    if (random.below(100) < 24) grow(250 + std::min(random.below(16), random.below(16)));
    name_leaves(rule, random.below(100) < 22 ? 1 : 0, random);
    return rule;
  }

  term dense_rule(random_source& random) const {
    term rule = with_op(random.below(4));
    for (std::size_t more = 2 + random.below(2); more > 0; --more) {
      const std::vector<term*> leaves = leaves_of(rule);
      *leaves[random.below(leaves.size())] = with_op(random.below(ops.size()));
    }
    name_leaves(rule, 1 + random.below(2), random);
    return rule;
  }

  double chance_of(const term& one) const {
    std::set<std::size_t> seen;
    return chance_of(one, seen);
  }
  double chance_of(const term& one, std::set<std::size_t>& seen) const {
    if (one.op < 0) return seen.insert(one.variable).second ? 1 : 1.0 / 64;
    double chance = op_of(one).share * (op_of(one).commutes ? 2 : 1);
    for (const term& operand : one.operands) chance *= chance_of(operand, seen);
    return chance;
  }

  set_shape shape_;
};

}  // namespace bench
