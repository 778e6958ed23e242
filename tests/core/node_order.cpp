#include "support/catch.hpp"

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include <npufuse/core/detail/node_order.hpp>

namespace {

using ids = std::vector<std::uint32_t>;

bool agree(const npufuse::detail::node_order& order, const ids& naive) {
  std::uint32_t before = 0;
  for (const std::uint32_t id : naive) {
    if (order.next(before) != id || order.previous(id) != before) return false;
    if (before != 0 && (!order.precedes(before, id) || order.precedes(id, before))) return false;
    before = id;
  }
  return order.next(before) == 0 && order.previous(0) == before;
}

}  // namespace

TEST_CASE("node_order agrees with a plain list wherever ids are inserted", "[node_order]") {
  // Insertions that stay in one place use up the labels there, and force relabelling.
  const int place = GENERATE(0, 1, 2, 3, 4, 5);
  std::mt19937 random(8);
  npufuse::detail::node_order order;
  ids naive;
  ids removed;
  for (std::uint32_t step = 1; step <= 800; ++step) {
    const std::size_t size = naive.size();
    const std::size_t places[] = {
        0, size, size / 2, size == 0 ? 0 : size - 1, size == 0 ? 0U : 1U, random() % (size + 1)};
    const std::size_t at = places[place];
    std::uint32_t id = step;
    if (!removed.empty() && random() % 2 == 0) {
      id = removed.back();
      removed.pop_back();
    }
    order.insert_before(id, at == size ? 0 : naive[at]);
    naive.insert(naive.begin() + static_cast<std::ptrdiff_t>(at), id);
    if (random() % 5 == 0) {
      const auto gone = naive.begin() + static_cast<std::ptrdiff_t>(random() % naive.size());
      removed.push_back(*gone);
      order.remove(*gone);
      const auto after = naive.erase(gone);
      REQUIRE(order.next(removed.back()) == (after == naive.end() ? 0 : *after));
    }
    REQUIRE(agree(order, naive));
  }
}
