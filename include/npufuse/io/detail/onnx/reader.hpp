// Reading an ONNX model into the graph: scopes, names, order and the checks that go with them.
#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/onnx/node_form.hpp>
#include <npufuse/io/detail/onnx/node_reader.hpp>
#include <npufuse/ir/detail/notes.hpp>

namespace npufuse::detail::onnx_io {

using name_list = std::vector<std::string_view>;
using name_set = std::unordered_set<std::string_view>;

inline void add_outer_names(const GraphProto& body, name_list& names);

/// Its inputs, and what its bodies read from outside themselves.
inline void add_names_read(const NodeProto& node, name_list& names) {
  names.insert(names.end(), node.input().begin(), node.input().end());
  for_each_body(node, [&](const AttributeProto&, const GraphProto& body) { add_outer_names(body, names); });
}

inline void add_outer_names(const GraphProto& body, name_list& names) {
  name_set seen;
  name_list read;
  for (const auto& input : body.input()) seen.insert(input.name());
  for (const auto& stored : body.initializer()) seen.insert(stored.name());
  for (const auto& sparse : body.sparse_initializer()) seen.insert(sparse.values().name());
  for (const auto& output : body.output()) read.push_back(output.name());
  for (const NodeProto& node : body.node()) {
    seen.insert(node.output().begin(), node.output().end());
    add_names_read(node, read);
  }
  for (const std::string_view name : read) {
    if (seen.insert(name).second) names.push_back(name);
  }
}

/// Reads one graph or body.
class scope_reader {
 public:
  scope_reader(model_source& source, node_reader& nodes, ir::graph& g, GraphProto& message, scope_reader* outer)
      : source_(source),
        nodes_(nodes),
        graph_(g),
        message_(message),
        outer_(outer),
        record_(source.scopes.emplace_back()),
        depth_(outer != nullptr ? outer->depth_ + 1 : 0) {}

  result<> read() {
    if (depth_ > max_onnx_nesting) return too_deep();
    names_.reserve(static_cast<std::size_t>(message_.node_size()) +
                   static_cast<std::size_t>(message_.initializer_size()));
    for (const auto step : {&scope_reader::read_sources, &scope_reader::read_nodes, &scope_reader::read_outputs}) {
      if (auto done = (this->*step)(); !done) return done;
    }
    for (const auto& info : message_.value_info()) record_.value_info.push_back({&info, local(info.name())});
    record_.input_count = graph_.inputs().size();
    release(*message_.mutable_node());
    release(*message_.mutable_input());
    release(*message_.mutable_initializer());
    release(*message_.mutable_sparse_initializer());
    release(*message_.mutable_value_info());
    return {};
  }

 private:
  struct definition {
    ir::value value{};  // absent until its node is read
    int node = -1;
  };

  /// The messages stay on the arena.
  template <std::default_initializable Message>
  static void release(RepeatedPtrField<Message>& field) {
    field.UnsafeArenaExtractSubrange(0, field.size(), nullptr);
  }

  ir::value local(std::string_view name) const {
    const auto found = names_.find(name);
    return found == names_.end() ? ir::value{} : found->second.value;
  }

  /// Absent if no graph around this one defines it either.
  ir::value resolve(std::string_view name) {
    if (const ir::value own = local(name); !own.is_absent() || outer_ == nullptr) return own;
    const ir::value outside = outer_->resolve(name);
    return outside.is_absent() ? outside : graph_.capture(outside);
  }

  result<> define(std::string_view name, definition meaning, std::string_view kind) {
    if (name.empty()) return error{std::string("an ").append(kind).append(" has no name")};
    if (names_.emplace(name, meaning).second) return {};
    return error{std::string(kind).append(" ").append(shown(name)).append(" is defined twice")};
  }

  void give_type(ir::value v, const TypeProto& type) {
    graph_.set_type(v, refined(graph_.type_of(v), read_type(type, graph_)));
  }

  void note_expansion(ir::node n, std::string_view doc_string) {
    if (doc_string == expansion_rule && graph_.constant_of({n.id}) != nullptr)
      graph_.record_rewrite(n, expansion_rule, {});
  }

