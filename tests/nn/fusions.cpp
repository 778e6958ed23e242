#include "nn/passes.hpp"

namespace {

using namespace portable;

const std::string centred = "x = f32[2,4,4]; m = ReduceMean x i64[1]=-1; c = Sub x m; ";
const std::string spread = "p = Pow c f32[]=2; v = ReduceMean p i64[1]=-1; e = Add v f32[]=0.001; s = Sqrt e; ";
const std::string plain = centred + spread + "n = Div c s";
const std::string layer_norm = plain + "; g = Mul n f32[4]; y = Add f32[4] g";
const std::string rms_norm = "c = f32[2,4,4]; " + spread + "r = Reciprocal s; n = Mul c r; y = Mul f32[4] n";
const std::string half_rms_norm =
    "x = f16[2,4]; c = Cast x to=1; " + spread + "r = Div f32[]=1 s; n = Mul c r; h = Cast n to=10; y = Mul f16[4] h";

const std::string erf_gate = "x = f32[3,4]; d = Div x f32[]=1.4142135; t = Erf d; g = Add t f32[]=1; ";
const std::string gelu = erf_gate + "p = Mul x g; y = Mul p f32[]=0.5";
const std::string tanh_end = "t = Tanh u; g = Add f32[]=1 t; h = Mul x f32[]=0.5; y = Mul h g";
const std::string tanh_gelu =
    "x = f32[3,4]; p = Pow x f32[]=3; k = Mul p f32[]=0.044715; a = Add x k; u = Mul a f32[]=0.7978846; " + tanh_end;
const std::string swish = "x = f32[3,4]; s = Sigmoid x; y = Mul s x";
const std::string hard_swish = "x = f32[3,4]; s = HardSigmoid x alpha=0.1666667; y = Mul x s";
const std::string clipped = "x = f32[3,4]; a = Add x f32[]=3; c = Clip a f32[]=0 f32[]=6; p = Mul x c; Div p f32[]=6";

const std::string keys = "q = f32[2,2,3,4]; kt = Transpose f32[2,2,5,4] perm=[0,1,3,2]; v = f32[2,2,5,6]; ";
const std::string bare = keys + "a = MatMul q kt; p = Softmax a; y = MatMul p v";
const std::string masked =
    keys + "s = MatMul q kt; t = Div s f32[]=3; a = Add f32[2,1,3,5] t; p = Softmax a; MatMul p v";
constexpr const char* attention_for_kernels = "Equal Where Attention";

const std::string statistics = " f32[2]=2,-1 f32[2]=0.5,1 f32[2]=1,-3 f32[2]=0.25,0.001 epsilon=0.01";
const std::string conv_norm =
    "w = f32[2,2,1,2]=1,2,3,4,-1,0.5,2,1; c = Conv f32[1,2,4,4] w f32[2]=1,2 strides=[2,1]; "
    "y = BatchNormalization c" +
    statistics;
const std::string gemm_norm =
    "c = Gemm f32[3,2] f32[2,2]=1,2,3,4 f32[1,2]=1,2 alpha=0.5 beta=2.0; y = BatchNormalization c" + statistics;

}  // namespace

TEST_CASE("LayerNorm is fused in each of its forms") {
  const std::string inverse = "r = Reciprocal s; f = Mul r f32[4]; ";
  check({
      {"scale and bias", layer_norm, "LayerNormalization"},
      {"neither", plain, "LayerNormalization"},
      {"a bias alone", plain + "; Add n f32[1,1,4]", "LayerNormalization"},
      {"long ones are computed", with(plain, "[2,4,4]", "[2,20000]"), "Expand LayerNormalization", 0},
      {"short ones are stored", with(plain, "[2,4,4]", "[2,40]"), "LayerNormalization"},
      {"ones of a dynamic length", with(plain, "[2,4,4]", "[2,n]"), "Shape Slice Expand LayerNormalization"},
      {"the mean is taken twice",
       centred + "k = ReduceMean x i64[1]=2; d = Sub x k; " + with(spread, "Pow c f32[]=2", "Mul d d") + "Div c s",
       "LayerNormalization"},
      {"the scale comes first", centred + spread + "g = Mul f32[4] c; Div g s", "LayerNormalization"},
      {"Flax", centred + spread + inverse + "g = Mul c f; Add g f32[4]", "LayerNormalization"},
      {"TensorFlow", centred + spread + inverse + "a = Mul x f; b = Mul m f; d = Sub f32[4] b; Add a d",
       "LayerNormalization"},
      {"a pool for the mean", with(with(layer_norm, "ReduceMean", "GlobalAveragePool"), " i64[1]=-1", ""),
       "LayerNormalization"},
      {"no shapes", with(layer_norm, "[2,4,4]", "[*]"), "Expand LayerNormalization"},
      {"float16", with(layer_norm, "f32", "f16"), "LayerNormalization"},
      {"float64", with(layer_norm, "f32", "f64"), "LayerNormalization"},
      {"a residual is no bias", plain + "; Add n x", "LayerNormalization Add"},
  });
}

