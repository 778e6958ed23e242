// Writing the graph as an ONNX model. What was not touched is the source's own message, borrowed and not copied.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>
#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/onnx/declared_shapes.hpp>
#include <npufuse/io/detail/onnx/functions.hpp>
#include <npufuse/io/detail/onnx/names.hpp>
#include <npufuse/io/detail/onnx/node_form.hpp>
#include <npufuse/io/document.hpp>
#include <npufuse/ir/detail/notes.hpp>

namespace npufuse::detail::onnx_io {

/// A model that is being written, and what all of its graphs share.
struct model_draft {
  /// How a constant is read. One that serves only as an attribute has no place of its own in the file.
  enum use : std::uint8_t { as_value = 1, as_attribute = 2 };

  /// With `outline`, new nodes are left empty: that is enough for counting, and cannot fail.
  model_draft(const model_source& from, bool outline) : source(from), outline_only(outline) {}

  const model_source& source;
  bool outline_only;
  Arena arena;
  ModelProto& model = create<ModelProto>(arena) = *source.model;
  function_table functions{source, model};
  name_supply supply{source};
  save_target target;
  std::unordered_map<const ir::graph*, std::vector<std::uint8_t>> uses;
  std::vector<TensorProto*> new_initializers;
  std::size_t node_count = 0;
  io::op_counts ops;
  /// Whether a node was added or erased, or a dim fixed. A checker or a runtime may then infer more than before, and
  /// refuse a stale shape or a dim of -1 as a contradiction.
  bool is_rewritten = false;

  bool mends_shapes() const { return is_rewritten && source.is_stale; }

  void count(const std::string& type) {
    ++node_count;
    if (type != "Constant") ++ops.all[type];
  }

  /// Whether the node is saved as its body: as a call of a local function, or for a target as the body's nodes.
  bool needs_body(const ir::graph& g, ir::node n) {
    if (g.definition(n) == nullptr || !g.definition(n)->body) return false;
    return is_kept_as_read(g, n) ? is_own_domain(source.record(g, n).message->domain())
                                 : target.prefers_body(node_call(g, n));
  }

  /// A target takes no call of our own functions, not even one that the source has.
  bool is_kept_as_read(const ir::graph& g, ir::node n) const {
    const node_record& record = source.record(g, n);
    return record.message != nullptr && is_as_read(record, g, n, source.opset) &&
           !(source.target && is_own_domain(record.message->domain()));
  }

  /// Finds how constants are read, and raises the IR version if a function or an initializer will need that.
  void plan(const ir::graph& g) {
    uses[&g].resize(g.id_bound());
    for (const ir::value output : g.outputs()) mark(&g, output, as_value);
    for (const ir::node n : g.nodes()) {
      const ir::op_definition* const definition = g.definition(n);
      for (const auto [i, input] : ranges::views::enumerate(g.inputs(n))) {
        if (g.constant_of(input) == nullptr) continue;
        mark(&g, input, promoted_at(definition, i, source.opset) != nullptr ? as_attribute : as_value);
      }
      if (model.ir_version() < 8 && !source.target && needs_body(g, n) && !is_kept_as_read(g, n))
        model.set_ir_version(8);
      for (const auto& body : g.bodies(n)) plan(*body);
    }
    if (model.ir_version() < 4 && g.parent() != nullptr && needs_initializer(g)) model.set_ir_version(4);
  }

 private:
  /// Before opset 9 a Constant node holds only floats, and before IR version 4 a body can have no initializer of its
  /// own.
  bool needs_initializer(const ir::graph& g) {
    if (source.opset >= 9) return false;
    for (const ir::node n : g.nodes_with_op(g.find_symbol("Constant"))) {
      const node_record::kind_type kind = source.record(g, n).kind;
      const tensor* const constant = g.constant_of({n.id});
      if ((kind == node_record::added || kind == node_record::operand) && (uses[&g][n.id] & as_value) != 0 &&
          constant != nullptr && !is_floating(constant->element()))
        return true;
    }
    return false;
  }

