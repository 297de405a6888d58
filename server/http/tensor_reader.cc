#include "server/http/tensor_reader.h"

#include <cmath>

#include "core/base/status.h"
#include "core/formats/bytes.h"

namespace orrery {

bool HoldsIntegers(const google::protobuf::FieldDescriptor& field) {
  return field.name() == "cluster";
}

TensorReader::TensorReader(std::string place, bool integers, v1::Tensor& tensor)
    : place_(std::move(place)), tensor_(tensor) {
  if (integers) tensor.set_type(v1::Tensor::INT64);
}

std::string TensorReader::Place(size_t depth) const {
  std::string place = place_;
  for (size_t i = 0; i < depth; ++i) place += fmt::format("[{}]", index_[i]);
  return place;
}

absl::Status TensorReader::Refuse(const JsonToken& token,
                                  std::string_view wanted) const {
  return InvalidArgument("{} is {}, but must be {}", Place(index_.size()),
                         token.Describe(), wanted);
}

absl::Status TensorReader::Take(const JsonToken& token) {
  if (parts_) return TakeComplexPart(token);
  if (token.kind == JsonToken::kCloseList) return CloseList();
  if (token.kind != JsonToken::kOpenList) return TakeElement(token);
  if (!shape_.empty() && index_.size() == shape_.size()) {
    return Refuse(token, "a number like those before it: the array is ragged");
  }
  index_.push_back(0);
  return absl::OkStatus();
}

absl::Status TensorReader::TakeElement(const JsonToken& token) {
  if (index_.empty()) return Refuse(token, "a list");
  if (shape_.empty()) shape_.assign(index_.size(), -1);
  if (index_.size() != shape_.size()) {
    return Refuse(token, "a list like those before it: the array is ragged");
  }
  const bool number = token.kind == JsonToken::kNumber;
  if (tensor_.type() == v1::Tensor::INT64) {
    const std::optional<int64_t> value = token.As<int64_t>();
    if (!number || !value) return Refuse(token, "a whole number");
    tensor_.mutable_data()->append(AsBytes(&*value, 1));
    ++index_.back();
  } else if (token.kind == JsonToken::kOpenObject) {
    MakeComplex();
    parts_.emplace(std::array<std::optional<double>, 2>());
  } else if (token.kind == JsonToken::kNull) {
    saw_null_ = true;
    Append(NAN, NAN);
  } else {
    const std::optional<double> value = token.As<double>();
    if (!number || !value) return Refuse(token, "a number that float64 holds");
    Append(*value, 0);
  }
  return absl::OkStatus();
}

absl::Status TensorReader::TakeComplexPart(const JsonToken& token) {
  auto& parts = *parts_;
  if (token.kind == JsonToken::kKey) {
    part_ = token.text == "real" ? 0 : 1;
    if ((part_ == 0 || token.text == "imag") && !parts[part_]) {
      return absl::OkStatus();
    }
  } else if (token.kind == JsonToken::kNumber) {
    parts[part_] = token.As<double>();
    if (parts[part_]) return absl::OkStatus();
  } else if (token.kind == JsonToken::kCloseObject && parts[0] && parts[1]) {
    Append(*parts[0], *parts[1]);
    parts_.reset();
    return absl::OkStatus();
  }
  return InvalidArgument(
      R"({} must be a number, or a complex one as {{"real": 1, "imag": 2}})",
      Place(index_.size()));
}

absl::Status TensorReader::CloseList() {
  if (shape_.empty()) shape_.assign(index_.size(), -1);
  const size_t axis = index_.size() - 1;
  if (shape_[axis] >= 0 && shape_[axis] != index_.back()) {
    return InvalidArgument(
        "{} has length {}, but those before it have {}: the array is ragged",
        Place(axis), index_.back(), shape_[axis]);
  }
  shape_[axis] = index_.back();
  index_.pop_back();
  if (index_.empty()) {
    tensor_.mutable_shape()->Assign(shape_.begin(), shape_.end());
  } else {
    ++index_.back();
  }
  return absl::OkStatus();
}

void TensorReader::MakeComplex() {
  if (tensor_.type() == v1::Tensor::COMPLEX128) return;
  tensor_.set_type(v1::Tensor::COMPLEX128);
  std::string& data = *tensor_.mutable_data();
  const std::string reals = std::exchange(data, {});
  for (size_t at = 0; at < reals.size(); at += sizeof(double)) {
    data.append(reals, at, sizeof(double)).append(sizeof(double), '\0');
  }
}

void TensorReader::Append(double real, double imag) {
  const std::array<double, 2> parts = {real, imag};
  tensor_.mutable_data()->append(
      AsBytes(parts.data(), tensor_.type() == v1::Tensor::COMPLEX128 ? 2 : 1));
  ++index_.back();
}

}  // namespace orrery
