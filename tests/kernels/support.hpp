// Golden files, seeded data and comparisons for the kernels' tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <npufuse/core/result.hpp>

namespace kernel_tests {

using integers = std::vector<std::int64_t>;

inline nlohmann::json golden_cases(const std::string& name) {
  return nlohmann::json::parse(std::ifstream(NPUFUSE_TEST_DATA "/golden/" + name)).at("cases");
}

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values) {
  return {values.begin(), values.end()};
}

/// Small whole numbers, whose sums and products are exact.
inline std::vector<float> whole_numbers(std::int64_t count, std::mt19937& random) {
  std::vector<float> values(static_cast<std::size_t>(count));
  for (float& value : values) value = static_cast<float>(random() % 19) - 9;
  return values;
}

inline double dot(const std::vector<float>& a, const std::vector<float>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += double{a[i]} * b.at(i);
  return sum;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

/// Empty on success.
template <class T>
std::string failure(const npufuse::result<T>& outcome) {
  return outcome ? "" : outcome.error().message;
}

}  // namespace kernel_tests