TEST_CASE("RMSNorm is fused in each of its forms") {
  check({
      {"Reciprocal", rms_norm, "RMSNormalization"},
      {"Mul and Div", with(with(rms_norm, "Pow c f32[]=2", "Mul c c"), "r = Reciprocal s; n = Mul c r", "n = Div c s"),
       "RMSNormalization"},
      {"a negative power", with(rms_norm, "s = Sqrt e; r = Reciprocal s", "r = Pow e f32[]=-0.5"), "RMSNormalization"},
      {"a computed weight", with(rms_norm, "y = Mul f32[4] n", "w = Add f32[4] f32[]=1; Mul n w"),
       "Add RMSNormalization"},
      {"Casts around it", half_rms_norm, "RMSNormalization"},
      {"a Cast for each use", with(half_rms_norm, "n = Mul c r", "d = Cast x to=1; n = Mul d r"), "RMSNormalization"},
      {"the wide data has another reader", half_rms_norm + "; z = Cast y to=1; u = Mul z c; Cast u to=10",
       "Cast RMSNormalization Cast Mul Cast"},
  });
}

TEST_CASE("The norms guard against the hazards") {
  check({
      {"tolerance: a square is exact", with(rms_norm, "f32[]=2", "f32[]=2.000001"), unchanged},
      {"tolerance: so is the 1 of a reciprocal", with(half_rms_norm, "f32[]=1 ", "f32[]=1.00001 "), unchanged},
      {"broadcasting: a scale by row", with(with(layer_norm, "[2,4,4]", "[2,4]"), "n f32[4]", "n f32[2,1]"),
       "LayerNormalization Mul Add"},
      {"broadcasting: a bias of higher rank", with(layer_norm, "Add f32[4]", "Add f32[1,1,1,4]"),
       "LayerNormalization Add"},
      {"broadcasting: a scale that enlarges", with(rms_norm, "[2,4,4]", "[2,4,1]"), "RMSNormalization Mul"},
      {"broadcasting: an epsilon of higher rank", with(rms_norm, "f32[]=0.001", "f32[1,1,1,1]=0.001"), unchanged},
      {"axis: not the last", with(layer_norm, "=-1", "=1"), unchanged},
      {"axis: not the last, RMS", with(rms_norm, "=-1", "=1"), unchanged},
      {"axis: 2 is -1", with(layer_norm, "x i64[1]=-1", "x i64[1]=2"), "LayerNormalization"},
      {"axis: two means differ", with(layer_norm, "x i64[1]=-1", "x i64[1]=1"), "ReduceMean Sub RMSNormalization Add"},
      {"axis: none means all", with(with(layer_norm, " i64[1]=-1", ""), "f32[4]", "f32[2,4,4]"), "LayerNormalization"},
      {"axis: the last two", with(with(rms_norm, "i64[1]=-1", "i64[2]=2,1"), "f32[4]", "f32[4,4]"), "RMSNormalization"},
      {"axis: positive, with no rank", with(with(rms_norm, "=-1", "=1"), "[2,4,4]", "[*]"), unchanged},
      {"parameter: keepdims", with(with(rms_norm, "[2,4,4]", "[4,4]"), "=-1", "=-1 keepdims=0"), unchanged},
      {"parameter: no axes as a no-op", with(rms_norm, "i64[1]=-1", "noop_with_empty_axes=1"), unchanged},
      {"opset: axes that are not constant", with(rms_norm, "i64[1]=-1", "i64[1]"), unchanged},
      {"unknown dims: the row may have one element", with(rms_norm, "[2,4,4]", "[2,?]"), "Expand RMSNormalization", 1},
      {"unknown dims: two are not equal", with(with(rms_norm, "[2,4,4]", "[2,?]"), "f32[4]", "f32[?]"),
       "Shape Slice Expand RMSNormalization Mul"},
      {"unknown dims: one symbol is", with(with(rms_norm, "[2,4,4]", "[2,n]"), "f32[4]", "f32[n]"), "RMSNormalization"},
      {"element type: integers were cast", with(with(half_rms_norm, "f16", "i32"), "to=10", "to=6"),
       "Cast RMSNormalization Cast Mul"},
      {"element type: cast to another type", with(half_rms_norm, "x = f16", "x = f64"),
       "Cast RMSNormalization Cast Mul"},
      {"special values: float32 cannot hold epsilon", with(with(rms_norm, "f32", "f64"), "0.001", "1e-60"), unchanged},
  });
}

