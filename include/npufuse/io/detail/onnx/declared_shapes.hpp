// Holds the shapes that an ONNX file declares against those that follow from its inputs, and takes out of the graph the
// ones that cannot be trusted. People edit an input's dims by hand and leave `value_info` and the outputs as they were.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <range/v3/view/enumerate.hpp>
#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/onnx/spelling.hpp>
#include <npufuse/ir/infer.hpp>

namespace npufuse::detail::onnx_io {

/// As in `[batch,3,?]`.
inline std::string shape_text(const ir::graph& g, const tensor_type& type) {
  std::string list;
  for (const dim extent : type.shape.value_or(dims{})) {
    const std::string_view name = g.dim_name(extent);
    list.append(list.empty() ? "" : ",").append(name.empty() ? to_string(dim{extent.size()}) : printable(name));
  }
  return '[' + list + ']';
}

class shape_audit {
 public:
  explicit shape_audit(ir::graph& top) : top_(top) {}

  /// If a declared shape is provably stale, says which; the graph then has inferred shapes only.
  std::optional<std::string> run() {
    for (const ir::value input : top_.inputs()) entries_.push_back({&top_, input, &top_.type_of(input), true});
    collect(top_);
    infer_afresh({});
    for (entry& one : entries_) one.inferred = &one.now();
    for (const ir::value input : top_.inputs()) {
      const tensor_type& type = top_.type_of(input);
      is_dynamic_ = is_dynamic_ || (type.element != element_type::unknown && !type.static_shape());
      for (const dim extent : type.shape.value_or(dims{})) {
        if (extent.is_symbol()) free_.insert(extent.symbol_id());
      }
    }
    const entry* const stale = find_stale();
    if (stale == nullptr) {
      keep_credible();
      return std::nullopt;
    }
    for (const entry& one : entries_) one.g->set_type(one.v, *one.inferred);
    return shown(stale->g->name(stale->v)) + " is declared as " + shape_text(top_, *stale->declared) +
           ", but the inputs make it " + shape_text(top_, *stale->inferred);
  }

 private:
  struct entry {
    ir::graph* g;
    ir::value v;
    const tensor_type* declared;
    /// Its shape follows from no other, so inference starts from it.
    bool is_given;
    const tensor_type* inferred = nullptr;

    const tensor_type& now() const { return g->type_of(v); }
  };
  /// A value that enters or leaves the body of a Loop or Scan, and where that body's entries start.
  struct carried {
    const ir::graph* body;
    ir::value v;
    const tensor_type* declared;
    std::size_t first_entry;
  };

  /// In the order of execution, so that a value comes after all that it depends on.
  void collect(ir::graph& g) {
    for (const ir::node n : g.nodes()) {
      for (const auto& body : g.bodies(n)) collect_body(*body, g.op_name(n) == "Loop");
      const bool is_source = g.inputs(n).empty() && g.bodies(n).empty();
      for (const ir::value v : g.outputs(n)) entries_.push_back({&g, v, &g.type_of(v), is_source});
    }
  }

  void collect_body(ir::graph& body, bool is_loop) {
    const std::size_t first = entries_.size();
    // A Loop's counter and condition are not data.
    for (const auto [i, v] : ranges::views::enumerate(body.inputs())) {
      const bool is_given = is_loop && i < 2;
      entries_.push_back({&body, v, &body.type_of(v), is_given});
      if (!is_given) carried_.push_back({&body, v, &body.type_of(v), first});
    }
    for (std::size_t i = is_loop ? 1 : 0; i < std::min(body.inputs().size(), body.outputs().size()); ++i) {
      const ir::value v = body.outputs()[i];
      if (!is_loop || i + 1 < body.inputs().size()) carried_.push_back({&body, v, &body.type_of(v), first});
    }
    collect(body);
  }

