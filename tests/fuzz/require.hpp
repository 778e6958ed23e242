// Stops the fuzzer at an error that no input may cause.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <utility>

#include <npufuse/core/result.hpp>

template <std::destructible T>
T require(npufuse::result<T> outcome) {
  if (outcome) return *std::move(outcome);
  std::fprintf(stderr, "%s\n", outcome.error().message.c_str());
  std::abort();
}