  void mark(const ir::graph* g, ir::value v, use how) {
    for (; !g->outer_value(v).is_absent(); g = g->parent()) v = g->outer_value(v);
    uses[g][v.id] |= how;
  }
};

/// Writes one graph or body into `out`, which starts as a copy of what the reader left of its message.
class scope_writer {
 public:
  scope_writer(model_draft& draft, const ir::graph& g, const scope_record& record, GraphProto& out,
               const scope_names* outer)
      : draft_(draft),
        source_(draft.source),
        graph_(g),
        record_(record),
        out_(out),
        uses_(draft.uses[&g]),
        names_(g, outer, draft.supply),
        labels_(draft.source, g) {}

  result<> write() {
    name_interface();
    for (const auto step : {&scope_writer::write_initializers, &scope_writer::write_nodes}) {
      if (auto done = (this->*step)(); !done) return done;
    }
    write_declarations();
    declare_foreign_results();
    return {};
  }

 private:
  enum class home : std::uint8_t { nowhere, initializer, node };

  home home_of(ir::node n) const {
    const node_record& record = source_.record(graph_, n);
    const bool from_file = record.kind == node_record::node || record.kind == node_record::initializer;
    if (graph_.constant_of({n.id}) != nullptr && (uses_[n.id] & model_draft::as_value) == 0) {
      if (!from_file || uses_[n.id] == model_draft::as_attribute) return home::nowhere;
    }
    if (record.kind == node_record::initializer) return home::initializer;
    const tensor* const constant = graph_.constant_of({n.id});
    if (constant == nullptr || (from_file && !moves_to_initializer(*constant))) return home::node;
    // Before opset 9 a Constant node holds only floats.
    if (graph_.is_output({n.id}) && (source_.opset >= 9 || is_floating(constant->element()))) return home::node;
    // Before IR version 4 an initializer needs an input too, which a body cannot be given.
    return draft_.model.ir_version() < 4 && graph_.parent() != nullptr ? home::node : home::initializer;
  }

  /// For a Constant node of the source. Quantisers look for weights only among the initializers.
  bool moves_to_initializer(const tensor& constant) const {
    if (byte_size(constant.element()) == 0 || !constant.storage()) return false;
    return source_.target || (draft_.is_rewritten && constant.size() > (is_floating(constant.element()) ? 1 : 64));
  }

  /// Inputs choose first and outputs next, since they must keep their names.
  void name_interface() {
    for (const auto& [message, v] : record_.inputs) {
      if (is_input(v)) names_.give(v, message->name(), false);
    }
    for (const auto& [message, v] : record_.initializers) {
      if (is_input(v)) names_.give(v, message->name(), false);
    }
    for (const ir::value input : graph_.inputs()) names_.give(input, graph_.name(input), false);
    std::unordered_map<std::string_view, std::string_view> given;
    for (const auto [i, v] : ranges::views::enumerate(graph_.outputs())) {
      const std::string_view wanted = i < record_.outputs.size() ? record_.outputs[i] : graph_.name(v);
      const auto [name, first] = given.try_emplace(wanted, wanted);
      if (names_[v].empty()) {
        name->second = names_.give(v, wanted, home_of(*graph_.producer(v)) == home::node);
      } else if (wanted.empty() || (first && names_[v] != wanted)) {
        name->second = names_.claim(wanted, true);
        copied_outputs_.emplace_back(v, name->second);
      }
      output_names_.push_back(name->second);
    }
  }

  bool is_input(ir::value v) const { return !graph_.is_erased({v.id}) && !graph_.producer(v); }
  bool is_kept(ir::value v) const {
    return is_input(v) || (!graph_.is_erased({v.id}) && home_of({v.id}) != home::nowhere);
  }

