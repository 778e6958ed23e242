// Updates in place, shared values and matches across blocks, on LLVM IR. Some rules here are no identities.
#include "support/catch.hpp"

#include <functional>
#include <memory>
#include <string>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <npufuse/adapters/llvm.hpp>
#include <npufuse/rule_text.hpp>

#include "hazards.hpp"
#include "llvm_function.hpp"

namespace {

namespace nf = npufuse;
using options = nf::rewrite_options<nf::llvm_block>;

constexpr auto dominating = nf::reach::dominating;

/// `@f(%x, %y, %z, %c, %p)`. `$` stands for `type`, and `;` ends a line.
struct function {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  llvm::Function* f = nullptr;
  std::string type;

  explicit function(const std::string& body, const std::string& of = "i32") : type(of) {
    module = llvm_tests::parse(
        context, "declare void @use(...);define void @f($ %x, $ %y, $ %z, i1 %c, ptr %p) {;" + body + ";}", type);
    f = module->getFunction("f");
  }

  /// The instructions that have a result, each after the name of its block if it has one.
  std::string body() const {
    CHECK_FALSE(llvm::verifyModule(*module, &llvm::errs()));
    std::string text;
    for (const llvm::Instruction& one : llvm::instructions(*f)) {
      if (one.getType()->isVoidTy()) continue;
      text += (text.empty() ? "" : "; ") + (one.getParent()->hasName() ? one.getParent()->getName().str() + ": " : "");
      text += llvm::StringRef(nf::detail::host_text(one)).ltrim().str();
    }
    return text;
  }

  /// The body, or why the first rule was refused.
  std::string outcome(const nf::report& report) const {
    if (report.rules[0].applied != 0) return body();
    return one_line::refusal_in(report);
  }

  std::string after(const std::string& rules, nf::reach reach, const options& chosen = {}) const {
    const nf::llvm_options settings{.rules_keep_rounding = true, .reach = reach};
    return outcome(nf::rewrite_function(*f, *nf::load_rules(rules), settings, chosen));
  }
};

using builder = nf::builder<nf::llvm_block>;
using edit = std::function<nf::operand<nf::llvm_block>(builder&, llvm::Function&)>;

constexpr auto edit_r =
    nf::rule<"Edit">(nf::any_op(nf::each(nf::list<"xs">)).with(nf::waive_all))
        .when("it is r", [](const auto& m) { return m.root()->getName() == "r"; })
        .to([](const auto& m, auto& b, const edit& with) { return with(b, *m.root()->getFunction()); });

/// The body after `%r`, the last line of `lines`, was updated; or else what the explanation found.
std::string updated(const std::string& lines, const edit& with, const std::string& type = "i32") {
  const function ir(lines + "; ret void", type);
  const llvm::Instruction* const root = ir.f->front().back().getPrevNode();
  const std::string before = nf::detail::host_text(*ir.module);
  const auto misses = nf::explain(nf::llvm_block(ir.f->front()), nf::rules(edit_r), 1, with);
  CHECK(nf::detail::host_text(*ir.module) == before);
  const bool applied = nf::rewrite_function(*ir.f, nf::rules(edit_r), {}, {.max_rewrites = 1}, with).applied() != 0;
  CHECK(ir.f->front().back().getPrevNode() == root);
  CHECK((applied || nf::detail::host_text(*ir.module) == before));
  return applied ? ir.body() : misses.at(0).found;
}

edit set_input(std::size_t index, unsigned argument, const std::vector<nf::named_attribute>& attributes = {}) {
  return [=](builder& b, llvm::Function& f) { return b.update({{index, f.getArg(argument)}}, attributes); };
}
edit set_number(std::size_t index, int number) {
  return [=](builder& b, llvm::Function& /*f*/) {
    return b.update({{index, nf::detail::builder_access::number(b, {nf::detail::literal(number)})}});
  };
}
edit set_attribute(const std::string& name, const nf::attribute& value) {
  return [=](builder& b, llvm::Function& /*f*/) { return b.update({}, {{name, value}}); };
}

const std::string cancel = "Cancel: sub(add(x, y), y) => x;";
const std::string fuse = "Fuse: fadd(fmul(x, y), z) => llvm.fma(x, y, z);";

/// `before` is in the entry block, and `inside` in a loop.
std::string loop(const std::string& before, const std::string& inside) {
  return "e:;" + before + ";br label %l;l:;" + inside +
         ";store $ %r, ptr %p;br i1 %c, label %l, label %end;end:;ret void";
}
/// The same without a loop.
std::string line(const std::string& before, const std::string& later) {
  return "e:;" + before + ";br label %l;l:;" + later + ";store $ %r, ptr %p;ret void";
}

}  // namespace

