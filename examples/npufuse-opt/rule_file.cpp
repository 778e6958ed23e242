#include "rule_file.hpp"

#include <functional>
#include <memory>
#include <set>
#include <string_view>

#include <npufuse/io/detail/onnx/opsets.hpp>
#include <npufuse/rewrite/detail/rule_collection.hpp>

namespace opt {
namespace {

namespace nf = npufuse;
using nf::detail::did_you_mean;
using nf::detail::quoted;

constexpr std::size_t most_warnings = 20;
constexpr std::size_t longest_suggestion = 100;  // comparing names takes quadratic time

/// With its `::`; empty for an op of no domain.
std::string_view domain_of(std::string_view op) {
  const std::size_t split = op.rfind("::");
  return op.substr(0, split == std::string_view::npos ? 0 : split + 2);
}

/// Each check gives the fault in words, or nothing.
class name_checker {
 public:
  explicit name_checker(const nf::io::document& input)
      : graph_(input.graph()), definitions_(*graph_.ops()), is_onnx_(input.format_name() == "ONNX") {
    for (const auto& entry : definitions_) known_.insert(entry.first);
    add_ops_of(graph_);
  }

  std::string matched_op(std::string_view op) const {
    if (is_known(op)) return {};
    // Nothing lists the ops of another domain, so only one that is near an op of the model is suspect.
    const std::string hint = suggestion_for(op);
    return !domain_of(op).empty() && hint.empty() ? "" : "the op " + quoted(op) + " is not known" + hint;
  }

  std::string new_op(std::string_view op) const {
    if (!is_onnx_ && op.starts_with("ge::") && !known_.contains(op))
      return "the op " + quoted(op) + " will be saved without port names, since the dump has no node of that type";
    if (graph_.allows_op(op)) return {};
    const std::string hint = is_known(op) || !domain_of(op).empty() ? "" : suggestion_for(op);
    if (!hint.empty()) return "the op " + quoted(op) + " is not known" + hint;
    std::string fault = "the input's format or opset cannot store the op " + quoted(op);
    if (is_onnx_ && is_known(op)) return fault;
    return fault + "; one of your own is written as " + (is_onnx_ ? "com.example::Type" : "ge::Type");
  }

  /// A definition need not list every attribute, so only one that is near a listed one is suspect.
  std::string attribute(std::string_view op, std::string_view key) const {
    const nf::ir::op_definition* const definition = definitions_.find(op);
    if (definition == nullptr || key.empty() || definition->find(key) != nullptr) return {};
    const std::string fault = nf::printable(op) + " has no attribute " + quoted(key);
    for (const nf::ir::promoted_attribute& operand : definition->promoted) {
      if (operand.name == key) return fault + "; at every opset, that is operand " + std::to_string(operand.input + 1);
    }
    std::vector<std::string_view> keys;
    for (const auto& declared : definition->attributes) keys.emplace_back(declared.name);
    const std::string hint = did_you_mean(key, keys);
    return hint.empty() ? "" : fault + hint;
  }

 private:
  void add_ops_of(const nf::ir::graph& graph) {
    for (const nf::ir::node node : graph.nodes()) {
      known_.insert(graph.op_name(node));
      for (const auto& body : graph.bodies(node)) add_ops_of(*body);
    }
  }

  bool is_known(std::string_view op) const {
    return known_.contains(op) || nf::detail::onnx_io::first_opset_with(op) != 0;
  }

  std::string suggestion_for(std::string_view op) const {
    for (const auto& [name, definition] : definitions_) {
      if (!op.empty() && definition.ge_name == op) return "; did you mean " + name + '?';
    }
    const std::string_view domain = domain_of(op);
    std::vector<std::string_view> types;
    for (const std::string_view name : known_) {
      if (name.size() <= longest_suggestion && domain_of(name) == domain) types.push_back(name.substr(domain.size()));
    }
    const auto nearest = nf::detail::nearest_name(op.substr(domain.size()), types);
    return nearest ? "; did you mean " + nf::printable(domain) + nf::printable(*nearest) + '?' : "";
  }

  const nf::ir::graph& graph_;
  const nf::ir::op_set& definitions_;
  bool is_onnx_;
  std::set<std::string_view> known_;
};

/// Calls `report` with the outcome of each check on one side of a rule.
void check_side(const name_checker& check, nf::detail::outline_view parts, bool is_replacement,
                const std::function<void(const std::string&)>& report) {
  for (int at = 0; at < parts.end(0); ++at) {
    for (int i = 0; parts[at].meaning == nf::detail::operation::none && i < parts[at].op_count; ++i) {
      const std::string_view op = parts[at].ops[i];
      report(is_replacement ? check.new_op(op) : check.matched_op(op));
      for (int child = at + 1; child < parts.end(at); child = parts.end(child))
        report(check.attribute(op, parts[child].key));
    }
  }
}

/// Loaded rules do not keep their declarations.
std::vector<std::string> ops_declared_in(std::string_view text) {
  const auto read = std::make_unique<nf::detail::parser>(text);
  while (read->next_rule()) {
  }
  std::vector<std::string> ops;
  for (const auto& symbol : read->symbols().all()) {
    if (symbol.is_op) ops.push_back(nf::detail::unescaped(symbol.name.view()));
  }
  return ops;
}

}  // namespace

nf::result<rule_file> read_rule_file(const std::string& path) {
  const auto text = nf::io::read_file(path, nf::detail::most_text_bytes);
  if (!text) return text.error();
  const auto rules = nf::load_rules(*text, path);
  if (!rules) return rules.error();
  return rule_file{path, *rules, ops_declared_in(*text)};
}

std::vector<std::string> warnings_about(const rule_file& file, const nf::io::document& input) {
  if (file.rules.size() == 0) return {"it holds no rules"};
  nf::detail::rule_collection all;
  all.add(file.rules);
  const name_checker check(input);
  std::set<std::string> faults;
  std::vector<std::string> warnings;
  std::string_view place = "a declaration";
  const auto report = [&](const std::string& fault) {
    if (!fault.empty() && faults.insert(fault).second) warnings.push_back("in " + nf::printable(place) + ", " + fault);
  };
  for (const std::string& op : file.declared_ops) report(check.matched_op(op));
  for (const nf::detail::rule_data* const rule : all.index.rules) {
    if (warnings.size() > most_warnings) break;
    place = rule->name;
    check_side(check, rule->pattern.view(), false, report);
    if (rule->replacement.parts != nullptr) check_side(check, rule->replacement.view(), true, report);
  }
  if (warnings.size() > most_warnings) {
    warnings.resize(most_warnings);
    warnings.emplace_back("further warnings are left out");
  }
  return warnings;
}

}  // namespace opt
