// Simplifies Halide's expressions with 256 dense rules: by npufuse, and by the same rules in Halide's IRMatch.h.
// docs/trees.md has the method.
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/rule_text.hpp>
#include <npufuse/simplify.hpp>

#include "../examples/halide/adapter.hpp"
#include "dense_trees.hpp"
#include "generated/irmatch.hpp"
#include "harness.hpp"

namespace {

namespace nf = npufuse;
namespace matcher = Halide::Internal::IRMatcher;
using bench::term;
using Halide::Expr;
using halide_ir::kind;
using halide_ir::node;
using halide_ir::operand_list;
using forest = std::vector<Expr>;

/// Random trees in Halide's canonical order, over 16 variables. Of the subtrees with 4 to 11 ops, a third are made to
/// match a rule and a third to miss one narrowly. No node is shared, so a repeated variable meets equal copies.
class forest_builder {
 public:
  forest make(std::size_t nodes_each) {
    forest trees;
    while (nodes_ < bench::usual_size) trees.push_back(to_halide(random_tree(nodes_each / 2)));
    return trees;
  }

 private:
  term random_tree(std::size_t ops) {
    if (ops == 0) return {-1, random_.below(16)};
    const std::size_t draw = random_.below(6);
    if (ops >= 4 && ops < 12 && draw < 4) {
      std::vector<term> variables;
      for (int i = 0; i < 4; ++i) variables.push_back(random_tree(random_.below(ops / 2)));
      bool misses = draw % 2 == 0;
      return instance(rules_[random_.below(rules_.size())].pattern, variables, misses);
    }
    const std::size_t left = random_.below(ops);
    return {static_cast<int>(random_.below(6)), 0, {random_tree(left), random_tree(ops - 1 - left)}};
  }

  /// A near miss has another leaf at the first use of v0.
  term instance(term part, const std::vector<term>& variables, bool& misses) {
    if (part.op < 0)
      return part.variable == 0 && std::exchange(misses, false) ? random_tree(0) : variables[part.variable];
    for (term& operand : part.operands) operand = instance(operand, variables, misses);
    if (bench::dense_family.op_of(part).commutes && random_.below(2) == 0)
      std::swap(part.operands[0], part.operands[1]);
    return part;
  }

  Expr to_halide(const term& one) {
    ++nodes_;
    if (one.op < 0) return halide_ir::Variable::make(Halide::Int(32), "x" + std::to_string(one.variable));
    const Expr left = to_halide(one.operands[0]);
    const Expr right = to_halide(one.operands[1]);
    const kind op = nf::tree_traits<halide_ir::arena>::find_op({}, bench::dense_family.op_of(one).name);
    return halide_ir::binary(op, left.get(), right.get());
  }

  std::vector<bench::tree_rule> rules_ = bench::dense_tree_rules();
  bench::random_source random_{3};
  std::size_t nodes_ = 0;
};

std::size_t count_nodes(node some) {
  const operand_list operands{some};
  return operands.is_leaf() ? 1 : 1 + count_nodes(operands[0]) + count_nodes(operands[1]);
}

Expr try_rules(kind op, const Expr& a, const Expr& b) {
  if (op == kind::Add) return matcher::rewrite_Add(a, b);
  if (op == kind::Sub) return matcher::rewrite_Sub(a, b);
  if (op == kind::Min) return matcher::rewrite_Min(a, b);
  return op == kind::Max ? matcher::rewrite_Max(a, b) : Expr();
}

/// Drives the rules as Halide's simplifier does: a visitor, which builds no node that a rule then replaces.
class mutator : public halide_ir::IRMutator {
  using IRMutator::visit;
  Expr visit(const halide_ir::Add* op) override { return settle(op); }
  Expr visit(const halide_ir::Sub* op) override { return settle(op); }
  Expr visit(const halide_ir::Mul* op) override { return settle(op); }
  Expr visit(const halide_ir::Div* op) override { return settle(op); }
  Expr visit(const halide_ir::Min* op) override { return settle(op); }
  Expr visit(const halide_ir::Max* op) override { return settle(op); }

