// ONNX's ops that have types here but no evaluation: indexing, recurrent layers, quantisation, signals, random numbers
// and control flow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/images.hpp>

namespace npufuse::detail::op_defs {

inline inferred infer_gather_nd(const op_call& call) {
  const auto& data = call.type(0).shape;
  const auto& indices = call.type(1).shape;
  if (!data || !indices || indices->empty() || !indices->back().is_static()) return shaped(call);
  const std::int64_t batch = integer(call, "batch_dims");
  if (batch < 0 || indices->back().size() > to_signed(data->size()) - batch) return bad_rank(call);
  dims shape(indices->begin(), indices->end() - 1);
  shape.insert(shape.end(), data->begin() + batch + indices->back().size(), data->end());
  return shaped(call, std::move(shape));
}

inline inferred infer_top_k(const op_call& call) {
  auto shape = call.type(0).shape;
  if (shape) {
    const auto axis = axis_in(integer(call, "axis"), shape->size());
    if (!axis) return bad_axis(call);
    (*shape)[*axis] = term_of(call, 1).extent;
  }
  return also(shaped(call, shape), element_type::int64, shape);
}

inline inferred infer_one_hot(const op_call& call) {
  auto shape = call.type(0).shape;
  if (shape) {
    const auto axis = axis_in(integer(call, "axis"), shape->size() + 1);
    if (!axis) return bad_axis(call);
    shape->insert(shape->begin() + to_signed(*axis), term_of(call, 1).extent);
  }
  return typed(call.type(2).element, std::move(shape));
}

/// For the ops that keep some slices along `axis`, or some elements if there is no axis.
inline inferred infer_selection(const op_call& call) {
  if (call["axis"].is_absent()) return shaped(call, dims(1));
  auto shape = call.type(0).shape;
  if (shape) {
    const auto axis = axis_in(integer(call, "axis"), shape->size());
    if (!axis) return bad_axis(call);
    (*shape)[*axis] = {};
  }
  return shaped(call, std::move(shape));
}

inline inferred infer_recurrent(const op_call& call) {
  const dim directions = text(call, "direction") == "bidirectional" ? 2 : 1;
  const dim hidden = integer(call, "hidden_size", extent_of(call, 2, 2).size());
  const dim first = extent_of(call, 0, 0);
  const dim second = extent_of(call, 0, 1);
  const bool batch_first = flag(call, "layout");
  const dims all = batch_first ? dims{first, second, directions, hidden} : dims{first, directions, second, hidden};
  const dims last = batch_first ? dims{first, directions, hidden} : dims{directions, second, hidden};
  const element_type element = call.type(0).element;
  return also(also(typed(element, all), element, last), element, last);
}

/// Before opset 29 the coefficients were fixed, and not at today's defaults.
inline bool upgrade_hamming_window(int opset, std::vector<named_attribute>& attributes) {
  if (opset < 29) attributes.insert(attributes.end(), {{"alpha", 25.0 / 46}, {"beta", 21.0 / 46}});
  return true;
}

inline inferred infer_random(const op_call& call) {
  const integers* const shape = call["shape"].as_ints();
  const element_type element = element_in(call, "dtype", call.type(0).element);
  return shape != nullptr ? typed(element, dims(shape->begin(), shape->end())) : typed(element, call.type(0).shape);
}

[[gnu::cold]] inline void define_indexing_ops(ir::op_set& ops) {
  ops.define(op_builder("GatherElements", 11).with("axis", 0).infer(2, [](const op_call& call) {
    return shaped(call, call.type(1).shape);
  }));
  ops.define(op_builder("GatherND", 11).with("batch_dims", 0).infer(2, infer_gather_nd));
  ops.define(op_builder("Scatter", 9).with("axis", 0).infer(3, like_input));
  ops.define(op_builder("ScatterElements", 11).with("axis", 0).with("reduction", "none").infer(3, like_input));
  ops.define(op_builder("ScatterND", 11).with("reduction", "none").infer(3, like_input));
  ops.define(op_builder("TensorScatter", 24).with("axis", -2).with("mode", "linear").infer(2, like_input));
  ops.define(op_builder("Trilu", 14).with("upper", 1).infer(1, like_input));
  ops.define(op_builder("EyeLike", 9).with({"dtype"}).with("k", 0).infer(1, infer_random));
  ops.define(op_builder("ReverseSequence", 10).with("batch_axis", 1).with("time_axis", 0).infer(2, like_input));
  ops.define(op_builder("TopK", 1)
                 .with("axis", -1)
                 .with("largest", 1)
                 .with("sorted", 1)
                 .promotes("k", 1, 10)
                 .infer(2, infer_top_k));
  ops.define(op_builder("OneHot", 9).with("axis", -1).infer(3, infer_one_hot));
  ops.define(op_builder("Compress", 9).with({"axis"}).infer(2, infer_selection));
  ops.define(op_builder("Unique", 11).with({"axis"}).with("sorted", 1).infer(1, [](const op_call& call) {
    inferred types = infer_selection(call);
    for (int i = 0; i < 3; ++i) types = also(std::move(types), element_type::int64, dims(1));
    return types;
  }));
  ops.define(op_builder("NonZero", 9).infer(1, [](const op_call& call) {
    const std::size_t rank = call.type(0).rank().value_or(0);  // runtimes differ on a scalar
    return typed(element_type::int64, dims{rank == 0 ? dim{} : dim{to_signed(rank)}, dim{}});
  }));
}

[[gnu::cold]] inline void define_layer_ops(ir::op_set& ops) {
  const auto recurrent = [](const char* name, int since) -> op_builder {
    op_builder made(name, since);
    made.with({"activations", "activation_alpha", "activation_beta", "clip", "hidden_size"});
    return made.with("direction", "forward").with("layout", 0).infer(3, infer_recurrent);
  };
  ops.define(recurrent("RNN", 1));
  ops.define(recurrent("GRU", 1).with("linear_before_reset", 0));
  ops.define(recurrent("LSTM", 1).with("input_forget", 0));
  ops.define(op_builder("RotaryEmbedding", 23)
                 .with({"num_heads"})
                 .with("interleaved", 0)
                 .with("rotary_embedding_dim", 0)
                 .infer(3, like_input));
  ops.define(op_builder("QuantizeLinear", 10)
                 .with("axis", 1)
                 .with("block_size", 0)
                 .with("output_dtype", 0)
                 .with("precision", 0)
                 .with("saturate", 1)
                 .infer(2, [](const op_call& call) {
                   const element_type usual = call.has(2) ? call.type(2).element : element_type::uint8;
                   return typed(element_in(call, "output_dtype", usual), call.type(0).shape);
                 }));
  ops.define(op_builder("DequantizeLinear", 10)
                 .with("axis", 1)
                 .with("block_size", 0)
                 .with("output_dtype", 0)
                 .infer(2, [](const op_call& call) {
                   return typed(element_in(call, "output_dtype", call.type(1).element), call.type(0).shape);
                 }));
  ops.define(op_builder("DynamicQuantizeLinear", 11).infer(1, [](const op_call& call) {
    return also(also(typed(element_type::uint8, call.type(0).shape), element_type::float32, dims{}),
                element_type::uint8, dims{});
  }));
  ops.define(op_builder("STFT", 17).with("onesided", 1).infer(2, [](const op_call& call) {
    return shaped(call, dims{extent_of(call, 0, 0), dim{}, dim{}, 2});
  }));
  const auto window = [](const char* name) -> op_builder {
    return op_builder(name, 17).with("output_datatype", 1).with("periodic", 1).infer(1, [](const op_call& call) {
      return typed(element_in(call, "output_datatype"), dims{term_of(call, 0).extent});
    });
  };
  ops.define(window("HannWindow"));
  ops.define(window("BlackmanWindow"));
  ops.define(window("HammingWindow").with("alpha", 0.54).with("beta", 0.46).upgrade(upgrade_hamming_window));
}

[[gnu::cold]] inline void define_effect_ops(ir::op_set& ops) {
  const auto random = [](const char* name, int since) -> op_builder {
    op_builder made(name, since);
    made.definition().has_side_effects = true;
    return made.with({"seed"}).infer(0, infer_random);
  };
  ops.define(random("RandomNormal", 1).with({"shape"}).with("dtype", 1).with("mean", 0.0).with("scale", 1.0));
  ops.define(random("RandomUniform", 1).with({"shape"}).with("dtype", 1).with("low", 0.0).with("high", 1.0));
  ops.define(random("RandomNormalLike", 1).with({"dtype"}).with("mean", 0.0).with("scale", 1.0));
  ops.define(random("RandomUniformLike", 1).with({"dtype"}).with("low", 0.0).with("high", 1.0));
  ops.define(random("Bernoulli", 15).with({"dtype"}));
  ops.define(random("Multinomial", 7).with("dtype", 6).with("sample_size", 1).infer(1, [](const op_call& call) {
    return typed(element_in(call, "dtype"), dims{extent_of(call, 0, 0), integer(call, "sample_size")});
  }));
  // The mask was not bool before opset 10.
  ir::op_definition dropout =
      op_builder("Dropout", 1).with({"seed"}).promotes("ratio", 1, 12).infer(1, [](const op_call& call) {
        return also(like_input(call), element_type::unknown, call.type(0).shape);
      });
  dropout.side_effects_input = 2;
  dropout.side_effects_rate = 1;
  ops.define(std::move(dropout));
  // `infer_types` finds the types of these three from their bodies.
  ops.define(op_builder("If", 1).with({}));
  ops.define(op_builder("Loop", 1).with({}));
  ops.define(op_builder("Scan", 8)
                 .with({"num_scan_inputs", "scan_input_axes", "scan_input_directions", "scan_output_axes",
                        "scan_output_directions"})
                 .upgrade([](int opset, std::vector<named_attribute>&) { return opset > 8; }));  // it had a batch dim
}

}  // namespace npufuse::detail::op_defs
