// Local functions for the ops that a model's opset lacks, so that any runtime can run the saved file.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/onnx/source.hpp>

namespace npufuse::detail::onnx_io {

inline void write_identity(std::string_view input, std::string_view output, NodeProto& out) {
  out.set_op_type("Identity");
  out.add_input()->assign(input);
  out.add_output()->assign(output);
}

/// The operands of a node as its definition sees them. A function serves any caller, so may not see their contents.
inline std::vector<operand_info> operands_of(const ir::graph& g, ir::node n, bool with_contents) {
  std::vector<operand_info> operands;
  for (const ir::value input : g.inputs(n)) {
    operand_info& operand = operands.emplace_back();
    if (input.is_absent()) continue;
    operand.type = &g.type_of(input);
    if (with_contents) operand.constant = g.constant_of(input);
  }
  return operands;
}

/// Spells the body of one op in standard ops of the model's opset, with the node's attributes baked in.
class function_builder {
 public:
  function_builder(const model_source& source, FunctionProto& out) : source_(source), out_(out) {}

  result<> build(const ir::graph& g, ir::node n) {
    std::vector<std::string> inputs;
    for (std::size_t i = 0; i < g.inputs(n).size(); ++i) inputs.push_back("x" + std::to_string(i));
    while (!inputs.empty() && g.inputs(n)[inputs.size() - 1].is_absent()) inputs.pop_back();
    const auto results = expand(g, n, inputs, 0);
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
    return {};
  }

 private:
  using name_table = std::unordered_map<ir::value, std::string>;

  std::string new_name() { return "t" + std::to_string(next_name_++); }

  /// Writes the body of `n`, and returns the names of its results.
  result<std::vector<std::string>> expand(const ir::graph& g, ir::node n, std::span<const std::string> inputs,
                                          int depth) {
    if (depth > 16) return error{"the body of " + shown(g.op_name(n)) + " refers to itself"};
    ir::graph body(g.ops());
    name_table names;
    std::vector<ir::value> parameters;
    for (const auto [input, name] : ranges::views::zip(g.inputs(n), inputs)) {
      parameters.push_back(input.is_absent() ? input : body.add_input({}, g.type_of(input)));
      names[parameters.back()] = name;
    }
    const auto operands = operands_of(g, n, false);
    const std::size_t count = g.outputs(n).size();
    const ir::op_call call{*g.definition(n), std::span(operands).first(inputs.size()), g.attributes(n), count,
                           source_.opset};
    const auto values = call.definition.body(call, body, parameters);
    if (!values) return values.error();
    if (values->size() < count) return error{"the body of " + shown(g.op_name(n)) + " gives too few results"};
    for (const ir::node inner : body.nodes()) {
      infer(body, inner);
      if (auto done = write(body, inner, names, depth); !done) return done.error();
    }
    std::vector<std::string> results;
    for (std::size_t i = 0; i < count; ++i) results.push_back(names[(*values)[i]]);
    return results;
  }

  static void infer(ir::graph& body, ir::node n) {
    const ir::op_definition* const definition = body.definition(n);
    if (definition == nullptr || !definition->infer) return;
    const auto results = body.outputs(n);
    const auto types = definition->infer({*definition, operands_of(body, n, true), body.attributes(n), results.size()});
    if (!types) return;
    for (const auto [v, type] : ranges::views::zip(results, *types)) body.set_type(v, refined(body.type_of(v), type));
  }

  result<> write(const ir::graph& body, ir::node n, name_table& names, int depth) {
    const std::string& op = body.op_name(n);
    const op_form form = form_of(op, body.definition(n), source_.opset);
    const auto inputs = body.inputs(n);
    const auto results = body.outputs(n);
    if (form == op_form::function) {
      std::vector<std::string> arguments;
      for (const ir::value input : inputs) arguments.push_back(names[input]);
      const auto made = expand(body, n, arguments, depth + 1);
      if (!made) return made.error();
      for (const auto [v, name] : ranges::views::zip(results, *made)) names[v] = name;
      return {};
    }
    NodeProto& out = *out_.add_node();
    for (const ir::value v : results) out.add_output(names[v] = new_name());
    if (form == op_form::none) {
      const element_type like =
          op == "CastLike" && inputs.size() == 2 ? body.type_of(inputs[1]).element : element_type::unknown;
      if (like == element_type::unknown) {
        return error{"its body needs " + shown(op) + ", which opset " + std::to_string(source_.opset) + " lacks"};
      }
      out.set_op_type("Cast");
      out.add_input(names[inputs[0]]);
      return write_attribute({"to", like}, *source_.store, *out.add_attribute());
    }
    out.set_op_type(op);
    write_inputs(body, n, source_.opset, [&](ir::value v) -> std::string_view { return names[v]; }, out);
    const auto attributes = spell_attributes(body, n, source_.opset);
    if (!attributes) return error{"the " + op + " in its body: " + attributes.error().message};
    for (const named_attribute& entry : *attributes) {
      if (auto done = write_attribute(entry, *source_.store, *out.add_attribute()); !done) return done;
    }
    return {};
  }