TEST_CASE("llvm update: promises go unless restated, and all else stays") {
  CHECK(updated("%r = add nuw nsw $ %x, %y", set_input(1, 2)) == "%r = add i32 %x, %z");
  CHECK(updated("%r = add nuw nsw $ %x, %y", set_input(1, 2, {{"nuw", true}})) == "%r = add nuw i32 %x, %z");
  CHECK(updated("%r = add nsw $ %x, %y", set_attribute("nsw", {})) == "%r = add i32 %x, %y");
  CHECK(updated("%r = fadd nnan nsz $ %x, %y", set_input(1, 2), "float") == "%r = fadd nsz float %x, %z");
  CHECK(updated("%r = icmp slt $ %x, %y, !note !{}", set_input(0, 2)) == "%r = icmp slt i32 %z, %y, !note !0");
  CHECK(updated("%r = icmp slt $ %x, %y", set_attribute("predicate", "eq")) == "%r = icmp eq i32 %x, %y");
  CHECK(updated("%r = getelementptr inbounds i8, ptr %p, $ %x", set_input(1, 1)) ==
        "%r = getelementptr i8, ptr %p, i32 %y");
  CHECK(updated("%r = call range(i32 0, 5) $ @llvm.umin.i32($ %x, $ noundef %y)", set_input(1, 2)) ==
        "%r = call i32 @llvm.umin.i32(i32 %x, i32 %z)");
  CHECK(updated("%r = and $ %x, <i8 1, i8 1>", set_number(1, 3), "<2 x i8>") ==
        (LLVM_VERSION_MAJOR < 20 ? "%r = and <2 x i8> %x, <i8 3, i8 3>" : "%r = and <2 x i8> %x, splat (i8 3)"));
  const edit narrow = [](builder& b, llvm::Function& f) {
    return b.update({{0, f.getArg(3)}, {1, b.op("freeze", {f.getArg(3)})}});
  };
  CHECK(updated("%r = icmp eq $ %x, %y", narrow) == "%1 = freeze i1 %c; %r = icmp eq i1 %c, %1");
}

TEST_CASE("llvm update: a rule counts operands as its pattern writes them") {
  const auto after = [](const std::string& line, const std::string& rule) {
    return function("%r = " + line + "; ret void").after("R: " + rule + ";", nf::reach::block);
  };
  CHECK(after("and $ %x, 3", "x & 3 => update(input<1> = 1)") == "%r = and i32 %x, 1");
  CHECK(after("and $ 3, %x", "x & 3 => update(input<1> = 1)") == "%r = and i32 1, %x");
  CHECK(after("and $ 3, %x", "commutative and(x, 3) => update(input<1> = 1)") == "%r = and i32 1, %x");
  CHECK(after("sub $ 0, 3", "-x => update(input<0> = 1)") == "%r = sub i32 0, 1");
  CHECK(after("icmp sgt $ 3, %x", "slt(x, 3) => update(input<1> = 1)") == "%r = icmp sgt i32 1, %x");
  CHECK(after("call $ @llvm.fshl.i32($ 3, $ 3, $ %x)", "rotl(3, x) => update(input<0> = 1)") ==
        "%r = call i32 @llvm.fshl.i32(i32 1, i32 1, i32 %x)");
  const std::string weaken = R"(slt(x, 3) => update(input<1> = 2, predicate = "sle"))";
  CHECK(after("icmp slt $ %x, 3", weaken) == "%r = icmp sle i32 %x, 2");
  CHECK(after("icmp sgt $ 3, %x", weaken) == "the update sets the predicate, but the operands are in the other order");
  CHECK(after("select i1 %c, $ %x, $ 3", "commutative `select`(c, x, 3) => update(input<2> = 1)") ==
        "an update cannot tell apart three operands that match in any order");
}

