// Rule sets from text on MLIR's own IR, against the same rules in PDL: matching, and loading the rules.
#include <map>

#include <npufuse/rule_text.hpp>

#include "mlir_peers.hpp"
#include "random_sets.hpp"

namespace bench {
namespace {

/// A root counts once, since PDL does not say how many of its patterns are orders of one rule.
[[gnu::noinline]] tally roots_of(const nf::mlir_block& block, const nf::rule_source auto& rules) {
  tally found;
  mlir::Operation* last = nullptr;
  nf::for_each_match(block, rules, [&](std::size_t /*rule*/, const auto& m) {
    if (std::exchange(last, m.root()) != m.root()) found.add(m.root());
  });
  return found;
}

void deep_rules_against_pdl(environment& around) {
  constexpr std::size_t count = 256;
  const auto graph = shared([&around] {
    program made(around, make_workload(usual_size));
    // One node of the op that the other rules need.
    mlir::OpBuilder::atBlockBegin(&made.block())
        .create<mlir::math::AbsFOp>(made.function->getLoc(), made.block().getArgument(0));
    return made;
  });
  const auto rules = shared([] { return *nf::load_rules(deep_rules(count)); });
  const auto theirs = shared([&around] { return pdl_rules(around, count); });
  const auto ours = [=](program& p) { return roots_of(nf::mlir_block(p.block(), p.around.words), rules()); };
  add_search("sets/mlir/deep/256/cold", usual_size, graph, ours, by_pattern);
  add_search(
      "sets/mlir/deep/256/pdl", usual_size, graph, [=](program& p) { return theirs().match(p.block()); }, by_pattern);
}

/// The sparse family, as unregistered ops of the dialect `t`.
struct sparse_family : rule_family {
  sparse_family() : rule_family(set_shape::sparse) {
    for (op_kind& op : ops) op.name.insert(0, "t.");
  }

  std::unique_ptr<mlir::Block> block_of(mlir::MLIRContext& context, const dag& plain) const {
    mlir::OpBuilder builder(&context);
    auto block = std::make_unique<mlir::Block>();
    builder.setInsertionPointToStart(block.get());
    std::vector<mlir::Value> values;
    while (values.size() < dag::inputs)
      values.push_back(block->addArgument(builder.getF32Type(), builder.getUnknownLoc()));
    for (const auto& [op, operands] : plain.nodes) {
      mlir::OperationState state(builder.getUnknownLoc(), ops[op].name);
      for (std::size_t i = 0; i < ops[op].arity; ++i) state.addOperands(values[operands[i]]);
      state.addTypes(builder.getF32Type());
      values.push_back(builder.create(state)->getResult(0));
    }
    return block;
  }

  /// One pattern for each operand order of each rule.
  std::string pdl_of(std::span<const term> rules) const {
    std::string text;
    for (const term& rule : rules) {
      for (const term& order : orders_of(rule)) {
        std::string body;
        std::size_t next = 0;
        write(order, body, next);
        text += "pdl.pattern : benefit(1) {\n" + body + "rewrite %o0 {\nerase %o0\n}\n}\n";
      }
    }
    return text;
  }

 private:
  std::string write(const term& part, std::string& body, std::size_t& next) const {
    if (part.op < 0) {
      std::string name = "%v" + std::to_string(part.variable);
      if (body.find(name + " =") == std::string::npos) body += name + " = operand\n";
      return name;
    }
    const std::string n = std::to_string(next++);
    std::string operands;
    for (const term& operand : part.operands) operands += (operands.empty() ? "(" : ", ") + write(operand, body, next);
    if (!operands.empty()) operands += part.operands.size() == 1 ? " : !pdl.value)" : " : !pdl.value, !pdl.value)";
    body += "%t" + n + " = type\n%o" + n + " = operation \"" + op_of(part).name + '"' + operands + " -> (%t" + n +
            " : !pdl.type)\n";
    if (n != "0") body += "%r" + n + " = result 0 of %o" + n + '\n';
    return "%r" + n;
  }
};

void sparse_rules_against_pdl(environment& around, const sparse_family& family, std::size_t count) {
  const std::string name = "sets/mlir/sparse/" + std::to_string(count);
  const auto terms = shared([&family, count] { return family.rules(count); });
  const auto text = shared([=, &family] { return family.text_of(terms()); });
  const auto pdl_text = shared([=, &family] { return family.pdl_of(terms()); });
  const auto graph =
      shared([=, &family, &around] { return family.block_of(around.context, family.graph(usual_size, terms(), 1)); });
  const auto prepared = shared([=] { return nf::prepare(nf::mlir_block(*graph()), *nf::load_rules(text())); });
  const auto pdl = shared([=, &around] { return pdl_rules(around, pdl_text()); });
  const auto ours = [=](const std::unique_ptr<mlir::Block>& block) {
    return roots_of(nf::mlir_block(*block), prepared());
  };
  const auto theirs = [=](const std::unique_ptr<mlir::Block>& block) { return pdl().match(*block); };
  add_search(name + "/kept", usual_size, graph, ours, theirs);
  add_search(name + "/pdl", usual_size, graph, theirs, ours);
  if (count != 1024) return;

  // Until the rules are ready to run. Here a "node" is a rule.
  const auto sample =
      shared([=, &family, &around] { return family.block_of(around.context, family.graph(30, terms(), 2)); });
  const auto load = [=](const std::string& rules) {
    return nf::prepare(nf::mlir_block(*sample()), *nf::load_rules(rules)).size();
  };
  const auto compile = [&around, count](const std::string& rules) {
    const pdl_rules compiled(around, rules);
    return count;
  };
  const auto all = [count](const std::string& /*rules*/) { return count; };
  add_search("load/npufuse", count, text, load, all);
  add_search("load/pdl", count, pdl_text, compile, all);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  // The registered benchmarks own IR, and outlive `main`.
  environment& around = *new environment;
  around.context.allowUnregisteredDialects();
  const sparse_family family;
  deep_rules_against_pdl(around);
  for (const std::size_t count : {16U, 64U, 256U, 1024U, 4096U}) sparse_rules_against_pdl(around, family, count);
  return run_all(argc, argv);
}
