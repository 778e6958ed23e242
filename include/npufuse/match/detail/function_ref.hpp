// A callback that is passed to code which is compiled once for all callers. C++20 has no `std::function_ref`.
#pragma once

#include <concepts>

namespace npufuse::detail {

/// It refers to the callable, which must outlive it.
template <class Result, class... Arguments>
class function_ref {
 public:
  template <std::invocable<Arguments...> Callable>
    requires(!std::same_as<Callable, function_ref>)
  function_ref(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, arguments...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace npufuse::detail
