// Usage: run_ge_plugin PLUGIN DUMP [SOC]
// Loads a plug-in as GE does, lets its passes rewrite a dump, and prints the types of the nodes that then compute.
#include <dlfcn.h>

#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

#include <npufuse/compiled/ops.hpp>

#include "operators.hpp"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  if (dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) == nullptr) {
    std::cerr << dlerror() << '\n';
    return 2;
  }
  ge_double::define_operators(*npufuse::compiled::ops());
  ge::GraphPtr graph = ge_double::load((std::ostringstream() << std::ifstream(argv[2]).rdbuf()).str());
  const std::string failure = ge_double::run_custom_passes(graph, argc > 3 ? argv[3] : "");

  std::map<std::string, int> counts;
  for (const ge::GNode& node : graph->GetAllNodes()) {
    ge::AscendString type;
    node.GetType(type);
    ++counts[type.GetString()];
  }
  for (const char* type : {"Data", "NetOutput", "Const", "Reshape"}) counts.erase(type);
  const char* gap = "";
  for (const auto& [type, count] : counts) {
    std::cout << gap << type << (count > 1 ? '*' + std::to_string(count) : "");
    gap = " ";
  }
  std::cout << '\n' << failure << (failure.empty() ? "" : "\n");
  return failure.empty() ? 0 : 1;
}
