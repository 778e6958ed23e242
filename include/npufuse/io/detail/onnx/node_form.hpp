// How a new or edited node is saved: as a standard op where the opset can express it, and otherwise as a call of a
// local function, which is built from the op's body.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>
#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/onnx/kernel_limits.hpp>
#include <npufuse/io/detail/onnx/standard_form.hpp>
#include <npufuse/io/target.hpp>

namespace npufuse::detail::onnx_io {

inline void write_identity(std::string_view input, std::string_view output, NodeProto& out) {
  out.set_op_type("Identity");
  out.add_input()->assign(input);
  out.add_output()->assign(output);
}

/// The model that a node is to be saved in.
struct save_target {
  std::shared_ptr<const ir::op_set> ops;
  std::shared_ptr<const model_store> store;
  int opset = 0;
  /// The program that will read it, if the user has named one.
  std::optional<io::target> reader{};
  possibly_empty_dims empty_dims{};

  /// Whether an op with a body is better not saved as a standard node, even if it is a valid one.
  bool avoids(const ir::op_call& node) {
    const auto lists_it = [&](const io::target_op& op) {
      return op.name == node.definition.name && opset <= op.last_opset;
    };
    return (reader && std::ranges::none_of(reader->ops, lists_it)) || is_beyond_kernels(node, opset, empty_dims);
  }

  /// Whether to try the op's body before its standard form.
  bool prefers_body(const ir::op_call& node) {
    return node.definition.body && (!standard_form(node, opset).attributes() || avoids(node));
  }
};

/// Spells the body of one op in standard ops of the model's opset, with the node's attributes baked in.
class function_builder {
 public:
  explicit function_builder(save_target& target) : target_(target) {}

  result<FunctionProto> build(const ir::op_call& node) && {
    std::vector<std::string> inputs;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) inputs.push_back("x" + std::to_string(i));
    while (!inputs.empty() && !node.has(inputs.size() - 1)) inputs.pop_back();
    const auto results = expand(node, inputs, 0);
    if (!results) return results.error();
    for (const std::string& name : inputs) out_.add_input(name);
    for (const std::string& name : *results) {
      // Each output needs a node of its own.
      const bool taken = std::ranges::count(inputs, name) + std::ranges::count(out_.output(), name) != 0;
      const std::string own = taken ? new_name() : name;
      if (taken) write_identity(name, own, *out_.add_node());
      out_.add_output(own);
    }
    drop_unused_nodes();
    return std::move(out_);
  }

 private:
  using name_table = std::unordered_map<ir::value, std::string>;

  std::string new_name() { return "t" + std::to_string(next_name_++); }

  /// Writes the body of `node`, and returns the names of its results.
  result<std::vector<std::string>> expand(const ir::op_call& node, std::span<const std::string> inputs, int depth) {
    const std::string& op = node.definition.name;
    if (depth > 16) return error{"the body of " + shown(op) + " refers to itself"};
    ir::graph body(target_.ops);
    name_table names;
    std::vector<ir::value> parameters;
    std::vector<operand_info> operands;  // a function serves any caller, so it may not see their contents
    for (const auto [input, name] : ranges::views::zip(node.inputs, inputs)) {
      parameters.push_back(input.type == nullptr ? ir::value{} : body.add_input({}, *input.type));
      names[parameters.back()] = name;
      operands.push_back({input.type});
    }
    const ir::op_call call{node.definition, operands, node.attributes, node.results, target_.opset};
    const auto values = node.definition.body(call, body, parameters);
    if (!values) return values.error();
    if (values->size() < node.results) return error{"the body of " + shown(op) + " gives too few results"};
    for (const ir::node inner : body.nodes()) infer(body, inner);
    const std::unordered_set<ir::value> needed = needed_values(body, std::span(*values).first(node.results));
    for (const ir::node inner : body.nodes()) {
      const bool is_needed = std::ranges::any_of(body.outputs(inner), [&](ir::value v) { return needed.contains(v); });
      if (!is_needed) {
        next_name_ += body.outputs(inner).size();  // as in 1.0, so that a model which it saved can share the function
      } else if (auto done = write(body, inner, names, depth); !done) {
        return done.error();
      }
    }
    std::vector<std::string> results;
    for (const ir::value v : std::span(*values).first(node.results)) results.push_back(names[v]);
    return results;
  }

