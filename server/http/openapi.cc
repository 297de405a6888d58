#include "server/http/openapi.h"

#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "embedded/api_descriptors.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/descriptor.pb.h"
#include "server/http/json_request.h"
#include "server/http/route.h"
#include "server/http/uploads.h"
#include "server/transport/rpcs.h"

namespace orrery {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// What does not come from the .proto files.
constexpr std::string_view kOpenApiFrame = R"json({
  "openapi": "3.0.3",
  "info": {
    "title": "Orrery",
    "version": "v1",
    "description": "Turns recordings of dynamical systems into small, fast models."
  },
  "security": [{"token": []}],
  "paths": {},
  "components": {
    "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    "schemas": {
      "Tensor": {
        "description": "Nested lists of even lengths. An element is a number, a complex one as {real, imag}, or null where a point is masked or a value is not finite.",
        "type": "array",
        "items": {"nullable": true},
        "example": [[1.5, 2.0, -0.5]]
      },
      "Error": {
        "type": "object",
        "required": ["error"],
        "properties": {"error": {
          "type": "object",
          "required": ["code", "status", "message"],
          "properties": {
            "code": {"type": "integer", "description": "The HTTP status."},
            "status": {"type": "string", "description": "The gRPC status, such as NOT_FOUND."},
            "message": {"type": "string", "description": "The cause, and what to do."}
          }
        }}
      }
    }
  }
})json";

template <typename Described>
std::string CommentOf(const Described& described) {
  google::protobuf::SourceLocation location;
  described.GetSourceLocation(&location);
  std::string text =
      absl::StrReplaceAll(location.leading_comments, {{"\n", ""}});
  absl::StripAsciiWhitespace(&text);
  return text;
}

Json Commented(Json object, const std::string& comment) {
  if (comment.empty()) return object;
  // Whatever stands beside a reference is ignored.
  if (object.contains("$ref")) object = {{"allOf", Json::array({object})}};
  object["description"] = comment;
  return object;
}

Json SchemaLink(const std::string& name) {
  return {{"$ref", "#/components/schemas/" + name}};
}

Json JsonContent(Json schema) {
  return {{"application/json", {{"schema", std::move(schema)}}}};
}

Json FileContent() {
  return {{"application/octet-stream",
           {{"schema", {{"type", "string"}, {"format", "binary"}}}}}};
}

class DocumentBuilder {
 public:
  void Add(const Rpc& rpc, std::string_view route, const std::string& id,
           const google::protobuf::MethodDescriptor& method) {
    Json operation = Commented({{"operationId", id}}, CommentOf(method));
    operation["x-run-only-token"] = rpc.access == Access::kRun;
    operation["parameters"] = Json::array();
    if (rpc.form == Rpc::kStreamIn) {
      DescribeFile(rpc, route, operation);
    } else {
      DescribeRequest(route, *method.input_type(), operation);
    }
    operation["responses"] = {
        {"200", {{"description", "Done"}, {"content", Reply(rpc, method)}}},
        {"default",
         {{"description", "An error"},
          {"content", JsonContent(SchemaLink("Error"))}}}};
    document_["paths"][std::string(PathOf(route))]
             [absl::AsciiStrToLower(std::string(MethodOf(route)))] = operation;
  }

  Json Finish() && { return std::move(document_); }

 private:
  Json LinkTo(const Descriptor& message) {
    const std::string& name = message.name();
    if (!document_["components"]["schemas"].contains(name)) {
      document_["components"]["schemas"][name] = {};  // Ends a recursion.
      Json schema = ObjectSchema(message);
      document_["components"]["schemas"][name] = std::move(schema);
    }
    return SchemaLink(name);
  }

