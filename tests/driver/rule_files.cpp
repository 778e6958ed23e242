// npufuse-opt --rules FILE.
#include "support/catch.hpp"

#include <nlohmann/json.hpp>

#include "io/onnx_builder.hpp"
#include "support/run.hpp"

namespace {

const std::string mish_rule = "commutative Mul; Mish: Mul(x, Tanh(Softplus(x))) => Mish(x);";

/// A folder with the model in.onnx, which is a Mish and then a Swish.
struct rule_workspace : support::workspace {
  explicit rule_workspace(int opset = 18) {
    const std::string nodes = "Softplus x : a; Tanh a : b; Mul b x : c; Sigmoid c : d; Mul c d : y";
    write("in.onnx", onnx_test::model("x", nodes, "y", opset).bytes());
    write("mish.rules", mish_rule);
  }

  /// Runs on that model, which must succeed, and writes out.onnx and report.json.
  support::finished apply(std::vector<std::string> given) const {
    given.insert(given.end(), {"in.onnx", "-o", "out.onnx", "--report", "report.json"});
    support::finished done = run(given);
    INFO(done.err);
    REQUIRE(done.status == 0);
    return done;
  }
  support::finished apply_text(const std::string& rules) const {
    write("my.rules", rules);
    return apply({"--passes", "none", "--verify", "--rules", "my.rules"});
  }

  nlohmann::json report() const { return nlohmann::json::parse(read("report.json")); }
  /// As in "mish=1 other=0".
  std::string counts() const {
    std::string text;
    for (const auto passes = report().at("passes"); const auto& pass : passes)
      text += (text.empty() ? "" : " ") + pass.at("name").get<std::string>() + '=' + pass.at("applied").dump();
    return text;
  }
  onnx_test::ModelProto saved() const {
    onnx_test::ModelProto model;
    REQUIRE(model.ParseFromString(read("out.onnx")));
    return model;
  }
  std::string saved_nodes() const { return onnx_test::listing(saved().graph().node()); }
};

void check_says(const std::string& text, const std::string& part) {
  INFO(text << "\nshould hold: " << part);
  CHECK(text.find(part) != std::string::npos);
}

}  // namespace

TEST_CASE("rule files: a fusion verifies, and is a function where the opset lacks its op") {
  const int opset = GENERATE(11, 17, 18);
  const rule_workspace here(opset);
  CHECK(here.apply_text(mish_rule).err.empty());
  CHECK(here.counts() == "my=1");
  CHECK(here.report().at("verification").at("passed") == 1);
  CHECK(here.saved_nodes() == std::string(opset < 18 ? "npufuse::" : "") + "Mish x : c; Sigmoid c : d; Mul c d : y");
  CHECK(here.saved().functions_size() == (opset < 18 ? 1 : 0));
}

TEST_CASE("rule files: they run first, whatever else is selected, and again on what other passes make") {
  const rule_workspace here;
  here.write("early.rules", "Own: Mul(x, Sigmoid(x)) => my::Early(x);");
  here.apply({"--rules", "mish.rules", "--rules", "early.rules"});
  CHECK(here.counts().starts_with("mish=1 early=1 "));
  CHECK(here.saved_nodes() == "Mish x : c; my::Early c : y");

  here.write("late.rules", "Own: Swish(x) => my::Late(x);");
  here.apply({"--rules", "late.rules"});
  check_says(here.saved_nodes(), "my::Late c : y");

  here.write("off.txt", "ALL:off\n");
  const auto selection = GENERATE(as<std::string>(), "--passes=none", "--passes=mish", "--passes=mish.rules",
                                  "--cann-compatible", "--fusion-switch-file=off.txt");
  here.apply({selection, "--rules", "mish.rules"});
  CHECK(here.counts() == "mish=1");
}

TEST_CASE("rule files: each pass gets a name of its own") {
  const rule_workspace here;
  std::filesystem::create_directory(here.path("b"));
  here.write("b/mish.rules", "R: Sigmoid(x) => my::Gate(x);");
  here.write("SwishFusionPass.rules", "// Nothing yet.");
  const support::finished done =
      here.apply({"--passes", "SwishFusionPass", "--rules", "mish.rules", "--rules", "b/mish.rules", "--rules",
                  "mish.rules", "--rules", "SwishFusionPass.rules"});
  CHECK(here.counts() == "mish=1 mish.rules=1 mish.rules#2=0 SwishFusionPass.rules=0 SwishFusionPass=0");
  CHECK(done.err == "npufuse-opt: warning: SwishFusionPass.rules: it holds no rules\n");
  check_says(here.run({"--list-passes", "--rules", "mish.rules"}).out, "Applies 1 rule from mish.rules");
}

