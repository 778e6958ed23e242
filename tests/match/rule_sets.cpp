// Random sets of hundreds of rules, on random graphs, do what their rules do one at a time and what brute force finds:
// with new tables, with kept ones, with tables that keep overflowing, and while the graph is being rewritten.
#include "support/catch.hpp"

#include <random>

#include <npufuse/ir/traits.hpp>
#include <npufuse/rule_text.hpp>

#include "brute_force.hpp"
#include "support/hosts.hpp"

namespace {

namespace nf = npufuse;
namespace bf = brute_force;
using support::plain_graph;

/// One pattern in both languages.
struct sample {
  std::string text;
  bf::part naive;
  int ops = 0;  // the fewest nodes that it matches
};

/// Op number n is called `Fn`. It has n % 3 + 1 operands, which commute if n is odd.
class generator {
 public:
  generator(unsigned seed, int op_count) : random_(seed), op_count_(op_count) {}

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }

  /// With `only_trees`, it has no alternative or repetition, so every name is bound and no node is optional.
  sample pattern(int depth, bool only_trees) {
    names_ = 0;
    only_trees_ = only_trees;
    return only_trees || below(8) != 0 ? op(depth) : choice(depth);
  }

  /// The last op occurs only in every thousandth node or so, which the automaton treats apart.
  plain_graph graph(int size) {
    plain_graph made;
    made.add_input("p");
    made.add_input("q");
    for (int i = 0; i < size; ++i) {
      const int number = below(1000) == 0 ? op_count_ - 1 : std::min(below(op_count_ - 1), below(op_count_ - 1));
      support::table<int> inputs;
      const int known = made.values.count() - 1;
      for (int left = below(30) == 0 ? below(4) : arity(number); left > 0; --left) {
        inputs.push_back(known - below(std::min(known, below(20) == 0 ? known : 3)));
      }
      made.add_node(below(30) == 0 ? "Other" : name(number), inputs, below(20) == 0 ? 2 : 1);
    }
    for (int value = 3; value < made.values.count(); ++value) {
      if (made.values[value].users.empty()) made.add_output(value, std::to_string(value));
    }
    return made;
  }

  static std::string name(int number) { return "F" + std::to_string(number); }
  static int arity(int number) { return number % 3 + 1; }

 private:
  sample operand(int depth) {
    if (depth > 0 && below(5) < 3) return only_trees_ || below(6) != 0 ? op(depth) : choice(depth);
    if (below(8) == 0) return {"_", bf::anything()};
    const std::string variable(1, static_cast<char>('x' + below(3)));
    return {variable, bf::variable(variable)};
  }

  sample op(int depth) {
    const int number = std::min(below(op_count_), below(2) == 0 ? op_count_ : below(op_count_));
    std::vector<std::string> names{name(number)};
    if (!only_trees_ && below(10) == 0) names.push_back(name((number + 3) % op_count_));
    const bool regroups = !only_trees_ && names.size() == 1 && number % 6 == 1 && below(6) == 0;
    const bf::order order = regroups          ? bf::order::associative
                            : number % 2 == 1 ? bf::order::commutative
                                              : bf::order::fixed;
    sample made{regroups ? "associative " : number % 2 == 1 ? "commutative " : "", {}, 1};
    made.text += names.size() == 1 ? names[0] : "[" + names[0] + ", " + names[1] + "]";
    std::vector<bf::part> operands;
    for (int i = 0; i < (regroups ? 3 : arity(number)); ++i) {
      const sample one = operand(depth - 1);
      made.text += (i == 0 ? "(" : ", ") + one.text;
      made.ops += one.ops;
      operands.push_back(one.naive);
    }
    made.text += ")";
    made.naive = bf::make_op(names, order, operands);
    return made;
  }

