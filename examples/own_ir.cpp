// Searches and rewrites an IR that was written with no thought of npufuse. The adapter is own_ir/adapter.hpp.
#include <iostream>

#include <npufuse/rewrite.hpp>
#include <npufuse/rewrite/conformance.hpp>

#include "own_ir/adapter.hpp"

namespace nf = npufuse;

constexpr auto a = nf::var<"a">;
constexpr auto b = nf::var<"b">;
constexpr auto c = nf::var<"c">;
constexpr auto Add = nf::commutative<"Add">;
constexpr auto Mul = nf::commutative<"Mul">;

constexpr auto common_factor = Add(Mul(a, b), Mul(a, c));
constexpr auto simplify = nf::rules(nf::rule<"Factor">(common_factor).to(Mul(a, Add(b, c))),
                                    nf::rule<"TimesOne">(Mul(a, nf::scalar(1))).to(a));

int main() {
  using calc::kind;
  calc::sheet sheet;
  calc::cell* const rate = sheet.variable("rate");
  calc::cell* const rent = sheet.make(kind::multiply, {sheet.variable("rent"), rate});
  calc::cell* const food = sheet.make(kind::multiply, {rate, sheet.variable("food")});
  calc::cell* const sum = sheet.make(kind::add, {rent, food});
  const calc::cell* const total = sheet.make(kind::show, {sheet.make(kind::multiply, {sheet.number(1), sum})});

  for (const nf::broken_promise& fault : nf::check_editing(sheet, "Mul")) std::cout << nf::to_string(fault) << '\n';

  std::cout << calc::formula(total) << '\n';
  for (const auto& m : nf::matches(sheet, common_factor)) std::cout << "common factor: " << m[a]->name << '\n';
  std::cout << nf::rewrite(sheet, simplify).applied() << " rewrites\n" << calc::formula(total) << '\n';
}
