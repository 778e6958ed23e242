// The double's strings, shapes, descriptors and tensors.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "state.hpp"

namespace ge {

AscendString::AscendString(const char_t* const name)
    : name_(name != nullptr ? std::make_shared<std::string>(name) : nullptr) {}
const char_t* AscendString::GetString() const { return name_ ? name_->c_str() : ""; }

AttrValue::AttrValue() : impl(std::make_shared<AttrValueImpl>()) {}

Shape::Shape(const std::vector<int64_t>& dims) : impl_(std::make_shared<ShapeImpl>(ShapeImpl{dims})) {}
std::vector<int64_t> Shape::GetDims() const { return impl_->dims; }
size_t Shape::GetDimNum() const { return std::ranges::count(impl_->dims, -2) != 0 ? 0 : impl_->dims.size(); }

TensorDesc::TensorDesc() : impl(std::make_shared<TensorDescImpl>()) {}
TensorDesc::TensorDesc(const TensorDesc& desc) : impl(std::make_shared<TensorDescImpl>(*desc.impl)) {}
TensorDesc& TensorDesc::operator=(const TensorDesc& desc) {
  if (this != &desc) impl = std::make_shared<TensorDescImpl>(*desc.impl);
  return *this;
}
// NOLINTBEGIN(performance-noexcept-move-constructor): as GE declares them
TensorDesc::TensorDesc(TensorDesc&& desc) : impl(std::move(desc.impl)) {}
TensorDesc& TensorDesc::operator=(TensorDesc&& desc) {
  impl = std::move(desc.impl);
  return *this;
}
// NOLINTEND(performance-noexcept-move-constructor)

DataType TensorDesc::GetDataType() const { return impl->dtype; }
void TensorDesc::SetDataType(DataType dt) { impl->dtype = dt; }
Shape TensorDesc::GetShape() const { return Shape(impl->shape); }
void TensorDesc::SetShape(const Shape& shape) { impl->shape = shape.GetDims(); }
Format TensorDesc::GetFormat() const { return impl->format; }
void TensorDesc::SetFormat(Format format) { impl->format = format; }
Shape TensorDesc::GetOriginShape() const { return Shape(impl->origin_shape.value_or(std::vector<int64_t>{})); }
void TensorDesc::SetOriginShape(const Shape& origin_shape) { impl->origin_shape = origin_shape.GetDims(); }
Format TensorDesc::GetOriginFormat() const { return impl->origin_format; }
void TensorDesc::SetOriginFormat(Format origin_format) { impl->origin_format = origin_format; }

Tensor::Tensor() : impl(std::make_shared<TensorImpl>()) {}
Tensor::Tensor(const TensorDesc& tensor_desc, const std::vector<uint8_t>& data) : Tensor() {
  impl->type = TensorAdapter::contents(tensor_desc);
  impl->bytes = data;
}
TensorDesc Tensor::GetTensorDesc() const {
  TensorDesc made;
  TensorAdapter::contents(made) = impl->type;
  return made;
}
const uint8_t* Tensor::GetData() const { return impl->bytes.data(); }
size_t Tensor::GetSize() const { return impl->bytes.size(); }

}  // namespace ge
