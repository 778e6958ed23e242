// The pattern language again, as slowly and plainly as it can be written: each part lists every way in which it matches
// a value. It shares no code with the library.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "support/plain_graph.hpp"

namespace brute_force {

/// A name that starts with `#` is hidden, and one with `@` is a list's value in the current time round.
using bindings = std::map<std::string, std::vector<int>>;
using ways = std::set<bindings>;

struct part {
  enum class role { single, each, optional };

  std::function<ways(const support::plain_graph&, int value, const bindings&)> match;
  /// The ops that it mentions, with a number of operands that fits, for making graphs in which it occurs.
  std::vector<std::pair<std::string, int>> ops{};
  role as_operand = role::single;
  int fewest = 0;
  int result = 0;

  /// Binds the attribute `k`, or requires that it be `k`.
  part with(const part& name) const;
  part with(int k) const;
};

enum class order { fixed, commutative, associative };

/// With no names, any op.
part make_op(const std::vector<std::string>& names, order kind, const std::vector<part>& operands);
part variable(const std::string& name);
/// A variable that no other part shares.
part private_variable();
part anything();
part name(const std::string& name, const part& inner);
part one_of(const std::vector<part>& choices);
/// `inner` inside `fewest` to `most` wrappers, which hold `variable("#link")`.
part wrapped(const part& wrapper, const part& inner, int fewest, int most);
part result_of(int index, const part& inner);
part all_roots(const std::vector<part>& roots);
part used(const part& inner, int count);
/// `inner`, in which `a` and `b` are bound to different values.
part distinct(const part& inner, const std::string& a, const std::string& b);
/// `inner`, whose one dim is called `n`.
part sized(const part& inner);

/// The visible bindings of every match at a node.
ways matches_at(const support::plain_graph& graph, int node, const part& pattern);

}  // namespace brute_force
