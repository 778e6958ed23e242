// Runs the portable passes on graphs written as text, and checks that their values stay the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/verify/evaluate.hpp>

#include "support/catch.hpp"
#include "support/graph_text.hpp"

namespace portable {

namespace nf = npufuse;

inline const nf::compiled::pipeline& passes() {
  static const nf::compiled::pipeline all = [] {
    nf::compiled::pipeline made(nf::compiled::infer_types);
    nf::compiled::add_cleanup_passes(made);
    nf::compiled::add_fusion_passes(made);
    return made;
  }();
  return all;
}

inline std::size_t run(nf::ir::graph& g, const nf::pipeline_options<nf::ir::graph>& options = {}) {
  const nf::pipeline_report done = passes().run(g, {}, options);
  CHECK_FALSE(done.failure);
  CHECK(static_cast<bool>(nf::ir::validate(g)));
  std::size_t applied = 0;
  for (const nf::pass_report& one : done.passes) applied += one.applied;
  return applied;
}

/// In order, without the constants.
inline std::string ops_of(const nf::ir::graph& g) {
  std::string text;
  for (const nf::ir::node n : g.nodes()) {
    if (g.op_name(n) != "Constant") text.append(text.empty() ? "" : " ").append(g.op_name(n));
  }
  return text;
}

/// Each dim that is not a number is `open_dim`; an unknown rank is 2. The values are `size` times numbers in [-2, 2].
inline std::vector<nf::tensor> inputs_for(const nf::ir::graph& g, std::int64_t open_dim, double size) {
  std::mt19937 random(11);
  std::vector<nf::tensor> inputs;
  for (const nf::ir::value input : g.inputs()) {
    std::vector<std::int64_t> shape;
    for (const nf::dim extent : g.type_of(input).shape.value_or(nf::dims(2)))
      shape.push_back(extent.is_static() ? extent.size() : open_dim);
    std::vector<double> numbers(static_cast<std::size_t>(*nf::element_count(shape)));
    for (double& number : numbers) number = size * (static_cast<double>(random() % 4001) / 1000 - 2);
    inputs.push_back(nf::tensor::from_numbers(g.type_of(input).element, shape, numbers));
  }
  return inputs;
}

inline void check_same_values(const nf::ir::graph& before, const nf::ir::graph& after,
                              const std::vector<nf::tensor>& inputs) {
  const auto wanted = nf::verify::evaluate(before, inputs);
  const auto found = nf::verify::evaluate(after, inputs);
  INFO((wanted ? found ? "" : found.error().message : wanted.error().message));
  REQUIRE((wanted && found));
  for (std::size_t i = 0; i < wanted->size(); ++i) {
    REQUIRE(to_string((*wanted)[i].type()) == to_string((*found)[i].type()));
    const double margin = byte_size((*wanted)[i].element()) == 2 ? 1e-2 : 1e-5;
    CHECK_THAT(*(*found)[i].numbers(), Catch::Approx(*(*wanted)[i].numbers()).epsilon(margin).margin(margin));
  }
}

inline constexpr const char* unchanged = nullptr;

struct example {
  const char* why;
  std::string text;
  /// The ops that are left.
  const char* ops;
  /// The size at which dims that are not numbers are tried; 0 if the graph cannot be evaluated.
  std::int64_t open_dim = 4;
};

inline void check(std::initializer_list<example> examples) {
  for (const example& one : examples) {
    const nf::ir::graph before = support::graph_text(one.text).g;
    nf::ir::graph after = before;
    run(after);
    INFO(one.why << "\n" << one.text << "\n" << nf::ir::to_string(after));
    CHECK(ops_of(after) == (one.ops != unchanged ? one.ops : ops_of(before)));
    CHECK(run(after) == 0);
    if (one.open_dim == 0 || one.ops == unchanged) continue;
    // Small inputs show a lost epsilon, and large ones a wrong bound.
    for (const double size : {1.0, 0.01, 3.0}) check_same_values(before, after, inputs_for(before, one.open_dim, size));
  }
}

/// `text`, with each `from` replaced.
inline std::string with(std::string text, const std::string& from, const std::string& to) {
  REQUIRE(text.find(from) != std::string::npos);
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace portable
