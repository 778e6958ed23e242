// Matches whose roots lie far apart in the order, so that the replacement may go at either end. The rules are in
// test_rules.cpp.
#include "support/catch.hpp"

#include <random>

#include <npufuse/ir/validate.hpp>

#include "test_rules.hpp"

namespace {

namespace nf = npufuse;
namespace ir = nf::ir;

/// `F(x)` with a long chain of readers, which `Merge` would have to move behind a replacement at the end.
struct long_window {
  ir::graph g;
  ir::value x = g.add_input("x");
  ir::value f = g.add("F", {x});
  ir::value last = f;

  long_window() {
    for (int i = 0; i < 1000; ++i) last = g.add("H", {last});
    g.add_output(last);
  }

  /// Ends the graph with `G(f, y)`, and rewrites it.
  std::string merge(ir::value y) {
    g.add_output(g.add("G", {f, y}));
    const nf::report report = test_rules::run(g);
    const auto valid = ir::validate(g);
    CHECK((valid ? "" : valid.error().message) == "");
    return test_rules::counts(report);
  }
};

}  // namespace

TEST_CASE("long windows: a few operands move ahead, instead of many readers behind") {
  long_window w;
  CHECK(w.merge(w.g.add("B", {w.g.add("A", {w.x})})) == "Merge 1/1");
  CHECK(support::op_sequence(support::from_ir(w.g)).starts_with("A B FG H H"));
}

TEST_CASE("long windows: control edges are kept") {
  long_window w;
  const ir::value earlier = w.g.add("A", {w.x});
  const ir::value y = w.g.add("B", {w.x});
  w.g.add_control_edge({earlier.id}, {y.id});
  CHECK(w.merge(y) == "Merge 1/1");
  CHECK(support::op_sequence(support::from_ir(w.g)).starts_with("A B<A FG H H"));
}

TEST_CASE("long windows: nothing moves ahead of a side effect") {
  long_window w;
  w.g.mark_side_effects(w.g.add_node("Exit", {}));
  CHECK(w.merge(w.g.add("Divide", {w.x})) == "Merge 1/1");
  CHECK(support::op_sequence(support::from_ir(w.g)).starts_with("Exit Divide FG H H"));
}

TEST_CASE("long windows: a cycle is found, also through what a body reads") {
  long_window w;
  const ir::value read = GENERATE(false, true) ? w.f : w.last;
  const bool in_body = GENERATE(false, true);
  const ir::node between = w.g.add_node("If", {in_body ? w.x : read});
  if (in_body) {
    ir::graph& body = w.g.add_body(between, "then");
    body.add_output(body.capture(read));
  }
  CHECK(w.merge({between.id}) == "Merge 0/1 (fusing would make a cycle 1)");
}

TEST_CASE("long windows: random graphs stay valid, and only cyclic matches are left") {
  std::mt19937 random(GENERATE(range(0U, 8U)));
  ir::graph g;
  std::vector<ir::value> values{g.add_input("x")};
  std::vector<ir::value> side = values;  // values that depend on no F
  std::vector<ir::value> open;
  const auto pick = [&](const std::vector<ir::value>& from) { return from[random() % from.size()]; };
  for (int i = 0; i < 1500; ++i) {
    const auto choice = random() % 40;
    if (choice == 0) {
      values.push_back(open.emplace_back(g.add("F", {values.back()})));
    } else if (choice < 5) {
      side.push_back(g.add("S", {pick(side), pick(side)}));
    } else {
      values.push_back(g.add("H", {values.back(), pick(values)}));
    }
  }
  std::shuffle(open.begin(), open.end(), random);
  std::size_t cyclic = 0;
  for (const ir::value f : open) {
    const bool closes = random() % 4 == 0;
    cyclic += closes ? 1 : 0;
    g.add_output(g.add("G", {f, g.add("S", {closes ? values.back() : pick(side)})}));
  }
  const nf::report report = test_rules::run(g, {.order = GENERATE(nf::direction::forward, nf::direction::backward)});
  CHECK(static_cast<bool>(ir::validate(g)));
  CHECK(report.applied() == open.size() - cyclic);
}
