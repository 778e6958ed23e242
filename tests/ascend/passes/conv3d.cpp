#include "support/catch.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include "ascend/run_pass.hpp"
#include "support/graph_text.hpp"

namespace {

namespace nf = npufuse;
using nf::element_type;
using support::on;
using support::only;
using support::op_list;
using integers = std::vector<std::int64_t>;

struct port {
  integers shape;
  std::string format;
  std::string origin_format{};

  nf::tensor_type type(element_type element) const {
    return {element, nf::dims(shape.begin(), shape.end()), format, origin_format};
  }
};

/// One node of either op. `data` is the filter for the input op, and x for the filter op.
struct convolution {
  std::string op;
  port data;
  port dy;
  port y;
  std::vector<nf::named_attribute> attributes;
  element_type element = element_type::float16;
  bool constant_size = false;
  bool data_is_dy = false;
  nf::ascend::settings target = on("Ascend950");

  bool of_filter() const { return op.ends_with("Filter"); }
  void set(const char* name, nf::attribute value) { attributes.push_back({name, std::move(value)}); }

  nf::ir::graph graph() const {
    nf::ir::graph g(support::all_ops());
    const auto size = constant_size ? g.add_constant(nf::tensor::from_integers(element_type::int32, {5}, y.shape))
                                    : g.add_input("size", {element_type::int64, nf::dims{5}, "ND"});
    const auto first = g.add_input("data", data.type(element));
    const auto second = data_is_dy ? first : g.add_input("dy", dy.type(element));
    const auto made =
        of_filter() ? g.add(op, {first, size, second}, attributes) : g.add(op, {size, first, second}, attributes);
    g.set_type(made, y.type(element));
    g.add_output(made, "y");
    nf::compiled::infer_types(g);
    return g;
  }
  std::string run(nf::ir::graph& g) const { return support::run_pass(op + "ToV2FusionPass", g, target); }
};

convolution input_base() {
  return {"Conv3DBackpropInput",
          {{1, 4, 4, 512, 1037}, "DHWCN"},
          {{256, 1, 4, 4, 1037}, "NDHWC"},
          {{256, 1, 8, 8, 512}, "NDHWC"},
          {{"strides", integers{1, 2, 2, 2, 1}}, {"pads", integers(6, 0)}, {"_op_impl_mode_enum", 1}}};
}

convolution filter_base() {
  return {"Conv3DBackpropFilter",
          {{2, 32, 16, 16, 16}, "NCDHW"},
          {{2, 1, 8, 8, 64}, "NDHWC"},
          {{2, 1, 4, 4, 32}, "NDHWC"},
          {{"strides", integers(5, 1)}, {"pads", integers(6, 0)}, {"data_format", "NCDHW"}, {"_op_impl_mode_enum", 1}}};
}

using change = void (*)(convolution&);

void reshape(convolution& c, integers data, integers dy, integers y) {
  c.data.shape = std::move(data);
  c.dy.shape = std::move(dy);
  c.y.shape = std::move(y);
}

std::string text(const nf::tensor_type& type) {
  return nf::detail::list_text(*type.shape, [](nf::dim d) { return to_string(d); });
}

/// Runs the pass, and checks all that its forms have in common. Gives the reason for declining, or "plain", or the
/// shapes of the Transposes' results before the V2 node and of that node's own.
std::string form(const convolution& c) {
  const nf::ir::graph before = c.graph();
  nf::ir::graph g = before;
  if (const std::string outcome = c.run(g); outcome != "applied 1") return outcome;
  const auto old = only(before, c.op);
  const auto v2 = only(g, c.op + "V2");
  CHECK(g.type_of(g.outputs()[0]) == before.type_of(before.outputs()[0]));
  CHECK(g.name(g.outputs()[0]) == "y");
  CHECK(g.attribute_of(v2, "enable_hf32") == false);
  CHECK(g.attribute_of(v2, "_op_impl_mode_enum") == 1);
  const bool plain = op_list(g) == c.op + "V2";
  for (const std::string name : {"pads", "groups", "strides", "dilations", "data_format"}) {
    if (plain || c.of_filter() || name == "pads" || name == "groups")
      CHECK(g.attribute_of(v2, name) == before.attribute_of(old, name));
  }
  if (plain) {
    CHECK(std::ranges::equal(g.inputs(v2), before.inputs(old)));
    return "plain";
  }
  CHECK(op_list(g) == (c.of_filter() ? "Constant Conv3DBackpropFilterV2 Constant ge::Transpose"
                                     : "Constant Constant ge::Transpose Constant ge::Transpose "
                                       "Conv3DBackpropInputV2 Constant ge::Transpose"));
  CHECK(g.type_of(g.inputs(v2)[c.of_filter() ? 1 : 0]).element == element_type::int64);
  // Inference from the operands alone must give every shape that the pass declared.
  nf::ir::graph bare = g;
  std::string shapes;
  for (const auto n : g.nodes()) {
    if (g.op_name(n) != "Constant") bare.set_type({n.id}, {});
  }
  nf::compiled::infer_types(bare);
  for (const auto n : g.nodes()) {
    const nf::tensor_type& type = g.type_of({n.id});
    CHECK(bare.type_of({n.id}).shape == type.shape);
    if (g.op_name(n) == "Constant" || g.is_output({n.id})) continue;
    CHECK((type.format == "NCDHW" && type.element == c.element));
    shapes += text(type);
  }
  return shapes;
}

const std::string wrong_soc = "the SoC is Ascend950";

void as_i11(convolution& c) {
  reshape(c, {1, 4, 4, 512, 1549}, {256, 1, 8, 8, 1549}, c.y.shape);
  c.set("pads", integers{0, 0, 5, 5, 5, 5});
}

void as_f18(convolution& c) {
  reshape(c, {1, 64, 2, 8, 8}, {1, 64, 2, 8, 8}, {64, 1, 1, 1, 64});
  c.dy.format = "NCDHW";
}

}  // namespace

