#include "support/catch.hpp"

#include <memory>
#include <string>
#include <vector>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <npufuse/adapters/llvm.hpp>

#include "hazards.hpp"

namespace {

using namespace hazards;

const nf::vocabulary floats{{"Add", "fadd"}, {"Mul", "fmul"}, {"Sub", "fsub"}, {"Neg", "fneg"}, {"Fma", "llvm.fma"}};
const nf::vocabulary integers{{"Add", "add"}, {"Mul", "mul"}, {"Sub", "sub"}};

constexpr auto factor = nf::rule<"Factor">(Add(Mul(a, b), Mul(a, c))).to(Mul(a, Add(b, c)));

/// A module with one function, `@f`.
struct source {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  llvm::Function& function;

  explicit source(const std::string& text) : module(parse(text)), function(*module->getFunction("f")) {}

  std::unique_ptr<llvm::Module> parse(const std::string& text) {
    llvm::SMDiagnostic fault;
    auto parsed = llvm::parseAssemblyString(text, fault, context);
    if (!parsed) FAIL(fault.getMessage().str());
    REQUIRE_FALSE(llvm::verifyModule(*parsed, &llvm::errs()));
    return parsed;
  }

  bool is_valid() const { return !llvm::verifyModule(*module, &llvm::errs()); }

  /// The instructions, verified, on one line.
  std::string body() const {
    CHECK(is_valid());
    std::string text;
    for (const llvm::BasicBlock& block : function) {
      for (const llvm::Instruction& one : block) {
        std::string line;
        llvm::raw_string_ostream(line) << one;
        text += (text.empty() ? "" : "; ") + llvm::StringRef(line).ltrim().str();
      }
    }
    return text;
  }
};

/// `@f(%x, %y, %z)`, in which T stands for `type`.
std::string function_of(const std::string& type, const std::string& body) {
  std::string text = "define T @f(T %x, T %y, T %z) {\n" + body + "\n}";
  for (std::size_t at = text.find('T'); at != std::string::npos; at = text.find('T', at)) text.replace(at, 1, type);
  return text;
}

struct fast_floats : source {
  nf::llvm_block graph{function.front(), {floats}};
  std::vector<llvm::Value*> variables{function.getArg(0), function.getArg(1), function.getArg(2)};

  explicit fast_floats(const std::vector<statement>& statements) : source(assembly(statements)) {}

  static std::string assembly(const std::vector<statement>& statements) {
    std::ostringstream text;
    text << "declare void @out(...)\ndefine void @f(float %x, float %y, float %z) {\n";
    for (const auto& [name, op, inputs] : statements) {
      op == "Out" ? text << "call void (...) @out(" : text << '%' << name << " = " << floats.host_name(op) << " fast ";
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        text << (i == 0 ? "" : ", ") << (i == 0 || op == "Out" ? "float %" : "%") << inputs[i];
      }
      text << (op == "Out" ? ")\nret void\n}" : "\n");
    }
    return text.str();
  }

  std::vector<llvm::Value*> outputs() const {
    const auto* const call = llvm::cast<llvm::CallInst>(function.front().back().getPrevNode());
    return {call->arg_begin(), call->arg_end()};
  }
};

std::string products(const std::string& mul, const std::string& add) {
  return "%p = " + mul + " T %y, %x\n%q = " + mul + " T %z, %x\n%s = " + add + " T %p, %q\nret T %s";
}

}  // namespace

TEST_CASE("LLVM IR survives the hazards") { hazards::check<fast_floats>(); }

TEST_CASE("factoring finds all four orders, and drops nsw and nuw") {
  const std::string first = GENERATE("%x, %y", "%y, %x");
  const std::string second = GENERATE("%x, %z", "%z, %x");
  const source ir(function_of(
      "i32", "%p = mul nsw T " + first + "\n%q = mul nsw T " + second + "\n%s = add nuw nsw T %p, %q\nret T %s"));
  CHECK(std::ranges::distance(nf::matches(nf::llvm_block(ir.function.front(), {integers}), factor.expr)) == 1);
  nf::rewrite_function(ir.function, factor, {integers});
  CHECK(ir.body() == "%1 = add i32 %y, %z; %s = mul i32 %x, %1; ret i32 %s");
}

