// Loads an ONNX model, applies a rule and saves it: example_rewrite_a_model [IN OUT]. Link npufuse::compiled_io.
#include <iostream>
#include <string>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/rule_text.hpp>

namespace nf = npufuse;

/// Gemm can transpose an operand as it reads it.
constexpr nf::rule_text rules = R"(
  TransposedProduct: MatMul(Transpose(a){perm = [1, 0]}, ranked(b, 2)) => Gemm(a, b){transA = 1} keep_escaping();
)";

int main(int argc, char** argv) {
  const std::string input = argc == 3 ? argv[1] : "models/attention_backward.onnx";
  const std::string output = argc == 3 ? argv[2] : "/dev/null";

  const nf::io::loaded model = nf::compiled::load(input, nf::compiled::ops());
  if (!model) {
    std::cerr << model.error() << '\n';
    return 1;
  }
  nf::ir::graph& graph = (*model)->graph();
  nf::compiled::infer_types(graph);
  std::cout << nf::rewrite(graph, rules).applied() << " rewrites\n";

  const nf::result<> saved = (*model)->save(output);
  if (!saved) std::cerr << saved.error() << '\n';
  return saved ? 0 : 1;
}