  sample choice(int depth) {
    const sample inner = op(depth);
    const bf::part wrapper = bf::make_op({name(0)}, bf::order::fixed, {bf::variable("#link")});
    switch (below(6)) {
      case 0:
        return {"maybe(F0(link), " + inner.text + ")", bf::wrapped(wrapper, inner.naive, 0, 1)};
      case 1:
        return {"chain(F0(link), " + inner.text + ")", bf::wrapped(wrapper, inner.naive, 1, -1)};
      case 2:
        return {"output<1>(" + inner.text + ")", bf::result_of(1, inner.naive)};
      case 3: {
        const sample any = operand(depth - 1);
        return {"any_op(" + any.text + ")", bf::make_op({}, bf::order::fixed, {any.naive})};
      }
      case 4: {
        const std::string own = "n" + std::to_string(names_++);
        return {own + " = " + inner.text, bf::name(own, inner.naive)};
      }
      default:
        const sample other = op(depth);
        return {"either(" + inner.text + ", " + other.text + ")", bf::one_of({inner.naive, other.naive})};
    }
  }

  std::mt19937 random_;
  int op_count_;
  int names_ = 0;
  bool only_trees_ = false;
};

nf::loaded_rules load(const std::string& text) {
  const auto loaded = nf::load_rules(text);
  if (!loaded) FAIL(loaded.error().message);
  return *loaded;
}

using support::id_of;
int id_of(nf::ir::value value) { return static_cast<int>(value.id); }

/// A root's first result, and a rule.
using hit = std::pair<int, std::size_t>;

/// Also checks each binding against those of brute force, if they are given.
template <class G>
std::vector<hit> hits_of(const G& graph, const nf::rule_source auto& rules,
                         const std::map<hit, bf::ways>* allowed = nullptr) {
  std::vector<hit> hits;
  const bool complete = nf::for_each_match(graph, rules, [&](std::size_t rule, const auto& m) {
    hits.emplace_back(id_of(nf::graph_traits<G>::outputs(graph, m.root())[0]), rule);
    if (allowed == nullptr || !allowed->contains(hits.back())) return;
    const bf::ways& ways = allowed->at(hits.back());
    const auto is_found = [&](const bf::bindings& way) {
      return std::ranges::all_of(
          way, [&](const auto& one) { return m.has(one.first) && id_of(m[one.first]) == one.second[0]; });
    };
    if (std::ranges::none_of(ways, is_found)) FAIL("rule " << rule << " has a binding that brute force has not");
  });
  CHECK(complete);
  return hits;
}

struct random_set {
  std::vector<sample> samples;
  std::string text;

  random_set(generator& make, int count, int most_depth) {
    while (std::ssize(samples) < count) {
      const sample one = make.pattern(1 + make.below(most_depth), false);
      const std::string line = "R: " + one.text + ";\n";
      if (!nf::load_rules(line)) continue;  // as for alternatives that are different results
      samples.push_back(one);
      text += line;
    }
  }

  std::map<hit, bf::ways> brute_force_on(const plain_graph& graph) const {
    std::map<hit, bf::ways> found;
    for (int node = 0; node < graph.nodes.count(); ++node) {
      for (std::size_t rule = 0; rule < samples.size(); ++rule) {
        bf::ways ways = bf::matches_at(graph, node, samples[rule].naive);
        if (!ways.empty()) found[{graph.nodes[node].outputs[0], rule}] = std::move(ways);
      }
    }
    return found;
  }
};

/// Lets every rule through, so that the interpreter tries them one at a time.
template <class G>
struct no_filter final : nf::detail::rule_filter<G> {
  std::vector<std::uint32_t> all;

  explicit no_filter(std::size_t count) : all(count) { std::iota(all.begin(), all.end(), 0U); }
  void begin(const G& /*graph*/, bool /*is_whole*/) override {}
  void release() override {}
  std::span<const std::uint32_t> rules_at(const nf::node_t<G>& /*root*/) override { return all; }
};

template <class G>
nf::report rewrite_one_at_a_time(G& graph, const nf::loaded_rules& rules, const nf::rewrite_options<G>& options) {
  nf::detail::rule_strategy<G> strategy = nf::detail::set_strategy<G>();
  strategy.make_filter = [](const auto& /*strategy*/, const nf::detail::rule_index& index,
                            const auto& /*names*/) -> std::unique_ptr<nf::detail::rule_filter<G>> {
    return std::make_unique<no_filter<G>>(index.rules.size());
  };
  nf::detail::rule_list<G> list(strategy);
  list.add(rules);
  const std::vector<nf::detail::rule_code<G>> no_lambdas(rules.size());
  return nf::detail::run_rules<G>(graph, list, {no_lambdas, nullptr}, options);
}