TEST_CASE("floating-point operations merge only as their flags allow") {
  const auto [mul, add, kept] = GENERATE(table<std::string, std::string, std::string>({
      {"", "", "no"},
      {"fast", "", "no"},
      {"", "fast", "no"},
      {"reassoc", "reassoc", "no"},
      {"contract", "contract", "no"},
      {"reassoc nsz arcp", "fast", "reassoc nsz arcp"},
      {"fast", "fast", "reassoc nsz arcp contract afn"},
  }));
  const source ir(function_of("float", products("fmul " + mul, "fadd " + add)));
  const std::string before = ir.body();
  const nf::report report = nf::rewrite_function(ir.function, factor.keep_escaping(), {floats});
  if (kept == "no") {
    CHECK(refusals(report) == "Factor: the fast-math flags do not allow it");
    CHECK(ir.body() == before);
    CHECK(nf::rewrite_function(ir.function, factor, {.words = floats, .rules_keep_rounding = true}).applied() == 1);
  } else {
    CHECK(ir.body() == "%1 = fadd " + kept + " float %y, %z; %s = fmul " + kept + " float %x, %1; ret float %s");
  }
}

TEST_CASE("contract allows a fused multiply-add and nothing more") {
  const source allowed(function_of("<2 x half>", "%p = fmul contract T %x, %y\n%s = fadd contract T %p, %z\nret T %s"));
  nf::rewrite_function(allowed.function, contract, {floats});
  CHECK(allowed.body().starts_with("%s = call contract <2 x half> @llvm.fma.v2f16(<2 x half> %x,"));
  const nf::llvm_block view(allowed.function.front(), {floats});
  CHECK(std::ranges::distance(nf::matches(view, Fma(a, b, c))) == 1);
  CHECK(text_of(nf::check_editing(nf::llvm_block(view), "Fma")) == nothing);

  // A product that stays for another reader is merged all the same.
  const source strict(
      function_of("float", "%p = fmul T %x, %y\n%s = fadd fast T %p, %z\n%r = fdiv T %s, %p\nret T %r"));
  CHECK(nf::rewrite_function(strict.function, contract.keep_escaping(), {floats}).applied() == 0);
  const source sum(function_of("float", "%s = fadd contract T %x, %y\n%d = fsub contract T %s, %x\nret T %d"));
  CHECK(nf::rewrite_function(sum.function, cancel, {floats}).applied() == 0);
}

TEST_CASE("an associative pattern regroups floats only with the flags") {
  const auto [flags, count] = GENERATE(table<std::string, int>({{"", 0}, {"reassoc nsz", 1}}));
  const source ir(function_of("float", "%p = fmul " + flags + " T %x, %y\n%q = fmul " + flags + " T %p, %x\nret T %q"));
  const auto found = nf::matches(nf::llvm_block(ir.function.front()), nf::associative<"fmul">(a, a, b));
  CHECK(std::ranges::distance(found) == count);
}