TEST_CASE("A tiny epsilon is carried over") {
  support::graph_text t(with(layer_norm, "0.001", "1e-12"));
  run(t.g);
  CHECK(t.g.attribute_of(*t.g.producer(t.g.outputs()[0]), "epsilon") == nf::attribute(1e-12));
}

TEST_CASE("The activations are fused in any grouping") {
  const std::string x = "x = f32[3,4]; ";
  check({
      {"erf", gelu, "Gelu"},
      {"the half on the gate", erf_gate + "h = Mul f32[]=0.5 g; Mul h x", "Gelu"},
      {"a division by two", erf_gate + "p = Mul x g; Div p f32[]=2", "Gelu"},
      {"multiplied out", with(erf_gate, "g = Add t f32[]=1", "h = Mul x f32[]=0.5") + "p = Mul t h; Add h p", "Gelu"},
      {"a factor for the root", with(gelu, "Div x f32[]=1.4142135", "Mul f32[]=0.70710678 x"), "Gelu"},
      {"no shapes", with(gelu, "[3,4]", "[*]"), "Gelu"},
      {"float16", with(gelu, "f32", "f16"), "Gelu"},
      {"tanh", tanh_gelu, "Gelu"},
      {"tanh in bfloat16", with(tanh_gelu, "f32", "bf16"), "Gelu", 0},
      {"a cube of products", with(tanh_gelu, "p = Pow x f32[]=3", "s = Mul x x; p = Mul x s"), "Gelu"},
      {"x outside the bracket",
       x + "a = Mul x f32[]=0.7978845608; b = Mul x f32[]=0.044715; c = Mul b x; d = Add c f32[]=1; u = Mul a d; " +
           tanh_end,
       "Gelu"},
      {"the slope inside",
       x + "s = Mul x x; c = Mul s f32[]=0.0356774; d = Add c f32[]=0.797885; u = Mul d x; " + tanh_end, "Gelu"},
      {"SiLU", swish, "Swish"},
      {"a steeper gate", with(swish, "s = Sigmoid x", "k = Mul f32[]=1.702 x; s = Sigmoid k"), "Swish"},
      {"through Exp", x + "n = Neg x; e = Exp n; d = Add e f32[]=1; Div x d", "Swish"},
      {"HardSigmoid", hard_swish, "HardSwish"},
      {"Clip", clipped, "HardSwish"},
      {"Clip from -0.0", with(clipped, "f32[]=0 ", "f32[]=-0.0 "), "HardSwish"},
      {"Clip times a sixth", with(clipped, "p = Mul x c; Div p f32[]=6", "p = Mul c f32[]=0.16666667; Mul p x"),
       "HardSwish"},
  });
}

TEST_CASE("The activations guard against the hazards") {
  check({
      {"tolerance: one is exact", with(gelu, "f32[]=1;", "f32[]=1.000001;"), unchanged},
      {"tolerance: not the root of two", with(gelu, "1.4142135", "1.41"), unchanged},
      {"tolerance: another cubic", with(tanh_gelu, "0.044715", "0.0447"), unchanged},
      {"tolerance: another bound", with(clipped, "f32[]=0 ", "f32[]=0.00001 "), unchanged},
      {"broadcasting: a half of higher rank", with(gelu, "f32[]=0.5", "f32[1,1,1]=0.5"), unchanged},
      {"broadcasting: a six of higher rank", with(clipped, "p f32[]=6", "p f32[1,1,1]=6"), unchanged},
      {"broadcasting: a steepness by column", with(swish, "s = Sigmoid x", "k = Mul f32[4]=1,2,3,4 x; s = Sigmoid k"),
       unchanged},
      {"parameter: the default alpha", with(hard_swish, " alpha=0.1666667", ""), unchanged},
      {"parameter: another beta", with(hard_swish, "alpha", "beta=0.6 alpha"), unchanged},
      {"parameter: no upper bound", with(clipped, "=0 f32[]=6", "=0"), unchanged},
      {"unknown dims: a constant may raise the rank", with(with(gelu, "[3,4]", "[*]"), "f32[]=0.5", "f32[1]=0.5"),
       unchanged},
      {"element type: integers", with(clipped, "f32", "i32"), unchanged},
      {"element type: float64", with(clipped, "f32", "f64"), unchanged},
      {"a gate of something else", with(hard_swish, "Mul x s", "Mul f32[3,4] s"), unchanged},
      {"the gate has another reader", swish + "; Add y s", unchanged},
  });
}

