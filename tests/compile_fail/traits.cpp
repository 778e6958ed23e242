// Optional members of graph_traits that are there but wrong. Each host has one mistake.
#include <npufuse/core/detail/host_checks.hpp>

#include "host.hpp"

using npufuse::graph_traits;
using node_list = std::array<int, 1>;

template <class Members>
struct with : bare {};

/// `Members` are inherited, and hide those of `editable`.
template <class Members>
struct npufuse::graph_traits<with<Members>> : Members {};

using base = graph_traits<editable>;

template <class... Members>
void search() {
  (npufuse::detail::check_host<with<Members>>(), ...);
}
template <class... Members>
void rewrite() {
  (npufuse::detail::check_editable<with<Members>>(), ...);
}

// clang-format off
#if CASE == 1  // the members that read
// expect: absent_input must be `static value absent_input(const G&)`
struct a : base { static int absent_input(); };
// expect: users and is_output go together, and must be `static NodeRange users(const G&, value)` and `static bool is_output(
struct b : base { static int users(const bare&, int); };
// expect: attribute_of must be `static attribute attribute_of(const G&, node, std::string_view)`
struct c : base { static npufuse::attribute attribute_of(const bare&, int, const char*); };
// expect: find_attribute_key must be `static Key find_attribute_key(const G&, std::string_view)`, and needs
struct d : base { static int find_attribute_key(const bare&, std::string_view); };
// expect: for_each_non_default must be `static void for_each_non_default(const G&, node, std::invocable<
struct e : base { static void for_each_non_default(bare&, int, auto); };
// expect: constant_of must be `static const tensor* constant_of(const G&, value)`
struct f : base { static npufuse::tensor constant_of(const bare&, int); };
// expect: type_of must be `static tensor_type type_of(const G&, value)`
struct g : base { static const npufuse::tensor_type* type_of(const bare&, int); };
// expect: control_inputs and control_outputs go together, and must be `static NodeRange control_inputs(const G&, node)`
struct h : base { static node_list control_inputs(const bare&, int); };
// expect: has_side_effects must be `static bool has_side_effects(const G&, node)`
struct i : base { static bool has_side_effects(bare&, int); };
// expect: can_regroup must be `static bool can_regroup(const G&, node)`
struct j : base { static constexpr bool can_regroup = false; };
// expect: nodes_with_op must be `static NodeRange nodes_with_op(const G&, op_id)`
struct k : base { static node_list nodes_with_op(const bare&, std::string_view); };
// expect: producer_op must be `static op_id producer_op(const G&, value)`
struct l : base { static std::optional<int> producer_op(const bare&, int); };
// expect: describe must be `static std::string describe(const G&, node)`
struct m : base { static std::string_view describe(const bare&, int); };
// expect: name_of must be `static std::string_view name_of(const G&, value)`
struct n : base { static std::string_view name_of(int); };
// expect: hash must be `static std::size_t hash(node)`
struct o : base { static std::size_t hash(const bare&, int); };

template void search<a, b, c, d, e, f, g, h, i, j, k, l, m, n, o>();
#elif CASE == 2  // the members that edit
using made = npufuse::new_node<int, int>;
struct controlled : base { static node_list control_inputs(const bare&, int), control_outputs(const bare&, int); };

