// Hosts that are declared and never run.
#pragma once

#include <array>

#include <npufuse/core/graph_traits.hpp>

struct bare {};

template <>
struct npufuse::graph_traits<bare> {
  using node = int;
  using value = int;
  using op_id = int;
  static int find_op(const bare&, std::string_view);
  static int op(const bare&, int);
  static std::array<int, 1> nodes(const bare&);
  static std::array<int, 2> inputs(const bare&, int);
  static std::array<int, 1> outputs(const bare&, int);
  static std::optional<int> producer(const bare&, int);
};

struct editable : bare {};

template <>
struct npufuse::graph_traits<editable> : graph_traits<bare> {
  static std::array<int, 1> users(const bare&, int);
  static bool is_output(const bare&, int);
  static int create(bare&, const auto&) { return 0; }
  static void replace(bare&, int, int);
  static void erase(bare&, int);
};

struct always_produced : bare {};

template <>
struct npufuse::graph_traits<always_produced> : graph_traits<bare> {
  static int producer(const bare&, int);
};

namespace nf = npufuse;