TEST_CASE("The form of the Conv3D input gradient") {
  const std::string i1 = "[1037,512,1,4,4][256,1037,1,4,4][256,512,1,8,8]";
  const struct {
    const char* scenario;
    change edit;
    std::string expected;
  } rows[] = {
      {"I1", [](convolution&) {}, i1},
      {"I2", [](convolution& c) { c.target = on("Ascend910_93"); }, wrong_soc},
      {"I3", [](convolution& c) { c.target = on("MC62CM12A"); }, wrong_soc},
      {"I4", [](convolution& c) { c.element = element_type::bfloat16; }, i1},
      {"I5", [](convolution& c) { c.element = element_type::float32; }, i1},
      {"I6", [](convolution& c) { reshape(c, {1, 5, 5, 128, 256}, {64, 1, 16, 16, 256}, {64, 1, 32, 32, 128}); },
       "[256,128,1,5,5][64,256,1,16,16][64,128,1,32,32]"},
      {"I7", [](convolution& c) { c.data = {{512, 1, 4, 4, 1037}, "NCDHW"}; }, "plain"},
      {"I8", [](convolution& c) { c.set("strides", integers(5, 1)); }, "plain"},
      {"I9", [](convolution& c) { c.set("groups", 2); }, "plain"},
      {"I10", [](convolution& c) { reshape(c, {1, 4, 4, 128, 256}, {128, 1, 8, 8, 256}, {128, 1, 16, 16, 128}); },
       "plain"},
      {"I11", as_i11, "plain"},
      {"I11, compatible", [](convolution& c) { as_i11(c), c.target.cann_compatible = true; },
       "[1549,512,1,4,4][256,1549,1,8,8][256,512,1,8,8]"},
      {"I12", [](convolution& c) { c.dy.shape[0] = c.y.shape[0] = -1; }, "plain"},
      {"I16", [](convolution& c) { c.set("data_format", "NCDHW"); }, "plain"},
      {"y in another layout", [](convolution& c) { c.y.format = "NCDHW"; }, "plain"},
      {"a changed layout", [](convolution& c) { c.dy.origin_format = "NCDHW"; }, "plain"},
      {"dilated", [](convolution& c) { c.set("dilations", integers{1, 1, 1, 2, 1}); }, "plain"},
      {"three strides", [](convolution& c) { c.set("strides", integers{2, 2, 2}); }, "plain"},
      {"no strides", [](convolution& c) { c.set("strides", {}); }, "strides and pads are given"},
      {"no pads", [](convolution& c) { c.set("pads", {}); }, "strides and pads are given"},
      {"a lost data_format", [](convolution& c) { c.set("data_format", nf::attribute::unknown()); },
       "dilations, groups, data_format and padding are known"},
      {"no SoC", [](convolution& c) { c.target = {}; }, wrong_soc},
  };
  for (const auto& row : rows) {
    CAPTURE(row.scenario);
    convolution c = input_base();
    row.edit(c);
    CHECK(form(c) == row.expected);
  }
  // Each row of the table is a convolution with stride 2, whose channels agree.
  for (const auto& [y, filter, dy] : nf::ascend::cann_transposed_shapes) {
    CHECK((y[0] == dy[0] && y[2] == 2 * dy[2] && y[3] == 2 * dy[3] && y[4] == filter[3] && dy[4] == filter[4]));
    convolution c = input_base();
    reshape(c, {filter.begin(), filter.end()}, {dy.begin(), dy.end()}, {y.begin(), y.end()});
    CHECK(form(c).starts_with('['));
  }
}

