#include "support/catch.hpp"

#include <nlohmann/json.hpp>

#include "support/run.hpp"

namespace {

using arguments = std::vector<std::string>;

const std::string mixed = NPUFUSE_TEST_DATA "/onnx/attention_backward_mixed.onnx";
const std::string small = NPUFUSE_TEST_DATA "/onnx/control_flow_opset14.onnx";
const std::string v1 = "SoftmaxGradExtFusionPass";
const std::string v2 = "SoftmaxGradExtV2FusionPass";

bool holds(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// How often each pass that ran was applied.
std::map<std::string, int> applied(const support::workspace& here, arguments given) {
  given.insert(given.end(), {"--report", "report.json"});
  const support::finished done = here.run(given);
  INFO(done.err);
  REQUIRE(done.status == 0);
  std::map<std::string, int> counts;
  const auto report = nlohmann::json::parse(here.read("report.json"));
  for (const auto& pass : report.at("passes")) {
    int declined = 0;
    for (const auto& count : pass.at("declined")) declined += count.get<int>();
    CHECK(pass.at("matched") == pass.at("applied").get<int>() + declined);
    counts[pass.at("name")] = pass.at("applied");
  }
  return counts;
}

}  // namespace

TEST_CASE("the softmax gradients of a real model fuse on Ascend950 only") {
  const support::workspace here;
  const std::string both = v2 + ',' + v1;
  CHECK(applied(here, {mixed, "--soc", "ascend950", "--passes", both, "-o", "out.onnx"}) ==
        std::map<std::string, int>{{v1, 2}, {v2, 8}});
  const auto report = nlohmann::json::parse(here.read("report.json"));
  CHECK(report.at("nodes_before") == 690);
  CHECK(report.at("nodes_after") == 650);
  CHECK(report.at("passes").at(0).at("name") == v1);
  CHECK(applied(here, {"out.onnx", "--soc", "Ascend950", "--passes", both, "-o", "again.onnx"}).at(v2) == 0);
  CHECK(here.read("again.onnx") == here.read("out.onnx"));

  CHECK(applied(here, {mixed, "--soc", "Ascend910_93", "--passes", both}) ==
        std::map<std::string, int>{{v1, 0}, {v2, 0}});
  CHECK(holds(here.run({mixed, "--soc", "Ascend910_93", "--passes", v2}).out,
              "8 declined; required: the SoC is Ascend950"));
  CHECK(applied(here, {mixed, "--passes", both}).empty());
  CHECK(holds(here.run({mixed, "--passes", both}).out, "2 Ascend passes did not run: name the target with --soc"));
}

TEST_CASE("the command line, the switch file and the defaults select passes, in that order") {
  const support::workspace here;
  CHECK(applied(here, {small, "--passes", "none", "-o", "out.onnx"}).empty());
  CHECK(here.read("out.onnx") == here.read(small));
  const auto usual = applied(here, {small, "--soc", "Ascend950"});
  CHECK(usual.size() > 4);
  CHECK(!usual.contains("TransferToNpuPass"));
  CHECK(!usual.contains("DecompositionPass"));
  CHECK(applied(here, {small, "--soc", "Ascend950", "--cann-compatible"}).size() == 36);
  CHECK(applied(here, {small, "--passes", "none", "--backend", "triton"}).contains("DecompositionPass"));

  here.write("on.json",
             "\xEF\xBB\xBF{\"Switch\": {\"GraphFusion\":\r\n {\"ALL\": \"off\", \"" + v2 + "\": \"on\"}}}\r\n\r\n");
  const arguments switched{mixed,     "--soc",           "Ascend950",  "--fusion-switch-file",
                           "on.json", "--fusion-result", "result.json"};
  CHECK(applied(here, switched) == std::map<std::string, int>{{v2, 8}});
  CHECK(nlohmann::json::parse(here.read("result.json")).at("session_and_graph_id_0_0").at("graph_fusion") ==
        nlohmann::json{{v2, {{"effect_times", "8"}, {"match_times", "8"}}}});
  CHECK(applied(here, {mixed, "--soc", "Ascend950", "--fusion-switch-file", "on.json", "--passes", v1}).at(v1) == 2);

  here.write("typo.txt", "SoftmaxGradExtFusionPas:off\n");
  const support::finished warned = here.run({small, "--fusion-switch-file", "typo.txt", "--passes", "none"});
  CHECK(warned.status == 0);
  CHECK(holds(warned.err, "did you mean " + v1));
  here.write("flat.json", R"({"ALL": "off"})");
  CHECK(holds(here.run({small, "--fusion-switch-file", "flat.json", "--passes", "none"}).err,
              R"(warning: flat.json: "ALL" is passed over)"));
}

TEST_CASE("--max-rewrites stops across passes, and is no failure") {
  const support::workspace here;
  for (const int limit : {0, 1, 5}) {
    int total = 0;
    for (const auto& [pass, count] :
         applied(here, {mixed, "--soc", "Ascend950", "--max-rewrites", std::to_string(limit)}))
      total += count;
    CHECK(total == limit);
  }
}

TEST_CASE("--explain and --dot show where a pass did and did not apply") {
  const support::workspace here;
  const support::finished done =
      here.run({mixed, "--soc", "Ascend950", "--passes", v1, "--explain", v1, "--dot", "graph.dot"});
  CHECK(done.status == 0);
  CHECK(holds(done.out, "Nearest misses of " + v1));
  CHECK(holds(done.out, "    expected  "));
  CHECK(holds(done.out, "    found     "));
  CHECK(holds(here.read("graph.dot"), "SoftmaxGradExt"));
  CHECK(holds(here.run({mixed, "--passes", "none", "--explain", v1}).out, v1 + " did not run"));
  CHECK(done.err.empty());  // no progress in a pipe
}

TEST_CASE("--help, --version and --list-passes need no input") {
  const support::workspace here;
  for (const auto& [flag, text] : std::map<std::string, std::string>{{"--help", "--cann-compatible"},
                                                                     {"--version", "npufuse-opt 1."},
                                                                     {"--list-passes", "CompatibleInherited"}}) {
    const support::finished done = here.run({flag});
    CHECK(done.status == 0);
    CHECK(holds(done.out, text));
  }
}

TEST_CASE("a summary that cannot be written is a failure") {
  const support::workspace here;
  const support::finished done = here.run({small, "--passes", "none", "-o", "out.onnx"}, ":", "/dev/full");
  CHECK(done.status == 1);
  CHECK(holds(done.err, "standard output: cannot be written"));
  CHECK(!here.has("out.onnx"));
}

TEST_CASE("a failure names its cause in one message, and leaves the output as it was") {
  struct failure {
    arguments given;
    int status;
    std::string message;
    std::string prelude = ":";
  };
  const support::workspace here;
  here.write("empty.onnx", "");
  here.write("short.onnx", here.read(small).substr(0, 5000));
  here.write("in.onnx", here.read(small));
  here.write("bad.json", R"({"Switch": {"GraphFusion": {"ALL": "maybe"}}})");
  const failure failures[] = {
      {{}, 2, "no INPUT"},
      {{small, "--bogus"}, 2, "--bogus"},
      {{small, "--verfy"}, 2, "did you mean --verify?"},
      {{small, "--pases", "none"}, 2, "did you mean --passes?"},
      {{small, "--fast_gelu=1"}, 2, "did you mean --fast-gelu?"},
      {{small, "--soc", "Ascend905"}, 2, "did you mean Ascend950"},
      {{small, "--passes", "SoftmaxGradFusionPass"}, 2, "did you mean " + v1},
      {{small, "--explain", "SoftmaxGradFusionPass"}, 2, "did you mean " + v1},
      {{small, "--backend", "tritn"}, 2, "did you mean triton"},
      {{small, "--passes", "DecompositionPass"}, 2, "needs --backend"},
      {{small, "--max-rewrites", "-1"}, 2, "whole number"},
      {{small, "--conv-filter-rule", "many"}, 2, "fixed or cores"},
      {{"in.onnx", "--report", "./in.onnx"}, 2, "--report names the same file as INPUT"},
      {{"in.onnx", "--dot", "out.onnx"}, 2, "--dot names the same file as -o"},
      {{"missing\033[2J.onnx"}, 1, "missing\\x1b[2J.onnx: cannot be read"},
      {{"empty.onnx"}, 1, "empty.onnx: is empty"},
      {{"empty.onnx", "--level-1-dump"}, 1, "empty.onnx: is empty"},
      {{"short.onnx"}, 1, "short.onnx: "},
      {{small, "--level-1-dump"}, 1, "is not a GE dump"},
      {{small, "--fusion-switch-file", "bad.json"}, 1, "bad.json: "},
      {{small, "--passes", "none", "--report", "nowhere/report.json"}, 1, "nowhere/report.json: cannot be written"},
      {{small, "--passes", "none"}, 1, "out.onnx: cannot be written", "ulimit -f 16"},
  };
  for (const failure& one : failures) {
    here.write("out.onnx", "earlier");
    arguments given = one.given;
    given.insert(given.end(), {"-o", "out.onnx"});
    const support::finished done = here.run(given, one.prelude);
    INFO(done.err);
    CHECK(done.status == one.status);
    CHECK(holds(done.err, one.message));
    CHECK(done.err.rfind("npufuse-opt: ") == 0);
    CHECK(here.read("out.onnx") == "earlier");
  }
  CHECK(here.read("in.onnx") == here.read(small));
}
