// Matching with 256 rules of mixed shapes on MLIR's own IR, against PDL.
#include "mlir_peers.hpp"

namespace bench {
namespace {

tally by_many_rules(program& p) {
  tally found;
  nf::for_each_match(nf::mlir_block(p.block(), p.around.words), rule_set<family::mixed, 256>,
                     [&](std::size_t /*rule*/, const auto& m) { found.add(m.root()); });
  return found;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  environment around;
  pdl_rules theirs(around, most_rules);
  program usual(around, make_workload(usual_size));
  // With one node of the op that the other rules need, none can be set aside.
  program hardest(around, make_workload(usual_size));
  mlir::OpBuilder::atBlockBegin(&hardest.block())
      .create<mlir::math::AbsFOp>(hardest.function->getLoc(), hardest.block().getArgument(0));
  for (program* const one : {&usual, &hardest}) {
    const std::string name = one == &usual ? "rules/mlir/" : "rules/mlir_every_op/";
    const auto graph = [one]() -> program& { return *one; };
    add_search(name + "npufuse", usual_size, graph, by_many_rules, by_pattern);
    add_search(name + "pdl", usual_size, graph, [&](program& p) { return theirs.match(p.block()); }, by_pattern);
  }
  return run_all(argc, argv);
}
