// `simplify` and `explain` on a host that has no optional member.
#include "support/catch.hpp"

#include <memory>
#include <string>
#include <vector>

#include "minimal_host.hpp"

namespace nf = npufuse;

TEST_CASE("trees: the required members are enough") {
  using trees::term;
  const auto make = [](const std::string& op, const std::vector<term::handle>& operands) {
    return std::make_shared<const term>(term{op, operands});
  };
  trees::heap heap;
  const term::handle leaf = make("p", {});
  const term::handle twin = make("p", {});
  const term::handle root = make("Neg", {make("Sub", {leaf, leaf})});
  const auto rules = nf::load_rules(R"(
      Unknown: Sub(x, x) => Nothing(x);
      Attribute: Sub(x, x) => Neg(x){axis = 1};
      Cancel: Sub(x, x) => Neg(Zero());
      Twice: Neg(Neg(x)) => x;)");
  const auto done = nf::simplify(heap, root, *rules);
  CHECK(done.root->op == "Zero");
  const term::handle& replaced = root->operands[0];
  CHECK(heap.models == std::vector{replaced, replaced, root});

  const std::vector<nf::near_miss> misses = nf::explain(heap, root, *rules);
  CHECK(misses.at(0).found == "no op named Nothing");
  CHECK(misses.at(1).found == "attributes on a new node, which need tree_traits::create");

  const term::handle unequal = make("Sub", {leaf, twin});
  CHECK(nf::simplify(heap, unequal, *rules).root == unequal);
}
