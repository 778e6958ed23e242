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
  program whole(around, make_workload(usual_size));
  const auto graph = [&]() -> program& { return whole; };
  add_search("rules/mlir/npufuse", usual_size, graph, by_many_rules, by_pattern);
  add_search("rules/mlir/pdl", usual_size, graph, [&](program& p) { return theirs.match(p.block()); }, by_pattern);
  return run_all(argc, argv);
}
