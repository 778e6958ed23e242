// The decompositions of several back ends. Each one's table is built afresh, so none can change another's.
//
//   nf::decomposition_registry<MyGraph> registry;
//   registry.base.set("gelu", my_gelu);
//   registry.backends["native"].removals = {"gelu"};
//   const auto table = registry.table_for("native");
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/pass/decomposition_table.hpp>

namespace npufuse {

/// A base table, and how each back end departs from it.
template <host_with_editing G, class Context = detail::no_context>
struct decomposition_registry {
  using table = decomposition_table<G, Context>;
  struct backend {
    std::vector<std::string> removals{};
    table additions{};
  };

  table base{};
  std::map<std::string, backend, std::less<>> backends{};
  /// Added for every back end.
  table shared{};

  /// The base, less the back end's removals, overridden by its additions and then by the shared ones.
  result<table> table_for(std::string_view name) const {
    const auto found = backends.find(name);
    if (found == backends.end()) {
      std::vector<std::string_view> known;
      for (const auto& entry : backends) known.push_back(entry.first);
      return error{"there is no back end " + detail::quoted(name) + " (known: " + detail::comma_separated(known) + ")" +
                   detail::did_you_mean(name, known)};
    }
    table built = base;
    for (const std::string& removed : found->second.removals) built.remove(removed);
    built.set(found->second.additions).set(shared);
    return built;
  }
};

}  // namespace npufuse