  /// Constants that became attributes, and what only serves results that the call leaves out.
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

  const model_source& source_;
  FunctionProto& out_;
  int next_name_ = 0;
};

/// The functions of a model that is being written. Calls with the same body share one; each further body of an op gets
/// the domain `npufuse.v2`, `npufuse.v3`, and so on.
class function_table {
 public:
  function_table(const model_source& source, ModelProto& out) : source_(source), out_(out) {
    for (const auto& imported : out.opset_import()) imported_.insert(imported.domain());
    for (const FunctionProto& function : out.functions()) {
      if (!is_own_domain(function.domain())) continue;
      FunctionProto bare = function;
      bare.clear_domain();
      domain_of_body_.emplace(bare.SerializeAsString(), function.domain());
      taken_.insert(qualified(function.domain(), function.name()));
    }
  }

  /// Makes `call`, which has its type and attributes, call the function for `n`.
  result<> bind(const ir::graph& g, ir::node n, NodeProto& call) {
    FunctionProto function;
    function.set_name(call.op_type());
    if (auto built = function_builder(source_, function).build(g, n); !built) return built;
    // The call keeps its attributes so that it can be read back, and the function must therefore declare them.
    std::set<std::string> attributes;
    for (const ir::attribute_definition& declared : g.definition(n)->attributes) attributes.insert(declared.name);
    for (const AttributeProto& entry : call.attribute()) attributes.insert(entry.name());
    for (const std::string& name : attributes) function.add_attribute(name);
    add_import(*function.mutable_opset_import(), "", source_.opset);

    const auto [known, first] = domain_of_body_.try_emplace(function.SerializeAsString());
    if (first) {
      do {
        const int variant = ++variants_[call.op_type()];
        known->second = std::string(own_domain).append(variant == 1 ? "" : ".v" + std::to_string(variant));
      } while (!taken_.insert(qualified(known->second, call.op_type())).second);
      function.set_domain(known->second);
      out_.add_functions()->CopyFrom(function);
      if (imported_.insert(function.domain()).second) add_import(*out_.mutable_opset_import(), function.domain(), 1);
    }
    call.set_domain(known->second);
    return {};
  }

  /// Removes our own functions whose calls have all been rewritten, and the imports that only they needed.
  void drop_unused() {
    if (source_.called_functions.empty()) return;
    struct call_walk final : message_walk {
      std::unordered_set<std::string> called;
      std::unordered_set<std::string> domains;
      void on_node(const NodeProto& node) override {
        if (!is_own_domain(node.domain())) return;
        called.insert(qualified(node.domain(), node.op_type()));
        domains.insert(node.domain());
      }
    } calls;
    calls.walk(out_);
    std::unordered_set<std::string> emptied;
    erase_if(*out_.mutable_functions(), [&](const FunctionProto& function) {
      const std::string name = qualified(function.domain(), function.name());
      const bool unused = source_.called_functions.contains(name) && !calls.called.contains(name);
      (unused ? emptied : calls.domains).insert(function.domain());
      return unused;
    });
    erase_if(*out_.mutable_opset_import(), [&](const auto& imported) {
      return emptied.contains(imported.domain()) && !calls.domains.contains(imported.domain());
    });
  }

 private:
  template <std::default_initializable Message, std::predicate<const Message&> Unwanted>
  static void erase_if(RepeatedPtrField<Message>& field, Unwanted is_unwanted) {
    int kept = 0;
    for (int i = 0; i < field.size(); ++i) {
      if (!is_unwanted(field.Get(i))) field.SwapElements(i, kept++);
    }
    field.DeleteSubrange(kept, field.size() - kept);
  }

  static void add_import(RepeatedPtrField<::ONNX_NAMESPACE::OperatorSetIdProto>& imports, const std::string& domain,
                         int version) {
    auto& entry = *imports.Add();
    entry.set_domain(domain);
    entry.set_version(version);
  }

  const model_source& source_;
  ModelProto& out_;
  std::unordered_map<std::string, std::string> domain_of_body_;
  std::unordered_set<std::string> taken_;
  std::unordered_set<std::string> imported_;
  std::unordered_map<std::string, int> variants_;
};

}  // namespace npufuse::detail::onnx_io
