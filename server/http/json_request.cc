#include "server/http/json_request.h"

#include <algorithm>
#include <optional>

#include "core/base/status.h"
#include "fmt/format.h"
#include "google/protobuf/descriptor.h"
#include "proto/convert/convert.h"
#include "server/http/tensor_reader.h"

namespace orrery {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Of strings or objects, each of which takes far more memory than text.
constexpr int kMaxListEntries = 100'000;

// Sets a field that is no message, or adds to it. If the token cannot be its
// value, returns what could. In a URL every value is a string.
std::optional<std::string_view> PutScalar(const JsonToken& token, bool in_url,
                                          const FieldDescriptor& field,
                                          Message& message) {
  using R = google::protobuf::Reflection;
  const auto put = [&](auto set, auto add, const auto& value,
                       std::string_view wanted) {
    if (!value) return std::optional(wanted);
    (message.GetReflection()->*(field.is_repeated() ? add : set))(
        &message, &field, *value);
    return std::optional<std::string_view>();
  };
  const auto only = [&](JsonToken::Kind kind) {
    return in_url || token.kind == kind ? token : JsonToken{JsonToken::kNull};
  };
  const JsonToken number = only(JsonToken::kNumber);
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return put(&R::SetInt32, &R::AddInt32, number.As<int32_t>(),
                 "a whole number of 32 bits");
    case FieldDescriptor::CPPTYPE_INT64:
      return put(&R::SetInt64, &R::AddInt64, number.As<int64_t>(),
                 "a whole number");
    case FieldDescriptor::CPPTYPE_UINT32:
      return put(&R::SetUInt32, &R::AddUInt32, number.As<uint32_t>(),
                 "a whole number of 32 bits, from 0 on");
    case FieldDescriptor::CPPTYPE_UINT64:
      return put(&R::SetUInt64, &R::AddUInt64, number.As<uint64_t>(),
                 "a whole number from 0 on");
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return put(&R::SetDouble, &R::AddDouble, number.As<double>(), "a number");
    case FieldDescriptor::CPPTYPE_FLOAT:
      return put(&R::SetFloat, &R::AddFloat, number.As<double>(), "a number");
    case FieldDescriptor::CPPTYPE_BOOL: {
      const std::string_view text = only(JsonToken::kBool).text;
      return put(&R::SetBool, &R::AddBool,
                 text == "true" || text == "false"
                     ? std::optional(text == "true")
                     : std::nullopt,
                 "true or false");
    }
    case FieldDescriptor::CPPTYPE_ENUM: {
      const auto* value = field.enum_type()->FindValueByName(
          std::string(only(JsonToken::kString).text));
      return put(&R::SetEnum, &R::AddEnum,
                 value == nullptr ? std::nullopt : std::optional(value),
                 "one of the names in /openapi.json");
    }
    case FieldDescriptor::CPPTYPE_STRING:
      // The parser lets half of a surrogate pair through.
      if (token.text.find('\xED') != std::string_view::npos &&
          ToUtf8(token.text) != token.text)
        return "valid Unicode";
      return put(&R::SetString, &R::AddString,
                 token.kind == JsonToken::kString
                     ? std::optional(std::string(token.text))
                     : std::nullopt,
                 "a string");
    case FieldDescriptor::CPPTYPE_MESSAGE:
      break;
  }
  return "an object in the body";
}

const FieldDescriptor* FindField(const Descriptor& message,
                                 const std::string& name) {
  const FieldDescriptor* field = message.FindFieldByName(name);
  return field != nullptr ? field : message.FindFieldByCamelcaseName(name);
}