  /// From the inputs alone. With a `size`, each of their dynamic dims has it.
  void infer_afresh(dim size) {
    for (const entry& one : entries_) {
      one.g->set_type(one.v, one.is_given ? *one.declared : tensor_type{one.declared->element});
    }
    for (const ir::value input : top_.inputs()) {
      tensor_type type = top_.type_of(input);
      if (!size.is_static() || !type.shape) continue;
      std::ranges::replace_if(*type.shape, [](dim extent) { return !extent.is_static(); }, size);
      top_.set_type(input, type);
    }
    ir::infer_types(top_);
  }

  bool is_free(dim extent) const { return extent.is_symbol() && free_.contains(extent.symbol_id()); }
  static bool shapes_contradict(const tensor_type& a, const tensor_type& b) {
    return a.shape && b.shape && contradict({{}, a.shape}, {{}, b.shape});
  }
  static std::span<const dim> extents_of(const tensor_type& type) {
    return type.shape ? *type.shape : std::span<const dim>{};
  }
  /// The dims that have both a declared and an inferred extent.
  static auto paired_dims(const entry& one) {
    const bool same_rank = one.declared->rank() == one.inferred->rank();
    return ranges::views::zip(extents_of(*one.declared), extents_of(same_rank ? *one.inferred : unknown_type));
  }

  const entry* find_stale() {
    std::vector<const entry*> suspects;
    for (const entry& one : entries_) {
      if (shapes_contradict(*one.declared, *one.inferred)) return &one;
      for (const auto [said, found] : paired_dims(one)) {
        if (!said.is_static() || found.is_static()) continue;
        if (is_free(found)) return &one;
        suspects.push_back(&one);
      }
    }
    if (suspects.empty() || free_.empty()) return nullptr;
    // Such a symbol is either beyond inference or computed from the inputs' dims, as batch * 16 is. Sizes tell which.
    const entry* stale = nullptr;
    for (const std::int64_t size : {64, 96}) {
      infer_afresh(size);
      for (const entry* one : suspects) {
        if (stale == nullptr && shapes_contradict(*one->declared, one->now())) stale = one;
      }
    }
    for (const entry& one : entries_) one.g->set_type(one.v, *one.inferred);
    return stale;
  }

  static bool is_confirmed(const tensor_type& declared, const tensor_type& inferred) {
    if (!declared.shape) return true;
    return inferred.shape && std::ranges::equal(*declared.shape, *inferred.shape,
                                                [](dim said, dim found) { return said.is_unknown() || said == found; });
  }

  /// Whether one name stands for two extents that the inputs no longer tie together.
  bool has_split_symbol() const {
    std::unordered_map<std::uint32_t, dim> meanings;
    for (const entry& one : entries_) {
      for (const auto [said, found] : paired_dims(one)) {
        if (!said.is_symbol() || !(found.is_static() || is_free(found))) continue;
        if (meanings.try_emplace(said.symbol_id(), found).first->second != found) return true;
      }
    }
    return false;
  }

  /// The names that tell nothing: no input has them, and inference finds one extent wherever they stand. Such a name
  /// would only hide that extent, be it a number, an input's dim or a product of those.
  std::unordered_set<std::uint32_t> redundant_symbols() const {
    std::unordered_map<std::uint32_t, dim> meanings;
    for (const entry& one : entries_) {
      const bool is_inferred = !one.is_given && one.declared->rank() == one.inferred->rank();
      for (const auto [i, said] : ranges::views::enumerate(extents_of(*one.declared))) {
        if (!said.is_symbol()) continue;
        const dim found = is_inferred ? (*one.inferred->shape)[i] : dim{};
        dim& meaning = meanings.try_emplace(said.symbol_id(), found).first->second;
        if (meaning != found) meaning = {};
      }
    }
    std::unordered_set<std::uint32_t> redundant;
    for (const auto& [symbol, meaning] : meanings) {
      if (!meaning.is_unknown()) redundant.insert(symbol);
    }
    return redundant;
  }

