// A user's program: its own graph type, the six required trait functions, and one pattern.
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/pattern.hpp>

struct term {
  std::string op;  // empty for an input
  std::vector<const term*> operands;
};
struct program {
  std::vector<const term*> terms;
};

template <>
struct npufuse::graph_traits<program> {
  using node = const term*;
  using value = const term*;
  using op_id = std::string_view;

  static op_id find_op(const program& p, std::string_view name) {
    for (const term* t : p.terms) {
      if (t->op == name) return t->op;
    }
    return "no such op";
  }
  static op_id op(const program& /*p*/, node n) { return n->op; }
  static auto nodes(const program& p) { return p.terms; }
  static auto inputs(const program& /*p*/, node n) { return n->operands; }
  static auto outputs(const program& /*p*/, node n) { return std::vector{n}; }
  static std::optional<node> producer(const program& /*p*/, value v) {
    return v->op.empty() ? std::nullopt : std::optional(v);
  }
};

int main() {
  namespace nf = npufuse;
  constexpr auto a = nf::var<"a">;
  constexpr auto b = nf::var<"b">;
  constexpr auto cancels = nf::op<"Sub">(nf::commutative<"Add">(a, b), a);

  const term p;
  const term q;
  const term r;
  const term sum{"Add", {&p, &q}};
  const term hit{"Sub", {&sum, &q}};
  const term miss{"Sub", {&sum, &r}};
  const program graph{{&sum, &hit, &miss}};
  int found = 0;
  for (const auto& m : nf::matches(graph, cancels)) {
    if (m.root() != &hit || m[a] != &q || m[b] != &p) return 1;
    ++found;
  }
  return found == 1 ? 0 : 1;
}
