#include "proto/convert/json.h"

#include "google/protobuf/descriptor.h"
#include "proto/convert/convert.h"

namespace orrery {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

Json ElementJson(const std::complex<double>& value) {
  return {{"real", value.real()}, {"imag", value.imag()}};
}

template <typename Real>
Json ElementJson(Real value) {
  return value;
}

// Takes the values of an array of that shape from `next` on.
template <typename Iterator>
Json Nest(std::span<const Index> shape, Iterator& next) {
  if (shape.empty()) return ElementJson(*next++);
  Json list = Json::array();
  for (Index i = 0; i < shape[0]; ++i) {
    list.push_back(Nest(shape.subspan(1), next));
  }
  return list;
}

Json TensorJson(const v1::Tensor& tensor) {
  const absl::StatusOr<Array> array = FromProto(tensor);
  if (!array.ok()) return nullptr;
  if (tensor.data().empty()) return Json::array();
  return std::visit(
      [&](const auto& values) {
        auto next = values.begin();
        return Nest(array->shape, next);
      },
      array->values);
}

// A singular field's value, or element i of a repeated one.
Json ValueOf(const Message& message, const FieldDescriptor* field, int i) {
  const auto& reflection = *message.GetReflection();
  const auto get = [&](auto singular, auto repeated) -> decltype(auto) {
    return field->is_repeated() ? (reflection.*repeated)(message, field, i)
                                : (reflection.*singular)(message, field);
  };
  using R = google::protobuf::Reflection;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return get(&R::GetInt32, &R::GetRepeatedInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return get(&R::GetInt64, &R::GetRepeatedInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return get(&R::GetUInt32, &R::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return get(&R::GetUInt64, &R::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return get(&R::GetDouble, &R::GetRepeatedDouble);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return get(&R::GetFloat, &R::GetRepeatedFloat);
    case FieldDescriptor::CPPTYPE_BOOL:
      return get(&R::GetBool, &R::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return get(&R::GetEnum, &R::GetRepeatedEnum)->name();
    case FieldDescriptor::CPPTYPE_STRING:
      return get(&R::GetString, &R::GetRepeatedString);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return ToJson(field->is_repeated()
                        ? reflection.GetRepeatedMessage(message, field, i)
                        : reflection.GetMessage(message, field));
  }
  return nullptr;
}

}  // namespace

Json ToJson(const Message& message) {
  if (const auto* tensor = dynamic_cast<const v1::Tensor*>(&message)) {
    return TensorJson(*tensor);
  }
  const auto& reflection = *message.GetReflection();
  Json object = Json::object();
  for (int f = 0; f < message.GetDescriptor()->field_count(); ++f) {
    const FieldDescriptor* field = message.GetDescriptor()->field(f);
    if (field->type() == FieldDescriptor::TYPE_BYTES) continue;
    if (field->is_repeated()) {
      Json& list = object[field->name()] = Json::array();
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        list.push_back(ValueOf(message, field, i));
      }
    } else if (!field->has_presence() || reflection.HasField(message, field)) {
      object[field->name()] = ValueOf(message, field, 0);
    } else if (field->has_optional_keyword()) {
      object[field->name()] = nullptr;
    }
  }
  return object;
}

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false,
                   Json::error_handler_t::replace);
}

}  // namespace orrery