TEST_CASE("llvm update: branch weights follow the arms") {
  const function ir(R"(%r = select i1 %c, $ %x, $ %y, !prof !{!"branch_weights", i32 1, i32 9}; ret void)");
  const edit swap = [](builder& b, llvm::Function& f) { return b.update({{1, f.getArg(1)}, {2, f.getArg(0)}}); };
  nf::rewrite_function(*ir.f, nf::rules(edit_r), {}, {}, swap);
  llvm::SmallVector<std::uint32_t> weights;
  REQUIRE(llvm::extractBranchWeights(ir.f->front().front(), weights));
  CHECK(weights == llvm::SmallVector<std::uint32_t>{9, 1});
}

TEST_CASE("llvm update: a refusal names its cause, and leaves no trace") {
  CHECK(updated("%r = and $ %x, 3", set_number(1, 3)) == "the update changes nothing");
  CHECK(updated("%r = add $ %x, %y", set_attribute("nsw", {})) == "the update changes nothing");
  CHECK(updated("%r = add $ %x, %y", set_input(1, 3)) == "add of (i32, i1)");
  CHECK(updated("%r = freeze $ %x", set_input(0, 3)) == "freeze of the type i1 in place of i32");
  CHECK(updated("%r = icmp eq $ %x, %y", set_attribute("predicate", {})) == "icmp without a predicate");
  CHECK(updated("%r = add $ %x, %y", set_attribute("exact", true)) == "add with the flag exact, which it cannot have");
  CHECK(updated("%r = getelementptr {i8, i8}, ptr %p, i32 0, i32 1", set_input(2, 0)) ==
        "getelementptr whose operand 2 cannot change");
}

TEST_CASE("llvm reach: a producer in a dominating block matches on request, and goes when nothing reads it") {
  const std::string body = line("%s = add $ %x, %y", "%d = sub $ %s, %y; %r = mul $ %d, %d");
  CHECK(function(body).after(cancel, nf::reach::block) == "no match");
  CHECK(function(body).after(cancel, dominating) == "l: %r = mul i32 %x, %x");
  CHECK(function(line("%m = fmul $ %x, %y", "%r = fadd $ %m, %z"), "float").after(fuse, dominating) ==
        "l: %r = call float @llvm.fma.f32(float %x, float %y, float %z)");
  CHECK(function("a:; %m = xor $ %x, 1; br label %e;" + line("%s = xor $ %m, 2", "%r = xor $ %s, 3"))
            .after("R: xor(xor(xor(x, 1), 2), 3) => freeze(x);", dominating) == "l: %r = freeze i32 %x");

  const function ir(body);
  const nf::llvm_block view(ir.f->back(), {.reach = dominating});
  CHECK(hazards::text_of(nf::check_editing(nf::llvm_block(view), "sub")) == hazards::nothing);
  CHECK(ir.outcome(nf::rewrite(nf::llvm_block(view), *nf::load_rules(cancel))) == "l: %r = mul i32 %x, %x");
}

TEST_CASE("llvm reach: no pattern looks through a phi, or rewrites an unreachable block") {
  CHECK(function(line("%s = add $ %x, %y", "%q = phi $ [%s, %e]; %r = sub $ %q, %y")).after(cancel, dominating) ==
        "no match");
  const function dead(
      "ret void; a:; %s = add $ %r, %y; br label %b; b:; %r = sub $ %s, %y; %t = add $ %x, %y;"
      "%u = sub $ %t, %y; br label %a");
  CHECK(dead.after(cancel, dominating) == "no match");
  const nf::report report = nf::rewrite(nf::llvm_block(dead.f->back(), {.reach = dominating}), *nf::load_rules(cancel));
  CHECK((report.rules[0].matched == 1 && dead.outcome(report) == "the block is unreachable"));
}

