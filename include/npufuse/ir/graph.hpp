// The built-in graph, for those who have no IR of their own and for models read from files.
//
//   ir::graph g;
//   const auto x = g.add_input("x", {element_type::float32, dims{2, 8}});
//   g.add_output(g.add("Mul", {x, g.add("Sigmoid", {x})}), "y");
//
// The structure (`nodes`, `inputs`, `outputs`, `producer`, `users`, `nodes_with_op`, `precedes`) is in
// detail/topology.hpp. Reading is safe from several threads. Include <npufuse/ir/traits.hpp> to match and rewrite.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/graph_data.hpp>

namespace npufuse::ir {

class graph : public detail::graph_data {
 public:
  /// `ops` gives defaults, types and values to the ops that it defines.
  explicit graph(std::shared_ptr<const op_set> ops = nullptr) {
    ops_ = std::move(ops);
    // The ids below `first_op` mark slots that are not nodes, so they get names that no op can have.
    while (symbols_.size() < static_cast<std::uint32_t>(first_op)) intern(std::string(symbols_.size() + 1, '\0'));
  }
  /// The copy of a body is a graph of its own. The values that the body captures are further inputs of the copy.
  graph(const graph& other) : graph(other, verbatim{}) {
    if (other.parent_ != nullptr) detach_from(other);
  }
  graph(graph&& other) noexcept { *this = std::move(other); }
  graph& operator=(const graph& other) {
    if (this != &other) take(graph(other));
    return *this;
  }
  /// A body is copied, since its holder still needs it. A body that is assigned to keeps its holder and role.
  graph& operator=(graph&& other) noexcept {
    if (this != &other) other.parent_ != nullptr ? take(graph(other)) : take(std::move(other));
    return *this;
  }
  [[gnu::cold]] ~graph() = default;

  // Building. A node goes at the end unless `before` is given; the caller keeps the order topological.

  value add_input(std::string name = {}, const tensor_type& type = {}) {
    const value input = inputs_.emplace_back(add_source());
    set_name(input, std::move(name));
    set_type(input, type);
    return input;
  }

  /// A node with one result, which is returned.
  value add(std::string_view op, std::initializer_list<value> inputs,
            std::span<const named_attribute> attributes = {}) {
    return {add_node(op, std::span(inputs), attributes).id};
  }
  value add(std::string_view op, std::initializer_list<value> inputs,
            std::initializer_list<named_attribute> attributes) {
    return add(op, inputs, std::span(attributes));
  }

  node add_node(std::string_view op, std::span<const value> inputs, std::span<const named_attribute> attributes = {},
                std::size_t results = 1, node before = {}) {
    if (symbols_[static_cast<std::uint32_t>(last_op_)] != op) last_op_ = intern(op);
    const node made = topology::add_node(last_op_, inputs, results, before);
    if (const op_definition* const defined = definition(made)) {
      if (defined->has_side_effects) mark_side_effects(made);
      if (defined->side_effects_input) set(made.id, may_have_effects);
      if (std::ranges::any_of(defined->aliases, &alias::overwrites)) note_writer();
    }
    for (const named_attribute& entry : attributes) set_attribute(made, entry.name, entry.value);
    return made;
  }

  node add_node(std::string_view op, std::initializer_list<value> inputs,
                std::initializer_list<named_attribute> attributes = {}, std::size_t results = 1, node before = {}) {
    return add_node(op, std::span(inputs), std::span(attributes), results, before);
  }

  /// A `Constant` node, which holds the tensor as its attribute `value`.
  value add_constant(tensor constant, node before = {}) {
    const node made = add_node("Constant", {}, {}, 1, before);
    set_type({made.id}, constant.type());
    set_attribute(made, "value", std::move(constant));
    return {made.id};
  }

  void add_output(value output, std::string name = {}) {
    outputs_.push_back(output);
    place_output(output, static_cast<std::uint32_t>(outputs_.size()));
    if (!name.empty()) set_name(output, std::move(name));
  }

  void clear_outputs() {
    for (const value output : std::exchange(outputs_, {})) {
      last_output_place_.set(output.id, 0);
      set(output.id, graph_output, false);
    }
  }

  void add_control_edge(node from, node to) {
    control_.add(from, to);
    set(from.id, has_control);
    set(to.id, has_control);
  }