  /// Lists a message of the source under the name that its value has now.
  template <std::default_initializable Message>
  void list(RepeatedPtrField<Message>& field, const Message& message, std::string_view name, bool copy = false) {
    if (!copy && message.name() == name) return borrow(field, message);
    (*field.Add() = message).mutable_name()->assign(name);
  }

  result<> write_initializers() {
    for (const auto& [message, v] : record_.initializers) {
      if (!is_kept(v)) continue;
      const std::string_view name = names_.give(v, graph_.name(v), false);
      if (is_input(v) || is_as_read(source_.record(graph_, {v.id}), graph_, {v.id}, source_.opset)) {
        list(*out_.mutable_initializer(), *message, name, is_external(*message));
      } else if (auto done = write_initializer(v); !done) {
        return done;
      }
    }
    for (const auto& [message, v] : record_.sparse_initializers) {
      if (!is_kept(v)) continue;
      (*out_.add_sparse_initializer() = *message)
          .mutable_values()
          ->mutable_name()
          ->assign(names_.give(v, graph_.name(v), false));
    }
    for (const ir::node n : graph_.nodes_with_op(graph_.find_symbol("Constant"))) {
      if (source_.record(graph_, n).kind == node_record::initializer || home_of(n) != home::initializer) continue;
      added_constants_.push_back({n.id});
      names_.give({n.id}, graph_.name(ir::value{n.id}), false);
      if (auto done = write_initializer({n.id}); !done) return done;
    }
    return {};
  }

  result<> write_initializer(ir::value v) {
    if (draft_.outline_only) return {};
    const tensor* const constant = graph_.constant_of(v);
    if (constant == nullptr) return error{"the initializer " + shown(names_[v]) + " has lost its value"};
    TensorProto& out = *draft_.new_initializers.emplace_back(out_.add_initializer());
    auto done = write_tensor(*constant, *source_.store, out);
    out.mutable_name()->assign(names_[v]);
    if (graph_.made_by({v.id}) == expansion_rule) out.mutable_doc_string()->assign(expansion_rule);
    return done;
  }

  result<> write_nodes() {
    for (const ir::node n : graph_.nodes()) {
      if (home_of(n) != home::node) continue;
      const auto body = body_in_place_of(n);
      if (body) write_body_nodes(n, *body);
      if (auto done = body ? result<>{} : write_node(n); !done) {
        return error{"a " + shown(graph_.op_name(n)) + " node cannot be written: " + done.error().message};
      }
      for (const ir::value v : graph_.outputs(n)) names_.define(v);
    }
    // An output that is now an input, an outer value or another output needs a node to carry its name.
    for (const auto& [v, name] : copied_outputs_) {
      write_identity(names_[v], name, *out_.add_node());
      draft_.count("Identity");
    }
    return {};
  }

  std::optional<FunctionProto> body_in_place_of(ir::node n) {
    if (!source_.target || !draft_.needs_body(graph_, n)) return std::nullopt;
    auto saved = choose_form(node_call(graph_, n), draft_.target);
    return saved ? std::move(saved->function) : std::nullopt;
  }

  void write_body_nodes(ir::node n, const FunctionProto& body) {
    std::unordered_map<std::string_view, std::string_view> renamed{{"", ""}};
    for (const auto [formal, v] : ranges::views::zip(body.input(), graph_.inputs(n))) renamed[formal] = names_[v];
    const auto results = graph_.outputs(n);
    for (const auto [formal, v] : ranges::views::zip(body.output(), results))
      renamed[formal] = names_.give(v, graph_.name(v), true);
    for (const NodeProto& inner : body.node()) {
      if (inner.op_type() == "Constant" && draft_.model.ir_version() >= 4 && !renamed.contains(inner.output(0))) {
        renamed[inner.output(0)] = body_constant(inner.attribute(0).t());
        continue;
      }
      NodeProto& out = *out_.add_node() = inner;
      for (std::string& name : *out.mutable_input()) name = renamed[name];
      for (auto&& [formal, name] : ranges::views::zip(inner.output(), *out.mutable_output())) {
        if (!renamed.contains(formal)) renamed[formal] = names_.claim({}, true);
        name = renamed[formal];
      }
      draft_.count(out.op_type());
      if (!draft_.outline_only) &inner == &*body.node().rbegin() ? labels_.label(n, out) : labels_.label_part(n, out);
    }
  }