TEST_CASE("The form of the Conv3D filter gradient") {
  const std::string f1 = "[2,32,1,4,4]";
  const struct {
    const char* scenario;
    change edit;
    std::string by_cores;
    std::string fixed = by_cores;
  } rows[] = {
      {"F1", [](convolution&) {}, f1},
      {"F2", [](convolution& c) { c.target = on("Ascend910_93"); }, wrong_soc},
      {"F3", [](convolution& c) { c.target = on("MC62CM12A"); }, wrong_soc},
      {"F4", [](convolution& c) { c.element = element_type::bfloat16; }, f1},
      {"F5", [](convolution& c) { c.element = element_type::float32; }, f1},
      {"F6", [](convolution& c) { reshape(c, {1, 16, 8, 8, 8}, {1, 1, 4, 4, 32}, {1, 1, 2, 2, 16}); }, "[1,16,1,2,2]"},
      {"F7", [](convolution& c) { c.y = {{2, 32, 1, 4, 4}, "NCDHW"}; }, "plain"},
      {"F8", [](convolution& c) { c.y = {{1, 4, 4, 32, 2}, "DHWCN"}; }, f1},
      {"F9", [](convolution& c) { reshape(c, {2, 256, 32, 32, 32}, {2, 1, 16, 16, 512}, {2, 1, 8, 8, 256}); },
       "[2,256,1,8,8]", "plain"},
      {"F10", [](convolution& c) { reshape(c, {2, 256, 16, 16, 16}, {128, 1, 4, 4, 256}, {128, 1, 4, 4, 256}); },
       "plain"},
      {"F11", [](convolution& c) { reshape(c, {2, 32, 1, 16, 16}, {2, 1, 4, 4, 32}, c.y.shape); }, f1},
      {"F12", [](convolution& c) { reshape(c, {256, 256, 1, 16, 16}, {256, 1, 4, 4, 256}, {256, 1, 4, 4, 256}); },
       "plain"},
      {"F13", [](convolution& c) { c.data = {{2, 16, 16, 16, 32}, "NDHWC"}; }, f1},
      {"F14", [](convolution& c) { c.data = {{16, 16, 16, 32, 2}, "DHWCN"}; }, f1},
      {"F15", [](convolution& c) { reshape(c, {128, 32, 32, 16, 16}, {128, 1, 4, 4, 32}, {128, 1, 4, 4, 32}); },
       "[128,32,1,4,4]", "plain"},
      {"F16", [](convolution& c) { reshape(c, {128, 128, 1, 16, 16}, {128, 1, 4, 4, 128}, {128, 1, 4, 4, 128}); },
       "[128,128,1,4,4]", "plain"},
      {"F17", [](convolution& c) { c.target.soc->ai_cores = 0; }, "plain", f1},
      {"F18", as_f18, "[64,64,1,1,1]"},
      {"F18, compatible", [](convolution& c) { as_f18(c), c.target.cann_compatible = true; }, "plain"},
      {"F19", [](convolution& c) { c.y.format = "ND"; }, "plain"},
      {"F20", [](convolution& c) { c.data.shape[0] = -1; }, "plain"},
      {"F21", [](convolution& c) { as_f18(c), c.data_is_dy = true; }, "[64,64,1,1,1]"},
      {"just under the fixed limit",
       [](convolution& c) { reshape(c, {1, 127, 3, 4, 4}, c.dy.shape, {43, 1, 1, 1, 127}); }, "[43,127,1,1,1]"},
      {"just over the limit for depth 1",
       [](convolution& c) { reshape(c, {1, 113, 1, 4, 4}, c.dy.shape, {145, 1, 1, 1, 113}); }, "plain"},
      {"just over the limit by cores",
       [](convolution& c) { reshape(c, {1, 1, 3, 4, 4}, c.dy.shape, {43691, 1, 1, 1, 1}); }, "plain"},
      {"work that overflows", [](convolution& c) { c.y.shape = {1LL << 30, 1, 1, 1, 1LL << 30}; }, "plain"},
      {"a changed layout", [](convolution& c) { c.y.origin_format = "DHWCN"; }, "plain"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.scenario);
    convolution c = filter_base();
    row.edit(c);
    CHECK(form(c) == row.fixed);
    c.target.filter_rule = nf::ascend::conv_filter_rule::cores;
    CHECK(form(c) == row.by_cores);
  }
}

