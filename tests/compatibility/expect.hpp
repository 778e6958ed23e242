// The three checks that these programs share.
#pragma once

#include <concepts>
#include <cstdio>
#include <cstdlib>

/// Ends the program unless the condition holds.
template <class Condition>
void expect(const Condition& holds, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: this no longer holds\n", file, line);
  std::exit(1);
}

/// For `requires` expressions: each argument can be used as a T.
template <class T, class... Arguments>
  requires(std::convertible_to<const Arguments&, T> && ...)
void are(const Arguments&... /*arguments*/) {}

/// For `requires` expressions: each argument exists.
template <class... Arguments>
void exist(const Arguments&... /*arguments*/) {}