TEST_CASE("phis and other blocks are readers, and no match crosses a block") {
  const source ir(function_of("i32", R"(
    entry:
      %e = add T %x, %y
      br label %loop
    loop:
      %i = phi T [%x, %entry], [%d, %loop]
      %j = phi T [%x, %entry], [%t, %loop]
      %s = add T %i, %y
      %d = sub T %s, %y
      %t = add T %j, %z
      %u = sub T %t, %z
      %v = add T %u, %y
      %w = sub T %v, %y
      %across = sub T %e, %y
      %stop = icmp eq T %w, %across
      br i1 %stop, label %exit, label %loop
    exit:
      ret T %v)"));
  const nf::report report = nf::rewrite_function(ir.function, cancel, {integers});
  CHECK(report.applied() == 1);
  CHECK(report.rules[0].declined.at("an inner value escapes") == 2);
  CHECK(ir.body().find("%i = phi i32 [ %x, %entry ], [ %i, %loop ]") != std::string::npos);
  for (llvm::BasicBlock& block : ir.function) CHECK(text_of(nf::check_reading(nf::llvm_block(block))) == nothing);
}

TEST_CASE("unreachable code, where values can read themselves, is searched but left alone") {
  const source ir(function_of("float", R"(
      ret T %x
    dead:
      %self = fneg T %self
      %r = fneg T %q
      %q = fneg T %p
      %p = fneg T %x
      %m = fneg T %n
      %n = fneg T %m
      br label %dead)"));
  const std::string before = ir.body();
  nf::llvm_block dead(ir.function.back(), {floats});
  CHECK(std::ranges::distance(nf::matches(dead, nf::chain(Neg, a))) == 6);
  CHECK(nf::rewrite_function(ir.function, double_negation, {floats}).rules[0].matched == 0);
  CHECK(nf::rewrite(dead, double_negation).rules[0].declined.contains("the block has a use before its definition"));
  CHECK(ir.body() == before);
}

TEST_CASE("a declaration has nothing to rewrite") {
  const source ir("declare void @f()");
  CHECK(nf::rewrite_function(ir.function, cancel).rules.at(0).matched == 0);
}

TEST_CASE("loads are not merged, and stores are not moved") {
  constexpr auto load = nf::op<"load">;
  const source loads(
      "define i32 @f(ptr %p) {\n%u = load i32, ptr %p\nstore i32 1, ptr %p\n%v = load i32, ptr %p\n"
      "%d = sub i32 %u, %v\nret i32 %d\n}");
  CHECK(refusals(nf::rewrite_function(loads.function, nf::rule<"Same">(Sub(load(a), load(a))).to(nf::scalar(0)),
                                      {integers})) == "Same: a matched node has side effects");

  const source stores("@g = global float 0.0\n" +
                      function_of("float",
                                  "%m = fmul fast T %x, %y\nstore T %m, ptr @g\n%w = load T, ptr @g\n"
                                  "%s = fsub fast T %x, %w\nret T %s"));
  CHECK(refusals(nf::rewrite_function(stores.function, pair, {floats})) == "Pair: fusing would reorder side effects");
}

TEST_CASE("constants are read and made, as scalars and as vectors") {
  constexpr auto twice = nf::rule<"Double">(Mul(a, nf::splat(2))).to(nf::op<"shl">(a, nf::scalar(1)));
  const auto [type, constant, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"i8", "2", "%m = shl i8 %x, 1"},
      {"i64", "-2", "%m = mul"},
      {"i32", "undef", "%m = mul"},
      {"i128", "2", "%m = shl i128 %x, 1"},
      {"<2 x i16>", "<i16 2, i16 2>",
       LLVM_VERSION_MAJOR < 20 ? "%m = shl <2 x i16> %x, <i16 1, i16 1>" : "%m = shl <2 x i16> %x, splat (i16 1)"},
      {"<2 x i16>", "<i16 2, i16 poison>", "%m = mul"},
  }));
  const source ir(function_of(type, "%m = mul nsw T " + constant + ", %x\nret T %m"));
  nf::rewrite_function(ir.function, twice, {integers});
  CHECK(ir.body().substr(0, expected.size()) == expected);
  CHECK(text_of(nf::check_reading(nf::llvm_block(ir.function.front()))) == nothing);
}

TEST_CASE("a rule reads flags and predicates, and must handle the predicate") {
  constexpr auto icmp = nf::op<"icmp">;
  constexpr auto select = nf::op<"select">;
  constexpr auto minimum =
      nf::rule<"Min">(select(icmp(a, b).with(nf::attr<"predicate"> == "slt"), a, b)).to(nf::op<"llvm.smin">(a, b));
  constexpr auto careless = nf::rule<"Careless">(select(icmp(a, b), a, b)).to(a);
  const auto choice = [](const std::string& predicate) {
    return function_of("i32", "%c = icmp " + predicate + " T %x, %y\n%m = select i1 %c, T %x, T %y\nret T %m");
  };
  const source less(choice("slt"));
  nf::rewrite_function(less.function, minimum);
  CHECK(less.body() == "%m = call i32 @llvm.smin.i32(i32 %x, i32 %y); ret i32 %m");
  const source other(choice("ult"));
  CHECK(refusals(nf::rewrite_function(other.function, nf::rules(minimum, careless))) ==
        "Careless: an attribute is not handled");

  const source flagged(function_of("i32", "%p = add nsw T %x, %y\n%q = add T %p, %y\nret T %q"));
  const auto found =
      nf::matches(nf::llvm_block(flagged.function.front()), nf::op<"add">(a, b).with(nf::attr<"nsw"> == true));
  REQUIRE(std::ranges::distance(found) == 1);
  CHECK(found.front().root()->getName().str() == "p");
}