TEST_CASE("rule files: --explain and --dot cover them") {
  const rule_workspace here;
  here.write("near.rules", "Near: Tanh(Softsign(x)) => x;");
  const support::finished done = here.apply({"--rules", "near.rules", "--rules", "mish.rules", "--explain",
                                             "near.rules", "--max-rewrites", "1", "--dot", "graph.dot"});
  check_says(done.out, "Nearest misses of near:\n  Near at Tanh");
  check_says(here.read("graph.dot"), "by Mish");
}

TEST_CASE("rule files: an op of the user's own domain is imported and typed, but not verified") {
  const rule_workspace here;
  CHECK(here.apply_text("R: Tanh(Softplus(x)) => com.example::Fused(x){level = 2};").err.empty());
  check_says(here.saved_nodes(), "com.example::Fused x level=2 : b; Mul b x : c");
  const auto model = here.saved();
  REQUIRE((model.opset_import_size() == 2 && model.graph().value_info_size() == 1));
  CHECK((model.opset_import(1).domain() == "com.example" && model.opset_import(1).version() == 1));
  CHECK(model.graph().value_info(0).name() == "b");
  CHECK(model.graph().value_info(0).type().DebugString() == model.graph().input(0).type().DebugString());
  CHECK(here.report().at("verification").at("passed") == 0);
  CHECK(here.report().at("verification").at("unverified").size() == 1);
}

TEST_CASE("rule files: a name that cannot be right gets a warning, and changes nothing") {
  const rule_workspace here(11);
  const std::pair<const char*, const char*> cases[] = {
      {"R: Tanh(Softpuls(x)) => x;", R"(my.rules: in R, the op "Softpuls" is not known; did you mean Softplus?)"},
      {"commutative Mull; R: Mul(x, Tanh(y)) => x;",
       R"(in a declaration, the op "Mull" is not known; did you mean Mul?)"},
      {"R: RealDiv(x, 1) => x;", "did you mean Div?"},
      {"R: Tanh(x) => Mihs(x);", "did you mean Mish?"},
      {"R: Tanh(x) => Xyzzyq(x);", "one of your own is written as com.example::Type"},
      {"R: Tanh(x) => ge::Own(x);", R"(cannot store the op "ge::Own")"},
      {"R: Tanh(x) => Celu(x);", R"(cannot store the op "Celu")"},
      {"R: ReduceSum(x){keepdim = 1} => x;", "did you mean keepdims?"},
      {"R: ReduceSum(x){axes = [1]} => x;", "that is operand 2"},
  };
  for (const auto& [rule, warning] : cases) {
    check_says(here.apply_text(rule).err, warning);
    CHECK(here.read("out.onnx") == here.read("in.onnx"));
  }
  CHECK(here.apply_text("R: [LSTM, com.example::Op](x) => x;").err.empty());
}

TEST_CASE("rule files: a replacement that would make the model invalid is declined") {
  const rule_workspace here(13);
  for (const std::string made : {"Relu(x, x)", "Relu(x){alpha = 1}", "Not(x)", "Mul(x, ReduceMax(x, -1))", "0",
                                 "Cast(x){to = 999}", "Constant()"}) {
    INFO(made);
    check_says(here.apply_text("R: Tanh(x) => " + made + ';').out, "1 declined");
    CHECK(here.read("out.onnx") == here.read("in.onnx"));
  }
}

TEST_CASE("rule files: an op that is saved as its body loses no operand or attribute") {
  const rule_workspace here(GENERATE(13, 24));
  const std::pair<std::string, const char*> cases[] = {
      {"Gelu(x, x)", "has no input 1"},
      {"Mish(x, x)", "has no input 1"},
      {"RMSNormalization(x, x, x)", "has no input 2"},
      {"AddRMSNormalization(x, x, x, x)", "has no input 3"},
      {"Swish(x){beta = 2}", R"(has no attribute "beta")"},
      {R"(Swish(x){alpha = "2"})", R"("alpha" is of the wrong kind)"},
      {"LayerNormalization(x, x){axis = 0.5}", R"("axis" is of the wrong kind)"},
  };
  for (const auto& [made, cause] : cases) {
    here.write("my.rules", "R: Tanh(x) => " + made + ';');
    const support::finished done = here.apply({"--passes", "none", "--rules", "my.rules", "--explain", "my"});
    check_says(done.out, cause);
    CHECK(here.read("out.onnx") == here.read("in.onnx"));
  }
  check_says(here.apply({"--rules", "my.rules"}).out, "--explain my says why a replacement is invalid.");
}

