// Lists and rewrites chains in a transformer block that writes a key and value cache, and runs the block on ggml's CPU
// back end before and after.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <span>
#include <vector>

#include <ggml-cpp.h>
#include <ggml-cpu.h>

#include <npufuse/rewrite.hpp>
#include <npufuse/rewrite/conformance.hpp>
#include <npufuse/rule_text.hpp>

#include "adapter.hpp"

namespace nf = npufuse;

namespace {

// What a back end might run as one kernel each.
constexpr nf::rule_text kernels = R"(
  NormScale:  MUL(RMS_NORM(x){eps = _}, w);
  MatMulBias: ADD(MUL_MAT(w, x), b);
)";

constexpr nf::rule_text rewrites = R"(
  SwiGLU:  MUL(SILU(gate), up) => SWIGLU(gate, up);
  SoftMax: SOFT_MAX(ADD(SCALE(x){scale = s}, mask)) => SOFT_MAX(x, mask){scale = s};
  Reuse:   ADD(a, b){inplace = false} => ADD(a, b){inplace = true};
)";

constexpr std::int64_t width = 32, heads = 4, hidden = 64, past = 3, tokens = 5, length = past + tokens;

/// Every block has the same weights and inputs.
class block {
 public:
  ggml_context_ptr context{ggml_init({std::size_t{8} << 20U, nullptr, false})};
  ggml_cgraph* graph = ggml_new_graph(context.get());

  block() {
    ggml_context* const c = context.get();
    ggml_tensor* const x = ggml_set_name(leaf(width, tokens), "x");
    ggml_tensor* const middle = ggml_set_name(ggml_add(c, x, attention(norm(x))), "middle");
    ggml_tensor* const normed = norm(middle);
    ggml_tensor* const gate = ggml_silu_inplace(c, linear(normed, hidden));
    ggml_tensor* const y = ggml_add(c, middle, linear(ggml_mul(c, gate, linear(normed, hidden)), width));
    ggml_set_output(ggml_set_name(y, "y"));
    ggml_build_forward_expand(graph, y);
  }

  /// The output, and then the caches.
  std::vector<float> run() {
    ggml_graph_compute_with_ctx(context.get(), graph, 1);
    std::vector<float> numbers;
    for (const ggml_tensor* const one : {ggml_graph_get_tensor(graph, "y"), caches_[0], caches_[1]})
      numbers.insert(numbers.end(), ggml_get_data_f32(one), ggml_get_data_f32(one) + ggml_nelements(one));
    return numbers;
  }

 private:
  ggml_tensor* leaf(std::int64_t columns, std::int64_t rows = 1) {
    ggml_tensor* const made = ggml_new_tensor_2d(context.get(), GGML_TYPE_F32, columns, rows);
    std::generate_n(ggml_get_data_f32(made), columns * rows,
                    [&] { return static_cast<float>(random_() % 1001) / 1000 - 0.5F; });
    return made;
  }
  ggml_tensor* norm(ggml_tensor* x) {
    return ggml_mul(context.get(), ggml_rms_norm(context.get(), x, 1e-5F), leaf(width));
  }
  ggml_tensor* linear(ggml_tensor* x, std::int64_t outputs) {
    return ggml_mul_mat(context.get(), leaf(x->ne[0], outputs), x);
  }
  ggml_tensor* biased(ggml_tensor* x) {
    ggml_tensor* const product = linear(x, width);
    return ggml_add(context.get(), product, leaf(width));
  }
  ggml_tensor* by_head(ggml_tensor* x) {
    return ggml_permute(context.get(), ggml_reshape_3d(context.get(), x, width / heads, heads, x->ne[1]), 0, 2, 1, 3);
  }

  /// Appends to a new cache, and returns all of it. Only the order of the nodes puts the write before the reads.
  ggml_tensor* cached(ggml_tensor* rows) {
    ggml_context* const c = context.get();
    ggml_tensor* const cache = caches_.emplace_back(leaf(width, length));
    ggml_tensor* const tail = ggml_view_2d(c, cache, width, tokens, cache->nb[1], past * cache->nb[1]);
    ggml_build_forward_expand(graph, ggml_cpy(c, rows, tail));
    return cache;
  }

  ggml_tensor* attention(ggml_tensor* x) {
    ggml_context* const c = context.get();
    ggml_tensor* const q = by_head(biased(x));
    ggml_tensor* const k = by_head(cached(biased(x)));
    ggml_tensor* const v = ggml_cont(c, ggml_transpose(c, by_head(cached(biased(x)))));
    ggml_tensor* const mask = leaf(length, tokens);
    for (std::int64_t i = 0; i < length * tokens; ++i)
      ggml_get_data_f32(mask)[i] = i % length > past + i / length ? -INFINITY : 0;
    ggml_tensor* const scores = ggml_scale_inplace(c, ggml_mul_mat(c, k, q), 1 / std::sqrt(float{width} / heads));
    ggml_tensor* const mixed = ggml_mul_mat(c, v, ggml_soft_max(c, ggml_add_inplace(c, scores, mask)));
    return linear(ggml_cont_2d(c, ggml_permute(c, mixed, 0, 2, 1, 3), width, tokens), width);
  }

  std::mt19937 random_{1};
  std::vector<ggml_tensor*> caches_;
};

}  // namespace

int main() {
  block sample;
  for (const nf::broken_promise& fault :
       nf::check_editing(ggml_example::graph(sample.context.get(), sample.graph), "ADD"))
    std::cout << nf::to_string(fault) << '\n';

  block edited;
  ggml_example::graph graph(edited.context.get(), edited.graph);
  nf::for_each_legal_match(graph, kernels,
                           [](std::size_t /*rule*/, const auto& /*m*/, std::span<ggml_tensor* const> nodes) {
                             std::cout << "one kernel:";
                             for (const ggml_tensor* const node : nodes) std::cout << ' ' << ggml_op_desc(node);
                             std::cout << '\n';
                           });

  std::cout << graph.nodes().size() << " nodes\n";
  for (const nf::rule_report& rule : nf::rewrite(graph, rewrites).rules) {
    std::cout << rule.name << ": " << rule.applied << " of " << rule.matched << '\n';
    for (const auto& [reason, count] : rule.declined) std::cout << "  " << count << ": " << reason << '\n';
  }
  graph.save();
  std::cout << ggml_graph_n_nodes(edited.graph) << " nodes\n";

  const auto is_close = [](float a, float b) { return std::abs(a - b) <= 1e-5F * (1 + std::abs(a)); };
  const bool same = std::ranges::equal(block().run(), edited.run(), is_close);
  std::cout << "the output and the caches " << (same ? "are the same" : "differ") << '\n';
  return same ? 0 : 1;
}
