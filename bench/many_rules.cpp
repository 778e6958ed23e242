// Rule sets from text: on a user's IR against generated C++, on the built-in graph against one inlined rule, on small
// functions against a large one, and many rules that differ only in a literal or an attribute against a few.
#include <npufuse/rule_text.hpp>

#include "built_in.hpp"
#include "generated/matchers.hpp"
#include "harness.hpp"
#include "rule_sets.hpp"

namespace bench {
namespace {

/// The tables of a prepared set are filled on other graphs than the one that is timed, and then on that one.
constexpr unsigned timed_seed = 1;
constexpr unsigned warming_seed = 2;

struct family_with_names : rule_family {
  op_table names;

  explicit family_with_names(set_shape shape) : rule_family(shape) {
    for (std::size_t op = 0; op < ops.size(); ++op) names[ops[op].name] = static_cast<int>(op);
  }
};

const family_with_names& family_of(set_shape shape) {
  static const family_with_names sparse(set_shape::sparse);
  static const family_with_names dense(set_shape::dense);
  return shape == set_shape::sparse ? sparse : dense;
}

function users_graph(const family_with_names& family, const dag& plain) {
  function made{&family.names};
  made.storage.resize(dag::inputs, {-1, 0, {}});
  for (const auto& [op, operands] : plain.nodes) {
    made.storage.push_back({static_cast<int>(op),
                            static_cast<std::uint32_t>(family.ops[op].arity),
                            {&made.storage[operands[0]], &made.storage[operands[1]]}});
    made.body.push_back(&made.storage.back());
  }
  return made;
}

ir::graph built_in_graph(const rule_family& family, const dag& plain) {
  ir::graph graph;
  std::vector<ir::value> values;
  while (values.size() < dag::inputs) values.push_back(graph.add_input());
  for (const auto& [op, operands] : plain.nodes) {
    const std::array both{values[operands[0]], values[operands[1]]};
    values.push_back({graph.add_node(family.ops[op].name, std::span(both).first(family.ops[op].arity)).id});
  }
  return graph;
}

std::uintptr_t number_of(const instruction* node) { return tally::number(node); }
std::uintptr_t number_of(ir::node node) { return node.id; }

template <nf::host G>
[[gnu::noinline]] tally search(const G& graph, const nf::rule_source auto& rules) {
  tally found;
  nf::for_each_match(graph, rules, [&](std::size_t rule, const auto& m) { found.add(number_of(m.root()), rule); });
  return found;
}

/// Adds NAME/cold, which builds its tables in every search, and NAME/kept.
template <std::invocable Graph, std::invocable Other, std::invocable Rules, class Reference>
void add_cold_and_kept(const std::string& name, Graph graph, Other other, Rules rules, Reference reference) {
  const auto prepared = shared([=] {
    auto made = nf::prepare(other(), rules());
    search(other(), made);
    return made;
  });
  add_search(name + "/cold", usual_size, graph, [=](const auto& host) { return search(host, rules()); }, reference);
  add_search(name + "/kept", usual_size, graph, [=](const auto& host) { return search(host, prepared()); }, reference);
}

std::string name_of(const set_size& set) {
  return std::string(set.shape == set_shape::sparse ? "sparse/" : "dense/") + std::to_string(set.rules);
}

void against_generated(std::size_t index) {
  const set_size set = generated_sets[index];
  const family_with_names& family = family_of(set.shape);
  const auto terms = shared([&family, set] { return family.rules(set.rules); });
  const auto graph_with = [&](unsigned seed) {
    return shared([=, &family] { return users_graph(family, family.graph(usual_size, terms(), seed)); });
  };
  const auto graph = graph_with(timed_seed);
  const auto rules = shared([=, &family] { return *nf::load_rules(family.text_of(terms())); });
  const auto generated = [index](const function& f) { return run_generated(index, f); };
  add_cold_and_kept("sets/users_ir/" + name_of(set), graph, graph_with(warming_seed), rules, generated);
  add_search("sets/users_ir/" + name_of(set) + "/generated", usual_size, graph, generated,
             [=](const function& f) { return search(f, rules()); });
}

/// As many nodes as in a large graph, in functions of 30.
void small_functions() {
  constexpr std::size_t size = 30;
  constexpr std::size_t index = 3;
  static_assert(generated_sets[index].rules == 1024);
  const family_with_names& family = family_of(set_shape::sparse);
  const auto terms = shared([&family] { return family.rules(generated_sets[index].rules); });
  const auto functions = shared([=, &family] {
    std::deque<function> all;
    for (unsigned seed = 0; seed < usual_size / size; ++seed)
      all.push_back(users_graph(family, family.graph(size, terms(), seed)));
    return all;
  });
  const auto prepared =
      shared([=, &family] { return nf::prepare(functions()[0], *nf::load_rules(family.text_of(terms()))); });
  const auto each_by = [](auto search_one) {
    return [=](const std::deque<function>& all) {
      tally found;
      for (const function& f : all) found.add(search_one(f).sum);
      return found;
    };
  };
  add_search("sets/small_functions", usual_size, functions,
             each_by([=](const function& f) { return search(f, prepared()); }),
             each_by([](const function& f) { return run_generated(index, f); }));
}

[[gnu::noinline]] tally one_inlined_rule(const ir::graph& graph) {
  tally found;
  for (const auto& m : nf::matches(graph, softmax_grad)) found.add(m.root().id, std::size_t{0});
  return found;
}

constexpr std::size_t set_sizes[] = {256, 1024, 4096};

/// Rule 0 is the inlined rule. The others are those of the family that match nowhere in the graph, so that every set
/// finds the same matches.
void sparse_against_one_rule() {
  const rule_family& family = family_of(set_shape::sparse);
  const auto variable = [](std::size_t number) { return term{-1, number}; };
  const term product{0, 0, {variable(2), variable(1)}};
  const term first{0, 0, {{0, 0, {variable(0), variable(1)}}, {1, 0, {variable(2), {2, 0, {product}}}}}};
  const auto graph_with = [&](unsigned seed) {
    return shared([=, &family] { return built_in_graph(family, family.graph(usual_size, {&first, 1}, seed)); });
  };
  const auto graph = graph_with(timed_seed);
  const auto terms = shared([=, &family] {
    const std::vector<term> drawn = family.rules(3 * set_sizes[2]);
    std::vector<bool> matches(drawn.size());
    nf::for_each_match(graph(), *nf::load_rules(family.text_of(drawn)),
                       [&](std::size_t rule, const auto& /*m*/) { matches[rule] = true; });
    std::vector<term> kept{first};
    for (std::size_t rule = 0; rule < drawn.size(); ++rule) {
      if (!matches[rule]) kept.push_back(drawn[rule]);
    }
    return kept;
  });
  add_search("sets/built_in/sparse/inlined", usual_size, graph, one_inlined_rule, one_inlined_rule);
  for (const std::size_t count : set_sizes) {
    const auto rules =
        shared([=, &family] { return *nf::load_rules(family.text_of(std::span(terms()).first(count))); });
    add_cold_and_kept("sets/built_in/sparse/" + std::to_string(count), graph, graph_with(warming_seed), rules,
                      one_inlined_rule);
  }
}

/// The deep rules of rule_sets.hpp on the one-pattern workload, with one node of the op that they all need.
void deep_against_one_rule() {
  const auto graph = shared([] {
    ir::graph made = bench::built_in_graph(make_workload(usual_size));
    made.add("Abs", {made.add_input()});
    return made;
  });
  add_search("sets/built_in/deep/inlined", usual_size, graph, one_inlined_rule, one_inlined_rule);
  for (const std::size_t count : set_sizes) {
    const auto rules = shared([=] { return *nf::load_rules(deep_rules(count)); });
    add_cold_and_kept("sets/built_in/deep/" + std::to_string(count), graph, graph, rules, one_inlined_rule);
  }
}

/// Rule n compares a value with the number n / 4, under predicate n % 4. One node in 25 or so matches one of the first
/// 16 rules. The other comparisons have one of 256 numbers that no rule has, or no number.
void differing_in_literals() {
  static constexpr std::array predicates{"lt", "le", "gt", "ge"};
  static constexpr std::size_t few = 16;
  const auto graph_with = [](unsigned seed) {
    return shared([seed] {
      random_source random(seed);
      ir::graph made;
      std::vector<ir::value> values{made.add_input()};
      while (made.node_count() < usual_size) {
        const auto recent = [&] { return values[values.size() - 1 - random.below(std::min(values.size(), few))]; };
        const std::size_t kind = random.below(22);
        const std::size_t number = kind == 0 ? random.below(few / 4) : 10'000 + random.below(256);
        const ir::value left = recent();
        const ir::value right =
            kind < 3 ? made.add_constant(nf::tensor::scalar(nf::element_type::int32, number)) : recent();
        values.push_back(kind < 4 ? made.add("Compare", {left, right}, {{"predicate", predicates[random.below(4)]}})
                                  : made.add(op_names[random.below(4)], {left, right}));
      }
      return made;
    });
  };
  const auto rules_of = [](std::size_t count) {
    return shared([count] {
      std::string text;
      for (std::size_t n = 0; n < count; ++n)
        text += "R: Compare(x, " + std::to_string(n / 4) + "){predicate = \"" + predicates[n % 4] + "\"};\n";
      return *nf::load_rules(text);
    });
  };
  const auto by_hand = [](const ir::graph& host) {
    tally found;
    for (const ir::node root : host.nodes_with_op(host.find_symbol("Compare"))) {
      const nf::tensor* const constant = host.constant_of(host.inputs(root)[1]);
      for (std::size_t n = 0; constant != nullptr && n < few; ++n) {
        const std::size_t number = n / 4;
        if (constant->number() == static_cast<double>(number) &&
            host.attribute_of(root, "predicate") == predicates[n % 4])
          found.add(root.id, n);
      }
    }
    return found;
  };
  const auto graph = graph_with(timed_seed);
  const auto other = graph_with(warming_seed);
  for (const std::size_t count : {std::size_t{64}, set_sizes[1], set_sizes[2]})
    add_cold_and_kept("sets/built_in/literals/" + std::to_string(count), graph, other, rules_of(count), by_hand);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  for (std::size_t set = 0; set < std::size(bench::generated_sets); ++set) bench::against_generated(set);
  bench::small_functions();
  bench::sparse_against_one_rule();
  bench::deep_against_one_rule();
  bench::differing_in_literals();
  return bench::run_all(argc, argv);
}