TEST_CASE("Attention is fused with any scale and masks") {
  const std::string half = with(bare, "f32", "f16");
  check({
      {"no scale is a scale of 1", bare, "Attention"},
      {"a scale that is not the default", masked, attention_for_kernels},
      {"scales on both sides", with(bare, "a = MatMul q kt", "l = Mul q f32[]=0.5; r = Div kt f32[]=3; a = MatMul l r"),
       "Attention"},
      {"a bias and a mask", with(masked, "p = Softmax a", "b = Add a f32[2,3,5]; p = Softmax b"),
       "Add Equal Where Attention"},
      {"a mask of one row", with(masked, "[2,1,3,5]", "[2,1,1,5]"), "Equal Where Expand Attention"},
      {"keys that come transposed", with(bare, "Transpose f32[2,2,5,4] perm=[0,1,3,2]", "f32[2,2,4,5]"),
       "Transpose Attention"},
      {"one head of keys", with(bare, "[2,2,5", "[2,1,5"), "Attention"},
      {"dynamic", with(with(with(masked, "f32[2,", "f32[b,"), ",3,4]", ",l,4]"), "1,3,5", "1,l,5"),
       attention_for_kernels},
      {"rank 3", with(with(bare, "f32[2,2,", "f32[2,"), "[0,1,3,2]", "[0,2,1]"),
       "Unsqueeze Unsqueeze Unsqueeze Attention Squeeze"},
      {"Casts", with(half, "p = Softmax a", "w = Cast a to=1; s = Softmax w; p = Cast s to=10"), "Attention"},
      {"negative zeros for NaN", with(bare, "p = Softmax a", "s = Softmax a; n = IsNaN s; p = Where n f32[]=-0.0 s"),
       "Attention IsNaN Where"},
      {"zeros for NaN", with(bare, "p = Softmax a", "s = Softmax a; n = IsNaN s; p = Where n f32[]=0 s"),
       "Attention IsNaN Where"},
  });
}

TEST_CASE("Attention guards against the hazards") {
  check({
      {"tolerance: NaN becomes almost zero",
       with(bare, "p = Softmax a", "s = Softmax a; n = IsNaN s; p = Where n f32[]=1e-9 s"), unchanged},
      {"broadcasting: the mask enlarges the batch", with(masked, "f32[2,2,", "f32[1,2,"), unchanged},
      {"broadcasting: the mask raises the rank", with(masked, "[2,1,3,5]", "[1,2,1,3,5]"), unchanged},
      {"broadcasting: one batch of keys", with(bare, "[2,2,5", "[1,2,5"), unchanged},
      {"broadcasting: a scale by head", with(masked, "f32[]=3", "f32[2,1,1]=3,4"), unchanged},
      {"axis: over the queries", with(bare, "Softmax a", "Softmax a axis=2"), unchanged},
      {"axis: 3 is -1", with(bare, "Softmax a", "Softmax a axis=3"), "Attention"},
      {"opset: an old softmax over the last axis", with(bare, "Softmax a", "Softmax a axis=3 flatten=1"), "Attention"},
      {"opset: an old softmax over three", with(bare, "Softmax a", "Softmax a axis=1 flatten=1"), unchanged},
      {"unknown dims: the batches may differ", with(bare, "f32[2,", "f32[?,"), unchanged},
      {"unknown dims: the mask may enlarge", with(with(masked, "f32[2,2", "f32[b,2"), "f32[2,1", "f32[c,1"), unchanged},
      {"element type: a narrower softmax",
       with(bare, "p = Softmax a", "w = Cast a to=10; s = Softmax w; p = Cast s to=1"), unchanged},
      {"special values: a scale of 0", with(masked, "Div s f32[]=3", "Mul s f32[]=0"), unchanged},
      {"special values: a negative scale", with(masked, "f32[]=3", "f32[]=-3"), unchanged},
      {"special values: a row is fully masked", with(masked, "f32[2,1,3,5]", "f32[3,1]=0,-3.4028234663852886e38,-1"),
       "Attention"},
      {"the backward pass reads the weights", bare + "; Concat y p axis=3", unchanged},
  });
}

TEST_CASE("Attention that is saved as its body takes the mask as it is") {
  support::graph_text t(with(with(masked, "f32[2,2", "f32[b,2"), "[2,1,3,5]", "[c,1,1,5]"));
  t.g.set_saved_as_body([](std::string_view) { return true; });
  run(t.g);
  CHECK(ops_of(t.g) == "Attention");
}

