#include "server/http/json_result.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "google/protobuf/descriptor.h"

namespace orrery {
namespace {

constexpr size_t kTextPieceBytes = 256 << 10;

template <typename Number>
void AppendNumber(Number value, std::string& text) {
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  text.append(digits.data(), end);
  // A float stays one for readers that go by the spelling.
  if (std::is_floating_point_v<Number> &&
      std::none_of(digits.data(), end,
                   [](char c) { return c == '.' || c == 'e'; })) {
    text += ".0";
  }
}

// Writes one array as nested lists, a piece at a time.
class ArrayText {
 public:
  ArrayText(const std::string& name, v1::Tensor::Type type,
            std::vector<int64_t> shape, Bytes values)
      : opening_(Dump(name) + ":"),
        type_(type),
        shape_(std::move(shape)),
        index_(shape_.size()),
        values_(std::move(values)) {
    opening_ += values_.view.empty() ? "[]" : std::string(shape_.size(), '[');
  }

  // Adds to `text` until that is a piece long. Returns whether it has ended.
  bool Write(std::string& text) {
    text += std::exchange(opening_, {});
    while (!values_.view.empty() && text.size() < kTextPieceBytes) {
      WriteElement(text);
      size_t ended = 0;
      for (size_t axis = shape_.size();
           axis-- > 0 && ++index_[axis] == shape_[axis]; ++ended) {
        index_[axis] = 0;
      }
      if (ended > 0) text.append(ended, ']');
      if (values_.view.empty()) break;
      text += ',';
      if (ended > 0) text.append(ended, '[');
    }
    return values_.view.empty();
  }

 private:
  template <typename T>
  T Next() {
    T value;
    std::memcpy(&value, values_.view.data(), sizeof(T));
    values_.view.remove_prefix(sizeof(T));
    return value;
  }

  void WriteElement(std::string& text) {
    if (type_ == v1::Tensor::INT64) return AppendNumber(Next<int64_t>(), text);
    if (type_ == v1::Tensor::UINT8) return AppendNumber(Next<uint8_t>(), text);
    const bool complex = type_ == v1::Tensor::COMPLEX128;
    const auto real = Next<double>();
    const double imag = complex ? Next<double>() : 0;
    if (!std::isfinite(real) || !std::isfinite(imag)) {
      text += "null";
    } else if (complex) {
      AppendNumber(real, text += R"({"real":)");
      AppendNumber(imag, text += R"(,"imag":)");
      text += '}';
    } else {
      AppendNumber(real, text);
    }
  }

  std::string opening_;
  v1::Tensor::Type type_;
  std::vector<int64_t> shape_;
  std::vector<int64_t> index_;
  Bytes values_;  // Those that are left.
};

// Adds the next piece of the object's text, which ends with its last array.
void WriteArrays(std::deque<ArrayText>& arrays, std::string& text) {
  while (!arrays.empty() && arrays.front().Write(text)) {
    arrays.pop_front();
    text += arrays.empty() ? "}\n" : ",";
  }
}

// The stream has an ensemble's members one after the other on one axis.
void SplitMembers(const Json& summary, std::vector<int64_t>& shape) {
  const int64_t members = summary.value("members", int64_t{0});
  if (members < 1 || shape.empty() || shape[0] % members != 0) return;
  shape[0] /= members;
  shape.insert(shape.begin(), members);
}

}  // namespace

absl::Status JsonResult::Add(const google::protobuf::Message& message) {
  const google::protobuf::Message* content = &message;
  if (const auto* choice =
          message.GetDescriptor()->FindOneofByName("content")) {
    const auto& reflection = *message.GetReflection();
    content = &reflection.GetMessage(
        message, reflection.GetOneofFieldDescriptor(message, choice));
  }
  if (const auto* part = dynamic_cast<const v1::TensorPart*>(content)) {
    return AddPart(*part);
  }
  fields_ = ToJson(*content);
  return absl::OkStatus();
}

absl::Status JsonResult::AddPart(const v1::TensorPart& part) {
  const v1::Tensor& block = part.tensor();
  bytes_ += std::ssize(block.data());
  if (bytes_ > max_bytes_) {
    return InvalidArgument(
        "the result is larger than the limit of {} bytes of values in a REST "
        "reply (--max-result-bytes). Ask for less, or use gRPC",
        max_bytes_);
  }
  if (!part.name().empty()) {
    current_ = &arrays_[part.name()];
    const int64_t rows = current_->shape.empty() ? 0 : current_->shape[0];
    if (rows == 0) {
      current_->type = block.type();
      current_->shape.assign(block.shape().begin(), block.shape().end());
    } else {
      current_->shape[0] += block.shape(0);
    }
  }
  return current_->values.Append(block.data());
}

absl::StatusOr<HttpResponse> JsonResult::Finish() && {
  if (arrays_.empty()) return JsonResponse(fields_);
  const auto arrays = std::make_shared<std::deque<ArrayText>>();
  for (auto& [name, array] : arrays_) {
    if (name == "states") SplitMembers(fields_, array.shape);
    fields_.erase(name);
    ASSIGN_OR_RETURN(Bytes values, std::move(array.values).Finish());
    arrays->emplace_back(name, array.type, std::move(array.shape),
                         std::move(values));
  }
  HttpResponse response = {"application/json", Dump(fields_)};
  response.body.pop_back();
  if (!fields_.empty()) response.body += ',';
  WriteArrays(*arrays, response.body);
  if (arrays->empty()) return response;
  response.more = [arrays] {
    std::string text;
    WriteArrays(*arrays, text);
    return text;
  };
  return response;
}

}  // namespace orrery