  /// An empty graph nested in `holder`. `role` tells a node's bodies apart, as "then_branch" does.
  graph& add_body(node holder, std::string role) {
    graph& body = *bodies_[holder].emplace_back(std::make_unique<graph>(ops_));
    body.parent_ = this;
    body.holder_ = holder;
    body.role_ = std::move(role);
    body.placement_attributes_ = placement_attributes_;
    body.allowed_ops_ = allowed_ops_;
    body.saved_as_body_ = saved_as_body_;
    body.new_node_check_ = new_node_check_;
    body.undeclared_attributes_matter_ = undeclared_attributes_matter_;
    set(holder.id, holds_bodies);
    set(holder.id, may_have_effects);
    return body;
  }

  /// In a body: the value that stands for `outer`, a value of the graph directly around it. It takes its name, type and
  /// contents from there, also after `outer` is replaced.
  value capture(value outer) {
    value& inner = capture_of_[outer];
    if (inner.is_absent() || outer_value(inner) != outer) {
      inner = add_source();
      set(inner.id, captured);
      captures_[inner] = parent_->add_hidden_use(holder_, outer);
    }
    return inner;
  }

  // Editing.

  /// Moves every use of `from` to `to`. If `from` is an output, `to` takes its place and name.
  void replace(value from, value to) {
    if (from == to) return;
    move_uses(from, to);
    if (!is_output(from)) return;
    for (std::uint32_t place = last_output_place_[from.id]; place != 0;) {
      const std::uint32_t earlier = earlier_output_place_[place];
      place_output(to, std::exchange(place, earlier));
    }
    last_output_place_.set(from.id, 0);
    set(from.id, graph_output, false);
    if (name(to) != name(from)) set_name(to, name(from));
  }

  /// Removes a node whose results are unused, with its control edges and bodies. Its name and `source` stay readable.
  void erase(node doomed) {
    if (has(doomed.id, has_control) || has(doomed.id, holds_bodies)) drop_edges_and_bodies(doomed);
    remove_node(doomed);
  }

  /// In a body: lets go of the outer values that it no longer reads, so that they can be found dead.
  void drop_unused_captures() {
    std::erase_if(captures_, [&](const auto& entry) {
      if (!users(entry.first).empty() || is_output(entry.first)) return false;
      parent_->rewire(entry.second, {});
      set(entry.first.id, captured, false);
      return true;
    });
  }

  // Interface, control edges and nesting.

  using topology::inputs;
  using topology::outputs;
  std::span<const value> inputs() const { return inputs_; }
  std::span<const value> outputs() const { return outputs_; }
  bool is_output(value v) const { return has(v.id, graph_output); }

  [[gnu::always_inline]] std::span<const node> control_inputs(node n) const {
    return has(n.id, has_control) ? control_.inputs(n) : std::span<const node>{};
  }
  [[gnu::always_inline]] std::span<const node> control_outputs(node n) const {
    return has(n.id, has_control) ? control_.outputs(n) : std::span<const node>{};
  }

  using body_list = std::vector<std::unique_ptr<graph>>;
  std::span<const std::unique_ptr<graph>> bodies(node holder) const {
    return has(holder.id, holds_bodies) && !is_erased(holder) ? bodies_.at(holder)
                                                              : std::span<const std::unique_ptr<graph>>{};
  }
  /// Every holder with its bodies.
  const std::map<node, body_list>& bodies() const { return bodies_; }
  /// Null unless this is a body.
  const graph* parent() const { return parent_; }
  node holder() const { return holder_; }
  const std::string& role() const { return role_; }
  /// The parent's value that `inner` stands for; absent if it is not a captured value.
  [[gnu::noinline]] value outer_value(value inner) const {
    return has(inner.id, captured) ? parent_->operand(captures_.at(inner)) : value{};
  }

  // Ops and attributes.

  const std::shared_ptr<const op_set>& ops() const { return ops_; }
  /// For a name that this graph has not met, a symbol that nothing has.
  symbol find_symbol(std::string_view name) const { return symbol{symbols_.find(name).value_or(0)}; }
  const std::string& op_name(node n) const { return symbols_[static_cast<std::uint32_t>(op(n))]; }
  const op_definition* definition(node n) const { return facts(n).definition; }

