// Any text is either refused at a place within it, or gives rules that print as they parse and leave a graph valid.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/rule_text.hpp>

namespace {

namespace nf = npufuse;

void expect(bool holds, const char* what, const std::string& found) {
  if (holds) return;
  std::fprintf(stderr, "expected %s:\n%s\n", what, found.c_str());
  std::abort();
}

bool has_place(std::string_view text, std::size_t line, std::size_t column) {
  for (std::size_t passed = 1; passed < line; ++passed) {
    const std::size_t end = text.find_first_of("\r\n");
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  return line >= 1 && column >= 1 && column - 1 <= std::min(text.find_first_of("\r\n"), text.size());
}

void check_error(const nf::error& refusal, std::string_view text) {
  expect(has_place(text, refusal.line, refusal.column), "a place within the text", refusal.message);
  std::string one_line = refusal.message;
  expect(std::erase(one_line, '\n') == 2, "the cause, the line and a caret", refusal.message);
  expect(nf::printable(one_line) == one_line, "no control character", nf::printable(one_line));
}

void check_printing(const nf::loaded_rules& rules) {
  const std::string printed = nf::to_string(rules);
  const auto again = nf::load_rules(printed);
  if (again) return expect(nf::to_string(*again) == printed, "the same text again", printed);
  // The printed form spells more out, so it can be past a limit that the source kept.
  const std::string& message = again.error().message;
  expect(message.find(" at most ") < message.find('\n'), "printed rules to load", message);
}

/// It has the ops of the seeds, with shared values, constants, attributes, an absent input and two results.
nf::ir::graph sample_graph() {
  const nf::tensor_type matrix{nf::element_type::float32, nf::dims{2, 64}};
  nf::ir::graph g;
  const nf::ir::value x = g.add_input("x", matrix);
  const auto typed = [&](nf::ir::value made) { return g.set_type(made, matrix), made; };
  const nf::ir::value two = g.add_constant(nf::tensor::scalar(nf::element_type::float32, 2));
  const nf::ir::value last = g.add_constant(nf::tensor::from_integers(nf::element_type::int64, {1}, {-1}));
  const nf::ir::value twice = typed(g.add("F", {g.add("F", {typed(g.add("F", {x}))})}));
  const nf::ir::value sum = typed(g.add("Add", {g.add("Add", {twice, two}), g.add("Mul", {two, twice})}));
  const nf::ir::value reduced = g.add("G", {sum, last}, {{"axis", 1}, {"mode", "a"}});
  const nf::ir::node split = g.add_node("Split", {reduced, {}, x}, {}, 2);
  g.add_output(typed(g.add("Cat", {g.add("F", {g.outputs(split)[0]}), g.add("F", {g.outputs(split)[1]})})), "y");
  g.add_output(g.add("G", {twice}), "z");

  const nf::tensor_type row{nf::element_type::int8, nf::dims{4}};
  const auto whole = [&](int held) { return g.add_constant(nf::tensor::scalar(row.element, held)); };
  const auto apply = [&](const char* op, nf::ir::value a, nf::ir::value b, nf::element_type made) {
    const nf::ir::value result = g.add(op, {a, b});
    return g.set_type(result, {made, row.shape}), result;
  };
  nf::ir::value last_whole = g.add_input("i", row);
  for (const auto& [op, held] : {std::pair{"Add", 3}, {"Add", -128}, {"Mul", 4}, {"Div", -1}, {"BitwiseAnd", 0}}) {
    last_whole = apply(op, last_whole, whole(held), row.element);
  }
  g.add_output(apply("Less", apply("Sub", last_whole, last_whole, row.element), whole(1), nf::element_type::boolean),
               "b");
  return g;
}

/// A rule that repeats a list multiplies its length each time that it applies.
nf::result<> has_few_operands(const nf::proposal<nf::ir::graph>& rewrite) {
  const auto is_small = [](const auto& made) { return made.inputs.size() <= 64; };
  return std::ranges::all_of(rewrite.staged, is_small) ? nf::result<>{} : nf::error{"too many operands"};
}

void check_running(const nf::loaded_rules& rules) {
  nf::ir::graph g = sample_graph();
  nf::for_each_match(g, rules, [&](std::size_t rule, const auto& m) {
    expect(rule < rules.size() && !g.is_erased(m.root()), "a rule of the set, at a node", std::to_string(rule));
  });
  nf::rewrite(g, rules, {.budget = 12, .check = has_few_operands});
  const nf::result<> valid = nf::ir::validate(g);
  if (!valid) expect(false, "a valid graph", valid.error().message);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto rules = nf::load_rules(text);
  if (rules) {
    check_printing(*rules);
    check_running(*rules);
  } else {
    check_error(rules.error(), text);
  }
  return 0;
}