TEST_CASE("A matrix product takes in its bias") {
  const std::string biased = "p = MatMul f32[3,3] f32[3,4]; Add f32[4] p";
  check({
      {"a row", biased, "Gemm"},
      {"a column", with(biased, "f32[4]", "f32[3,1]"), "Gemm"},
      {"a dynamic batch", with(biased, "[3,3]", "[n,3]"), "Gemm"},
      {"broadcasting: the bias enlarges", with(with(biased, "[3,4]", "[3,1]"), "f32[4]", "f32[1,4]"), unchanged},
      {"broadcasting: it raises the rank", with(biased, "f32[4]", "f32[1,1,4]"), unchanged},
      {"axis: a batch of matrices", with(biased, "[3,3]", "[2,3,3]"), unchanged},
      {"unknown dims", with(with(biased, "[3,3]", "[?,3]"), "f32[4]", "f32[?,4]"), unchanged},
      {"element type: integers", with(biased, "f32", "i32"), unchanged},
  });
}

TEST_CASE("A weight that many layers share is not copied for each") {
  for (const int layers : {8, 9}) {
    std::string text = "w = f32[2,2]=1,2,3,4; y0 = f32[3,2]";
    for (int i = 0; i < layers; ++i) {
      const std::string next = std::to_string(i + 1);
      text += "; c" + next + " = MatMul y" + std::to_string(i) + " w; y" + next + " = BatchNormalization c" + next +
              statistics;
    }
    support::graph_text t(text);
    CHECK(run(t.g) == (layers == 8 ? 8U : 0U));
  }
}

TEST_CASE("BatchNorm is folded into the layer before it") {
  const std::string shifted =
      with(conv_norm, "y = BatchNormalization c", "d = Add c f32[2,1,1]=3,4; y = BatchNormalization d");
  check({
      {"Conv", conv_norm, "Conv"},
      {"no bias", with(conv_norm, " f32[2]=1,2", ""), "Conv"},
      {"groups", with(with(conv_norm, "[2,2,1,2]", "[2,1,2,2]"), "strides", "group=2 strides"), "Conv"},
      {"a bias in a node of its own", shifted, "Conv"},
      {"ConvTranspose", with(conv_norm, "Conv", "ConvTranspose"), "ConvTranspose"},
      {"its groups",
       with(with(with(conv_norm, "Conv", "ConvTranspose"), "[2,2,1,2]", "[2,1,2,2]"), "strides", "group=2 strides"),
       "ConvTranspose"},
      {"float16", with(with(conv_norm, "f32", "f16"), "0.25,0.001", "4,9"), "Conv"},
      {"Gemm", gemm_norm, "Gemm"},
      {"a transposed weight", with(gemm_norm, "alpha", "transB=1 alpha"), "Gemm"},
      {"MatMul", "c = MatMul f32[3,2] f32[2,2]=1,2,3,4; BatchNormalization c" + statistics, "Gemm"},
      {"a shared weight", conv_norm + "; z = Conv f32[1,2,2,4] w; Add y z", "Conv Conv Add"},
      {"broadcasting: a bias by row", with(gemm_norm, "f32[1,2]=1,2", "f32[3,1]=1,2,3"), unchanged},
      {"axis: an addend along the height", with(shifted, "[2,1,1]", "[2,1]"), unchanged},
      {"axis: the channels of a batched MatMul",
       "c = MatMul f32[3,2,2] f32[2,2]=1,2,3,4; BatchNormalization c" + statistics, unchanged},
      {"parameter: the default epsilon", with(conv_norm, " epsilon=0.01", ""), "Conv"},
      {"parameter: training", conv_norm + " training_mode=1", unchanged},
      {"opset: training by its results", with(conv_norm, "y =", "y,m,v =") + "; Neg y", unchanged},
      {"unknown dims", with(conv_norm, "[1,2,4,4]", "[?,2,?,?]"), "Conv"},
      {"a weight that the caller gives", with(conv_norm, "=1,2,3,4,-1,0.5,2,1", ""), unchanged},
      {"element type: float16 overflows", with(with(conv_norm, "f32", "f16"), "=2,-1", "=30000,-1"), unchanged},
      {"special values: a negative variance", with(conv_norm, "0.25,", "-1,"), unchanged},
  });
}

TEST_CASE("The gradient of a softmax is left for the passes that know it") {
  check({{"PyTorch's form",
          "y = f32[2,4]; t = Mul f32[2,4] y; s = ReduceSum t i64[1]=-1; u = Mul y s; d = Sub t u; z = Mul d f32[]=0.5",
          unchanged}});
}