absl::Status UnknownField(std::string_view what, std::string_view place,
                          const Descriptor& message) {
  std::vector<std::string_view> names;
  names.reserve(message.field_count());
  for (int i = 0; i < message.field_count(); ++i) {
    names.emplace_back(message.field(i)->name());
  }
  return InvalidArgument(
      "the {} '{:.200}' is unknown. {} has {}", what, place, message.name(),
      names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
}

// Puts the parser's tokens into a message.
class MessageReader {
 public:
  explicit MessageReader(Message& request) : request_(request) {}

  std::vector<TensorWithNulls>& nulls() { return nulls_; }

  absl::Status Next(const JsonToken& token) {
    return tensor_ ? TakeInTensor(token) : Take(token);
  }

 private:
  // An object that is open.
  struct Frame {
    Message* message;
    // Those that its keys have named. The last is being read.
    std::vector<const FieldDescriptor*> fields = {};
    // In that field's list; -1 outside of it.
    int entry = -1;
  };

  // Of the value that is being read, or of the object at that depth.
  std::string Place(size_t depth) const {
    std::string place;
    for (size_t i = 0; i < depth; ++i) {
      place += (i == 0 ? "" : ".") + frames_[i].fields.back()->name();
      if (frames_[i].entry >= 0) place += fmt::format("[{}]", frames_[i].entry);
    }
    return place;
  }

  absl::Status Refuse(const JsonToken& token, std::string_view wanted) const {
    return InvalidArgument("{} is {}, but must be {}",
                           frames_.empty() ? "the body" : Place(frames_.size()),
                           token.Describe(), wanted);
  }

  void EndValue() {
    if (!frames_.empty() && frames_.back().entry >= 0) ++frames_.back().entry;
  }

  absl::Status TakeInTensor(const JsonToken& token) {
    RETURN_IF_ERROR(tensor_->Take(token));
    if (!tensor_->done()) return absl::OkStatus();
    if (!tensor_->saw_null()) nulls_.pop_back();
    tensor_.reset();
    EndValue();
    return absl::OkStatus();
  }

  absl::Status Take(const JsonToken& token) {
    if (token.kind == JsonToken::kKey) return TakeKey(std::string(token.text));
    if (frames_.empty()) {
      if (token.kind != JsonToken::kOpenObject) {
        return Refuse(token, "an object");
      }
      frames_.push_back({&request_});
    } else if (token.kind == JsonToken::kCloseObject) {
      frames_.pop_back();
      EndValue();
    } else if (token.kind == JsonToken::kCloseList) {
      frames_.back().entry = -1;
    } else {
      return TakeValue(token);
    }
    return absl::OkStatus();
  }

  absl::Status TakeKey(const std::string& key) {
    Frame& frame = frames_.back();
    const Descriptor& message = *frame.message->GetDescriptor();
    const FieldDescriptor* field = FindField(message, key);
    if (field == nullptr) {
      const std::string outer = Place(frames_.size() - 1);
      return UnknownField("field", outer.empty() ? key : outer + "." + key,
                          message);
    }
    const bool again = std::ranges::count(frame.fields, field) > 0;
    frame.fields.push_back(field);
    return again ? InvalidArgument("{} is given twice", Place(frames_.size()))
                 : absl::OkStatus();
  }

  absl::Status TakeValue(const JsonToken& token) {
    Frame& frame = frames_.back();
    const FieldDescriptor& field = *frame.fields.back();
    Message& message = *frame.message;
    const auto& reflection = *message.GetReflection();
    if (frame.entry < 0 && token.kind == JsonToken::kNull) {
      return absl::OkStatus();  // As if it were left out.
    }
    if (frame.entry < 0 && field.is_repeated()) {
      if (token.kind != JsonToken::kOpenList) return Refuse(token, "a list");
      frame.entry = 0;
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(CheckRoom(frame, field));
    if (field.message_type() == nullptr) {
      if (const auto wanted = PutScalar(token, false, field, message)) {
        return Refuse(token, *wanted);
      }
      EndValue();
      return absl::OkStatus();
    }
    Message* inner = field.is_repeated()
                         ? reflection.AddMessage(&message, &field)
                         : reflection.MutableMessage(&message, &field);
    if (auto* tensor = dynamic_cast<v1::Tensor*>(inner)) {
      nulls_.push_back({Place(frames_.size()), tensor});
      tensor_.emplace(nulls_.back().place, HoldsIntegers(field), *tensor);
      return TakeInTensor(token);
    }
    if (token.kind != JsonToken::kOpenObject) return Refuse(token, "an object");
    frames_.push_back({inner});
    return absl::OkStatus();
  }

  absl::Status CheckRoom(const Frame& frame,
                         const FieldDescriptor& field) const {
    if (frame.entry >= kMaxListEntries &&
        (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING ||
         field.message_type() != nullptr)) {
      return InvalidArgument("{} has more than the limit of {} entries",
                             field.name(), kMaxListEntries);
    }
    const auto* choice = field.real_containing_oneof();
    const FieldDescriptor* chosen =
        choice == nullptr
            ? nullptr
            : frame.message->GetReflection()->GetOneofFieldDescriptor(
                  *frame.message, choice);
    if (chosen == nullptr) return absl::OkStatus();
    return InvalidArgument("{} and {} are both given, but only one may be",
                           Place(frames_.size()), chosen->name());
  }

  Message& request_;
  std::vector<Frame> frames_;
  std::optional<TensorReader> tensor_;
  // The last is the tensor that is being read, if one is.
  std::vector<TensorWithNulls> nulls_;
};

}  // namespace

absl::StatusOr<std::vector<TensorWithNulls>> ReadJsonRequest(
    std::string_view text, int64_t max_depth, Message& request) {
  MessageReader reader(request);
  RETURN_IF_ERROR(ReadJsonTokens(text, max_depth, [&](const JsonToken& token) {
    return reader.Next(token);
  }));
  return std::move(reader.nulls());
}

const FieldDescriptor* FindParameter(const Descriptor& message,
                                     const std::string& name) {
  const FieldDescriptor* field = FindField(message, name);
  if (field != nullptr) return field;
  field = FindField(message, name + "s");
  return field != nullptr && field->is_repeated() ? field : nullptr;
}

absl::Status SetParameter(const std::string& name, const std::string& value,
                          Message& request) {
  const Descriptor& message = *request.GetDescriptor();
  const FieldDescriptor* field = FindParameter(message, name);
  if (field == nullptr) return UnknownField("parameter", name, message);
  const auto& reflection = *request.GetReflection();
  if (!field->is_repeated() && reflection.HasField(request, field)) {
    return InvalidArgument("{} is given twice: it belongs in the URL, once",
                           name);
  }
  const JsonToken token = {JsonToken::kString, value};
  if (const auto wanted = PutScalar(token, true, *field, request)) {
    return InvalidArgument("{} is {}, but must be {}", name, token.Describe(),
                           *wanted);
  }
  if (field->is_repeated()) {
    for (int i = reflection.FieldSize(request, field) - 1; i > 0; --i) {
      reflection.SwapElements(&request, field, i, i - 1);
    }
  }
  return absl::OkStatus();
}

}  // namespace orrery
