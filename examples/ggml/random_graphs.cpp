// Rewrites seeded random ggml graphs that are full of in-place ops and views, and runs each before and after. All must
// give the same numbers. To show that this can fail, they are rewritten again with the writes hidden from the engine.
//
//   random_graphs [HOW_MANY]
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <ggml-cpp.h>
#include <ggml-cpu.h>

#include <npufuse/rewrite.hpp>
#include <npufuse/rule_text.hpp>

#include "adapter.hpp"

namespace nf = npufuse;

namespace {

struct tested_graph : ggml_example::graph {
  using graph::graph;
  bool tells_writes = true;
};

}  // namespace

template <>
struct npufuse::graph_traits<tested_graph> : graph_traits<ggml_example::graph> {
  using base = graph_traits<ggml_example::graph>;
  static std::optional<value> overwrites(const tested_graph& g, node n) {
    return g.tells_writes ? base::overwrites(g, n) : std::nullopt;
  }
  static std::optional<alias> aliases_of(const tested_graph& g, std::string_view op,
                                         std::span<const named_attribute> attributes) {
    return g.tells_writes ? base::aliases_of(g, op, attributes) : std::nullopt;
  }
};

namespace {

// Each is exact on finite numbers that do not change. Most match their ops whether in place or not.
constexpr nf::rule_text identities = R"(
  NegNeg:     NEG(NEG(x)) => x;
  Cancel:     ADD(NEG(x), x) => SCALE(x){scale = 0.0};
  Subtract:   ADD(NEG(a), b){inplace = false} => SUB(b, a);
  KeepWrite:  ADD(NEG(a), b){inplace = true} => NEG(SUB(a, b){inplace = true}){inplace = true};
  ReluRelu:   RELU(RELU(x)) => RELU(x) keep_escaping();
  NoCopy:     CONT(x) => x;
  NoView:     RESHAPE(x) => DUP(x);
  Transposes: CONT(TRANSPOSE(CONT(TRANSPOSE(x)))) => x priority(1);
  Forward:    NEG(CPY(x, y)) => NEG(x);
  InPlace:    SUB(a, b){inplace = false} => SUB(a, b){inplace = true};
  Together:   roots(ABS(x), MUL(x, y)) => roots(ADD(RELU(x), RELU(NEG(x))), MUL(x, y));
  Halves:     roots(SQR(x), ABS(x)) => roots(MUL(x, x), ADD(RELU(x), RELU(SCALE(x){scale = -1.0})));
)";

/// Every value is a contiguous square of small whole numbers.
class random_graph {
 public:
  ggml_context_ptr context{ggml_init({std::size_t{1} << 20U, nullptr, false})};
  ggml_cgraph* graph = ggml_new_graph_custom(context.get(), 512, false);

  explicit random_graph(unsigned seed) : random_(seed) {
    for (int i = 0; i < 2; ++i) {
      ggml_tensor* const input = inputs_.emplace_back(ggml_new_tensor_2d(context.get(), GGML_TYPE_F32, side, 2 * side));
      std::generate_n(ggml_get_data_f32(input), 2 * side * side, [&] { return static_cast<float>(below(7)) - 3; });
    }
    for (std::size_t steps = 4 + below(16); steps > 0; --steps) {
      values_.push_back(next());
      ggml_build_forward_expand(graph, values_.back());
    }
    for (ggml_tensor* const value : values_) {
      if (value != values_.back() && below(5) != 0) continue;
      ggml_set_output(ggml_set_name(value, outputs_.emplace_back("out" + std::to_string(outputs_.size())).c_str()));
    }
  }

  /// What the inputs and outputs hold afterwards.
  std::vector<float> run() {
    ggml_graph_compute_with_ctx(context.get(), graph, 1);
    std::vector<ggml_tensor*> seen = inputs_;
    for (const std::string& name : outputs_) seen.push_back(ggml_graph_get_tensor(graph, name.c_str()));
    std::vector<float> numbers;
    for (const ggml_tensor* const one : seen)
      numbers.insert(numbers.end(), ggml_get_data_f32(one), ggml_get_data_f32(one) + ggml_nelements(one));
    return numbers;
  }

 private:
  static constexpr std::int64_t side = 2;

  std::size_t below(std::size_t bound) { return random_() % bound; }