  /// The name of an initializer with these contents, which all bodies in this graph share.
  std::string_view body_constant(const TensorProto& contents) {
    const auto [entry, is_new] = body_constants_.try_emplace(contents.SerializeAsString());
    if (is_new) (*out_.add_initializer() = contents).mutable_name()->assign(entry->second = names_.claim({}, true));
    return entry->second;
  }

  void count(ir::node n, const node_record& record) {
    const std::string& op = graph_.op_name(n);
    const std::size_t split = op.rfind(domain_separator);
    const std::size_t start = split == std::string::npos ? 0 : split + domain_separator.size();
    draft_.count(record.message != nullptr ? record.message->op_type() : op.substr(start));
    if (draft_.outline_only && draft_.needs_body(graph_, n)) ++draft_.ops.functions[op];
  }

  result<> write_node(ir::node n) {
    const node_record& record = source_.record(graph_, n);
    count(n, record);
    const auto results = graph_.outputs(n);
    for (const auto [i, v] : ranges::views::enumerate(results)) {
      const bool left_out = record.message != nullptr && record.message->output(static_cast<int>(i)).empty();
      if (!left_out || !graph_.users(v).empty()) names_.give(v, graph_.name(v), true);
    }
    const bool as_read = draft_.is_kept_as_read(graph_, n);
    const bool same_inputs = record.message != nullptr && has_same_inputs(n, *record.message);
    if (as_read && same_inputs && can_borrow(n, *record.message)) {
      borrow(*out_.mutable_node(), *record.message);
      return {};
    }
    NodeProto& out = *out_.add_node();
    if (record.message != nullptr) out = *record.message;
    if (!same_inputs) write_inputs(graph_, n, source_.opset, [&](ir::value v) { return names_[v]; }, out);
    while (std::cmp_less(out.output_size(), results.size())) out.add_output();
    for (auto&& [v, name] : ranges::views::zip(results, *out.mutable_output())) name = names_[v];
    if (record.message != nullptr && graph_.name(n) != out.name()) out.set_name(graph_.name(n));
    if (!as_read && !draft_.outline_only) {
      if (auto done = respell(n, record, out); !done) return done;
      // A constant is data: a note of its origin would outweigh the nodes that folding it removed.
      if (record.message == nullptr && out.op_type() != "Constant") labels_.label(n, out);
      if (graph_.made_by(n) == expansion_rule) out.mutable_doc_string()->assign(expansion_rule);
    }
    return write_bodies(n, record, out);
  }

  bool has_same_inputs(ir::node n, const NodeProto& message) const {
    for (const auto [i, input] : ranges::views::enumerate(graph_.inputs(n))) {
      if (input.is_absent() && std::cmp_greater_equal(i, message.input_size())) continue;
      if (promoted_at(graph_.definition(n), i, source_.opset) != nullptr) continue;
      if (std::cmp_greater_equal(i, message.input_size()) || message.input(static_cast<int>(i)) != names_[input])
        return false;
    }
    return true;
  }

  /// Not if something in it has to change: names, bodies, or the place of external data.
  bool can_borrow(ir::node n, const NodeProto& message) const {
    const auto results = graph_.outputs(n);
    for (const auto [v, name] : ranges::views::zip(results, message.output())) {
      if (name != names_[v]) return false;
    }
    return graph_.bodies(n).empty() && graph_.name(n) == message.name() &&
           std::ranges::none_of(message.attribute(), [](const AttributeProto& entry) {
             return is_external(entry.t()) || entry.has_sparse_tensor() ||
                    entry.tensors_size() + entry.sparse_tensors_size() != 0;
           });
  }