// expect: create must be `static node create(G&, const new_node<node, value>&)`
struct a : base { static void create(bare&, const made&); };
// expect: replace must be `static void replace(G&, value, value)`
struct b : base { static void replace(int, int); };
// expect: erase must be `static void erase(G&, node)`
struct c : base { static void erase(bare*, int); };
// expect: create_constant must be `static value create_constant(G&, const tensor&, const new_node<node, value>&)`
struct d : base { static int create_constant(bare&, npufuse::tensor&, const made&); };
// expect: add_control_edge must be `static void add_control_edge(G&, node, node)`
struct e : controlled { static void add_control_edge(bare&, int); };
// expect: move_before must be `static void move_before(G&, node, node)`
struct f : base { void move_before(bare&, int, int); };
// expect: precedes must be `static bool precedes(const G&, node, node)`
struct g : base { static bool precedes(bare&, int, int); };
// expect: next_node must be `static std::optional<node> next_node(const G&, node)`
struct h : base { static const int* next_node(const bare&, int); };
// expect: is_erased must be `static bool is_erased(const G&, node)`
struct i : base { static bool is_erased(int); };
// expect: for_each_body must be `static void for_each_body(G&, std::invocable<G&> auto)`
struct j : base { static void for_each_body(bare&, std::invocable<int> auto); };
// expect: can_replace must be `static bool can_replace(const G&, value, value)`
struct k : base { static void can_replace(const bare&, int, int); };
// expect: can_merge must be `static bool can_merge(const G&, std::span<const node>)`
struct l : base { static bool can_merge(const bare&, std::span<int>); };
// expect: veto must be `static std::string_view veto(const G&, const proposal<G>&)`
struct m : base { static std::string_view veto(const bare&, const npufuse::proposal<bare>&); };

template void rewrite<a, b, c, d, e, f, g, h, i, j, k, l, m>();
#elif CASE == 3  // missing companions, and the forms that a wrong member can take
using types = npufuse::result<std::vector<npufuse::tensor_type>>;

// expect: users and is_output go together
struct a : graph_traits<bare> { static node_list users(const bare&, int); };
// expect: users and is_output go together
struct b : graph_traits<bare> { static bool is_output(const bare&, int); };
// expect: control_inputs and control_outputs go together
struct c : base { static node_list control_outputs(const bare&, int); };
// expect: and needs control_inputs and control_outputs
struct d : base { static void add_control_edge(bare&, int, int); };
// expect: must meet host_with_new_control_edges to be rewritten
struct e : base { static node_list control_inputs(const bare&, int), control_outputs(const bare&, int); };
// expect: std::span<const named_attribute>, std::size_t)`, and needs type_of
struct f : base { static types infer(const bare&, std::string_view, auto, auto, std::size_t); };
// expect: has_side_effects must be
struct g : base { bool has_side_effects(const bare&, int) const; };
// expect: has_side_effects must be
struct h : base { static bool has_side_effects(bare&, int), has_side_effects(int); };
// expect: has_side_effects must be
struct i : base { template <class Undeducible> static bool has_side_effects(const bare&, int); };
// expect: has_side_effects must be
class j : public base { static bool has_side_effects(const bare&, int); };

struct k; struct l; struct m;
// expect: has_side_effects must be
template <> struct npufuse::graph_traits<with<k>> final : base { bool has_side_effects(const bare&, int); };
// expect: can_replace must be
template <> struct npufuse::graph_traits<with<l>> final : base { static bool can_replace(bare&, int, int), can_replace(int); };
// expect: for_each_non_default must be
template <> struct npufuse::graph_traits<with<m>> final : base {
  static void for_each_non_default(bare&, int, std::invocable<std::string_view> auto);
};

template void rewrite<a, b, c, d, e, f, g, h, i, j, k, l, m>();
#elif CASE == 4  // numbers, drafts, promises and writes in place
// expect: number_type_at and create_number go together
struct a : base { static npufuse::number_type number_type_at(const bare&, const npufuse::number_place<int>&); };
// expect: begin_draft, commit_draft and discard_draft go together
struct b : base { static void begin_draft(bare&, int), commit_draft(bare&); };
// expect: creation_error must be `static std::string creation_error(const G&)`, and needs drafts
struct c : base { static std::string creation_error(const bare&); };
// expect: spreads_poison and drop_promises go together
struct d : base { static bool spreads_poison(const bare&, int, std::size_t); static void drop_promises(bare&, int); };

using written = std::optional<int>;
// expect: overwrites and storage_of go together
struct e : base { static written overwrites(const bare&, int); };
// expect: must meet host_with_new_aliases to be rewritten
struct f : base { static written overwrites(const bare&, int); static int storage_of(const bare&, int); };

template void rewrite<a, b, c, d, e, f>();
#endif
// clang-format on