  Json ValueSchema(const FieldDescriptor& field) {
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return {{"type", "integer"}, {"format", "int32"}};
      case FieldDescriptor::CPPTYPE_INT64:
        return {{"type", "integer"}, {"format", "int64"}};
      case FieldDescriptor::CPPTYPE_UINT32:
      case FieldDescriptor::CPPTYPE_UINT64:
        return {{"type", "integer"}, {"minimum", 0}};
      case FieldDescriptor::CPPTYPE_DOUBLE:
      case FieldDescriptor::CPPTYPE_FLOAT:
        return {{"type", "number"}, {"nullable", true}};  // If not finite.
      case FieldDescriptor::CPPTYPE_BOOL:
        return {{"type", "boolean"}};
      case FieldDescriptor::CPPTYPE_STRING:
        return {{"type", "string"}};
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return LinkTo(*field.message_type());
      case FieldDescriptor::CPPTYPE_ENUM:
        break;
    }
    Json names = Json::array();
    for (int i = 0; i < field.enum_type()->value_count(); ++i) {
      names.push_back(field.enum_type()->value(i)->name());
    }
    return {{"type", "string"}, {"enum", names}};
  }

  Json FieldSchema(const FieldDescriptor& field) {
    Json schema = ValueSchema(field);
    if (field.is_repeated()) schema = {{"type", "array"}, {"items", schema}};
    if (field.has_optional_keyword()) schema["nullable"] = true;
    return schema;
  }

  Json ObjectSchema(const Descriptor& message) {
    Json properties = Json::object();
    for (int i = 0; i < message.field_count(); ++i) {
      const FieldDescriptor& field = *message.field(i);
      if (field.type() == FieldDescriptor::TYPE_BYTES) continue;
      properties[field.name()] =
          Commented(FieldSchema(field), CommentOf(field));
    }
    return Commented({{"type", "object"},
                      {"properties", properties},
                      {"additionalProperties", false}},
                     CommentOf(message));
  }

  static Json UrlParameter(std::string_view name, bool in_path, Json schema,
                           const std::string& comment) {
    // In a path, a '/' or a ':' would lead to another route.
    if (in_path && schema["type"] == "string") schema["pattern"] = "^[^/:]+$";
    return Commented({{"name", name},
                      {"in", in_path ? "path" : "query"},
                      {"required", in_path},
                      {"schema", std::move(schema)}},
                     comment);
  }

  void DescribeRequest(std::string_view route, const Descriptor& request,
                       Json& operation) {
    Json body = ObjectSchema(request);
    Json& fields = body["properties"];
    if (const size_t open = route.find('{'); open != std::string_view::npos) {
      const std::string name(
          route.substr(open + 1, route.find('}') - open - 1));
      const FieldDescriptor& field = *FindParameter(request, name);
      operation["parameters"].push_back(
          UrlParameter(name, true, ValueSchema(field), CommentOf(field)));
      fields.erase(name);
    }
    if (MethodOf(route) == "POST") {
      if (fields.empty()) return;
      operation["requestBody"] = {{"content", JsonContent(body)}};
      return;
    }
    for (const auto& entry : fields.items()) {
      const FieldDescriptor& field = *request.FindFieldByName(entry.key());
      operation["parameters"].push_back(UrlParameter(
          field.name(), false, FieldSchema(field), CommentOf(field)));
    }
  }

  static void DescribeFile(const Rpc& rpc, std::string_view route,
                           Json& operation) {
    const bool dataset = rpc.name == "UploadDataset";
    operation["requestBody"] = {
        {"description",
         dataset ? "A .npy file or a text table." : "A file from ExportModel."},
        {"required", true},
        {"content", FileContent()}};
    Json& parameters = operation["parameters"];
    if (route.find("{name}") != std::string_view::npos) {
      parameters.push_back(
          UrlParameter("name", true, {{"type", "string"}}, ""));
      operation["x-run-only-token"] = false;
    }
    if (!dataset) return;
    for (const auto& [name, type, description] : kUploadParameters) {
      parameters.push_back(UrlParameter(name, false, {{"type", type}},
                                        std::string(description)));
    }
  }

  Json Reply(const Rpc& rpc, const google::protobuf::MethodDescriptor& method) {
    if (rpc.form == Rpc::kDownload) return FileContent();
    const Descriptor& response = *method.output_type();
    if (rpc.name == "UploadDataset") {
      Json schema = ObjectSchema(response);
      schema["properties"]["warnings"] = {{"type", "array"},
                                          {"items", {{"type", "string"}}}};
      return JsonContent(schema);
    }
    const FieldDescriptor* summary = response.FindFieldByName("summary");
    if (summary == nullptr) return JsonContent(LinkTo(response));
    Json schema = ObjectSchema(*summary->message_type());
    if (const FieldDescriptor* array = response.FindFieldByName("array")) {
      schema["additionalProperties"] = SchemaLink("Tensor");
      schema["description"] =
          "The summary and these arrays: " + CommentOf(*array);
    }
    return JsonContent(schema);
  }

  Json document_ = Json::parse(kOpenApiFrame);
};

Json BuildOpenApiDocument() {
  google::protobuf::FileDescriptorSet files;
  files.ParseFromString(std::string(ApiDescriptors().at("api.descriptors")));
  google::protobuf::DescriptorPool pool;
  for (const auto& file : files.file()) pool.BuildFile(file);
  DocumentBuilder builder;
  for (const Rpc& rpc : kRpcs) {
    const std::string name(rpc.name);
    const auto& method = *pool.FindMethodByName("orrery.v1.Orrery." + name);
    builder.Add(rpc, rpc.route, name, method);
    if (name == "UploadDataset") {
      builder.Add(rpc, kTemporaryUploadRoute, "UploadTemporaryDataset", method);
    }
  }
  return std::move(builder).Finish();
}

}  // namespace

const Json& OpenApiDocument() {
  static const Json document = BuildOpenApiDocument();
  return document;
}

}  // namespace orrery
