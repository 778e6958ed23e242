// Text that a pattern or rule holds, such as a guard's label. It lasts as long as its holder, wherever it came from.
#pragma once

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <utility>

namespace npufuse::detail {

/// In a constant expression it refers to the text, which the compiler has then shown to be static. At run time it
/// copies the text, which may be a temporary.
class label {
 public:
  constexpr explicit label(std::string_view text) : text_(text) {
    if (!std::is_constant_evaluated()) copy();
  }
  constexpr label(const label& other) : text_(other.text_) {
    if (other.owned_) copy();
  }
  constexpr label& operator=(label other) {
    std::swap(text_, other.text_);
    std::swap(owned_, other.owned_);
    return *this;
  }
  constexpr ~label() {
    if (owned_) release();
  }

  constexpr std::string_view view() const { return text_; }

 private:
  [[gnu::noinline]] void copy() {
    char* const own = new char[text_.size()];
    std::copy(text_.begin(), text_.end(), own);
    text_ = {own, text_.size()};
    owned_ = true;
  }
  [[gnu::noinline]] void release() { delete[] text_.data(); }

  std::string_view text_;
  bool owned_ = false;
};

}  // namespace npufuse::detail
