// Conv3D, SoftmaxGradExt and transpose.
#include "support/catch.hpp"

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/kernels/conv3d.hpp>
#include <npufuse/kernels/softmax_grad.hpp>
#include <npufuse/kernels/transpose.hpp>

#include "kernels/support.hpp"

namespace k = npufuse::kernels;
using namespace kernel_tests;
using npufuse::bfloat16;
using npufuse::float16;
using floats = std::vector<float>;

namespace {

template <class T>
void check_conv_gradients(const nlohmann::json& golden, const k::conv3d_arguments& a) {
  const auto data = [&](const char* key) { return converted<T>(golden[key]["data"].get<floats>()); };
  std::vector<T> grad_x = data("x");
  std::vector<T> grad_filter = data("filter");
  floats wide_grad_filter(grad_filter.size());
  REQUIRE(failure(k::conv3d_backprop_input<T>(data("filter"), data("out_backprop"), grad_x, a)).empty());
  REQUIRE(k::conv3d_backprop_filter<T>(data("x"), data("out_backprop"), grad_filter, a));
  REQUIRE(k::conv3d_backprop_filter<T, float>(data("x"), data("out_backprop"), wide_grad_filter, a));
  CHECK(converted<float>(grad_x) == converted<float>(data("grad_x")));
  CHECK(converted<float>(grad_filter) == converted<float>(data("grad_filter")));
  CHECK(wide_grad_filter == golden["grad_filter"]["data"].get<floats>());
}

}  // namespace

TEST_CASE("the Conv3D gradients give the golden values, and the forward op is their transpose", "[conv3d]") {
  const auto cases = golden_cases("conv3d_backprop.json");
  REQUIRE(cases.size() == 14);
  std::mt19937 random(7);
  for (const auto& golden : cases) {
    INFO(golden["name"].get<std::string>());
    const auto shape = [&](const char* key) { return golden[key]["shape"].get<integers>(); };
    const auto data = [&](const char* key) { return golden[key]["data"].get<floats>(); };
    const k::conv3d_arguments a{shape("x"),
                                shape("filter"),
                                shape("out_backprop"),
                                golden["strides"].get<integers>(),
                                golden["pads"].get<integers>(),
                                golden["dilations"].get<integers>(),
                                golden["groups"].get<std::int64_t>(),
                                golden["data_format"].get<std::string>(),
                                golden["filter_format"].get<std::string>()};
    check_conv_gradients<float>(golden, a);
    check_conv_gradients<float16>(golden, a);
    check_conv_gradients<bfloat16>(golden, a);

    const floats x = whole_numbers(std::ssize(data("x")), random);
    const floats filter = whole_numbers(std::ssize(data("filter")), random);
    floats y = data("out_backprop");
    REQUIRE(k::conv3d<float>(x, data("filter"), y, a));
    CHECK(dot(y, data("out_backprop")) == dot(x, data("grad_x")));
    REQUIRE(k::conv3d<float>(data("x"), filter, y, a));
    CHECK(dot(y, data("out_backprop")) == dot(filter, data("grad_filter")));
  }
}

TEST_CASE("bad Conv3D arguments are named, and nothing is written", "[conv3d]") {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  using arguments = k::conv3d_arguments;
  const std::pair<void (*)(arguments&), const char*> cases[] = {
      {[](arguments& a) { a.x_shape.pop_back(); }, "x_shape needs 5"},
      {[](arguments& a) { a.filter_shape[0] = 0; }, "filter_shape needs 5 values of at least 1"},
      {[](arguments& a) { a.x_shape[0] = most; }, "x_shape has the shape"},
      {[](arguments& a) { a.data_format = "DHWCN"; }, "data_format"},
      {[](arguments& a) { a.filter_format = "ND"; }, "filter_format"},
      {[](arguments& a) { a.strides = {}; }, "strides needs 5"},
      {[](arguments& a) { a.strides[2] = 0; }, "strides needs 5 values of at least 1"},
      {[](arguments& a) { a.strides[4] = 2; }, "strides must be 1 for N and C"},
      {[](arguments& a) { a.dilations[0] = 2; }, "dilations must be 1 for N and C"},
      {[](arguments& a) { a.dilations[3] = most; }, "filter_shape, once dilated, is larger than the padded x along W"},
      {[](arguments& a) { a.pads[5] = -1; }, "pads needs 6 values of at least 0"},
      {[](arguments& a) { a.pads[0] = most; }, "pads ["},
      {[](arguments& a) { a.groups = 0; }, "groups must be positive"},
      {[](arguments& a) { a.groups = 2; }, "groups is 2"},
      {[](arguments& a) { a.filter_shape[3] = 1; }, "filter_shape has 1 input channels"},
      {[](arguments& a) { a.y_shape[0] = 2; }, "y_shape"},
      {[](arguments& a) { a.y_shape[3] = 3; }, "y_shape"},
      {[](arguments& a) { a.y_shape[3] = a.x_shape[3]++; }, "out_backprop has 2 elements"},
  };
  floats kept(6, 5);
  for (const auto& [spoil, start] : cases) {
    INFO(start);
    arguments a{.x_shape = {1, 1, 1, 3, 2}, .filter_shape = {1, 1, 2, 2, 1}, .y_shape = {1, 1, 1, 2, 1}};
    REQUIRE(*k::conv3d_output_shape(a) == a.y_shape);
    spoil(a);
    CHECK(failure(k::conv3d_backprop_input<float>(floats(4), floats(2), kept, a)).starts_with(start));
  }
  CHECK(kept == floats(6, 5));
}

