// One rewrite, from a match to the edited graph: `admit` checks the match, the rule stages its replacement, `approve`
// checks that, and `commit` makes the edits. Only `commit` touches the graph. Compiled once for each host, not each
// rule.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/match/explain.hpp>
#include <npufuse/rewrite/detail/edit/cycle_search.hpp>
#include <npufuse/rewrite/detail/edit/refusal.hpp>
#include <npufuse/rewrite/detail/edit/staging.hpp>
#include <npufuse/rewrite/detail/rule_facts.hpp>
#include <npufuse/rewrite/options.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class fusion {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;
  static_assert(host_with_new_control_edges<G> || !host_with_control_edges<G>,
                "npufuse: a host with control edges must meet host_with_new_control_edges to be rewritten");

 public:
  [[gnu::cold]] explicit fusion(G& graph) : graph_(graph), members_(graph), staging_(graph) {}

  /// Why the furthest binding since this was last cleared was refused.
  refusal refused;
  /// Whether refusals are put into words.
  bool explaining = false;

  builder<G>& stage() { return builder_; }
  void forget_order() { places_.forget(); }

  void refuse_by_guard(std::size_t guards_passed, std::string_view label) {
    if (!refused.yields_to(objection::guard, guards_passed)) return;
    refused.kind = objection::guard;
    refused.guards_passed = guards_passed;
    refused.label = label;
  }

  /// `nodes` and `flags` are the matcher's registers.
  bool admit(const rule_facts& rule, const cell<node>* nodes, const bool* flags,
             std::span<const matched_node<G>> trail);
  bool approve(std::span<const operand<G>> results, const std::function<result<>(const proposal<G>&)>& check);

  /// Whether the approved rewrite lies wholly at and above its one root, so that nothing had to be searched or moved.
  bool is_local() const { return local_; }

  /// Calls `on_reader(node)` for each reader of a replaced value, and `on_erase(node)` before each node goes.
  template <std::invocable<node> OnReader, std::invocable<node> OnErase>
  bool commit(bool wants_readers, OnReader on_reader, OnErase on_erase) {
    const node place = local_ ? origins_[0] : search_.last();
    if (!staging_.create(place, origins_.all(), members_.replaced(), rule_->name)) return refuse(objection::creation);
    for (const auto& made : created()) places_.created(made.self, place);
    if (!local_) {
      for (const node& displaced : search_.displaced()) places_.move_before(graph_, displaced, place);
      // The window ends at something that the replacement reads, so that has to come first.
      if (!members_.goes(place) && (!created().empty() || !search_.displaced().empty())) {
        places_.move_before(graph_, place, created().empty() ? search_.displaced()[0] : created()[0].self);
      }
      if (!before_.empty() || !after_.empty()) inherit_control_edges();
    }
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const value& old = members_.replaced()[i];
      if (wants_readers) {
        for (const node reader : traits::users(graph_, old)) on_reader(reader);
      }
      traits::replace(graph_, old, staging_.value_of(results_[i]));
    }
    erase_members(on_erase);
    return true;
  }

  auto created() const { return staging_.created(); }

 private:
  /// Always false.
  template <std::invocable Found = std::string(*)()>
  [[gnu::cold, gnu::noinline]] bool refuse(objection kind, Found found = [] { return std::string(); }) {
    if (refused.yields_to(kind)) {
      refused.kind = kind;
      if (explaining) refused.found = found();
    }
    return false;
  }

  /// Always false.
  bool decline(std::string_view reason) {
    if (refused.yields_to(objection::declined)) refused.label = reason;
    return refuse(objection::declined, [&] { return printable(reason); });
  }

  proposal<G> propose() {
    matched_.clear();
    for (const auto& one : members_.all()) {
      if (!one.is_constant) matched_.push_back(one.self);
    }
    return {graph_, rule_->name, matched_.all(), members_.replaced(), builder_.staged(), results_};
  }

  [[gnu::always_inline]] bool add(const node& matched, int part) {
    members_.add(matched, rule_->keeps[part]);
    bool handled = true;
    if constexpr (host_with_defaults<G>) {
      traits::for_each_non_default(graph_, matched, [&](std::string_view key) {
        if (rule_->parts.covers(part, key)) return;
        handled = refuse(objection::attribute, [&] { return printable(describe_attribute(graph_, matched, key)); });
      });
    }
    return handled;
  }

  /// Keeps the matched nodes that the replacement reads, and adds the constants that it leaves without readers.
  bool settle_members() {
    const std::span<const value> reads = staging_.reads();
    for (const value& read : reads) {
      if (members_.replaces(read) || !members_.keep(read)) {
        return refuse(objection::reads_replaced, [&] { return describe_value(graph_, read); });
      }
    }
    if (!read_sources_.empty()) read_sources_.clear();
    members_.add_dying_constants([&](const value& constant) {
      if (reads.size() <= few) return holds(reads, constant);
      if (read_sources_.empty()) mark_sources(reads, read_sources_);
      return read_sources_[*traits::producer(graph_, constant)] != 0;
    });
    origins_.clear();
    for (const auto& one : members_.all()) {
      if (!one.stays && !one.is_constant) origins_.push_back(one.self);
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
      return refuse(objection::invalid, [&] { return printable(typed.error().message); });
    }
    if constexpr (host_with_types<G>) {
      for (std::size_t i = 0; i < results_.size(); ++i) {
        const tensor_type& made = *staging_.type_of(results_[i]);
        if (made.element == element_type::unknown && !made.shape) continue;
        const tensor_type& old = traits::type_of(graph_, members_.replaced()[i]);
        if (!contradict(made, old)) continue;
        return refuse(objection::type, [&] { return printable(to_string(made) + " for " + to_string(old)); });
      }
    }
    return true;
  }

  bool check_host() {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const value& old = members_.replaced()[i];
      if constexpr (host_with_forwarding_check<G>) {
        if (results_[i].existing() && !traits::can_replace(graph_, old, *results_[i].existing()))
          return refuse(objection::forwarding);
      }
      // One value cannot carry the names of two outputs.
      for (std::size_t earlier = 0; earlier < i && traits::is_output(graph_, old); ++earlier) {
        if (results_[earlier] == results_[i] && traits::is_output(graph_, members_.replaced()[earlier]))
          return refuse(objection::forwarding);
      }
    }
    if constexpr (host_with_merge_check<G>) {
      if (!traits::can_merge(graph_, origins_.all())) return refuse(objection::placement);
    }
    return true;
  }

  /// Whether a value is known, without a search, to be computed before the root.
  [[gnu::always_inline]] bool is_above_root(const value& read) {
    std::optional<node> source = traits::producer(graph_, read);
    if (!source) return true;
    if constexpr (host_with_precedence<G>) return traits::precedes(graph_, *source, origins_[0]);
    if (members_.all().size() > few) return false;
    for (const auto& one : members_.all()) {
      auto&& inputs = traits::inputs(graph_, one.self);
      if (static_cast<std::size_t>(inputs.size()) > few) return false;
      for (std::size_t i = 0; i < static_cast<std::size_t>(inputs.size()); ++i) {
        if (inputs[i] == read) return true;
      }
    }
    return false;
  }

  bool find_place() {
    collect_control_edges();
    const bool has_control = !before_.empty() || !after_.empty();
    const auto is_new_op = [&](const operand<G>& one) {
      return one.is_staged() && !builder_.staged()[one.node_index()].constant;
    };
    if (has_control && !std::all_of(results_.begin(), results_.end(), is_new_op)) return refuse(objection::control);
    // Every path out of such a match starts at its root, and nothing after the root leads back to before it.
    local_ = rule_->roots.size() == 1 && !has_control;
    if (!rule_->reads_only_names) {
      for (const value& read : staging_.reads()) local_ = local_ && is_above_root(read);
    }
    return local_ || search_for_place();
  }

  [[gnu::noinline]] bool search_for_place() {
    needs_.clear();
    for (const node& earlier : before_) needs_.push_back(earlier);
    for (const value& read : staging_.reads()) {
      if (const std::optional<node> source = traits::producer(graph_, read)) needs_.push_back(*source);
    }
    if (!search_.run(graph_, places_, members_, needs_.all())) {
      return refuse(objection::cycle, [&] {
        std::string text;
        for (const node& step : search_.path())
          text.append(text.empty() ? "" : " -> ").append(describe_node(graph_, step));
        return text + " -> the replacement";
      });
    }
    for (const node& displaced : search_.displaced()) {
      if (members_.has_side_effects(displaced))
        return refuse(objection::reorders, [&] { return describe_node(graph_, displaced); });
    }
    return true;
  }

  void collect_control_edges() {
    before_.clear();
    after_.clear();
    if constexpr (host_with_control_edges<G>) {
      for (const auto& one : members_.all()) {
        // The replacement does the work of a node that stays too, so it waits for the same things.
        for (const node earlier : traits::control_inputs(graph_, one.self)) {
          if (!members_.goes(earlier)) before_.push_back(earlier);
        }
        if (one.stays) continue;
        for (const node later : traits::control_outputs(graph_, one.self)) {
          if (!members_.goes(later)) after_.push_back(later);
        }
      }
    }
  }

  [[gnu::cold]] void inherit_control_edges() {
    if constexpr (host_with_new_control_edges<G>) {
      for (const auto& made : created()) {
        if (made.from->constant) continue;
        const auto index = static_cast<std::size_t>(made.from - builder_.staged().data());
        const bool is_first =
            std::none_of(made.from->inputs.begin(), made.from->inputs.end(), [&](const operand<G>& input) {
              return input.is_staged() && !builder_.staged()[input.node_index()].constant;
            });
        const bool is_last = std::any_of(results_.begin(), results_.end(), [&](const operand<G>& one) {
          return one.is_staged() && one.node_index() == index;
        });
        for (std::size_t i = 0; is_first && i < before_.size(); ++i)
          traits::add_control_edge(graph_, before_[i], made.self);
        for (std::size_t i = 0; is_last && i < after_.size(); ++i)
          traits::add_control_edge(graph_, made.self, after_[i]);
      }
    }
  }

  /// Readers go before what they read, as hosts require. The members are nearly in that order already.
  template <std::invocable<node> OnErase>
  void erase_members(OnErase on_erase) {
    doomed_.clear();
    for (const auto& one : members_.all()) {
      if (!one.stays) doomed_.push_back(one.self);
    }
    for (std::size_t before = doomed_.size() + 1; !doomed_.empty() && doomed_.size() < before;) {
      before = doomed_.size();
      std::size_t left = 0;
      for (const node one : doomed_) {
        if (is_read(one)) {
          doomed_[left++] = one;
          continue;
        }
        on_erase(one);
        places_.erased(one);
        traits::erase(graph_, one);
      }
      doomed_.shorten(left);
      // After a round that left many, as a long chain can, more such rounds would take quadratic time.
      if (left > few) sort_doomed();
    }
  }

  [[gnu::always_inline]] bool is_read(const node& source) const {
    bool read = false;
    for_each_output(graph_, source, [&](const value& result) __attribute__((always_inline)) {
      auto&& users = traits::users(graph_, result);
      read = read || users.begin() != users.end() || traits::is_output(graph_, result);
    });
    return read;
  }

  [[gnu::noinline, gnu::cold]] void sort_doomed() {
    std::sort(doomed_.begin(), doomed_.end(),
              [&](const node& a, const node& b) { return places_.precedes(graph_, b, a); });
  }

  static constexpr std::size_t few = 32;

  G& graph_;
  const rule_facts* rule_ = nullptr;
  members<G> members_;
  builder<G> builder_;
  staging<G> staging_;
  places<G> places_;
  cycle_search<G> search_;
  std::span<const operand<G>> results_;
  bool local_ = false;
  reused_list<node> origins_;  // the matched nodes that go, the first root first
  reused_list<node> before_;   // the outside ends of control edges
  reused_list<node> after_;
  reused_list<node> needs_;
  reused_list<node> matched_;
  reused_list<node> doomed_;
  handle_table<G> read_sources_;
};