TEST_CASE("rule files: a failure names its cause, and writes no result") {
  const rule_workspace here;
  here.write("bad.rules", "\nR: Tanh(x) => y;");
  here.write("endless.rules", "Swap: Mul(x, y) => Mul(y, x);");
  here.write("wrong.rules", "Wrong: Tanh(x) => Neg(x);");
  const struct {
    std::vector<std::string> given;
    int status;
    std::string message;
  } failures[] = {
      {{"--rules", "bad.rules", "unread.onnx"},
       1,
       "bad.rules:2:15: this name is not bound by the pattern; it binds x\n  R: Tanh(x) => y;\n                ^\n"},
      {{"--rules", "missing.rules", "unread.onnx"}, 1, "missing.rules: cannot be read"},
      {{"--rules", ".", "unread.onnx"}, 1, ".: is a folder"},
      {{"--rules", "in.onnx", "unread.onnx"}, 1, "in.onnx:1:1: "},
      {{"--rules", "wrong.rules", "in.onnx", "--report", "--verify"},
       2,
       "--report needs a value, but --verify follows it"},
      {{"--rules", "", "in.onnx"}, 2, "--rules needs a file name"},
      {{"--rules", "out.onnx", "in.onnx"}, 2, "-o names the same file as --rules"},
      {{"--rules", "mish.rules", "in.onnx", "--report", "./mish.rules"}, 2, "--report names the same file as --rules"},
      {{"--rules", "mish.rules", "in.onnx", "--explain", "mihs"}, 2, "did you mean mish?"},
      {{"--rules", "endless.rules", "in.onnx"}, 3, "endless did not settle; these rules kept applying: Swap"},
      {{"--rules", "wrong.rules", "in.onnx", "--verify"}, 3, "verification failed: Wrong at Tanh"},
  };
  for (auto [given, status, message] : failures) {
    given.insert(given.end(), {"-o", "out.onnx"});
    const support::finished done = here.run(given);
    check_says(done.err, message);
    CHECK(done.status == status);
    CHECK_FALSE(here.has("out.onnx"));
  }
  CHECK(here.read("mish.rules") == mish_rule);
}

TEST_CASE("rule files: the names of files and rules stay text") {
  const rule_workspace here;
  const std::string file = "a\"\033[2J\xff.rules";
  here.write(file,
             "`\"<b>\\x1b[2J\xff`: Tanh(x) => my::Op(x); `\\x1b`: `\\x1b`(x) => x; `\\x1b`: Mul(x, Neg(x)) => x;");
  const support::finished done =
      here.apply({"--passes", "none", "--rules", file, "--explain", file, "--verify", "--dot", "graph.dot"});
  CHECK(here.counts() == R"(a"\x1b[2J\xff=1)");
  CHECK(here.saved().graph().node(1).doc_string() == R"("<b>\x1b[2J\xff: n_b)");
  check_says(here.read("graph.dot"), R"(by \"<b>)");
  check_says(done.out, "Nearest misses");
  for (const std::string& shown : {done.out, done.err, here.read("graph.dot")})
    CHECK(shown.find_first_of("\033\xff") == std::string::npos);
}

TEST_CASE("rule files: they apply to GE's dumps") {
  const rule_workspace here;
  const std::string dump =
      GENERATE(NPUFUSE_TEST_DATA "/ge/softmax_grad.txt", NPUFUSE_TEST_DATA "/ge/softmax_grad.pbtxt");
  here.write("my.rules", "Own: Sub(x, y) => ge::Difference(x, y); Other: Neg(x) => com.example::Op(x);");
  const support::finished done = here.run({dump, "--rules", "my.rules", "-o", "out.txt", "--report", "report.json"});
  CHECK(done.status == 0);
  CHECK(here.counts().starts_with("my=1"));
  check_says(done.err, "one of your own is written as ge::Type");
  check_says(done.err, R"("ge::Difference" will be saved without port names)");
  check_says(here.read("out.txt"), "Difference");
  CHECK(here.run({"out.txt", "--passes", "none"}).status == 0);
}