  result<> read_sources() {
    // Before IR version 4 every initializer is listed as an input, and none can be overridden.
    name_set only_listed;
    name_set trained;
    if (source_.model->ir_version() < 4) {
      for (const TensorProto& stored : message_.initializer()) only_listed.insert(stored.name());
    }
    for (const auto& training : source_.model->training_info()) {
      if (outer_ != nullptr) break;
      for (const auto& binding : training.initialization_binding()) trained.insert(binding.key());
      for (const auto& binding : training.update_binding()) trained.insert(binding.key());
    }
    name_set overridable;
    for (const ValueInfoProto& input : message_.input()) {
      if (only_listed.contains(input.name())) continue;
      const ir::value made = graph_.add_input(input.name(), read_type(input.type(), graph_));
      if (auto done = define(input.name(), {made}, "input"); !done) return done;
      overridable.insert(input.name());
    }
    for (const TensorProto& stored : message_.initializer()) {
      if (overridable.erase(stored.name()) == 0) {
        tensor constant = read_tensor(stored, source_.store);
        const ir::value made = trained.contains(stored.name())
                                   ? graph_.add_input({}, constant.type())
                                   : nodes_.add_constant(graph_, std::move(constant), node_record::initializer);
        graph_.set_name(made, stored.name());
        note_expansion({made.id}, stored.doc_string());
        if (auto done = define(stored.name(), {made}, "initializer"); !done) return done;
      }
      record_.initializers.push_back({&stored, local(stored.name())});
    }
    for (const SparseTensorProto& sparse : message_.sparse_initializer()) {
      const std::string& name = sparse.values().name();
      if (overridable.erase(name) == 0) {
        const ir::value made = nodes_.add_sparse_constant(graph_, sparse);
        graph_.set_name(made, name);
        if (auto done = define(name, {made}, "initializer"); !done) return done;
      }
      record_.sparse_initializers.push_back({&sparse, local(name)});
    }
    for (const ValueInfoProto& input : message_.input()) record_.inputs.push_back({&input, local(input.name())});
    // Types are needed as nodes are read, for the constants that stand for attributes.
    for (const ValueInfoProto& info : message_.value_info()) declared_[info.name()] = &info.type();
    return {};
  }

  /// In the file's order, except that a node which is needed before its turn is read then.
  result<> read_nodes() {
    for (int index = 0; index < message_.node_size(); ++index) {
      for (const std::string& name : message_.node(index).output()) {
        if (auto done = name.empty() ? result<>{} : define(name, {{}, index}, "the value"); !done) {
          return at(message_.node(index), done.error());
        }
      }
    }
    struct frame {
      int node;
      std::size_t first_need;
    };
    std::vector<bool> entered(static_cast<std::size_t>(message_.node_size()));
    std::vector<frame> open;
    name_list needs;
    const auto enter = [&](int index) {
      if (entered[static_cast<std::size_t>(index)]) return false;
      entered[static_cast<std::size_t>(index)] = true;
      open.push_back({index, needs.size()});
      add_names_read(message_.node(index), needs);
      return true;
    };
    for (int index = 0; index < message_.node_size(); ++index) {
      for (enter(index); !open.empty();) {
        const NodeProto& node = message_.node(open.back().node);
        if (needs.size() == open.back().first_need) {
          if (auto done = read_node(node); !done) return done;
          open.pop_back();
          continue;
        }
        const auto found = names_.find(needs.back());
        needs.pop_back();
        if (found != names_.end() && found->second.value.is_absent() && !enter(found->second.node)) {
          return at(node, {"is part of a cycle through the value " + shown(found->first)});
        }
      }
    }
    return {};
  }