  /// As set, with no defaults.
  [[gnu::always_inline]] std::span<const named_attribute> attributes(node n) const {
    return has(n.id, has_attributes) ? attributes_[n.id] : std::span<const named_attribute>{};
  }
  /// With the default applied. Valid until the node's attributes change.
  const attribute& attribute_of(node n, std::string_view name) const { return attribute_of(n, find_symbol(name)); }
  const attribute& attribute_of(node n, symbol key) const {
    const auto& keys = attribute_keys_[n.id];
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (keys[i] == key) return attributes_[n.id][i].value;
    }
    for (const auto& [declared, fallback] : facts(n).defaults) {
      if (declared == key) return *fallback;
    }
    return detail::absent_attribute;
  }
  /// Setting an absent attribute removes it.
  void set_attribute(node n, std::string_view name, attribute value) {
    set(n.id, has_attributes);
    const symbol key = intern(name);
    auto& keys = attribute_keys_.edit(n.id);
    auto& list = attributes_.edit(n.id);
    const auto index = std::ranges::find(keys, key) - keys.begin();
    if (std::cmp_equal(index, keys.size())) {
      keys.push_back(key);
      list.push_back({std::string(name), {}});
    }
    if (value.is_absent()) {
      keys.erase(keys.begin() + index);
      list.erase(list.begin() + index);
    } else {
      list[static_cast<std::size_t>(index)].value = std::move(value);
    }
  }

  /// Whether an attribute that the op's definition does not list keeps a rule from ignoring it. GE's nodes carry many
  /// that mean nothing. Names that start with `_` never matter.
  bool undeclared_attributes_matter() const { return undeclared_attributes_matter_; }
  void set_undeclared_attributes_matter(bool matter) { undeclared_attributes_matter_ = matter; }
  /// Attributes that fused nodes must agree on, and that their replacement inherits.
  std::span<const std::string> placement_attributes() const { return placement_attributes_; }
  void set_placement_attributes(std::vector<std::string> names) { placement_attributes_ = std::move(names); }

  /// Whether a rule may bring in this op. A reader limits them to those that its format can store.
  bool allows_op(std::string_view name) const { return !allowed_ops_ || allowed_ops_(name); }
  void set_allowed_ops(std::function<bool(std::string_view)> allowed) { allowed_ops_ = std::move(allowed); }
  /// Empty, or what a node that a rule brings in must pass. A format may store an op, but not with all element types
  /// and attributes. The call has the inferred `result_types`.
  const std::function<result<>(const op_call&)>& new_node_check() const { return new_node_check_; }
  void set_new_node_check(std::function<result<>(const op_call&)> check) { new_node_check_ = std::move(check); }
  /// Whether a saved file carries this op as its body, so that it is not bound by what a runtime's kernel takes.
  bool saves_as_body(std::string_view name) const { return saved_as_body_ && saved_as_body_(name); }
  void set_saved_as_body(std::function<bool(std::string_view)> saved) { saved_as_body_ = std::move(saved); }

  /// Null unless the graph will be saved for a target.
  const detail::target_facts* target() const { return parent_ != nullptr ? parent_->target() : target_.get(); }
  void set_target(std::shared_ptr<const detail::target_facts> facts) { target_ = std::move(facts); }

  /// By its definition, by `mark_side_effects`, or through a node in one of its bodies.
  [[gnu::always_inline]] bool has_side_effects(node n) const {
    return has(n.id, may_have_effects) && find_side_effects(n);
  }
  void mark_side_effects(node n) {
    set(n.id, has_effects);
    set(n.id, may_have_effects);
  }

  /// False if no node that overwrites an operand was ever added, here or in a body.
  bool may_overwrite() const { return may_overwrite_; }

  // Types and constants.

  /// The reference lasts as long as the graph.
  const tensor_type& type_of(value v) const {
    if (has(v.id, captured)) [[unlikely]]
      return parent_->type_of(outer_value(v));
    return type_ids_[v.id] == 0 ? detail::unknown_type : types_[type_ids_[v.id] - 1];
  }
  void set_type(value v, const tensor_type& type) {
    type_ids_.set(v.id, &type == &detail::unknown_type || type == detail::unknown_type ? 0 : types_.intern(type) + 1);
  }