  /// Gives a new or changed node its type, domain and attributes.
  result<> respell(ir::node n, const node_record& record, NodeProto& out) {
    const std::string& op = graph_.op_name(n);
    const op_form form = form_of(op, graph_.definition(n), source_.opset);
    const std::size_t split = op.rfind(domain_separator);
    if (form != op_form::none) {
      out.set_op_type(op);
      if (!is_standard_domain(out.domain())) out.clear_domain();
    } else if (record.message == nullptr) {
      if (split == std::string::npos || !graph_.allows_op(op))
        return error{"the model's opsets lack it, and it has no body"};
      out.set_domain(op.substr(0, split));
      out.set_op_type(op.substr(split + domain_separator.size()));
      draft_.functions.import_domain(out.domain());
      foreign_results_.insert(foreign_results_.end(), graph_.outputs(n).begin(), graph_.outputs(n).end());
    }
    auto saved = form != op_form::none ? choose_form(node_call(graph_, n), draft_.target)
                                       : node_form{{graph_.attributes(n).begin(), graph_.attributes(n).end()}};
    if (!saved) return saved.error();
    for (int i = out.attribute_size() - 1; i >= 0; --i) {
      const AttributeProto& old = out.attribute(i);
      const attribute& now = find_attribute(saved->attributes, old.name());
      const bool stays = old.has_g() || !old.graphs().empty() ||
                         (!now.is_absent() && is_unchanged(find_attribute(record.as_read, old.name()), now));
      if (!stays) out.mutable_attribute()->DeleteSubrange(i, 1);
    }
    for (const named_attribute& entry : saved->attributes) {
      if (form != op_form::none && is_note(entry.name)) continue;
      if (std::ranges::any_of(out.attribute(), [&](const AttributeProto& kept) { return kept.name() == entry.name; }))
        continue;
      if (auto done = write_attribute(entry, *source_.store, *out.add_attribute()); !done) return done;
    }
    if (saved->function) draft_.functions.bind(*std::move(saved->function), *graph_.definition(n), out);
    return {};
  }

  result<> write_bodies(ir::node n, const node_record& record, NodeProto& out) {
    const auto bodies = graph_.bodies(n);
    std::vector<GraphProto*> places;
    for_each_body(
        out, [&](const AttributeProto&, const GraphProto& body) { places.push_back(const_cast<GraphProto*>(&body)); });
    for (std::size_t i = 0; i < bodies.size(); ++i) {
      const scope_record none;
      if (i >= record.bodies.size()) {
        AttributeProto& entry = *out.add_attribute();
        entry.set_name(bodies[i]->role());
        entry.set_type(AttributeProto::GRAPH);
        places.emplace_back(entry.mutable_g())->set_name(entry.name());
      }
      scope_writer inner(draft_, *bodies[i], i < record.bodies.size() ? *record.bodies[i] : none, *places[i], &names_);
      if (auto done = inner.write(); !done) return done;
    }
    return {};
  }

  /// Whether only the file can tell a runtime the value's element type.
  bool needs_declaration(ir::value v) const {
    const auto maker = v.is_absent() || graph_.is_erased({v.id}) ? std::nullopt : graph_.producer(v);
    return maker && graph_.definition(*maker) == nullptr && graph_.constant_of(v) == nullptr;
  }

  /// Lists a declaration of the source. If it `is_stale`, it gets the extents that `v` has now.
  void redeclare(RepeatedPtrField<ValueInfoProto>& field, const ValueInfoProto& info, std::string_view name,
                 ir::value v, bool is_stale) {
    const bool changes = is_stale || source_.has_fixed_inputs || (draft_.is_rewritten && has_negative_dim(info));
    list(field, info, name, changes);
    if (changes) mend(*field.rbegin(), v, is_stale);
  }
  void mend(ValueInfoProto& info, ir::value v, bool is_stale) const {
    if (is_stale) mend_shape(graph_.type_of(v), graph_, info);
    if (source_.has_fixed_inputs && !v.is_absent()) state_numbers(graph_.type_of(v), info);
    if (draft_.is_rewritten) clear_negative_dims(info);
  }

