// Mistakes in `tree_traits`, and arenas that cannot be simplified.
#include <npufuse/simplify.hpp>

namespace nf = npufuse;

struct forest {};
struct unadapted : forest {};
struct mistyped : forest {};
struct impure : forest {};

template <>
struct npufuse::tree_traits<forest> {
  using node = int;
  using op_id = int;
  static op_id find_op(const forest&, std::string_view);
  static op_id op(const forest&, node);
  static std::span<const node> operands(const forest&, node);
  static node make(forest&, op_id, std::span<const node>, node);
};
template <>
struct npufuse::tree_traits<mistyped> : tree_traits<forest> {
  static bool same_value(int, int);
};
template <>
struct npufuse::tree_traits<impure> : tree_traits<forest> {
  static bool has_side_effects(const forest&, int);
};

constexpr auto x = nf::var<"x">;
constexpr auto removal = nf::rule<"R">(nf::op<"Neg">(x)).to(x);

// expect: does not meet the concept tree_host
void simplify(unadapted& arena) { nf::simplify(arena, 0, removal); }
// expect: the arena must not be const
void simplify(const forest& arena) { nf::simplify(arena, 0, removal); }
// expect: same_value must be
void simplify(mistyped& arena) { nf::simplify(arena, 0, removal); }
// expect: cannot have has_side_effects
void simplify(impure& arena) { nf::simplify(arena, 0, removal); }
