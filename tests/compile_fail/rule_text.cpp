// Mistakes in constexpr rule text. The compiler names each among the calls that led to its error, and gives the line.
#include <npufuse/text/parse.hpp>

#if CASE == 1
// shows: this name is not bound by the pattern
// shows: value '3' is outside|element 3 of array
constexpr npufuse::rule_text rules = R"(
  Right: Neg(Neg(x)) => x;
  Wrong: Neg(x) => y;
)";
#elif CASE == 2
// shows: the roots are disconnected
constexpr npufuse::rule_text rules = "R: roots(Neg(x), Neg(y));";
#elif CASE == 3
// shows: expected ; after the rule
void use(npufuse::rule_text rules);
void call() { use("R: Neg(Neg(x)) => x"); }
#endif