TEST_CASE("llvm reach: all roots lie in one block") {
  const std::string both = "Both: roots(xor(s = add(x, y), z), s) => roots(or(x, z), and(x, y));";
  CHECK(function(line("%s = add $ %x, %y", "%r = xor $ %s, %z")).after(both, dominating) ==
        "the roots lie in different blocks");
  const std::string pair = "Pair: roots(mul(add(x, y), z), xor(z, y)) => roots(or(x, z), and(x, z));";
  CHECK(function(line("%s = add $ %x, %y", "%m = mul $ %s, %z; %r = xor $ %z, %y")).after(pair, dominating) ==
        "l: %m = or i32 %x, %z; l: %r = and i32 %x, %z");
  CHECK(function(line("%s = add $ %x, %y; %m = mul $ %s, %z", "%r = xor $ %z, %y")).after(pair, dominating) ==
        "no match");
}

TEST_CASE("llvm reach: a use in any block is an escape, and the root is tried again when it goes") {
  const std::string shared = line("%s = add $ %x, %y; store $ %s, ptr %p", "%r = sub $ %s, %y");
  CHECK(function(shared).after(cancel, dominating) == "an inner value escapes");
  CHECK(function(shared).after(cancel, dominating, {.sharing = nf::sharing::unless_larger}) ==
        "e: %s = add i32 %x, %y");

  // The last block frees the sum, the first then cancels it, and that lets the last one square.
  const std::string body = line("%s = add $ %x, %y; %d = sub $ %s, %y", "%n = and $ %s, 0; %r = mul $ %d, %x");
  const std::string rules = "Square: mul(x, x) => freeze(x); Zero: and(x, 0) => 0;";
  CHECK(function(body).after(rules + cancel, dominating) == "l: %r = freeze i32 %x");
  CHECK(function(body).after(rules + "Grow: sub(add(x, y), y) => or(x, or(x, x)); Same: or(x, x) => x;",
                             nf::reach::block, {.sharing = nf::sharing::unless_larger}) == "l: %r = freeze i32 %x");
}

TEST_CASE("llvm reach: work does not move into a loop") {
  const std::string hoisted = loop("%m = fmul $ %x, %y", "%r = fadd $ %m, %z");
  CHECK(function(hoisted, "float").after(fuse, dominating) == "the loop would gain llvm.fma");
  CHECK(function(hoisted, "float").after(fuse, dominating, {.costs = {{"llvm.fma", 2}}}) ==
        "the new nodes cost 2, and those freed in the loop 1");
  CHECK(function(hoisted, "float").after(fuse, dominating, {.costs = {{"llvm.fma", 1}}}).starts_with("l: %r = call"));

  const std::string product = loop("%s = add $ %x, %y", "%r = mul $ %s, %z");
  CHECK(function(product).after("R: mul(add(x, y), z) => mul(x, z);", dominating) == "l: %r = mul i32 %x, %z");
  CHECK(function(product).after("R: mul(add(x, y), z) => shl(x, 1);", dominating) == "l: %r = shl i32 %x, 1");
  CHECK(function(product).after("R: mul(add(x, y), z) => or(x, or(y, z));", dominating) ==
        "the loop would gain 2 nodes, and lose 1");

  const std::string head = "e:; br label %h; h:; %m = fmul $ %x, %y; br label %l; l:; %r = fadd $ %m, %z;";
  CHECK(function(head + "br label %h", "float").after(fuse, dominating).starts_with("l: %r = call"));
  CHECK(function(head + "br i1 %c, label %l, label %h", "float").after(fuse, dominating) ==
        "the loop would gain llvm.fma");
  CHECK(
      function(
          "e:; %m = fmul $ %x, %y; br i1 %c, label %a, label %b; a:; %r = fadd $ %m, %z; br label %b; b:; br label %a",
          "float")
          .after(fuse, dominating) == "the loop would gain llvm.fma");
}

TEST_CASE("llvm reach: a kept node in another block loses the promises that the match hid") {
  CHECK(function(line("%s = add nsw $ %x, 1", "%r = select i1 %c, $ %y, $ %s"))
            .after("R: select(c, y, s = add(x, 1)) => s;", dominating) == "e: %s = add i32 %x, 1");
}