  /// Mostly a recent value, so that patterns form; at times half of an input.
  ggml_tensor* pick() {
    if (!values_.empty() && below(8) != 0) {
      const std::size_t among = std::min<std::size_t>(values_.size(), below(3) == 0 ? 8 : 2);
      return values_[values_.size() - 1 - below(among)];
    }
    ggml_tensor* const input = inputs_[below(2)];
    return ggml_view_2d(context.get(), input, side, side, input->nb[1], below(2) * side * input->nb[1]);
  }

  ggml_tensor* next() {
    ggml_context* const c = context.get();
    ggml_tensor* const a = pick();
    ggml_tensor* const b = pick();
    const bool in_place = below(3) == 0;
    switch (below(15)) {
      case 0:
      case 1:
      case 2:
        return (in_place ? ggml_neg_inplace : ggml_neg)(c, a);
      case 3:
      case 4:
        return (in_place ? ggml_relu_inplace : ggml_relu)(c, a);
      case 5:
      case 6:
        return (in_place ? ggml_add_inplace : ggml_add)(c, a, b);
      case 7:
        return (in_place ? ggml_sub_inplace : ggml_sub)(c, a, b);
      case 8:
        return (in_place ? ggml_mul_inplace : ggml_mul)(c, a, b);
      case 9:
        return (in_place ? ggml_abs_inplace : ggml_abs)(c, a);
      case 10:
        return (in_place ? ggml_sqr_inplace : ggml_sqr)(c, a);
      case 11:
        return ggml_cont(c, a);
      case 12:
        return ggml_reshape_2d(c, a, side, side);
      case 13:
        return ggml_cont(c, ggml_transpose(c, a));
      default:
        return ggml_cpy(c, ggml_dup(c, a), b);
    }
  }

  std::mt19937 random_;
  std::vector<ggml_tensor*> inputs_;
  std::vector<ggml_tensor*> values_;
  std::vector<std::string> outputs_;
};

struct tally {
  std::vector<unsigned> changed;  // the seeds
  std::map<std::string, std::size_t> applied;
  std::map<std::string, std::size_t> hazards;
};

tally rewrite_all(unsigned graphs, bool tells_writes) {
  tally total;
  const random_graph sample(0);
  const auto rules = nf::prepare(tested_graph(sample.context.get(), sample.graph), identities);
  for (unsigned seed = 0; seed < graphs; ++seed) {
    random_graph edited(seed);
    tested_graph graph(edited.context.get(), edited.graph);
    graph.tells_writes = tells_writes;
    const nf::sharing sharing = seed % 2 == 0 ? nf::sharing::refuse : nf::sharing::always;
    const nf::direction order = seed % 3 == 0 ? nf::direction::backward : nf::direction::forward;
    const nf::rewrite_options<tested_graph> options{.order = order, .sharing = sharing, .erases_unread = seed % 5 == 0};
    for (const nf::rule_report& rule : nf::rewrite(graph, rules, options).rules) {
      total.applied[rule.name] += rule.applied;
      for (const nf::refusal_count& refused : rule.refusals) {
        if (refused.kind == nf::refusal_kind::overwrite) total.hazards[refused.reason] += refused.count;
      }
    }
    graph.save();
    if (random_graph(seed).run() != edited.run()) total.changed.push_back(seed);
  }
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  const unsigned graphs = argc > 1 ? static_cast<unsigned>(std::stoul(argv[1])) : 5000;
  const tally checked = rewrite_all(graphs, true);
  const tally unchecked = rewrite_all(graphs, false);
  for (const auto& [rule, count] : checked.applied) std::cout << count << " applied: " << rule << '\n';
  for (const auto& [hazard, count] : checked.hazards) std::cout << count << " refused: " << hazard << '\n';
  for (const unsigned seed : checked.changed) std::cout << "the numbers differ for seed " << seed << '\n';
  std::cout << "of " << graphs << " graphs, " << checked.changed.size() << " changed their numbers, and "
            << unchecked.changed.size() << " with the writes hidden\n";
  const bool all_apply = std::ranges::all_of(checked.applied, [](const auto& rule) { return rule.second != 0; });
  return checked.changed.empty() && !unchecked.changed.empty() && all_apply && checked.hazards.size() == 7 ? 0 : 1;
}
