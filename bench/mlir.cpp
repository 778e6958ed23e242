// Matching and rewriting on MLIR's own IR, against hand-written code, PDL and the greedy driver. The built-in graph's
// rewrite is timed here too, so that it can be set beside the hand-written loop on MLIR.
#include <mlir/IR/Verifier.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "built_in.hpp"
#include "mlir_peers.hpp"

namespace bench {
namespace {

template <style How>
[[gnu::noinline]] tally by_hand(program& p) {
  const accessors host(&p.around.context);
  tally found;
  for (mlir::Operation& root : p.block()) {
    if (root.getName() == host.mul_name) match_by_hand<How>(host, &root, [&](auto... /*parts*/) { found.add(&root); });
  }
  return found;
}

void rewrite_by_hand(program& p) {
  const accessors host(&p.around.context);
  mlir::IRRewriter rewriter(&p.around.context);
  for (mlir::Operation& root : llvm::make_early_inc_range(p.block())) {
    if (root.getName() == host.mul_name) host.rewrite(&root, rewriter);
  }
}

void rewrite_by_rule(program& p) {
  mlir::IRRewriter rewriter(&p.around.context);
  // PDL's pass and the hand-written loop do not look for regions either.
  nf::rewrite(nf::mlir_block(p.block(), rewriter, p.around.words).without_regions(), fuse);
}

void rewrite_greedily(program& p) {
  mlir::RewritePatternSet patterns(&p.around.context);
  patterns.add<native_pattern>(&p.around.context);
  mlir::GreedyRewriteConfig lean;
  lean.useTopDownTraversal = true;
  lean.enableRegionSimplification = mlir::GreedySimplifyRegionLevel::Disabled;
  (void)mlir::applyPatternsAndFoldGreedily(p.function->getBody(), std::move(patterns), lean);
}

void add_benchmarks(environment& around, pdl_rules& one_rule, std::size_t size) {
  const auto work = shared([=] { return make_workload(size); });
  const auto fresh = [=, &around] { return program(around, work()); };
  const auto graph = shared(fresh);
  add_search("match/mlir/hand", size, graph, by_hand<style::branching>, by_pattern);
  add_search("match/mlir/hand_selecting", size, graph, by_hand<style::selecting>, by_pattern);
  add_search("match/mlir/npufuse", size, graph, by_pattern, by_hand<style::branching>);
  add_search("match/mlir/pdl", size, graph, [&](program& p) { return one_rule.match(p.block()); }, by_pattern);
  if (size != usual_size) return;

  const auto is_fused = [=](program& p) {
    return p.block().getOperations().size() == work().nodes_after_rewriting() + 1 &&
           mlir::succeeded(mlir::verify(*p.function));
  };
  add_edit("rewrite/mlir/hand", size, fresh, rewrite_by_hand, is_fused);
  add_edit("rewrite/mlir/npufuse", size, fresh, rewrite_by_rule, is_fused);
  add_edit("rewrite/mlir/pdl", size, fresh, [&](program& p) { one_rule.rewrite(p.block()); }, is_fused);
  add_edit("rewrite/mlir/greedy", size, fresh, rewrite_greedily, is_fused);
  add_edit(
      "rewrite/mlir/built_in", size, [=] { return built_in_graph(work()); },
      [](ir::graph& own) { nf::rewrite(own, fuse); },
      [=](const ir::graph& own) { return own.node_count() == work().nodes_after_rewriting(); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::environment around;
  bench::pdl_rules one_rule(around, 1);
  for (const std::size_t size : bench::sizes) bench::add_benchmarks(around, one_rule, size);
  const int status = bench::run_all(argc, argv);
  benchmark::ClearRegisteredBenchmarks();  // they hold IR, which must go before its context
  return status;
}
