#include "nn/passes.hpp"

using namespace portable;

TEST_CASE("Nodes that do nothing are removed") {
  check({
      {"Identity", "a = Identity f32[2]; b = Neg a; Identity b", "Neg"},
      {"an input cannot take an output's name", "Identity f32[2]", unchanged},
      {"Dropout", "a = Dropout f32[2] f32[]=0.5 bool[]=0; Neg a", "Neg", 0},
      {"parameter: Dropout that trains", "a = Dropout f32[2] f32[]=0.5 bool[]=1; Neg a", unchanged},
      {"Dropout whose mask is read", "a,m = Dropout f32[2]; Where m a a", unchanged},
      {"Cast", "a = Cast f32[2] to=1; Neg a", "Neg"},
      {"element type: not known", "a = Cast any[2] to=1; Neg a", unchanged},
      {"CastLike", "x = f16[2]; a = CastLike f32[]=2 x; Mul x a", "Mul"},
      {"Transpose", "a = Transpose f32[2,2] perm=[0,1]; Neg a", "Neg"},
      {"axis: a square matrix is still transposed", "a = Transpose f32[2,2]; Neg a", unchanged},
      {"Reshape", "x = f32[n,3]; s = Shape x; a = Reshape x s; Neg a", "Neg"},
      {"Expand", "a = Expand f32[2,3] i64[2]=1,3; Neg a", "Neg"},
      {"broadcasting: Expand raises the rank", "a = Expand f32[4] i64[3]=1,1,1; Neg a", unchanged},
      {"unknown dims", "a = Reshape f32[?,?] i64[2]; Neg a", unchanged},
  });
}

TEST_CASE("Chains become one node where that is exact") {
  check({
      {"there and back", "a = Cast f16[2] to=1; b = Cast a to=10; Neg b", "Neg"},
      {"wider integers", "a = Cast i8[4] to=7; Cast a to=1", "Cast"},
      {"element type: rounding", "a = Cast f32[2] to=10; Cast a to=1", unchanged},
      {"element type: truncation", "a = Cast f32[2] to=6; Cast a to=9", unchanged},
      {"element type: the sign", "a = Cast i8[2] to=4; Cast a to=7", unchanged},
      {"element type: two 16-bit floats", "a = Cast bf16[2] to=10; Cast a to=1", unchanged},
      {"Transposes", "a = Transpose f32[2,3,4] perm=[1,2,0]; Transpose a perm=[0,2,1]", "Transpose"},
      {"that cancel", "a = Transpose f32[2,3,4] perm=[1,2,0]; b = Transpose a perm=[2,0,1]; Neg b", "Neg"},
      {"parameter: no perm reverses", "a = Transpose f32[2,3,4]; Transpose a perm=[0,2,1]", "Transpose"},
      {"unknown dims: no perm and no rank", "a = Transpose f32[*]; Transpose a", unchanged},
      {"Reshapes", "a = Flatten f32[2,3,4]; b = Unsqueeze a i64[1]=0; Reshape b i64[2]=4,-1", "Reshape"},
      {"special values: 0 copies a dim", "a = Reshape f32[2,6] i64[2]=3,4; Reshape a i64[3]=0,2,2", unchanged},
      {"special values: a shape that may hold 0", "a = Reshape f32[2,6] i64[2]=3,4; Reshape a i64[3]", unchanged},
      {"special values: allowzero", "a = Reshape f32[0,6,2] i64[3]=3,2,-1; Reshape a i64[3]=0,0,3 allowzero=1",
       "Reshape"},
  });
}

TEST_CASE("Small shape arithmetic is folded") {
  const std::string shape = "x = f32[n,2,4]; s = Shape x; ";
  check({
      {"static dims of a dynamic shape",
       shape + "a = Gather s i64[]=1; b = Gather s i64[]=2; p = Mul a b; u = Unsqueeze p i64[1]=0; "
               "c = Concat i64[1]=-1 u axis=0; Reshape x c",
       "Reshape"},
      {"a scale from a dim", shape + "d = Slice s i64[1]=-1 i64[1]=9; f = Cast d to=1; r = Sqrt f; Div x r", "Div"},
      {"unknown dims", shape + "d = Gather s i64[]=0; f = Cast d to=1; Div x f", unchanged},
      {"element type: large integers stay exact",
       "a = Add i64[]=9007199254740993 i64[]=2; Equal a i64[]=9007199254740996", "Equal"},
      {"special values: a division by zero", "a = Div i64[]=1 i64[]=0; Add a i64[2]", unchanged},
      {"the file would grow", "a = ConstantOfShape i64[1]=9000 value=i64[1]=1; Add a i64[9000]", unchanged},
      {"it grows a little", "a = ConstantOfShape i64[1]=50 value=i64[1]=1; Add a i64[50]", "Add"},
      {"shapes are inferred again", "z = Cast f32[2]=1,3 to=7; a = Expand f32[2,3] z; Neg a", "Neg"},
      {"scales", "a = Concat f32[1]=1 f32[1]=2 axis=0; Mul a f32[2]", "Mul"},
      {"weights", "a = Neg f32[9]=1,2,3,4,5,6,7,8,9; Add a f32[9]", "Add"},
  });
}

TEST_CASE("Dead nodes go, in bodies too, and what a body reads stays") {
  support::graph_text t("x = f32[2]; a = Neg x; b = Abs x; c = Exp b; r = RandomNormalLike x; y = If bool[]");
  for (const char* role : {"then_branch", "else_branch"}) {
    nf::ir::graph& body = t.g.add_body(t.last, role);
    body.add("Sqrt", {body.capture(t.values["c"])});
    body.add_output(body.add("Relu", {body.capture(t.values["a"])}));
  }
  CHECK(run(t.g) == 4);
  CHECK(ops_of(t.g) == "Neg RandomNormalLike If");
  CHECK(ops_of(*t.g.bodies(t.last)[0]) == "Relu");
}

TEST_CASE("A dead node with a control edge stays") {
  support::graph_text t("x = f32[2]; a = Neg x; Abs x");
  t.g.add_control_edge(*t.g.producer(t.values["a"]), t.last);
  CHECK(run(t.g) == 0);
}

TEST_CASE("Folding and the removal of dead nodes heed the limit on rewrites") {
  for (std::size_t most = 0; most <= 5; ++most) {
    support::graph_text t("x = i64[]; a = Neg i64[]=1; b = Abs a; d = Neg x; e = Neg d; Add x b");
    CHECK(run(t.g, {.max_rewrites = most}) == std::min<std::size_t>(most, 4));
    CHECK(support::split(ops_of(t.g), ' ').size() == 5 - std::min<std::size_t>(most, 4));
  }
}