  template <std::derived_from<halide_ir::BaseExprNode> Op>
  Expr settle(const Op* op) {
    // npufuse's adapter puts a new node in order as it makes it, which can decide the order of two operands of one
    // kind.
    const bool commutes = halide_ir::should_commute(Op::_node_type, op->a.get(), op->b.get());
    Expr a = mutate(commutes ? op->b : op->a);
    Expr b = mutate(commutes ? op->a : op->b);
    if (halide_ir::should_commute(Op::_node_type, a.get(), b.get())) std::swap(a, b);
    const Expr result = try_rules(Op::_node_type, a, b);
    if (result.defined()) return mutate(result);
    return a.same_as(op->a) && b.same_as(op->b) ? Expr(op) : Op::make(std::move(a), std::move(b));
  }
};

Expr by_irmatch(node root) { return mutator().mutate(Expr(root)); }

template <std::invocable<node> Simplify>
forest simplify_each(const forest& trees, Simplify&& simplify) {
  forest results;
  for (const Expr& tree : trees) results.emplace_back(simplify(tree.get()));
  return results;
}

/// The time includes freeing all that was made.
template <std::invocable<const forest&> Run>
void add(const std::string& name, const forest& trees, Run run) {
  const auto measure = [&trees, run](benchmark::State& state) {
    const forest expected = simplify_each(trees, by_irmatch);
    const forest found = run(trees);
    std::size_t before = 0;
    std::size_t after = 0;
    for (std::size_t i = 0; i < trees.size(); ++i) {
      if (!halide_ir::graph_equal(found[i], expected[i])) return state.SkipWithError("it gave another tree");
      before += count_nodes(trees[i].get());
      after += count_nodes(found[i].get());
    }
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(run(trees));
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(before));
    state.counters["nodes_left"] = static_cast<double>(after) / static_cast<double>(before);
  };
  benchmark::RegisterBenchmark(name.c_str(), measure)->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) {
  std::string by_name = "commutative Add, Mul, Min, Max;\n";
  std::string by_operator;
  for (const bench::tree_rule& rule : bench::dense_tree_rules()) {
    by_name += "Rule: " + bench::dense_family.text_of(rule.pattern) + " => " +
               bench::dense_family.text_of(rule.replacement) + ";\n";
    by_operator += "Rule: " + infix(rule.pattern) + " => " + infix(rule.replacement) + ";\n";
  }
  const auto rules = nf::prepare(halide_ir::arena{}, *nf::load_rules(by_name));
  const auto infix_rules = nf::prepare(halide_ir::arena{}, *nf::load_rules(by_operator));
  benchmark::AddCustomContext("rules written for IRMatch.h", std::to_string(matcher::written_rules));

  const auto add_all = [&](const std::string& workload, const forest& trees) {
    add("trees/" + workload + "/irmatch", trees, [](const forest& all) { return simplify_each(all, by_irmatch); });
    for (const auto* const some : {&rules, &infix_rules}) {
      add("trees/" + workload + (some == &rules ? "/simplifier" : "/infix"), trees, [some](const forest& all) {
        halide_ir::arena arena;
        return simplify_each(all, nf::simplifier(arena, *some));
      });
    }
    add("trees/" + workload + "/simplify", trees, [&](const forest& all) {
      halide_ir::arena arena;
      return simplify_each(all, [&](node root) { return nf::simplify(arena, root, rules).root; });
    });
  };
  const forest small = forest_builder().make(50);
  const forest large = forest_builder().make(bench::usual_size);
  const forest settled = simplify_each(small, by_irmatch);
  add_all("small", small);
  add_all("large", large);
  add_all("settled", settled);
  return bench::run_all(argc, argv);
}