// These two are not inline, so that a program with rules in several files can instantiate them in one.

template <host_with_editing G>
bool fusion<G>::admit(const rule_facts& rule, const cell<node>* nodes, const bool* flags,
                      std::span<const matched_node<G>> trail) {
  rule_ = &rule;
  members_.clear();
  builder_.clear();
  for (const root_register root : rule.roots) {
    auto&& outputs = traits::outputs(graph_, *nodes[root.node]);
    if (std::cmp_less_equal(outputs.size(), root.result)) return refuse(objection::no_result);
    members_.add_root(*nodes[root.node], outputs[static_cast<unsigned>(root.result)]);
  }
  for (const node_register one : rule.matched) {
    if ((one.flag < 0 || flags[one.flag]) && !add(*nodes[one.node], one.part)) return false;
  }
  for (const matched_node<G>& one : trail) {
    if (!add(one.node, one.part)) return false;
  }
  for (const auto& one : members_.all()) {
    if (members_.has_side_effects(one.self))
      return refuse(objection::side_effects, [&] { return describe_node(graph_, one.self); });
  }
  return members_.contain_values() || refuse(objection::escape, [&] {
           const auto& [what, reader] = members_.escaped();
           return describe_value(graph_, what) +
                  (reader ? ", read by " + describe_node(graph_, *reader) : ", a graph output");
         });
}

template <host_with_editing G>
bool fusion<G>::approve(std::span<const operand<G>> results, const std::function<result<>(const proposal<G>&)>& check) {
  results_ = results;
  if (builder_.declined_) return decline(*builder_.declined_);
  if (!staging_.begin(builder_.staged(), results))
    return refuse(objection::invalid, [] { return "an absent operand"; });
  if (!settle_members() || !check_types() || !check_host()) return false;
  if constexpr (host_with_veto<G>) {
    if (const std::string_view reason = traits::veto(graph_, propose()); !reason.empty()) return decline(reason);
  }
  if (!find_place()) return false;
  if (!check) return true;
  const result<> verdict = check(propose());
  return verdict || refuse(objection::check, [&] { return printable(verdict.error().message); });
}

}  // namespace npufuse::detail
