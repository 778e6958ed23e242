// CANN's passes on GE's own ops, and the values of those ops. The tables are in tests/data/ge.
#include "support/catch.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <npufuse/compiled/detail/ascend_passes.hpp>
#include <npufuse/compiled/verify.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/verify/evaluate.hpp>
#include <npufuse/verify/tally.hpp>

#include "support/catalogue_cases.hpp"
#include "support/graph_text.hpp"

namespace {

namespace nf = npufuse;
using support::graph_text;
using support::split;
using support::trimmed;

/// One pass, run on a graph of its own.
struct outcome {
  graph_text text;
  nf::pass_report report;
  nf::verify::tally checks;

  outcome(const std::string& pass, const std::string& graph, const nf::ascend::settings& target) : text(graph) {
    static const nf::compiled::pipeline passes = [] {
      nf::compiled::pipeline made(nf::compiled::infer_types);
      nf::compiled::add_all_cann_passes(made);
      return made;
    }();
    for (const auto& [name, v] : text.values) text.g.set_name(v, name);
    const auto done = passes.run(text.g, target,
                                 {.enabled = [&](const nf::pass_info& info) { return info.name == pass; },
                                  .check = [&, check = nf::compiled::make_checker()](
                                               const auto& rewrite) { return checks.add(check(rewrite)); }});
    REQUIRE(done.passes.size() == 1);
    CHECK(!done.failure);
    CHECK(nf::ir::validate(text.g));
    report = done.passes[0];
  }

  /// But for constants and NetOutput.
  std::string ops() const {
    std::string listed;
    for (const nf::ir::node n : text.g.nodes()) {
      if (text.g.inputs(n).size() != 0 && text.g.op_name(n) != "NetOutput") listed += ' ' + text.g.op_name(n);
    }
    return trimmed(listed);
  }

  /// As in `Add(x, .; key=1) ^earlier`, where the dot is a value with no name.
  std::string printed() const {
    const nf::ir::graph& g = text.g;
    std::string shown;
    for (const nf::ir::node n : g.nodes()) {
      if (g.inputs(n).size() == 0) continue;
      shown += g.op_name(n) + '(';
      for (const nf::ir::value v : g.inputs(n)) {
        shown += shown.ends_with('(') ? "" : ", ";
        shown += v.is_absent()                 ? "_"
                 : !g.name(v).empty()          ? g.name(v)
                 : g.constant_of(v) != nullptr ? to_string(*g.constant_of(v))
                                               : ".";
      }
      for (const auto& [name, value] : g.attributes(n)) shown += "; " + name + '=' + to_string(value);
      shown += ')';
      for (const nf::ir::node earlier : g.control_inputs(n)) shown += " ^" + g.name(g.outputs(earlier)[0]);
      shown += '\n';
    }
    return shown;
  }

  std::string reasons() const {
    std::string all = report.declined.empty() ? "no match" : "";
    for (const auto& [reason, count] : report.declined) all += reason + '\n';
    for (const auto& [reason, count] : checks.unverified) all += "unverified: " + reason + '\n';
    for (const std::string& reason : checks.failed) all += reason + '\n';
    return all;
  }
};

void check_case(const std::string& pass, const std::string& graph, const std::string& soc, char mark,
                const std::string& expected) {
  const nf::ascend::soc chip = *nf::ascend::parse_soc(soc);
  const outcome strict(pass, graph, {.soc = chip});
  INFO(strict.printed() << strict.reasons());
  CHECK(strict.checks.failed.empty());
  if (mark == '+' || mark == '?') {
    const std::vector<std::string> parts = split(expected, '&');
    CHECK(strict.ops() == trimmed(parts[0]));
    for (std::size_t i = 1; i < parts.size(); ++i) CHECK(strict.printed().find(trimmed(parts[i])) != std::string::npos);
    CHECK(strict.report.applied != 0);
    CHECK(strict.checks.unverified.empty() == (mark == '+'));
    return;
  }
  // A strict guard may leave a smaller match, whose ops are then what is expected.
  if (strict.report.applied != 0) {
    CHECK(strict.ops() == expected);
  } else {
    CHECK(strict.reasons().find(expected) != std::string::npos);
  }
  const outcome lenient(pass, graph, {.soc = chip, .cann_compatible = true});
  INFO("as CANN: " << lenient.printed() << lenient.reasons());
  CHECK(lenient.checks.failed.empty() == (mark != '!'));
  if (mark != '!') CHECK((lenient.report.applied != 0) == (mark == '~'));
}

}  // namespace

TEST_CASE("CANN's passes accept and decline what their cases say, and their numbers are right") {
  std::set<std::string> rewriting;
  for (const support::catalogue_case& one : support::catalogue_cases()) {
    INFO(one.pass << ": " << one.line);
    check_case(one.pass, one.graph, one.soc, one.line[0], one.line.substr(one.line.find("=> ") + 3));
    if (one.line[0] == '+' || one.line[0] == '?') rewriting.insert(one.pass);
  }
  CHECK(rewriting.size() == nf::detail::catalogue_facts().size());
}

TEST_CASE("GE's own ops give the values that were worked out by hand") {
  std::set<std::string> covered{"ge::Transpose", "Const", "Erfc"};  // by tests/oracle
  for (const std::string& line : support::lines_of("op_values.txt")) {
    INFO(line);
    const graph_text text(line.substr(0, line.find(" => ")));
    for (const nf::ir::node n : text.g.nodes()) covered.insert(text.g.op_name(n));
    const auto found = nf::verify::evaluate(text.g, {});
    CHECK((found ? "" : found.error().message) == "");
    const graph_text expected("All" + line.substr(line.find(" => ") + 3));
    for (std::size_t i = 0; found && i < found->size(); ++i) {
      const nf::tensor& wanted = *expected.g.constant_of(expected.g.inputs(expected.last)[i]);
      INFO("result " << i << " is " << to_string((*found)[i]));
      CHECK((*found)[i].type() == wanted.type());
      CHECK(std::ranges::equal(*(*found)[i].numbers(), *wanted.numbers(),
                               [](double a, double b) { return std::abs(a - b) < 2e-6; }));
    }
  }
  for (const auto& [name, definition] : *support::all_ops()) {
    const bool is_only_in_ge = !definition.ge_name.empty() && definition.onnx_since == 0 && !definition.body;
    if (!is_only_in_ge || !definition.evaluate || name.starts_with("Conv3D") || name.starts_with("Upsample")) continue;
    INFO(name);
    CHECK(covered.contains(name));
  }
}

TEST_CASE("CANN's passes on GE's ops leave ONNX's ops of the same names alone") {
  graph_text text(
      "a = MatMul f16[4,8] f16[8,6]; b = Add a f16[6]; c = MatMul f16[8] f16[8,6]; d = CastLike b f32[1];"
      "e = GlobalAveragePool f32[1,2,3,3]; f = MaxPool e kernel_shape=[1,1]; g = Gather f i64[1];"
      "h = Where bool[1] g g; Sum c d h");
  nf::compiled::pipeline passes(nf::compiled::infer_types);
  nf::detail::add_catalogue(passes);
  for (const nf::pass_report& pass : passes.run(text.g, {.soc = *nf::ascend::parse_soc("Ascend950")}).passes)
    CHECK(pass.matched == 0);
}