  result<> read_node(const NodeProto& node) {
    inputs_.clear();
    for (const std::string& name : node.input()) {
      inputs_.push_back(name.empty() ? ir::value{} : resolve(name));
      if (!name.empty() && inputs_.back().is_absent()) return at(node, {"reads the undefined value " + shown(name)});
    }
    const auto made = nodes_.add(graph_, node, inputs_);
    if (!made) return at(node, made.error());
    note_expansion(*made, node.doc_string());
    result<> done;
    for_each_body(node, [&](const AttributeProto& entry, const GraphProto& body) {
      if (!done) return;
      scope_reader inner(source_, nodes_, graph_.add_body(*made, entry.name()), const_cast<GraphProto&>(body), this);
      source_.nodes[graph_.source_of(*made)].bodies.push_back(&inner.record_);
      done = inner.read();
      if (!done && std::cmp_less(depth_, most_bodies_named))
        done = at(node, {"in " + shown(entry.name()) + ": " + done.error().message});
    });
    const auto results = graph_.outputs(*made);
    for (const auto [v, name] : ranges::views::zip(results, node.output())) {
      if (name.empty()) continue;
      names_.find(name)->second.value = v;
      graph_.set_name(v, name);
      if (const auto type = declared_.find(name); type != declared_.end()) give_type(v, *type->second);
    }
    return done;
  }

  result<> read_outputs() {
    for (const ValueInfoProto& output : message_.output()) {
      const ir::value v = resolve(output.name());
      if (v.is_absent()) return error{"the output " + shown(output.name()) + " is undefined"};
      if (graph_.producer(v)) give_type(v, output.type());
      graph_.add_output(v);
      record_.outputs.push_back(output.name());
    }
    name_list referred;
    for (const auto& annotation : message_.quantization_annotation()) {
      name_list& names = record_.annotated.emplace_back(1, annotation.tensor_name());
      for (const auto& parameter : annotation.quant_parameter_tensor_names()) names.push_back(parameter.value());
      std::erase_if(names, [&](std::string_view name) { return local(name).is_absent(); });
      referred.insert(referred.end(), names.begin(), names.end());
    }
    // A body's outputs have a meaning by their number, so only the main graph can protect values in this way.
    if (outer_ != nullptr) return {};
    for (const auto& training : source_.model->training_info()) add_outer_names(training.algorithm(), referred);
    for (const std::string_view name : referred) {
      const ir::value v = local(name);
      if (!graph_.producer(v) || graph_.is_output(v)) continue;
      graph_.add_output(v);
      record_.outputs.push_back(name);
    }
    return {};
  }

  static error at(const NodeProto& node, const error& cause) { return {place_of(node) + ": " + cause.message}; }

  model_source& source_;
  node_reader& nodes_;
  ir::graph& graph_;
  GraphProto& message_;
  scope_reader* outer_;
  scope_record& record_;
  int depth_;
  std::unordered_map<std::string_view, definition> names_;
  std::unordered_map<std::string_view, const TypeProto*> declared_;
  std::vector<ir::value> inputs_;
};

/// Checks every tensor, and notes the names that the writer must not give out.
class model_survey final : public message_walk {
 public:
  model_survey(model_source& source, const std::string& path) : source_(source), path_(path) {}

  result<> outcome;

 private:
  void reserve(std::string_view name) {
    if (name.starts_with(new_value_prefix)) source_.reserved_names.insert(name);
  }
  void on_graph(const GraphProto& graph) override {
    if (graphs_++ == max_onnx_bodies + 1) {
      outcome = error{"has more bodies than the limit of " + std::to_string(max_onnx_bodies)};
    }
    for (const auto& input : graph.input()) reserve(input.name());
    for (const auto& info : graph.value_info()) reserve(info.name());
  }
  void on_node(const NodeProto& node) override {
    for (const std::string& name : node.output()) reserve(name);
  }
  void on_tensor(const TensorProto& stored, const NodeProto* holder) override {
    reserve(stored.name());
    if (!outcome) return;
    if (const auto checked = check_tensor(stored, path_, source_.store->files); !checked) {
      const std::string what =
          holder != nullptr ? "the tensor of " + place_of(*holder) : "initializer " + shown(stored.name());
      outcome = error{place() + what + ": " + checked.error().message};
    }
  }