TEST_CASE("The attributes of the V2 ops") {
  const auto rewritten = [](const convolution& c, const char* name) {
    nf::ir::graph g = c.graph();
    REQUIRE(c.run(g) == "applied 1");
    return to_string(g.attribute_of(only(g, c.op + "V2"), name));
  };
  convolution i13 = input_base();
  CHECK(rewritten(i13, "strides") == "[1,1,2,2,2]");
  CHECK(rewritten(i13, "data_format") == "\"NCDHW\"");
  i13.set("strides", integers{1, 3, 2, 2, 1});
  i13.set("dilations", integers{1, 4, 1, 1, 1});
  CHECK(rewritten(i13, "strides") == "[1,1,3,2,2]");
  CHECK(rewritten(i13, "dilations") == "[1,1,4,1,1]");

  for (convolution c : {input_base(), filter_base()}) {  // I14 and I15
    const auto hf32 = [&] { return rewritten(c, "enable_hf32") + ' ' + rewritten(c, "_op_impl_mode_enum"); };
    c.set("_op_impl_mode_enum", 0x40);
    CHECK(hf32() == "0 1");
    c.element = element_type::float32;
    CHECK(hf32() == "1 64");
    c.set("_op_impl_mode_enum", {});
    CHECK(hf32() == "0 1");
    CHECK(rewritten(c, "padding") == "absent");
    c.set("padding", "SAME");
    CHECK(rewritten(c, "padding") == "\"SAME\"");
  }
  convolution depthwise = filter_base();
  CHECK(rewritten(depthwise, "from_depthwise") == "0");
  depthwise.set("from_depthwise", true);
  CHECK(rewritten(depthwise, "from_depthwise") == "1");
}

TEST_CASE("A Conv3D size constant is dropped if unread, and never changed") {
  for (convolution c : {input_base(), filter_base()}) {
    c.constant_size = true;
    for (const bool shared : {false, true}) {
      nf::ir::graph g = c.graph();
      const auto size = only(g, "Constant");
      if (shared) g.add_output({size.id});
      REQUIRE(c.run(g) == "applied 1");
      CHECK(g.is_erased(size) == !shared);
      if (shared) CHECK(g.constant_of({size.id})->integers() == c.y.shape);
      CHECK(g.type_of(g.inputs(only(g, c.op + "V2"))[c.of_filter() ? 1 : 0]).element == element_type::int32);
    }
  }
}

TEST_CASE("The transposed Conv3D forms give the same numbers") {
  const auto check = [](convolution c) {
    c.element = element_type::float32;
    c.constant_size = true;
    nf::ir::graph g = c.graph();
    REQUIRE(c.run(g) == "applied 1");
    CHECK(op_list(g).ends_with("ge::Transpose"));
    support::check_same_results(c.graph(), g);
  };
  const nf::ascend::conv_shapes small[] = {{{2, 1, 8, 6, 3}, {1, 4, 4, 3, 5}, {2, 1, 4, 3, 5}},
                                           {{2, 7, 8, 6, 3}, {2, 5, 5, 3, 4}, {2, 2, 4, 3, 4}}};
  convolution input = input_base();
  input.target.transposed_shapes = small;
  CHECK(form(input) == "plain");
  reshape(input, {1, 4, 4, 3, 5}, {2, 1, 4, 3, 5}, {2, 1, 8, 6, 3});
  input.set("pads", integers{0, 0, 1, 1, 1, 1});
  check(input);
  reshape(input, {2, 5, 5, 3, 4}, {2, 2, 4, 3, 4}, {2, 7, 8, 6, 3});
  input.set("pads", integers{0, 0, 1, 2, 1, 2});
  input.set("strides", integers{1, 3, 2, 2, 1});
  input.set("dilations", integers{1, 2, 1, 1, 1});
  check(input);

  for (const port& y : {port{{6, 2, 3, 1, 4}, "NDHWC"}, port{{2, 3, 1, 4, 6}, "DHWCN"}}) {
    convolution filter = filter_base();
    filter.y = y;
    filter.data = {{2, 4, 3, 5, 7}, "NCDHW"};
    filter.dy = {{2, 6, 2, 3, 7}, "NCDHW"};
    check(filter);
    filter.data = {{2, 3, 5, 7, 8}, "NDHWC"};
    filter.dy = {{2, 2, 3, 4, 6}, "NDHWC"};
    filter.set("data_format", "NDHWC");
    filter.set("strides", integers{1, 1, 1, 2, 1});
    filter.set("groups", 2);
    check(filter);
  }
}