constexpr nf::prepare_options overflowing{.table_bytes = 2000};

/// A set's tables, begun on a built-in graph.
struct open_tables {
  using graph = nf::ir::graph;

  nf::detail::rule_list<graph> list{nf::detail::set_strategy<graph>()};
  std::vector<nf::detail::rule_code<graph>> no_lambdas;
  std::optional<nf::detail::dispatcher<graph>> tables;

  open_tables(const graph& host, const nf::loaded_rules& rules) : no_lambdas(rules.size()) {
    list.add(rules);
    tables.emplace(list.index, nf::detail::set_strategy<graph>()).begin(host, {no_lambdas, nullptr}, true);
  }

  /// The matched nodes and the variables' values of every match, in the order that the interpreter meets them.
  std::vector<std::uint32_t> all_bindings(const nf::detail::bound_pattern<graph>& pattern, nf::ir::node root) {
    std::vector<std::uint32_t> ids;
    tables->matcher.run(pattern, root, [&] {
      const auto& found = tables->matcher.found();
      for (const auto& one : pattern.code->matched) ids.push_back((*found.nodes[std::size_t(one.node)]).id);
      for (int slot = 0; slot < pattern.code->slot_count; ++slot) ids.push_back((*found.values[std::size_t(slot)]).id);
      return false;
    });
    return ids;
  }
};

/// Rules and graphs in which numbers and attributes matter, with a few of each so that they often meet.
struct literal_generator : generator {
  using generator::generator;

  std::string one_of(std::initializer_list<std::string_view> texts) {
    return std::string(texts.begin()[below(static_cast<int>(texts.size()))]);
  }

  std::string operand(int depth) {
    if (depth > 0 && below(3) == 0) return pattern(depth);
    if (below(2) == 0) return one_of({"x", "y"});
    return one_of({"1", "2", "c", "scalar(0)", "splat(1)", "splat(2.0, 0.6)", "scalar(1.0, 0.1)", "any_zero"});
  }

  std::string pattern(int depth) {
    const std::string left = operand(depth - 1);
    const std::string right = operand(depth - 1);
    const std::string both = "(" + left + ", " + right + ")";
    switch (below(6)) {
      case 0:
        return "commutative Add" + both;
      case 1:
        return "either(Less" + both + ", Sub(" + right + ", 1))";
      case 2:
      case 3:
        return one_of({"commutative ", ""}) + "BitShift" + both + "{" +
               one_of({R"(direction = "LEFT")", R"(direction = "RIGHT")", "mode = 1", "mode = 2.0", "mode = [1, 2]"}) +
               "}";
      default:
        return "(" + left + one_of({" + ", " - ", " << ", " >> ", " < ", " > "}) + right + ")";
    }
  }

  nf::ir::graph typed_graph(int size) {
    nf::ir::graph made;
    const nf::element_type element = below(3) == 0 ? nf::element_type::float32 : nf::element_type::uint8;
    const nf::tensor_type type = nf::tensor::scalar(element, 0).type();
    std::vector<nf::ir::value> values{made.add_input("p", type)};
    const auto pick = [&] {
      if (below(2) == 0) return values[values.size() - 1 - std::size_t(below(std::min(int(values.size()), 3)))];
      if (below(8) != 0) return made.add_constant(nf::tensor::scalar(element, below(4)));
      return made.add_constant(nf::tensor::from_numbers(element, {2}, {1, 1.0 + below(2)}));
    };
    const std::vector<nf::attribute> modes{1, 2, 2.0, "1", std::vector<std::int64_t>{1, 2}, nf::attribute::unknown()};
    for (int i = 0; i < size; ++i) {
      const nf::ir::value left = pick();
      const nf::ir::value right = pick();
      const nf::ir::value next = made.add(one_of({"Add", "Sub", "Less", "Greater", "BitShift"}), {left, right});
      if (below(4) != 0) made.set_attribute({next.id}, "direction", one_of({"LEFT", "RIGHT"}));
      if (below(2) == 0) made.set_attribute({next.id}, "mode", modes[std::size_t(below(6))]);
      made.set_type(values.emplace_back(next), type);
    }
    return made;
  }
};

}  // namespace

