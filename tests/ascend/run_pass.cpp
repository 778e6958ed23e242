#include "support/catch.hpp"

#include "ascend/run_pass.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/verify/evaluate.hpp>

#include "support/graph_text.hpp"

namespace nf = npufuse;

nf::ascend::settings support::on(std::string_view soc, bool cann_compatible) {
  const auto chip = nf::ascend::parse_soc(soc);
  REQUIRE(chip);
  return {.soc = *chip, .cann_compatible = cann_compatible};
}

std::string support::run_pass(std::string_view name, nf::ir::graph& g, const nf::ascend::settings& target) {
  nf::compiled::pipeline passes(nf::compiled::infer_types);
  nf::compiled::add_cann_passes(passes);
  nf::compiled::add_ascend_passes(passes);
  nf::compiled::add_transfer_pass(passes);
  const auto run = [&] {
    const auto done = passes.run(g, target, {.enabled = [&](const nf::pass_info& pass) { return pass.name == name; }});
    REQUIRE(done.passes.size() == 1);
    REQUIRE(!done.failure);
    return done.passes[0];
  };
  nf::compiled::infer_types(g);
  const std::string before = to_string(g);
  const nf::pass_report first = run();
  const auto valid = nf::ir::validate(g);
  CHECK((valid ? "" : valid.error().message) == "");
  const std::string after = to_string(g);
  CHECK((first.outcome == nf::pass_outcome::changed) == (after != before));
  CHECK(run().outcome == nf::pass_outcome::not_changed);
  CHECK(to_string(g) == after);
  if (first.applied != 0) return "applied " + std::to_string(first.applied);
  return first.declined.empty() ? "no match" : first.declined.begin()->first;
}

std::string support::checked_outcome(std::string_view name, const std::string& text, std::string_view soc) {
  graph_text t(text);
  const std::string found = run_pass(name, t.g, on(soc));
  const auto is_static = [&](nf::ir::value input) { return t.g.type_of(input).static_shape().has_value(); };
  if (found == "applied 1" && std::ranges::all_of(t.g.inputs(), is_static)) check_same_results(graph_text(text).g, t.g);
  return found;
}

std::string support::op_list(const nf::ir::graph& g) {
  std::string text;
  for (const nf::ir::node n : g.nodes()) text.append(text.empty() ? "" : " ").append(g.op_name(n));
  return text;
}

nf::ir::node support::only(const nf::ir::graph& g, std::string_view op) {
  std::vector<nf::ir::node> found;
  for (const nf::ir::node n : g.nodes_with_op(g.find_symbol(op))) found.push_back(n);
  INFO(op << " in " << op_list(g));
  REQUIRE(found.size() == 1);
  return found[0];
}

void support::check_same_results(const nf::ir::graph& before, const nf::ir::graph& after, double margin) {
  std::mt19937 random(7);
  std::vector<nf::tensor> inputs;
  for (const nf::ir::value input : before.inputs()) {
    const auto shape = before.type_of(input).static_shape().value();
    std::vector<double> numbers(static_cast<std::size_t>(nf::element_count(shape).value()));
    for (double& number : numbers) number = static_cast<double>(random() % 4001) / 2000 - 1;
    inputs.push_back(nf::tensor::from_numbers(before.type_of(input).element, shape, numbers));
  }
  const auto expected = nf::verify::evaluate(before, inputs);
  const auto found = nf::verify::evaluate(after, inputs);
  REQUIRE((expected ? "" : expected.error().message) == "");
  REQUIRE((found ? "" : found.error().message) == "");
  REQUIRE(found->size() == expected->size());
  for (std::size_t i = 0; i < found->size(); ++i) {
    REQUIRE((*found)[i].shape() == (*expected)[i].shape());
    const auto a = (*found)[i].numbers().value();
    const auto b = (*expected)[i].numbers().value();
    std::size_t wrong = 0;
    for (std::size_t at = 0; at < a.size(); ++at) wrong += std::abs(a[at] - b[at]) <= margin ? 0U : 1U;
    CHECK(wrong == 0);
  }
}

std::string support::replaced(std::string text, std::string_view from, std::string_view to) {
  REQUIRE(text.find(from) != std::string::npos);
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}
