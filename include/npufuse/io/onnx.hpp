// Binary ONNX models as documents. Needs protobuf and ONNX's message classes; see docs/onnx.md.
//
//   const auto model = io::read_onnx(bytes, ops, "model.onnx");
//   if (model) return (*model)->save("copy.onnx");
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/io/detail/onnx/declared_shapes.hpp>
#include <npufuse/io/detail/onnx/encoding.hpp>
#include <npufuse/io/detail/onnx/interface.hpp>
#include <npufuse/io/detail/onnx/reader.hpp>
#include <npufuse/io/detail/onnx/writer.hpp>
#include <npufuse/io/document.hpp>

namespace npufuse::detail::onnx_io {

/// Gives each external tensor of a draft a place that the saved model can reach.
class data_relocation final : public message_walk {
 public:
  data_relocation(const data_files& from, data_writer& to) : from_(from), to_(to) {}

  result<> outcome;

 private:
  void on_tensor(const TensorProto& stored, const NodeProto*) override {
    if (!outcome || !is_external(stored)) return;
    const auto range = from_.find(stored, raw_size(stored));
    // The writer never borrows an external tensor, so this one is the draft's own.
    outcome = range ? to_.keep(const_cast<TensorProto&>(stored), *range) : range.error();
  }

  const data_files& from_;
  data_writer& to_;
};

class onnx_document final : public io::document {
 public:
  explicit onnx_document(std::shared_ptr<const ir::op_set> ops) : document(std::move(ops)) {}

  result<> read(std::string_view bytes, const std::string& path) {
    const auto model = parse_model(bytes, source_.store->arena);
    if (!model) return model.error();
    main_ = (*model)->mutable_graph();
    if (auto done = read_model(**model, path, source_, graph()); !done) return done;
    if (source_.opset != 0 && !is_known_opset(source_.opset)) {
      warn("opset " + std::to_string(source_.opset) + " is " + (source_.opset < oldest_onnx_opset ? "older" : "newer") +
           " than those known (" + std::to_string(oldest_onnx_opset) + " to " + std::to_string(newest_onnx_opset) +
           "), so the nodes are passed through unchanged");
    }
    source_.as_read.emplace(graph());
    if (const auto stale = shape_audit(graph()).run()) {
      source_.is_stale = true;
      warn(*stale + ", so only the inputs' declared shapes are used");
    }
    return {};
  }

  std::string_view format_name() const override { return "ONNX"; }

  std::size_t node_count() const override {
    model_draft draft(source_, true);
    return write_model(graph(), draft) ? draft.node_count : 0;
  }

  io::op_counts count_ops() const override {
    model_draft draft(source_, true);
    return write_model(graph(), draft) ? std::move(draft.ops) : io::op_counts{};
  }

  result<> set_target(const io::target& reader) override {
    source_.target = reader;
    graph().set_target(facts_of({graph().ops(), source_.store, source_.opset, reader}));
    return {};
  }

  result<> fix_input_shapes(std::span<const io::input_shape> shapes) override {
    fixed_dims fixed(graph());
    for (const io::input_shape& one : shapes) {
      if (auto added = fixed.add(one); !added) return added;
    }
    if (auto valid = fixed.check(); !valid) return valid;
    fixed.apply(graph());
    if (shape_audit(graph()).run()) source_.is_stale = true;
    ir::infer_types(graph());
    source_.has_fixed_inputs = true;
    return {};
  }

  result<> keep_outputs(std::span<const std::string> names) override {
    return choose_outputs(names, source_, *main_, graph());
  }

  bool keeps_data_in(const std::string& path) const override { return source_.store->files.holds(path); }

  /// External tensors keep their locations.
  result<std::string> serialize() const override {
    model_draft draft(source_, false);
    if (const auto done = write_model(graph(), draft); !done) return done.error();
    return encode(draft.model);
  }

  result<> save(const std::string& path) const override {
    if (keeps_data_in(path)) return file_error(path, "cannot be written: it holds the model's external data");
    model_draft draft(source_, false);
    if (const auto done = write_model(graph(), draft); !done) return file_error(path, done.error().message);
    held_signals signals;
    output_file file(signals);
    if (auto opened = file.open(path); !opened) return opened;
    data_writer data(path, signals);
    if (!file.is_stream() && (!source_.store->files.empty() || draft.model.ByteSizeLong() > max_file_size)) {
      if (auto done = place_data(draft, data); !done) return done;
    }
    if (const auto fits = check_size(draft.model); !fits) return file_error(path, fits.error().message);
    if (auto done = encode_into(file, draft.model); !done) return done;
    // The model comes last, so that it never names data that is not there.
    if (auto done = file.finish(); !done) return done;
    if (auto done = data.commit(); !done) return done;
    return file.commit();
  }

 private:
  /// ONNX's own default. It keeps shapes and axes in the model, where shape inference needs them.
  static constexpr std::size_t least_external_size = 1024;

  result<> place_data(model_draft& draft, data_writer& data) const {
    data_relocation relocation(source_.store->files, data);
    relocation.walk(draft.model);
    if (!relocation.outcome) return relocation.outcome;
    for (TensorProto* const stored : draft.new_initializers) {
      if (is_external(*stored) || stored->raw_data().size() < least_external_size) continue;
      if (auto done = data.take(*stored); !done) return done;
    }
    return data.finish();
  }

  model_source source_;
  GraphProto* main_ = nullptr;
};

}  // namespace npufuse::detail::onnx_io

namespace npufuse::io {

/// `path` is where the bytes came from, and is needed only to find external data. Errors do not name it.
inline loaded read_onnx(std::string_view bytes, std::shared_ptr<const ir::op_set> ops, const std::string& path = {}) {
  auto model = std::make_unique<detail::onnx_io::onnx_document>(std::move(ops));
  if (const auto done = model->read(bytes, path); !done) return done.error();
  return model;
}

}  // namespace npufuse::io