  /// All that `results` depend on. The rest need not be expressible: what serves only a result that the call leaves
  /// out, and the constants that become attributes.
  std::unordered_set<ir::value> needed_values(const ir::graph& body, std::span<const ir::value> results) const {
    std::unordered_set<ir::value> needed;
    for (std::vector open(results.begin(), results.end()); !open.empty();) {
      const ir::value v = open.back();
      open.pop_back();
      const auto maker = !v.is_absent() && needed.insert(v).second ? body.producer(v) : std::nullopt;
      if (!maker) continue;
      const ir::op_definition* const definition = body.definition(*maker);
      for (const auto [i, input] : ranges::views::enumerate(body.inputs(*maker))) {
        if (promoted_at(definition, i, target_.opset) == nullptr || definition->body) open.push_back(input);
      }
    }
    return needed;
  }

  static void infer(ir::graph& body, ir::node n) {
    if (body.definition(n) == nullptr || !body.definition(n)->infer) return;
    const auto results = body.outputs(n);
    const auto types = body.definition(n)->infer(node_call(body, n));
    if (!types) return;
    for (const auto [v, type] : ranges::views::zip(results, *types)) body.set_type(v, refined(body.type_of(v), type));
  }

  result<> write(const ir::graph& body, ir::node n, name_table& names, int depth) {
    const node_call node(body, n);
    const auto inputs = body.inputs(n);
    const auto results = body.outputs(n);
    if (target_.prefers_body(node)) {
      std::vector<std::string> arguments;
      for (const ir::value input : inputs) arguments.push_back(names[input]);
      const auto made = expand(node, arguments, depth + 1);
      if (!made) return made.error();
      for (const auto [v, name] : ranges::views::zip(results, *made)) names[v] = name;
      return {};
    }
    NodeProto& out = *out_.add_node();
    for (const ir::value v : results) out.add_output(names[v] = new_name());
    const auto attributes = standard_form(node, target_.opset).attributes();
    if (!attributes) {
      const bool is_cast_like = body.op_name(n) == "CastLike" && inputs.size() == 2;
      const element_type like = is_cast_like ? body.type_of(inputs[1]).element : element_type::unknown;
      if (like == element_type::unknown) return error{"its body cannot be saved: " + attributes.error().message};
      out.set_op_type("Cast");
      out.add_input(names[inputs[0]]);
      return write_attribute({"to", like}, *target_.store, *out.add_attribute());
    }
    out.set_op_type(body.op_name(n));
    write_inputs(body, n, target_.opset, [&](ir::value v) -> std::string_view { return names[v]; }, out);
    for (const named_attribute& entry : *attributes) {
      if (auto done = write_attribute(entry, *target_.store, *out.add_attribute()); !done) return done;
    }
    return {};
  }

  /// What serves only the unread results of a nested body.
  void drop_unused_nodes() {
    std::unordered_set<std::string> used(out_.output().begin(), out_.output().end());
    for (int i = out_.node_size() - 1; i >= 0; --i) {
      const NodeProto& node = out_.node(i);
      if (std::ranges::any_of(node.output(), [&](const std::string& name) { return used.contains(name); })) {
        used.insert(node.input().begin(), node.input().end());
      } else {
        out_.mutable_node()->DeleteSubrange(i, 1);
      }
    }
  }

  save_target& target_;
  FunctionProto out_;
  std::size_t next_name_ = 0;
};

struct node_form {
  attribute_list attributes;
  /// If the node is a call. It has no name, domain or imports yet.
  std::optional<FunctionProto> function{};
};

/// For an op that is standard in the target's opset, or has a body.
inline result<node_form> choose_form(const ir::op_call& node, save_target& target) {
  auto standard = standard_form(node, target.opset).attributes();
  if (node.definition.body && (!standard || target.avoids(node))) {
    auto function = function_builder(target).build(node);
    if (function) return node_form{{node.attributes.begin(), node.attributes.end()}, *std::move(function)};
    if (!standard) return error{standard.error().message + "; " + function.error().message};
  }
  return standard ? result<node_form>(node_form{*std::move(standard)}) : standard.error();
}

/// What rules need to know of a `target` that has a reader.
inline std::shared_ptr<const target_facts> facts_of(const save_target& target) {
  auto facts = std::make_shared<target_facts>();
  for (const auto& [op, last_opset] : target.reader->ops) {
    const ir::op_definition* const definition = target.ops ? target.ops->find(op) : nullptr;
    if (target.opset <= last_opset && form_of(op, definition, target.opset) == op_form::standard)
      facts->whole_ops.emplace_back(op);
  }
  facts->own_fusions.assign(target.reader->own_fusions.begin(), target.reader->own_fusions.end());
  facts->body_size = [target](const ir::op_call& node) -> std::optional<std::size_t> {
    save_target own = target;
    const auto saved = choose_form(node, own);
    if (!saved || !saved->function) return std::nullopt;
    return std::ranges::count_if(saved->function->node(),
                                 [](const NodeProto& one) { return one.op_type() != "Constant"; });
  };
  return facts;
}

}  // namespace npufuse::detail::onnx_io
