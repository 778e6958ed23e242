// Stages, switches, repetition and limits. The passes here only count; tests/rewrite has one made of rules.
#include "support/catch.hpp"

#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/pipeline.hpp>

#include "support/hosts.hpp"

namespace {

namespace nf = npufuse;
using graph = support::minimal_editable_host;

/// Records what ran. Each pass applies as many rewrites as the next of its numbers says, then none.
struct script {
  std::vector<nf::stage_info> stages = nf::ge_stages();
  std::string log{};
  nf::pipeline<graph> passes{[this](graph& /*inferred*/) { log += "i"; }, stages};

  script& add(nf::pass_info info, std::vector<std::size_t> applied = {}) {
    const auto run = [this, name = info.name, applied, calls = std::size_t{0}](
                         graph&, const auto&, const nf::rewrite_options<graph>& options) mutable {
      log += name;
      const std::size_t wanted = calls < applied.size() ? applied[calls++] : 0;
      const std::size_t made = std::min(wanted, options.max_rewrites.value_or(wanted));
      return nf::report{.rules = {{"rule", made + 1, made, {{"no", 1}}}}};
    };
    const auto explain = [](graph&, const auto&, std::size_t) { return std::vector<nf::near_miss>(1); };
    passes.add({std::move(info), run, explain});
    return *this;
  }

  nf::pipeline_report run(const nf::pipeline_options<graph>& options = {}) const {
    graph empty(support::plain_graph{});
    return passes.run(empty, {}, options);
  }
};

}  // namespace

TEST_CASE("pipeline: stages run in order, with inference between them when the graph has changed") {
  script s;
  s.add({"D", nf::stage::after_origin_graph_optimize}).add({"B"}, {2}).add({"A", nf::stage::before_infer_shape}, {1});
  s.add({"C"}).add({"E", nf::stage::compatible_inherited});
  const nf::pipeline_report report = s.run({.explain = "B"});
  CHECK(s.log == "AiBCiED");
  REQUIRE(report.passes.size() == 5);
  CHECK(report.passes[1].name == "B");
  CHECK(report.passes[1].outcome == nf::pass_outcome::changed);
  CHECK(report.passes[1].misses.size() == 1);
  CHECK(report.passes[2].outcome == nf::pass_outcome::not_changed);
  CHECK(report.passes[2].misses.empty());
}

TEST_CASE("pipeline: stages of its own run in their order, and say where types are inferred") {
  script s{{{"Parse", false}, {"Optimise"}, {"Lower", false}, {"AfterInferShape"}}};
  s.add({"D"}).add({.name = "C", .stage_name = "Lower"}, {1}).add({.name = "A", .stage_name = "Parse"}, {1});
  s.add({.name = "B", .stage = nf::stage::before_infer_shape, .stage_name = "Optimise"}, {1});
  CHECK_FALSE(s.run().failure);
  CHECK(s.log == "AiBCiD");
  CHECK(stage_of(s.passes.passes()[1].info) == "Optimise");
  CHECK(stage_of(s.passes.passes()[3].info) == "AfterInferShape");
}

TEST_CASE("pipeline: a pass in an unknown stage fails the run before any pass runs") {
  script s{{{"Optimise"}, {"Lower"}}};
  s.add({.name = "A", .stage_name = "Lowr"}).add({.name = "B", .stage_name = "Optimise"});
  CHECK(s.run().failure.value().message ==
        R"(A is in the stage "Lowr", but the pipeline has only Optimise, Lower; did you mean Lower?)");
  s.add({"A"});
  CHECK(s.run().failure.value().message ==
        R"(A is in the stage "AfterInferShape", but the pipeline has only Optimise, Lower)");
  CHECK(s.log.empty());
}

TEST_CASE("pipeline: switches, and a pass that replaces another") {
  script s;
  s.add({"A"}).add({"B"}).add({"C"}).add({"A"});
  std::string announced;
  s.run({.enabled = [](const nf::pass_info& info) { return info.name != "C"; },
         .on_pass = [&](const nf::pass_info& info) { announced += info.name; }});
  CHECK(announced == "BA");
}