TEST_CASE("rule sets: they find what brute force finds, with new, kept and overflowing tables") {
  for (const int op_count : {5, 40}) {
    generator make(static_cast<unsigned>(op_count), op_count);
    const random_set set(make, 200, 4);
    const nf::loaded_rules rules = load(set.text);
    CHECK(nf::to_string(load(nf::to_string(rules))) == nf::to_string(rules));
    const plain_graph first = make.graph(30);
    const auto kept = nf::prepare(support::minimal_host(first), rules);
    const auto small = nf::prepare(support::int_host(first), rules, overflowing);
    const auto built_in = nf::prepare(to_ir(first), rules);
    std::set<std::size_t> matched_rules;
    for (int round = 0; round < 4; ++round) {
      // Each graph numbers its ops in its own way.
      const plain_graph graph = make.graph(50);
      const std::map<hit, bf::ways> allowed = set.brute_force_on(graph);
      std::vector<hit> expected;
      for (const auto& [one, ways] : allowed) matched_rules.insert(expected.emplace_back(one).second);
      REQUIRE(hits_of(support::minimal_host(graph), rules, &allowed) == expected);
      REQUIRE(hits_of(support::minimal_host(graph), kept, &allowed) == expected);
      REQUIRE(hits_of(support::int_host(graph), small, &allowed) == expected);
      REQUIRE(hits_of(to_ir(graph), built_in, &allowed) == expected);
    }
    CHECK(matched_rules.size() > 25);
  }
}

TEST_CASE("rule sets: deep rules with a rare op find what they find one at a time") {
  generator make(7, 5);
  const random_set set(make, 100, 6);
  const nf::ir::graph graph = to_ir(make.graph(3000));
  std::vector<hit> expected;
  for (std::size_t rule = 0; rule < set.samples.size(); ++rule) {
    for (const hit& one : hits_of(graph, load("R: " + set.samples[rule].text + ";")))
      expected.emplace_back(one.first, rule);
  }
  std::ranges::sort(expected);
  CHECK(expected.size() > 1000);
  REQUIRE(hits_of(graph, load(set.text)) == expected);
}

TEST_CASE("rule sets: numbers and attributes lose no match, and a tree plan meets the matches as its plan does") {
  literal_generator make(3, 0);
  std::string text = "numbers c;\n";
  for (int count = 0; count < 300;) {
    const std::string line = "R: " + make.pattern(1 + make.below(3)) + ";\n";
    if (!nf::load_rules("numbers c;" + line)) continue;  // as for an operator with only numbers
    text += line;
    ++count;
  }
  const nf::loaded_rules rules = load(text);
  const auto kept = nf::prepare(make.typed_graph(10), rules);
  const auto small = nf::prepare(make.typed_graph(10), rules, overflowing);
  std::set<std::size_t> matched_rules;
  std::set<std::size_t> matched_trees;
  for (int round = 0; round < 6; ++round) {
    const nf::ir::graph graph = make.typed_graph(80);
    open_tables open(graph, rules);
    std::vector<hit> expected;
    for (const nf::ir::node root : graph.nodes()) {
      for (std::size_t rule = 0; rule < rules.size(); ++rule) {
        const auto& pattern = open.tables->ready(rule).pattern;
        auto without_tree = pattern;
        without_tree.tree = nullptr;
        const std::vector<std::uint32_t> found = open.all_bindings(without_tree, root);
        if (pattern.tree != nullptr && open.all_bindings(pattern, root) != found) FAIL("rule " << rule << " differs");
        if (found.empty()) continue;
        expected.emplace_back(static_cast<int>(root.id), rule);
        (pattern.tree != nullptr ? matched_trees : matched_rules).insert(rule);
      }
    }
    REQUIRE(hits_of(graph, rules) == expected);
    REQUIRE(hits_of(graph, kept) == expected);
    REQUIRE(hits_of(graph, small) == expected);
  }
  CHECK(matched_rules.size() > 40);
  CHECK(matched_trees.size() > 40);
}