  /// The dim called `name`, the same in all bodies. With no name, a new symbol that has none.
  dim symbolic_dim(std::string_view name = {}) {
    if (parent_ != nullptr) return parent_->symbolic_dim(name);
    return dim::symbol(name.empty() ? dim_names_.intern(unnamed_dim(dim_names_.size())) : dim_names_.intern(name));
  }
  std::string_view dim_name(dim extent) const {
    if (parent_ != nullptr) return parent_->dim_name(extent);
    if (!extent.is_symbol() || extent.symbol_id() >= dim_names_.size()) return {};
    const std::string& name = dim_names_[extent.symbol_id()];
    return name.front() == '\0' ? std::string_view{} : name;
  }

  /// The contents of a value that a `Constant` or `Const` node gives; otherwise null.
  const tensor* constant_of(value v) const {
    if (has(v.id, captured)) return parent_->constant_of(outer_value(v));
    return facts({v.id}).is_constant ? find_attribute(attributes({v.id}), "value").as_tensor() : nullptr;
  }

  // Names and provenance. Names may be empty or repeat; a writer makes them unique where its format needs that.

  const std::string& name(node n) const { return node_names_[n.id]; }
  const std::string& name(value v) const {
    return has(v.id, captured) ? parent_->name(outer_value(v)) : value_names_[v.id];
  }
  void set_name(node n, std::string name) {
    if (name != node_names_[n.id]) node_names_.edit(n.id) = std::move(name);
  }
  void set_name(value v, std::string name) {
    if (name != value_names_[v.id]) value_names_.edit(v.id) = std::move(name);
  }

  /// A reader's own number for where the node came from; 0 for a node made since.
  std::uint32_t source_of(node n) const { return sources_[n.id]; }
  void set_source(node n, std::uint32_t source_id) { sources_.set(n.id, source_id); }

  /// Notes that `rule` made this node from `matched`.
  void record_rewrite(node made, std::string_view rule, std::span<const node> matched) {
    const bool same_rule = !records_.empty() && symbols_[records_.back().rule] == rule;
    if (!same_rule || !std::ranges::equal(std::span(origins_).subspan(records_.back().first), matched)) {
      records_.push_back({same_rule ? records_.back().rule : static_cast<std::uint32_t>(intern(rule)),
                          static_cast<std::uint32_t>(origins_.size()), static_cast<std::uint32_t>(matched.size())});
      origins_.insert(origins_.end(), matched.begin(), matched.end());
    }
    record_ids_.set(made.id, static_cast<std::uint32_t>(records_.size()));
  }
  /// The rule that made this node; empty if none did.
  std::string_view made_by(node n) const {
    return record_ids_[n.id] == 0 ? std::string_view{} : symbols_[records_[record_ids_[n.id] - 1].rule];
  }
  /// The nodes, made by no rule and mostly erased, that this one stands for, through any number of rewrites.
  std::vector<node> origins(node n) const { return nearest_origins(n, SIZE_MAX).nodes; }

  struct origin_list {
    std::vector<node> nodes;
    bool is_complete = true;
  };
  /// The `origins` that are found in `most_steps`, each of which looks at one node that a rewrite matched. Many nodes
  /// may each stand for very many others, so listing all origins of all nodes can take quadratic time.
  origin_list nearest_origins(node n, std::size_t most_steps) const {
    origin_list found;
    std::unordered_set<std::uint32_t> opened{0, record_ids_[n.id]};
    std::vector<std::uint32_t> open;
    if (record_ids_[n.id] != 0) open.push_back(record_ids_[n.id]);
    for (std::size_t next = 0; next < open.size() && found.is_complete; ++next) {
      const rewrite_record& record = records_[open[next] - 1];
      const std::size_t steps = std::min<std::size_t>(record.count, most_steps);
      found.is_complete = steps == record.count;
      most_steps -= steps;
      for (const node origin : std::span(origins_).subspan(record.first, steps)) {
        if (record_ids_[origin.id] == 0) found.nodes.push_back(origin);
        if (opened.insert(record_ids_[origin.id]).second) open.push_back(record_ids_[origin.id]);
      }
    }
    std::ranges::sort(found.nodes);
    found.nodes.erase(std::unique(found.nodes.begin(), found.nodes.end()), found.nodes.end());
    return found;
  }

