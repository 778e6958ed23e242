// Which mistake the compiler finds in a pattern. tests/compile_fail checks that a finding becomes the first error.
#include "support/catch.hpp"

#include <npufuse/pattern.hpp>

namespace {

namespace nf = npufuse;
using enum nf::detail::pattern_error;
using nf::each, nf::either, nf::named, nf::optional, nf::roots;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto xs = nf::list<"xs">;
constexpr auto F = nf::op<"F">;

template <class P>
nf::detail::pattern_error found_in(const P& /*pattern*/) {
  return nf::detail::plan_of<P>.problem.kind;
}

}  // namespace

TEST_CASE("mistakes: names") {
  CHECK(found_in(F(named<"a">(F(x)), named<"a">(F(x)))) == none);
  CHECK(found_in(F(x, named<"x">(F(y)))) == two_meanings);
  CHECK(found_in(F(x).with(nf::attr<"x">)) == two_meanings);
  CHECK(found_in(named<"x">(F(x))) == cyclic);
  CHECK(found_in(F(nf::detail::owner<1>{}(x))) == private_name);
}

TEST_CASE("mistakes: parts out of place") {
  CHECK(found_in(F(nf::link)) == stray_link);
  CHECK(found_in(nf::maybe(either(F(nf::link), F(y)), x)) == missing_link);
  CHECK(found_in(F(each(xs), F(each(xs)))) == stray_list);
  CHECK(found_in(F(each(either(xs, x)))) == uncertain_list);
  CHECK(found_in(F(each(F(optional(either(xs, x)))))) == uncertain_list);
  CHECK(found_in(nf::commutative<"F">(x, optional(y))) == stray_operand);
  CHECK(found_in(F(each(x), optional(y))) == operand_mix);
  CHECK(found_in(F(roots(F(x), F(x)))) == stray_roots);
  CHECK(found_in(F(nf::attr<"axis">, x)) == stray_attribute);
  CHECK(found_in(F(nf::extent<"n">)) == stray_extent);
  CHECK(found_in(nf::shaped(x, y)) == stray_extent);
}

TEST_CASE("mistakes: roots") {
  CHECK(found_in(roots(F(x), F(y), F(x, y))) == none);
  CHECK(found_in(roots(F(x), either(F(x), F(y)))) == disconnected);
  CHECK(found_in(roots(F(x), nf::chain(F, x))) == disconnected);
  CHECK(found_in(either(F(x), nf::output<1>(F(x)))) == mixed_results);
}