TEST_CASE("rule sets: of rules that differ only in a number or an attribute, just the right one is a candidate") {
  std::string text;
  for (int i = 0; i < 100; ++i) {
    const std::string n = std::to_string(i);
    text += "A: commutative Mul(x, scalar(" + n + ")); B: Pad(x){mode = " + n + "}; C: (x << " + n +
            ") + y; D: (x >> " + n + ") + y;\n";
  }
  nf::ir::graph graph;
  const nf::ir::value x = graph.add_input();
  const nf::ir::value seven = graph.add_constant(nf::tensor::scalar(nf::element_type::uint8, 7));
  const nf::ir::value product = graph.add("Mul", {seven, x});
  const nf::ir::value square = graph.add("Mul", {x, x});
  const nf::ir::value padded = graph.add("Pad", {x}, {{"mode", 9}});
  const nf::ir::value sum = graph.add("Add", {x, graph.add("BitShift", {x, seven}, {{"direction", "RIGHT"}})});
  const open_tables open(graph, load(text));
  const auto candidates = [&](nf::ir::value root) {
    const auto found = open.tables->filter->rules_at({root.id});
    return std::vector(found.begin(), found.end());
  };
  CHECK(candidates(product) == std::vector{4 * 7U});
  CHECK(candidates(square).empty());
  CHECK(candidates(padded) == std::vector{4 * 9U + 1});
  CHECK(candidates(sum) == std::vector{4 * 7U + 3});
}

TEST_CASE("rule sets: a rare op far below the root is found") {
  std::string text;
  for (int i = 0; i < 20; ++i) text += "R: commutative Add(Neg(x), Neg(commutative Add(Neg(Rare(x)), y)));\n";
  plain_graph plain;
  const int x = plain.add_input("x");
  int last = x;
  for (int i = 0; i < 3000; ++i) last = plain.add("Add", {plain.add("Neg", {last}), x});
  const int inner = plain.add("Add", {last, plain.add("Neg", {plain.add("Rare", {x})})});
  plain.add("Add", {plain.add("Neg", {inner}), plain.add("Neg", {x})});
  CHECK(hits_of(support::int_host(plain), load(text)).size() == 20);
}

TEST_CASE("rule sets: they rewrite as their rules do one at a time") {
  std::size_t applied = 0;
  for (const int op_count : {5, 12}) {
    generator make(static_cast<unsigned>(op_count), op_count);
    // Each rule makes fewer nodes than it matches, so the set settles.
    std::string text;
    for (int count = 0; count < 200;) {
      const sample one = make.pattern(2 + make.below(2), true);
      const int made = make.below(op_count);
      std::string replacement = generator::name(made) + "(x";
      for (int i = 1; i < generator::arity(made); ++i) replacement += i == 1 ? ", y" : ", x";
      const std::string line = "R: " + one.text + " => " + (make.below(4) == 0 ? "x" : replacement + ")") +
                               (make.below(8) == 0 ? " priority(1)" : "") + ";\n";
      if (one.ops < 2 || !nf::load_rules(line)) continue;
      text += line;
      ++count;
    }
    const nf::loaded_rules rules = load(text);
    const auto agree = [&]<class G>(const G& graph, const auto& prepared, nf::direction order, auto plain_of) {
      G expected = graph;
      const nf::report wanted = rewrite_one_at_a_time(expected, rules, {.order = order});
      applied += wanted.applied();
      for (const bool is_prepared : {false, true}) {
        G found = graph;
        const nf::report done =
            is_prepared ? nf::rewrite(found, prepared, {.order = order}) : nf::rewrite(found, rules, {.order = order});
        REQUIRE(dump(plain_of(found)) == dump(plain_of(expected)));
        REQUIRE(
            std::ranges::equal(done.rules, wanted.rules, {}, &nf::rule_report::declined, &nf::rule_report::declined));
      }
    };
    const auto built_in = nf::prepare(to_ir(make.graph(10)), rules);
    const auto small = nf::prepare(support::minimal_editable_host(make.graph(10)), rules, overflowing);
    for (int round = 0; round < 8; ++round) {
      const plain_graph graph = make.graph(150);
      const nf::direction order = round % 2 == 0 ? nf::direction::forward : nf::direction::backward;
      agree(to_ir(graph), built_in, order, support::from_ir);
      agree(support::minimal_editable_host(graph), small, order, [](const auto& host) { return host.plain; });
    }
  }
  CHECK(applied > 100);
}