TEST_CASE("SoftmaxGradExt sums along any axis", "[softmax]") {
  const floats grad{1, 2, 3, 4};
  const floats x1{0.5F, 0.5F, 0.25F, 0.75F};
  floats y(4);
  REQUIRE(k::softmax_grad_ext<float>(grad, x1, floats{1}, y, {{2, 2}, -1}));
  CHECK(y == floats{-0.25F, 0.25F, -0.1875F, 0.1875F});
  REQUIRE(k::softmax_grad_ext<float>(grad, x1, floats{1, 2, 4, 8}, y, {{1, 2, 2}, 1}));
  CHECK(y == floats{-0.125F, -2, 1.75F, 0});
  CHECK(k::softmax_grad_ext<float>({}, {}, {}, {}, {{2, 0}, 1}));
  CHECK(failure(k::softmax_grad_ext<float>(grad, x1, x1, y, {{2, 2}, 2})).starts_with("axis 2"));
  CHECK(failure(k::softmax_grad_ext<float>(grad, x1, x1, y, {{2, 2}, -3})).starts_with("axis -3"));
  CHECK(failure(k::softmax_grad_ext<float>(grad, x1, floats(2), y, {{2, 2}, 1})).starts_with("x2 has 2"));

  // The sum, 120000, does not fit a float16.
  std::vector<float16> halves(2);
  REQUIRE(k::softmax_grad_ext<float16>(converted<float16>(floats{60000, 60000}), converted<float16>(floats{1, 1}),
                                       converted<float16>(floats{0.5F}), halves, {{2}, 0}));
  CHECK(converted<float>(halves) == floats{-30000, -30000});
}

TEST_CASE("a double is rounded to 16 bits once, not twice", "[elements]") {
  const auto half = [](double number) -> float { return float16{number}; };
  for (const float sign : {1.0F, -1.0F}) {
    CHECK(half(sign * 2049.0) == sign * 2048);
    CHECK(half(sign * 2049.00000001) == sign * 2050);
    CHECK(half(sign * 2050.99999999) == sign * 2050);
    CHECK(half(sign * 1e300) == sign * std::numeric_limits<float>::infinity());
    CHECK(half(sign * 1e-300) == 0);
  }
  CHECK(std::isnan(half(std::nan(""))));
}

TEST_CASE("transpose moves each axis where perm says", "[transpose]") {
  const integers x{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  integers y(12);
  REQUIRE(k::transpose<std::int64_t>(x, y, {{2, 2, 3}, {2, 0, 1}}));
  CHECK(y == integers{0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11});
  CHECK(*k::transposed_shape({{1, 4, 4, 512, 1037}, {4, 3, 0, 1, 2}}) == integers{1037, 512, 1, 4, 4});
  integers scalar{0};
  REQUIRE(k::transpose<std::int64_t>(integers{7}, scalar, {}));
  CHECK(scalar[0] == 7);
  CHECK(k::transpose<std::int64_t>({}, {}, {{0, 3}, {1, 0}}));
  for (const integers& perm : {integers{0}, integers{0, 0}, integers{0, 2}, integers{-1, 0}, integers{0, 1, 2}}) {
    CHECK(failure(k::transpose<std::int64_t>(x, y, {{3, 4}, perm})).starts_with("perm"));
  }
  CHECK(failure(k::transpose<std::int64_t>(x, y, {{3, 5}, {1, 0}})).starts_with("x has 12"));
  CHECK(failure(k::transpose<std::int64_t>(y, y, {{3, 4}, {1, 0}})) == "y overlaps x");
}
