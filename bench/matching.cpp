// One pattern on the built-in graph and on a user's pointer-based IR, against hand-written code on the same graph.
#include "built_in.hpp"
#include "by_hand.hpp"
#include "harness.hpp"
#include "users_ir.hpp"

namespace bench {
namespace {

function users_graph(const workload& work) {
  static const op_table ops{{"Mul", 0}, {"Add", 1}, {"Sub", 2}, {"Div", 3}, {"Neg", 4}};
  function made{&ops};
  made.storage.resize(workload::inputs, {-1, 0, {}});
  for (const workload::node& node : work.nodes) {
    made.storage.push_back(
        {static_cast<int>(node.op), node.op == opcode::neg ? 1U : 2U, {&made.storage[node.a], &made.storage[node.b]}});
    made.body.push_back(&made.storage.back());
  }
  return made;
}

struct users_accessors {
  using handle = const instruction*;
  static handle with(handle v, opcode op) { return v->op == static_cast<int>(op) ? v : nullptr; }
  static handle mul(handle v) { return with(v, opcode::mul); }
  static handle sub(handle v) { return with(v, opcode::sub); }
  static handle neg(handle v) { return with(v, opcode::neg); }
  static handle operand(handle n, std::size_t index) { return n->operands[index]; }
};

template <style How>
[[gnu::noinline]] tally users_by_hand(const function& f) {
  tally found;
  for_each_root<How>(
      f.body, [](const instruction* n) { return n; },
      [](const instruction* n) { return n->op == static_cast<int>(opcode::mul); },
      [&](const instruction* root) __attribute__((always_inline)) {
        match_by_hand<How>(users_accessors{}, root,
                           [&](auto, auto, auto, auto, auto kk, auto yy, auto gg) { found.add(root, kk, yy, gg); });
      });
  return found;
}

[[gnu::noinline]] tally users_by_pattern(const function& f) {
  tally found;
  for (const auto& m : nf::matches(f, softmax_grad)) found.add(m.root(), m[k], m[y], m[g]);
  return found;
}

template <style How>
[[gnu::noinline]] tally built_in_by_hand(const ir::graph& graph) {
  tally found;
  built_in_accessors{graph}.for_each_match<How>(
      [&](ir::node root, auto, auto, auto, auto, auto kk, auto yy, auto gg) { found.add(root.id, kk, yy, gg); });
  return found;
}

[[gnu::noinline]] tally built_in_by_pattern(const ir::graph& graph) {
  tally found;
  for (const auto& m : nf::matches(graph, softmax_grad)) found.add(m.root().id, m[k].id, m[y].id, m[g].id);
  return found;
}

void add_benchmarks(std::size_t size) {
  const auto work = shared([=] { return make_workload(size); });
  const auto built_in = shared([=] { return built_in_graph(work()); });
  const auto users = shared([=] { return users_graph(work()); });
  for_each_style([&]<style How> {
    if constexpr (!How.batches)
      add_search("match/built_in/" + How.name(), size, built_in, built_in_by_hand<How>, built_in_by_pattern);
    add_search("match/users_ir/" + How.name(), size, users, users_by_hand<How>, users_by_pattern);
  });
  add_search("match/built_in/npufuse", size, built_in, built_in_by_pattern, built_in_by_hand<style{}>);
  add_search("match/users_ir/npufuse", size, users, users_by_pattern, users_by_hand<style{}>);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  for (const std::size_t size : bench::sizes) bench::add_benchmarks(size);
  return bench::run_all(argc, argv);
}