TEST_CASE("rule sets: tables that were kept give no wrong match where op ids mean something else") {
  constexpr int op_count = 50;
  std::string text;
  for (int op = 0; op < op_count; ++op) text += "R: " + generator::name(op) + "(x);\n";
  const auto host_with = [](int op, bool exchanged) {
    support::int_host host(support::parse("a = " + generator::name(op) + " x; out a"));
    host.ops.clear();
    for (int each = 0; each < op_count; ++each) host.learn(generator::name(each));
    if (exchanged) std::swap(host.ops[20], host.ops[30]);
    return host;
  };
  const auto prepared = nf::prepare(host_with(0, false), load(text));
  for (int call = 0; call < 20; ++call) CHECK(hits_of(host_with(call, false), prepared).size() == 1);
  const support::int_host same = host_with(20, false);
  CHECK(hits_of(same, prepared).at(0).second == 20);
  CHECK(same.lookups <= 2);
  for (const hit& one : hits_of(host_with(20, true), prepared)) CHECK(one.second == 20);
  // Once it has seen the ids change, it looks all of them up for each graph.
  CHECK(hits_of(host_with(20, true), prepared).at(0).second == 20);
  CHECK(hits_of(same, prepared).at(0).second == 20);
}

TEST_CASE(
    "rule sets: tables that were kept lose no match on the built-in graph, whose ids differ from graph to graph") {
  std::string text;
  plain_graph all;
  plain_graph all_but_one;
  for (int op = 0; op < 40; ++op) {
    text += "R: " + generator::name(op) + "(x);\n";
    all.add(generator::name(op), {all.add_input({})});
    if (op != 38) all_but_one.add(generator::name(op), {all_but_one.add_input({})});
  }
  const auto prepared = nf::prepare(to_ir(all), load(text));
  for (int call = 0; call < 20; ++call) CHECK(hits_of(to_ir(all), prepared).size() == 40);
  CHECK(hits_of(to_ir(all_but_one), prepared).size() == 39);
}

TEST_CASE("rule sets: tables that were kept find an op that the host learns late") {
  std::string text;
  support::int_host graph(support::parse("a = F0 x; out a"));
  for (int op = 0; op < 40; ++op) text += "R: " + generator::name(op) + "(x);\n";
  for (int op = 0; op < 38; ++op) graph.learn(generator::name(op));
  const auto prepared = nf::prepare(graph, load(text));
  for (int call = 0; call < 20; ++call) CHECK(hits_of(graph, prepared).size() == 1);
  graph.learn("F39");
  graph.plain.add("F39", {1});
  CHECK(hits_of(graph, prepared).size() == 2);
}

namespace {
/// `Plus` is another name for `Add`.
struct aliased_host : support::int_host {
  using int_host::int_host;
};
}  // namespace

template <>
struct npufuse::graph_traits<aliased_host> : graph_traits<support::int_host> {
  static int find_op(const aliased_host& g, std::string_view name) {
    return g.op_number(name == "Plus" ? "Add" : name);
  }
};

TEST_CASE("rule sets: two names for one op both match") {
  const aliased_host graph(support::parse("a = Add x x; b = Neg a; out b"));
  CHECK(hits_of(graph, load("A: Neg(Add(x, y)); B: Neg(Plus(x, x)); C: Plus(x, y); D: Gone(x); E: Lost(x);")).size() ==
        3);
}
