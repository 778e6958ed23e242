// A linked list of ids that tells in O(1) which of two comes first, by labels that grow along the list.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace npufuse::detail {

/// Id 0 is the end of the list. An insertion relabels O(log n) neighbours, amortised (Dietz and Sleator's method).
class node_order {
 public:
  std::uint32_t next(std::uint32_t id) const { return links_[id].next; }
  std::uint32_t previous(std::uint32_t id) const { return links_[id].previous; }
  bool precedes(std::uint32_t a, std::uint32_t b) const { return links_[a].label < links_[b].label; }

  std::size_t id_bound() const { return links_.size(); }
  [[gnu::always_inline]] void prefetch(std::size_t id) const { __builtin_prefetch(&links_[id]); }
  void reserve(std::size_t ids) { links_.reserve(ids); }
  std::size_t bytes() const { return links_.capacity() * sizeof(link); }

  /// `id` must not be in the list.
  void insert_before(std::uint32_t id, std::uint32_t place) {
    while (links_.size() <= id) links_.emplace_back();
    const std::uint32_t before = links_[place].previous;
    if (label_or_end(place) - links_[before].label < 2) spread_after(before);
    const std::uint64_t half_gap = (label_or_end(place) - links_[before].label) / 2;
    links_[id] = {links_[before].label + (half_gap < stride ? half_gap : stride), before, place};
    links_[before].next = id;
    links_[place].previous = id;
  }

  /// `next(id)` still leads back into the list, so a loop may remove the id that it stands on.
  void remove(std::uint32_t id) {
    links_[links_[id].previous].next = links_[id].next;
    links_[links_[id].next].previous = links_[id].previous;
  }

 private:
  struct link {
    std::uint64_t label = 0;
    std::uint32_t previous = 0;
    std::uint32_t next = 0;
  };

  // The most that an insertion adds to the previous label, so that appending every possible id cannot overflow.
  static constexpr std::uint64_t stride = std::uint64_t{1} << 31U;

  std::uint64_t label_or_end(std::uint32_t id) const {
    return id == 0 ? std::numeric_limits<std::uint64_t>::max() : links_[id].label;
  }

  void spread_after(std::uint32_t first) {
    const std::uint64_t base = links_[first].label;
    std::uint64_t count = 1;
    std::uint32_t last = next(first);
    for (; last != 0 && links_[last].label - base <= 2 * count * count; last = next(last)) ++count;
    const std::uint64_t step = last == 0 ? stride : (links_[last].label - base) / count;
    std::uint64_t label = base;
    for (std::uint32_t id = next(first); id != last; id = next(id)) links_[id].label = label += step;
  }

  std::vector<link> links_{1};
};

}  // namespace npufuse::detail
