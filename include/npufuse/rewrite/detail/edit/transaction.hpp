// One rewrite, from a match to the edited graph: `check_match` checks the match, the rule stages its replacement,
// `check_staged` checks that, and `commit` makes the edits. Only `commit` touches the graph. Compiled once for each
// host, not each rule.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/core/detail/host_checks.hpp>
#include <npufuse/pattern/guards.hpp>
#include <npufuse/rewrite/detail/edit/cost_comparison.hpp>
#include <npufuse/rewrite/detail/edit/crossing_edges.hpp>
#include <npufuse/rewrite/detail/edit/cycle_search.hpp>
#include <npufuse/rewrite/detail/edit/eraser.hpp>
#include <npufuse/rewrite/detail/edit/kept_nodes.hpp>
#include <npufuse/rewrite/detail/edit/overwrite_check.hpp>
#include <npufuse/rewrite/detail/edit/refusal.hpp>
#include <npufuse/rewrite/detail/edit/root_update.hpp>
#include <npufuse/rewrite/detail/edit/staging.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>
#include <npufuse/rewrite/detail/stage_literal.hpp>
#include <npufuse/rewrite/options.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class transaction {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;
  static_assert(check_editable<G>());  // for passes and adapters, which do not go through `rewrite`

 public:
  /// `&transaction::search_for_place`, or null if every rewrite will be local.
  using place_search = bool (transaction::*)();

  [[gnu::cold]] transaction(G& graph, place_search search)
      : graph_(graph),
        search_for_place_(search),
        matched_(graph),
        staging_(graph),
        search_(graph, order_, hoisting_, matched_) {}

  /// The refusal of the binding that passed the most checks. The caller clears it between roots.
  refusal refused;
  /// If set, refusals are put into words.
  const describer<G>* describe = nullptr;
  /// Whether `check_staged` may postpone a rewrite that forwards a value with many users; see postponed_roots.hpp.
  bool may_postpone = false;
  /// Read for sharing, costs and unread nodes. The caller sets it before the first match.
  const rewrite_options<G>* options = nullptr;

  builder<G>& stage() { return builder_; }
  /// After edits that this transaction did not make.
  void forget_order() {
    order_.forget();
    hoisting_.forget();
    overwrites_.forget();
    forget_paths();
  }
  /// After edits inside nested bodies, which can change what a node here reads.
  void forget_paths() { search_.forget(); }
  /// Into topological order.
  void sort(std::span<node> nodes) { order_.sort(graph_, nodes); }

  void refuse_by_guard(std::size_t guards_passed, std::string_view label) {
    if (!refused.ranks_below(refusal_kind::guard, guards_passed)) return;
    refused.kind = refusal_kind::guard;
    refused.guards_passed = guards_passed;
    refused.label = label;
  }

  bool check_match(const rule_data& rule, const program& code, const bindings<G>& found);
  bool check_staged(std::span<const operand<G>> results, const std::function<result<>(const proposal<G>&)>& check);

  /// Whether the approved rewrite has one root, no control edges, and reads only values computed before that root. It
  /// then needs no cycle search, and moves no node.
  bool is_local() const { return local_; }
  /// Whether the approved rewrite is not to be committed now. The caller's `check` has not seen it then.
  bool is_postponed() const { return postponed_; }
  /// The matched nodes that the approved rewrite erases, the first root first.
  std::span<const node> removed() const { return origins_.all(); }

  /// Calls `on_reader(node)` for each reader of a replaced value, and `on_erase(node)` before each node goes.
  template <std::invocable<node> OnReader, std::invocable<node> OnErase>
  bool commit(bool wants_readers, OnReader on_reader, OnErase on_erase) {
    const node place = local_ ? origins_[0] : search_.place();
    forget_paths();
    if (!create(place, true)) return false;
    kept_nodes_.drop_promises(rule_->pattern.view());
    for (const auto& made : created()) {
      if (!made.from->is_update) {
        order_.created(made.self, place);
      } else if (!(made.self == place)) {
        order_.move_before(graph_, made.self, place);
      }
      hoisting_.note_change(graph_, made.self);
      if constexpr (host_with_overwrites<G>) overwrites_.note_created(made.self);
    }
    if (!local_) {
      const node behind = search_.goes_first() && !created().empty() ? created()[0].self : place;
      for (const node& displaced : search_.displaced()) {
        hoisting_.note_change(graph_, displaced);
        order_.move_before(graph_, displaced, behind);
      }
      // `place` survives and the replacement reads it, so move it ahead of the new nodes.
      if (!matched_.is_removed(place) && (!created().empty() || !search_.displaced().empty())) {
        order_.move_before(graph_, place, created().empty() ? search_.displaced()[0] : created()[0].self);
      }
      // An updated root that is its own `place` now has the displaced nodes ahead of it.
      if (is_update() && place == origins_[0] && !search_.goes_first() && !search_.displaced().empty())
        order_.move_before(graph_, place, search_.displaced()[0]);
      if (!control_.empty()) {
        for (const auto& made : created()) control_.pass_on(graph_, made.self, *made.from, builder_.staged(), results_);
      }
    }
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const value& old = matched_.replaced()[i];
      if (wants_readers) {
        for (const node reader : traits::users(graph_, old)) on_reader(reader);
      }
      if constexpr (host_with_overwrites<G>) overwrites_.note_result(i, staging_.result_value(i));
      if (!is_update()) traits::replace(graph_, old, staging_.result_value(i));
    }
    eraser_.erase(graph_, order_, matched_, is_update(), [&](const node& gone) {
      on_erase(gone);
      hoisting_.note_change(graph_, gone);
    });
    return true;
  }

  /// Whether `commit` would succeed, as far as the host can tell without an edit.
  bool can_commit() { return !host_with_drafts<G> || create(local_ ? origins_[0] : search_.place(), false); }

  auto created() const { return staging_.created(); }

  /// The check for a rewrite that is not local.
  bool search_for_place() {
    needs_.clear();
    for (const node& earlier : control_.before()) needs_.push_back(earlier);
    for (const value& read : staging_.reads()) {
      if (const std::optional<node> source = traits::producer(graph_, read)) needs_.push_back(*source);
    }
    const search_result found = search_.run(needs_.all(), describe != nullptr);
    if (found == search_result::cycle) {
      return refuse(refusal_kind::cycle, [&] {
        std::string text;
        for (const node& step : search_.path())
          text.append(text.empty() ? "" : " -> ").append(describe->node(graph_, step));
        return text + " -> the replacement";
      });
    }
    return found == search_result::placed ||
           refuse(refusal_kind::reorders, [&] { return describe->node(graph_, search_.immovable()); });
  }

 private:
  /// Always false.
  template <std::invocable Found = std::string(*)()>
  [[gnu::cold, gnu::noinline]] bool refuse(refusal_kind kind, Found found = [] { return std::string(); }) {
    if (refused.ranks_below(kind)) {
      refused.kind = kind;
      if (describe != nullptr) refused.found = found();
    }
    return false;
  }

  /// Always false.
  bool refuse_with(refusal_kind kind, std::string_view reason) {
    if (refused.ranks_below(kind)) refused.label = reason;
    return refuse(kind, [&] { return printable(reason); });
  }

  /// Always false.
  [[gnu::cold, gnu::noinline]] bool refuse_escape() {
    return refuse(refusal_kind::escape, [&] {
      const auto& [what, reader] = matched_.escaped();
      return describe->value(graph_, what) +
             (reader ? ", read by " + describe->node(graph_, *reader) : ", a graph output");
    });
  }

  bool is_update() const { return host_with_updates<G> && is_update_; }
  bool rule_updates() const { return host_with_updates<G> && rule_->updates; }

  /// Makes `results_` the results of the root as the staged update will leave it.
  [[gnu::noinline]] bool complete_update() {
    if constexpr (host_with_updates<G>) {
      const operand<G> first = results_[0];
      is_update_ = results_.size() == 1 && first.is_staged() && builder_.update_ == first.node_index() &&
                   first.result_index() == 0;
      if (!is_update_)
        return refuse(refusal_kind::invalid, [] { return "an update that is not the whole replacement"; });
      const std::string_view reason = update_.complete(graph_, matched_.all()[0].self, builder_.staged(),
                                                       builder_.staged()[first.node_index()], builder_.updated_inputs_);
      if (!reason.empty()) return refuse_with(refusal_kind::declined, reason);
      matched_.replace_all_results();
      updated_results_.clear();
      for (std::size_t i = 0; i < matched_.replaced().size(); ++i) updated_results_.push_back(first.output(i));
      results_ = updated_results_.all();
    }
    return true;
  }

  bool create(const node& place, bool keep) {
    kept_nodes_.classify(matched_, builder_.staged(), results_);
    const new_node<node, value> common{{}, {}, {}, {}, place, origins_.all(), rule_->name, {}, kept_nodes_.repeated()};
    return staging_.create(common, matched_.replaced(), keep) || refuse_creation();
  }

  /// Always false.
  [[gnu::cold, gnu::noinline]] bool refuse_creation() {
    if (staging_.has_other_type()) return refuse(refusal_kind::type);
    if (const new_number* const misfit = staging_.misfit(); host_with_new_numbers<G> && misfit != nullptr) {
      if (refused.ranks_below(refusal_kind::declined)) refused.label = scalar_does_not_fit;
      return refuse(refusal_kind::declined, [&] { return std::string(scalar_does_not_fit) + ": " + misfit->text(); });
    }
    if constexpr (host_with_creation_errors<G>) {
      return refuse(refusal_kind::creation, [&] { return printable(traits::creation_error(graph_)); });
    }
    return refuse(refusal_kind::creation);
  }

  proposal<G> propose() {
    proposed_nodes_.clear();
    for (const auto& one : matched_.all()) {
      if (!one.is_leftover) proposed_nodes_.push_back(one.self);
    }
    return {graph_, rule_->name, proposed_nodes_.all(), matched_.replaced(), builder_.staged(), results_};
  }

  [[gnu::always_inline]] bool add(const node& matched, int part) {
    matched_.add(matched, rule_->keeps != nullptr && rule_->keeps[part]);
    kept_nodes_.add(matched, part);
    bool handled = true;
    if constexpr (host_with_defaults<G>) {
      const auto check = [&](std::string_view key) {
        if (rule_->pattern.view().covers(part, key) || (rule_updates() && matched == matched_.all()[0].self)) return;
        handled = refuse(refusal_kind::attribute, [&] { return printable(describe->attribute(graph_, matched, key)); });
      };
      traits::for_each_non_default(graph_, matched, std::cref(check));  // a copy for each node would be slow
    }
    return handled;
  }

  /// Keeps the matched nodes that the replacement reads, and adds the nodes that it leaves without readers.
  bool mark_kept_nodes() {
    const std::span<const value> reads = staging_.reads();
    for (const value& read : reads) {
      if (matched_.replaces(read) || !matched_.keep(read)) {
        return refuse(refusal_kind::reads_replaced, [&] { return describe->value(graph_, read); });
      }
    }
    if ((has_escape_ || detail::reaches_out(graph_)) && !check_growth()) return false;
    if (!read_sources_.empty()) read_sources_.clear();
    matched_.add_leftovers(options->erases_unread, [&](const value& result) {
      if (reads.size() <= few) return holds(reads, result);
      if (read_sources_.empty()) mark_sources(reads, read_sources_);
      return read_sources_[*traits::producer(graph_, result)] != 0;
    });
    origins_.clear();
    for (const auto& one : matched_.all()) {
      if (!one.stays && !one.is_leftover) origins_.push_back(one.self);
    }
    return true;
  }

  /// Keeps the shared nodes if the policy allows that, and checks that no work moves into a loop.
  [[gnu::noinline]] bool check_growth() {
    const cost_comparison<G> costs(graph_, options->costs, matched_, builder_.staged());
    if (has_escape_ && !(is_update() && matched_.check_escapes())) {
      if (options->sharing == sharing::refuse || !matched_.keep_shared()) return refuse_escape();
      const std::string reason = options->sharing == sharing::always ? std::string() : costs.growth();
      if (!reason.empty()) return refuse_with(refusal_kind::larger, reason);
    }
    if constexpr (host_with_outer_nodes<G>) {
      if (const std::string reason = costs.growth_in_loop(); !reason.empty())
        return refuse_with(refusal_kind::loop, reason);
    }
    return true;
  }

  void mark_sources(std::span<const value> values, handle_table<G>& table) const {
    for (const value& one : values) {
      if (const std::optional<node> source = traits::producer(graph_, one)) table.set(*source, 1);
    }
  }

  bool check_types() {
    if (const result<> typed = staging_.infer_types(); !typed) {
      return refuse(refusal_kind::invalid, [&] { return printable(typed.error().message); });
    }
    if constexpr (host_with_types<G>) {
      for (std::size_t i = 0; i < results_.size(); ++i) {
        const tensor_type& made = *staging_.type_of(results_[i]);
        if (made.element == element_type::unknown && !made.shape) continue;
        const tensor_type& old = traits::type_of(graph_, matched_.replaced()[i]);
        if (!contradict(made, old)) continue;
        return refuse(refusal_kind::type, [&] { return printable(to_string(made) + " for " + to_string(old)); });
      }
    }
    return true;
  }

  bool check_host() {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const value& old = matched_.replaced()[i];
      if constexpr (host_with_forwarding_check<G>) {
        if (results_[i].existing() && !traits::can_replace(graph_, old, *results_[i].existing()))
          return refuse(refusal_kind::forwarding);
      }
      if (results_[i].existing() && changes_type<G>(graph_, old, *results_[i].existing()))
        return refuse(refusal_kind::type, [&] { return describe->value(graph_, *results_[i].existing()); });
      // One value cannot replace two graph outputs, since each output has its own name.
      for (std::size_t earlier = 0; earlier < i && traits::is_output(graph_, old); ++earlier) {
        if (results_[earlier] == results_[i] && traits::is_output(graph_, matched_.replaced()[earlier]))
          return refuse(refusal_kind::forwarding);
      }
    }
    if constexpr (host_with_merge_check<G>) {
      if (!traits::can_merge(graph_, origins_.all())) return refuse(refusal_kind::placement);
    }
    return true;
  }

  /// Whether a value is known, without a search, to be computed before the root.
  [[gnu::always_inline]] bool is_above_root(const value& read) {
    std::optional<node> source = traits::producer(graph_, read);
    if (!source || detail::is_outer(graph_, *source)) return true;
    if constexpr (host_with_precedence<G>) return traits::precedes(graph_, *source, origins_[0]);
    if (matched_.all().size() > few) return false;
    for (const auto& one : matched_.all()) {
      auto&& inputs = traits::inputs(graph_, one.self);
      if (static_cast<std::size_t>(inputs.size()) > few) return false;
      for (std::size_t i = 0; i < static_cast<std::size_t>(inputs.size()); ++i) {
        if (inputs[i] == read) return true;
      }
    }
    return false;
  }

  bool find_place() {
    control_.collect(graph_, matched_);
    if constexpr (host_with_control_edges<G>) {
      // An updated root might have to move up to take over another node's edge, past what only its bodies read.
      if (is_update() && control_.leaves_inner_node() && hoisting_.may_capture(graph_, order_, origins_[0]))
        return refuse(refusal_kind::control);
    }
    const bool has_control = !control_.empty();
    const auto is_new_op = [&](const operand<G>& one) {
      return one.is_staged() && !builder_.staged()[one.node_index()].constant;
    };
    if (has_control && !std::all_of(results_.begin(), results_.end(), is_new_op)) return refuse(refusal_kind::control);
    // With one root and no control edges, every path out of the match starts at the root. So there can be no cycle if
    // the replacement reads only values computed before the root.
    local_ = (results_.size() == 1 || is_update()) && !has_control;
    if (rule_->replacement.parts == nullptr) {  // a function, which can read values from outside the match
      for (const value& read : staging_.reads()) local_ = local_ && is_above_root(read);
    }
    return local_ || (this->*search_for_place_)();
  }

  bool check_overwrites() {
    if constexpr (host_with_overwrites<G>) {
      if (!overwrites_.applies(builder_.staged())) return true;
      const planned_edit<G> edit{local_ ? origins_[0] : search_.place(),
                                 local_ ? std::span<const node>{} : search_.displaced(), search_.goes_first(),
                                 builder_.staged(), results_};
      if (overwrites_.passes(edit) || builder_.is_unchecked_) return true;
      if (refused.ranks_below(refusal_kind::overwrite)) refused.label = overwrites_.reason();
      return refuse(refusal_kind::overwrite, [&] { return overwrites_.explanation(*describe); });
    }
    return true;
  }

  /// Whether a result is that of an existing node, and takes over more than a few uses.
  bool forwards_many_uses() const {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (results_[i].existing() && traits::producer(graph_, *results_[i].existing()) &&
          use_count(graph_, matched_.replaced()[i], few + 1) > few)
        return true;
    }
    return false;
  }

  static constexpr std::size_t few = 32;

  G& graph_;
  place_search search_for_place_;
  const rule_data* rule_ = nullptr;
  matched_set<G> matched_;
  builder<G> builder_;
  staging<G> staging_;
  kept_nodes<G> kept_nodes_{graph_};
  topological_order<G> order_;
  hoisting_limits<G> hoisting_;
  cycle_search<G> search_;
  [[no_unique_address]] overwrite_check<G> overwrites_{graph_, order_, matched_};
  std::span<const operand<G>> results_;
  root_update<G> update_;
  reused_list<operand<G>> updated_results_;
  bool is_update_ = false;
  bool has_escape_ = false;  // which is judged once the replacement is staged
  bool local_ = false;
  bool postponed_ = false;
  reused_list<node> origins_;  // the matched nodes to be erased, the first root first
  crossing_edges<G> control_;
  reused_list<node> needs_;
  reused_list<node> proposed_nodes_;
  eraser<G> eraser_;
  handle_table<G> read_sources_;
};