  /// The declared type, less the names that hide what inference finds. An output keeps those that hide no number and no
  /// input's dim, for people to read.
  tensor_type without_hiding_names(const entry& one, const std::unordered_set<std::uint32_t>& redundant) const {
    tensor_type type = *one.declared;
    if (one.is_given || !type.shape || type.rank() != one.inferred->rank()) return type;
    const bool is_output = one.g == &top_ && top_.is_output(one.v);
    for (auto&& [said, found] : ranges::views::zip(*type.shape, *one.inferred->shape)) {
      if (!said.is_symbol() || is_free(said)) continue;
      if (found.is_static() || is_free(found) || (!is_output && redundant.contains(said.symbol_id()))) said = dim{};
    }
    return type;
  }

  /// Puts the declared types back, less the shapes that are in doubt and that inference does not confirm.
  void keep_credible() {
    std::size_t first_doubt = has_split_symbol() ? 0 : entries_.size();
    // A body often declares the shapes of its first round, and all that comes after may rest on those.
    for (const carried& one : carried_) {
      if (!is_confirmed(*one.declared, one.body->type_of(one.v))) first_doubt = std::min(first_doubt, one.first_entry);
    }
    // Shapes that were worked out for dynamic inputs are not all static.
    const bool predates_inputs =
        is_dynamic_ && std::ranges::none_of(entries_, [](const entry& one) {
          return !one.is_given && !one.g->is_output(one.v) && one.declared->shape && !one.declared->static_shape();
        });
    const auto redundant = redundant_symbols();
    for (const auto [i, one] : ranges::views::enumerate(entries_)) {
      const bool in_doubt = !one.is_given && (i >= first_doubt || (predates_inputs && one.declared->static_shape()));
      const bool stays = !in_doubt || is_confirmed(*one.declared, *one.inferred);
      one.g->set_type(one.v, stays ? without_hiding_names(one, redundant) : tensor_type{one.declared->element});
    }
  }

  ir::graph& top_;
  std::vector<entry> entries_;
  std::vector<carried> carried_;
  std::unordered_set<std::uint32_t> free_;  // the symbols of the inputs' dynamic dims
  bool is_dynamic_ = false;
};

/// Gives the numbers in a stale declaration the extents of `type`. Names stay, and so does a rank that is not known
/// better, since an output must have one.
inline void mend_shape(const tensor_type& type, const ir::graph& g, ValueInfoProto& stale) {
  if (!stale.type().tensor_type().has_shape()) return;
  auto& extents = *stale.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
  if (type.shape && std::ssize(*type.shape) != extents.size()) {
    extents.Clear();
    while (extents.size() < std::ssize(*type.shape)) extents.Add()->set_dim_value(0);
  }
  for (int i = 0; i < extents.size(); ++i) {
    if (!extents[i].has_dim_value()) continue;
    const dim extent = type.shape ? (*type.shape)[static_cast<std::size_t>(i)] : dim{};
    extents[i].clear_value();
    if (extent.is_static()) extents[i].set_dim_value(extent.size());
    if (!g.dim_name(extent).empty()) extents[i].mutable_dim_param()->assign(g.dim_name(extent));
  }
}

/// Writes each extent of `type` that is a number into a declaration, in place of a name too.
inline void state_numbers(const tensor_type& type, ValueInfoProto& info) {
  if (!type.shape || !info.type().has_tensor_type()) return;
  const bool had_shape = info.type().tensor_type().has_shape();
  auto& extents = *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
  while (!had_shape && extents.size() < std::ssize(*type.shape)) extents.Add();
  if (extents.size() != std::ssize(*type.shape)) return;
  for (auto&& [stated, extent] : ranges::views::zip(extents, *type.shape)) {
    if (extent.is_static()) stated.set_dim_value(extent.size());
  }
}

inline bool has_negative_dim(const ValueInfoProto& info) {
  return std::ranges::any_of(info.type().tensor_type().shape().dim(),
                             [](const auto& one) { return one.dim_value() < 0; });
}

/// Some exporters write -1 for a dynamic dim, which ONNX's inference takes for a number.
inline void clear_negative_dims(ValueInfoProto& info) {
  if (!has_negative_dim(info)) return;
  for (auto& extent : *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    if (extent.dim_value() < 0) extent.clear_value();
  }
}

}  // namespace npufuse::detail::onnx_io
