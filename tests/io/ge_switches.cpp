#include "support/catch.hpp"

#include <string>
#include <utility>
#include <vector>

#include <npufuse/compiled/io.hpp>

TEST_CASE("both forms of the switch file give the same switches") {
  const std::string json =
      "{\"Switch\": {\"GraphFusion\": {\"ALL\": \"off\", \"A\": \"on\", \"B\": \"off\"},\r\n"
      "\"UBFusion\": {\"A\": \"whatever\"}}, \"Other\": 1}";
  for (const std::string& text : {json, "\xef\xbb\xbf\r\n" + json + "\r\n\r\n", std::string("A:on\nB:off\nALL:off"),
                                  std::string("\xef\xbb\xbf"
                                              "A : on \r\n\r\n# note\r\nB:on\r\nB:off # why\r\nALL:off\r\n")}) {
    const auto switches = npufuse::compiled::parse_fusion_switches(text);
    REQUIRE(switches);
    CHECK(switches->warnings.empty());
    CHECK(switches->passes == decltype(switches->passes){{"A", true}, {"B", false}});
    CHECK((switches->enabled("A") && !switches->enabled("B") && !switches->enabled("a")));
  }
}

TEST_CASE("a pass that the switch file does not name is on") {
  for (const char* text :
       {"# none", "// none\n{}", R"({"Switch": {}})", R"({"Switch": {"UBFusion": {"ALL": "off"}}})", "B:off"}) {
    CHECK(npufuse::compiled::parse_fusion_switches(text)->enabled("A"));
    CHECK(npufuse::compiled::parse_fusion_switches(text)->warnings.empty());
  }
}

TEST_CASE("switches in a misspelt or misplaced section get a warning") {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"Switch": {"Graphfusion": {"A": "off"}}})", "Graphfusion"},
      {R"({"Switch": {"GraphFusion": {}, "A": "off"}})", "A"},
      {R"({"switch": {"GraphFusion": {"A": "off"}}})", "switch"},
      {R"({"GraphFusion": {"A": "off"}})", "GraphFusion"},
      {R"({"A": "off", "B": "off"})", "A"},
  };
  for (const auto& [text, key] : cases) {
    CHECK(npufuse::compiled::parse_fusion_switches(text)->warnings ==
          std::vector{'"' + key + R"(" is passed over; switches belong in {"Switch": {"GraphFusion": {...}}})"});
  }
}

TEST_CASE("a bad switch file is refused with the cause") {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"Switch": {"GraphFusion": {"A": "ON"}}})", R"(the switch "A" should be "on" or "off", not "ON")"},
      {R"({"Switch": {"GraphFusion": {"A": true}}})", "not a JSON boolean"},
      {R"({"Switch": []})", "\"Switch\" should be a JSON object"},
      {"{\n\"Switch\": ", "invalid JSON: parse error at line 2"},
      {" \r\n", "is empty"},
      {"[]", "should hold a JSON object"},
      {"A:on\r\nB=off", "line 2: expected PassName:on"},
      {"\nA:1", "line 2: the switch \"A\""},
      {std::string("\xff\xfe{\0}\0", 6), "UTF-16"},
  };
  for (const auto& [text, cause] : cases) {
    const auto switches = npufuse::compiled::parse_fusion_switches(text);
    const std::string message = switches ? "accepted" : switches.error().message;
    CAPTURE(message);
    CHECK(message.find(cause) != std::string::npos);
  }
}

TEST_CASE("fusion_result.json has sorted keys and counts as strings") {
  CHECK(npufuse::compiled::fusion_result_json({}) == "{}\n");
  const std::vector<npufuse::pass_report> passes{{{"Z", 1, 1}}, {{"A\"", 0, 0}}, {{"Z", 2, 0}}};
  CHECK(npufuse::compiled::fusion_result_json(passes) == R"({
    "session_and_graph_id_0_0": {
        "graph_fusion": {
            "A\"": {
                "effect_times": "0",
                "match_times": "0"
            },
            "Z": {
                "effect_times": "1",
                "match_times": "3"
            }
        }
    }
}
)");
}