TEST_CASE("an instruction is made only if it is valid") {
  struct recipe {
    std::string op;
    std::vector<unsigned> arguments;
    std::vector<nf::named_attribute> attributes;
    std::string expected;
  };
  constexpr auto cook = nf::rule<"Cook">(nf::op<"freeze">(a)).to([](const auto& m, auto& into, const recipe& wanted) {
    std::vector<nf::operand<nf::llvm_block>> inputs;
    inputs.reserve(wanted.arguments.size());
    for (const unsigned index : wanted.arguments) inputs.emplace_back(m.root()->getFunction()->getArg(index));
    return into.op(wanted.op, inputs, wanted.attributes);
  });
  const std::string refused = "freeze i1 %b";
  const std::vector<recipe> recipes{
      {"add", {0, 0}, {{"nuw", true}}, "add nuw i1 %b, %b"},
      {"xor", {0, 0}, {{"nuw", true}}, refused},
      {"add", {0, 0}, {{"colour", 1}}, refused},
      {"add", {0, 1}, {}, refused},
      {"add", {1, 1}, {}, refused},
      {"add", {0}, {}, refused},
      {"fadd", {0, 0}, {}, refused},
      {"icmp", {1, 1}, {{"predicate", "ule"}}, "icmp ule i32 %i, %i"},
      {"icmp", {1, 1}, {{"predicate", "olt"}}, refused},
      {"fcmp", {2, 2}, {{"predicate", "olt"}}, "fcmp olt float %f, %f"},
      {"trunc", {1}, {}, "trunc i32 %i to i1"},
      {"zext", {1}, {}, refused},
      {"select", {0, 0, 0}, {}, "select i1 %b, i1 %b, i1 %b"},
      {"select", {1, 0, 0}, {}, refused},
      {"extractelement", {3, 1}, {}, "extractelement <2 x i1> %v, i32 %i"},
      {"llvm.umax", {0, 0}, {}, "call i1 @llvm.umax.i1(i1 %b, i1 %b)"},
      {"llvm.abs", {0, 0}, {}, refused},
      {"llvm.sqrt", {0}, {}, refused},
      {"llvm.umax", {0}, {}, refused},
      {"store", {0, 0}, {}, refused},
  };
  for (const recipe& wanted : recipes) {
    const source ir("define i1 @f(i1 %b, i32 %i, float %f, <2 x i1> %v) {\n%r = freeze i1 %b\nret i1 %r\n}");
    nf::rewrite_function(ir.function, cook, {}, {}, wanted);
    CHECK(ir.body() == "%r = " + wanted.expected + "; ret i1 %r");
  }
}

TEST_CASE("the conformance check passes on instructions with parameters") {
  const source ir(function_of("<2 x i32>",
                              "%s = shufflevector T %x, T %y, <2 x i32> <i32 3, i32 poison>\n"
                              "%c = icmp sgt T %s, %z\n%w = sext <2 x i1> %c to T\nret T %w"));
  const std::string before = ir.body();
  for (const char* op : {"shufflevector", "icmp", "sext"}) {
    CHECK(text_of(nf::check_editing(nf::llvm_block(ir.function.front()), op)) == nothing);
  }
  CHECK(ir.body() == before);
}

TEST_CASE("a vocabulary's defaults stand for a predicate, unless two names share the op") {
  constexpr auto Less = nf::op<"Less">;
  constexpr auto swap_negated = nf::rule<"Flip">(Less(Neg(a), Neg(b))).to(Less(b, a));
  const nf::vocabulary less = floats.with({{.name = "Less", .host = "fcmp", .defaults = {{"predicate", "olt"}}}});
  const nf::vocabulary both = less.with({{.name = "More", .host = "fcmp", .defaults = {{"predicate", "ogt"}}}});
  const auto after = [&](const std::string& predicate, const nf::vocabulary& words) {
    const source ir(function_of("float", "%p = fneg T %x\n%q = fneg T %y\n%c = fcmp " + predicate +
                                             " T %p, %q\n%r = uitofp i1 %c to T\nret T %r"));
    nf::rewrite_function(ir.function, swap_negated, {words});
    return ir.body();
  };
  CHECK(after("olt", less).starts_with("%c = fcmp olt float %y, %x;"));
  CHECK(after("ogt", less).starts_with("%p = fneg"));
  CHECK(after("ogt", both).starts_with("%p = fneg"));
}