  /// No runtime or checker can infer the results of a new op of another domain.
  void declare_foreign_results() {
    if (foreign_results_.empty()) return;
    std::unordered_set<std::string> declared;
    for (const ValueInfoProto& info : out_.value_info()) declared.insert(info.name());
    for (const ir::value v : foreign_results_) {
      if (graph_.is_output(v) || graph_.type_of(v).element == element_type::unknown) continue;
      if (declared.emplace(names_[v]).second) declare(names_[v], graph_.type_of(v), graph_, *out_.add_value_info());
    }
  }

  void write_declarations() {
    const bool lists_initializers = draft_.model.ir_version() < 4;
    for (const auto& [message, v] : record_.inputs) {
      if (!is_input(v) && !(lists_initializers && is_kept(v))) continue;
      redeclare(*out_.mutable_input(), *message, names_[v], v, draft_.mends_shapes() && graph_.parent() != nullptr);
    }
    for (const ir::value v : graph_.inputs().subspan(record_.input_count))
      declare(names_[v], graph_.type_of(v), graph_, *out_.add_input());
    for (const ir::value v : added_constants_) {
      if (lists_initializers) declare(names_[v], graph_.constant_of(v)->type(), graph_, *out_.add_input());
    }
    for (auto&& [info, name, v] : ranges::views::zip(*out_.mutable_output(), output_names_, graph_.outputs())) {
      info.mutable_name()->assign(name);
      mend(info, v, draft_.mends_shapes());
    }
    for (std::size_t i = record_.outputs.size(); i < output_names_.size(); ++i) {
      declare(output_names_[i], graph_.type_of(graph_.outputs()[i]), graph_, *out_.add_output());
    }
    for (const auto& [message, v] : record_.value_info) {
      if (draft_.mends_shapes() && !needs_declaration(v)) continue;
      const std::string_view name = v.is_absent() ? message->name() : names_[v];
      if (name != message->name() && (name.empty() || graph_.is_output(v))) continue;
      redeclare(*out_.mutable_value_info(), *message, name, v, draft_.mends_shapes());
    }
    for (std::size_t i = record_.annotated.size(); i-- != 0;) {
      if (std::ranges::all_of(record_.annotated[i], [&](std::string_view name) { return names_.has(name); })) continue;
      out_.mutable_quantization_annotation()->DeleteSubrange(static_cast<int>(i), 1);
    }
  }

  model_draft& draft_;
  const model_source& source_;
  const ir::graph& graph_;
  const scope_record& record_;
  GraphProto& out_;
  const std::vector<std::uint8_t>& uses_;
  scope_names names_;
  node_labels labels_;
  std::vector<std::string_view> output_names_;
  std::vector<std::pair<ir::value, std::string_view>> copied_outputs_;
  std::vector<ir::value> added_constants_;
  std::vector<ir::value> foreign_results_;
  std::unordered_map<std::string, std::string_view> body_constants_;
};

inline result<> write_model(const ir::graph& g, model_draft& draft) {
  draft.target = {g.ops(), draft.source.store, draft.source.opset, draft.source.target, possibly_empty_dims(&g)};
  draft.plan(g);
  draft.is_rewritten = draft.source.has_fixed_inputs || draft.source.as_read != graph_counts(g);
  auto done = scope_writer(draft, g, draft.source.scopes.front(), *draft.model.mutable_graph(), nullptr).write();
  if (done) draft.functions.drop_unused();
  return done;
}

}  // namespace npufuse::detail::onnx_io