  model_source& source_;
  const std::string& path_;
  std::size_t graphs_ = 0;
};

/// Rules do not look inside a function, but its values must be as sound as a graph's. So it is read as one, apart.
inline result<> check_function(const FunctionProto& function) {
  model_source scratch;
  ModelProto& model = create<ModelProto>(scratch.store->arena);
  model.set_ir_version(8);
  scratch.model = &model;
  GraphProto& body = *model.mutable_graph();
  for (const std::string& name : function.input()) body.add_input()->set_name(name);
  for (const std::string& name : function.output()) body.add_output()->set_name(name);
  *body.mutable_node() = function.node();
  ir::graph g;
  node_reader nodes(scratch);
  const auto done = scope_reader(scratch, nodes, g, body, nullptr).read();
  return done ? done : error{place_of(function) + ": " + done.error().message};
}

/// Whether a rule may add this domain to a model. The ops of ONNX's further domains depend on the version imported, and
/// `ge::` marks the ops of GE's dumps.
inline bool is_users_domain(std::string_view domain) {
  return !domain.empty() && !domain.starts_with("ai.onnx") && !is_own_domain(domain) && domain != "ge";
}

/// Whether a rule may bring `op` into this model.
inline auto allowed_ops(const model_source& source, std::shared_ptr<const ir::op_set> ops) {
  auto domains = std::make_shared<std::unordered_set<std::string>>();  // each body has a copy of the function
  for (const auto& imported : source.model->opset_import()) domains->insert(imported.domain());
  return [ops = std::move(ops), domains = std::move(domains), opset = source.opset](std::string_view op) {
    const std::size_t split = op.rfind(domain_separator);
    if (split != std::string_view::npos) {
      const std::string domain(op.substr(0, split));
      if (is_standard_domain(domain) || op.ends_with(domain_separator) || printable(op) != op) return false;
      return domains->contains(domain) || (is_users_domain(domain) && is_known_opset(opset));
    }
    const ir::op_definition* const definition = ops ? ops->find(op) : nullptr;
    const op_form form = form_of(op, definition, opset);
    if (form != op_form::standard) return form == op_form::function;
    attribute_list defaults;  // an opset may have another op of this name, as opset 10 has for Resize
    return definition == nullptr || !definition->upgrade || definition->upgrade(opset, defaults);
  };
}

/// Whether a rule may bring in this node: the writer must be able to save it.
inline result<> check_new_node(const ir::op_call& node, save_target target) {
  const op_form form = form_of(node.definition.name, &node.definition, target.opset);
  // A body may need the element type, which inference can still find before the model is saved.
  if (form == op_form::none || (node.definition.body && node.type(0).element == element_type::unknown)) return {};
  const auto saved = choose_form(node, target);
  return saved ? result<>{} : saved.error();
}

inline result<> read_model(ModelProto& model, const std::string& path, model_source& source, ir::graph& g) {
  source.model = &model;
  source.opset = model.ir_version() < 3 ? 1 : 0;
  for (const auto& imported : model.opset_import()) {
    if (is_standard_domain(imported.domain()))
      source.opset = static_cast<int>(std::clamp<std::int64_t>(imported.version(), 0, INT_MAX));
  }
  model_survey survey(source, path);
  survey.walk(model);
  if (!survey.outcome) return survey.outcome;
  for (const FunctionProto& function : model.functions()) {
    if (auto sound = check_function(function); !sound) return sound;
  }
  g.set_allowed_ops(allowed_ops(source, g.ops()));
  g.set_saved_as_body([ops = g.ops(), opset = source.opset](std::string_view op) {
    return form_of(op, ops ? ops->find(op) : nullptr, opset) == op_form::function;
  });
  g.set_new_node_check([target = save_target{g.ops(), source.store, source.opset}](const ir::op_call& node) {
    return check_new_node(node, target);
  });
  node_reader nodes(source);
  return scope_reader(source, nodes, g, *model.mutable_graph(), nullptr).read();
}

}  // namespace npufuse::detail::onnx_io