 private:
  struct verbatim {};

  /// A copy whose captures still refer to a parent, which it has yet to be given.
  graph(const graph& other, verbatim /*tag*/) : graph_data(other) {
    for (const auto& [holder, bodies] : other.bodies_) {
      for (const auto& body : bodies) bodies_[holder].push_back(std::unique_ptr<graph>(new graph(*body, verbatim{})));
    }
    adopt_bodies();
  }

  /// Gives a verbatim copy of `body` all that the body takes from the graphs around it.
  void detach_from(const graph& body) {
    for (const auto& [inner, place] : std::exchange(captures_, {})) {
      set(inner.id, captured, false);
      inputs_.push_back(inner);
      set_name(inner, body.name(inner));
      set_type(inner, body.type_of(inner));
    }
    const graph* top = &body;
    while (top->parent_ != nullptr) top = top->parent_;
    dim_names_ = top->dim_names_;
    capture_of_.clear();
    holder_ = {};
    role_.clear();
  }

  /// `other` is no body.
  void take(graph&& other) {
    release_captures();
    other.holder_ = holder_;
    other.role_ = std::move(role_);
    bodies_ = std::move(other.bodies_);
    graph_data::operator=(std::move(other));
    adopt_bodies();
    if (may_overwrite_) note_writer();
  }

  void note_writer() {
    for (graph* around = this; around != nullptr; around = around->parent_) around->may_overwrite_ = true;
  }

  void release_captures() {
    for (const auto& [inner, place] : captures_) parent_->rewire(place, {});
  }

  const op_facts& facts(node n) const { return facts_[static_cast<std::size_t>(op(n))]; }

  [[gnu::noinline]] bool find_side_effects(node n) const {
    if (has(n.id, has_effects)) return true;
    if (const auto at = definition(n) != nullptr ? definition(n)->side_effects_input : std::nullopt) {
      const auto operand_at = [&](std::size_t i) { return i < inputs(n).size() ? inputs(n)[i] : value{}; };
      const auto is_zero = [&](value v) { return !v.is_absent() && constant_of(v) && constant_of(v)->number() == 0; };
      const value mode = operand_at(*at);
      const value rate = operand_at(definition(n)->side_effects_rate.value_or(SIZE_MAX));
      if (!mode.is_absent() && !is_zero(mode) && !is_zero(rate)) return true;
    }
    for (const auto& body : bodies(n)) {
      for (const node inner : body->nodes()) {
        if (body->has_side_effects(inner)) return true;
      }
    }
    return false;
  }

  static std::string unnamed_dim(std::uint32_t id) { return std::string(1, '\0') + std::to_string(id); }

  symbol intern(std::string_view name) {
    const std::uint32_t id = symbols_.intern(name);
    if (id == facts_.size()) {
      const op_definition* const defined = ops_ ? ops_->find(name) : nullptr;
      facts_.push_back({defined, name == "Constant" || name == "Const"});
      for (std::size_t i = 0; defined != nullptr && i < defined->attributes.size(); ++i) {
        const symbol key = intern(defined->attributes[i].name);
        facts_[id].defaults.emplace_back(key, &defined->attributes[i].fallback);
      }
    }
    return symbol{id};
  }

  [[gnu::noinline, gnu::cold]] void drop_edges_and_bodies(node doomed) {
    if (has(doomed.id, has_control)) control_.remove_all_of(doomed);
    if (has(doomed.id, holds_bodies)) {
      for (const auto& body : bodies(doomed)) body->release_captures();
      bodies_.erase(doomed);
    }
  }

  void place_output(value output, std::uint32_t place) {
    outputs_[place - 1] = output;
    earlier_output_place_.set(place, last_output_place_[output.id]);
    last_output_place_.set(output.id, place);
    set(output.id, graph_output);
  }

  void adopt_bodies() {
    for (const auto& [holder, bodies] : bodies_) {
      for (const auto& body : bodies) body->parent_ = this;
    }
  }

  graph* parent_ = nullptr;
  std::map<node, body_list> bodies_;
};

}  // namespace npufuse::ir