TEST_CASE("pipeline: a repeating pass runs again after a change, and counts each refusal once") {
  script s;
  s.add({.name = "A", .repeats = true}, {0, 3}).add({"B"}, {1, 1});
  const nf::pipeline_report report = s.run();
  CHECK(s.log == "iABiAiA");
  CHECK(report.passes[0].applied == 3);
  CHECK(report.passes[0].matched == 4);
  CHECK(report.passes[0].declined.at("no") == 1);
  CHECK(report.stopped == nf::stop_reason::settled);
}

TEST_CASE("pipeline: the limit holds over all passes") {
  script s;
  s.add({"A"}, {2}).add({"B"}, {5}).add({"C"}, {1});
  const nf::pipeline_report report = s.run({.max_rewrites = 3});
  CHECK(s.log == "iAB");
  CHECK(report.passes[1].applied == 1);
  CHECK(report.stopped == nf::stop_reason::limit_reached);
  CHECK_FALSE(report.failure);
}

TEST_CASE("pipeline: passes that undo each other are named") {
  script s;
  const std::vector<std::size_t> always(100, 1);
  s.add({.name = "A", .repeats = true}, always).add({.name = "B", .repeats = true}, always);
  const nf::pipeline_report report = s.run();
  CHECK(report.stopped == nf::stop_reason::did_not_settle);
  CHECK(report.failure.value().message == "these passes did not settle: A, B");
}

TEST_CASE("pipeline: passes go on for as long as they replace old nodes, and no longer") {
  namespace ir = nf::ir;
  const auto renames_one = [](const char* from, const char* to) {
    const auto run = [=](ir::graph& g, const auto&, const auto&) {
      const auto found = g.nodes_with_op(g.find_symbol(from));
      if (found.size() == 0) return nf::report{};
      g.erase(ir::node(*found.begin()));
      g.add_node(to, {});
      return nf::report{.rules = {{"rule", 1, 1}}};
    };
    return nf::pass<ir::graph>{{.name = from, .repeats = true}, run};
  };
  ir::graph top;
  ir::graph& g = GENERATE(false, true) ? top.add_body(top.add_node("If", {}), "then") : top;
  for (int i = 0; i < 100; ++i) g.add_node("Old", {});
  g.add_node("Ping", {});
  nf::pipeline<ir::graph> passes;
  const auto add = [&](nf::pass<ir::graph> one) {
    one.run = [&g, run = one.run](ir::graph&, const auto& context, const auto& options) {
      return run(g, context, options);
    };
    passes.add(std::move(one));
  };
  add(renames_one("Old", "New"));

  SECTION("one layer in each round") {
    const nf::pipeline_report report = passes.run(top);
    CHECK_FALSE(report.failure);
    CHECK(report.passes[0].applied == 100);
  }
  SECTION("beside passes that undo each other") {
    add(renames_one("Ping", "Pong"));
    add(renames_one("Pong", "Ping"));
    const nf::pipeline_report report = passes.run(top);
    CHECK(report.failure.value().message == "these passes did not settle: Ping, Pong");
    CHECK(report.passes[1].applied == 116);
  }
}

TEST_CASE("pipeline: nothing runs after a pass that fails or does not settle") {
  const nf::report endless{.stopped = nf::stop_reason::did_not_settle, .unsettled_rules = {"Ping", "Pong"}};
  for (const nf::result<nf::report>& outcome : {nf::result<nf::report>(endless), {nf::error{"no device"}}}) {
    script s;
    s.passes.add({{"A"}, [&](auto&&...) { return outcome; }});
    const nf::pipeline_report report = s.add({"B"}).run();
    CHECK(s.log == "i");
    CHECK(report.passes.at(0).outcome == nf::pass_outcome::failed);
    CHECK(report.failure.value().message ==
          (outcome ? "A did not settle; these rules kept applying: Ping, Pong" : "A failed: no device"));
  }
}
