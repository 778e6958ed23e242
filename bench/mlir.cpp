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
  for_each_root<How>(
      p.block(), [](mlir::Operation& n) { return &n; },
      [&](mlir::Operation* n) { return n->getName() == host.mul_name; },
      [&](mlir::Operation* root) __attribute__((always_inline)) {
        match_by_hand<How>(host, root, [&](auto... /*parts*/) { found.add(root); });
      });
  return found;
}

void rewrite_natively(program& p) {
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
  for_each_style([&]<style How> { add_search("match/mlir/" + How.name(), size, graph, by_hand<How>, by_pattern); });
  add_search("match/mlir/npufuse", size, graph, by_pattern, by_hand<style{}>);
  add_search("match/mlir/pdl", size, graph, [&](program& p) { return one_rule.match(p.block()); }, by_pattern);
  if (size != usual_size) return;

  const auto is_fused = [=](program& p) {
    return p.block().getOperations().size() == work().nodes_after_rewriting() + 1 &&
           mlir::succeeded(mlir::verify(*p.function));
  };
  add_edit("rewrite/mlir/hand", size, fresh, rewrite_natively, is_fused);
  add_edit("rewrite/mlir/npufuse", size, fresh, rewrite_by_rule, is_fused);
  add_edit("rewrite/mlir/pdl", size, fresh, [&](program& p) { one_rule.rewrite(p.block()); }, is_fused);
  add_edit("rewrite/mlir/greedy", size, fresh, rewrite_greedily, is_fused);
  const auto own = [=] { return built_in_graph(work()); };
  const auto own_is_fused = [=](const ir::graph& one) { return one.node_count() == work().nodes_after_rewriting(); };
  add_edit("rewrite/mlir/built_in", size, own, [](ir::graph& one) { nf::rewrite(one, fuse); }, own_is_fused);
  add_edit("rewrite/mlir/built_in_by_hand", size, own, rewrite_by_hand, own_is_fused);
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