// These two are not inline, so that a program with rules in several files can instantiate them in one.

template <host_with_editing G>
bool transaction<G>::check_match(const rule_data& rule, const program& code, const bindings<G>& found) {
  const lazy_slot<node>* const nodes = found.nodes.data();
  const std::uint8_t* const flags = found.flags.data();
  rule_ = &rule;
  matched_.clear();
  kept_nodes_.clear();
  builder_.clear();
  for (const root_register root : code.roots) {
    if (!found.has(root)) continue;
    auto&& outputs = traits::outputs(graph_, *nodes[root.node]);
    if (std::cmp_less_equal(outputs.size(), root.result)) return refuse(refusal_kind::no_result);
    if (detail::is_outer(graph_, *nodes[root.node])) return refuse(refusal_kind::roots_apart);
    matched_.add_root(*nodes[root.node], outputs[static_cast<unsigned>(root.result)]);
  }
  if (rule_updates()) matched_.replace_all_results();
  for (const node_register one : code.matched) {
    if ((one.flag < 0 || flags[one.flag] != 0) && !add(*nodes[one.node], one.part)) return false;
  }
  for (const matched_node<G>& one : found.trail) {
    if (!add(one.node, one.part)) return false;
  }
  for (const auto& one : matched_.all()) {
    if (matched_.has_side_effects(one.self))
      return refuse(refusal_kind::side_effects, [&] { return describe->node(graph_, one.self); });
  }
  has_escape_ = !matched_.check_escapes();
  return !has_escape_ || options->sharing != sharing::refuse || rule_updates() || refuse_escape();
}

template <host_with_editing G>
bool transaction<G>::check_staged(std::span<const operand<G>> results,
                                  const std::function<result<>(const proposal<G>&)>& check) {
  results_ = results;
  if (builder_.declined_) {
    return refuse_with(builder_.is_rejected_ ? refusal_kind::rejected : refusal_kind::declined, *builder_.declined_);
  }
  is_update_ = false;
  if ((builder_.update_ || rule_updates()) && !complete_update()) return false;
  if (!staging_.begin(builder_.staged(), results_))
    return refuse(refusal_kind::invalid, [] { return "an absent operand"; });
  if (!mark_kept_nodes() || !(builder_.is_unchecked_ || check_types()) || !check_host()) return false;
  if constexpr (host_with_veto<G>) {
    const auto& answer = traits::veto(graph_, propose());  // it may own its text
    if (const std::string_view reason = answer; !reason.empty()) return refuse_with(refusal_kind::veto, reason);
  }
  if (!find_place() || !check_overwrites()) return false;
  postponed_ = may_postpone && forwards_many_uses();
  if (!check || postponed_) return true;
  const result<> verdict = check(propose());
  return verdict || refuse(refusal_kind::check, [&] { return printable(verdict.error().message); });
}

}  // namespace npufuse::detail
