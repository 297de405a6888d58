#include "server/transport/rpcs.h"

#include <algorithm>

#include "gmock/gmock.h"
#include "google/protobuf/descriptor.h"
#include "server/http/openapi.h"

namespace orrery {
namespace {

TEST(Rpcs, TheTableHasEveryRpcOfTheProtoFile) {
  const auto& service =
      *google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
          "orrery.v1.Orrery");
  for (int i = 0; i < service.method_count(); ++i) {
    const std::string_view name = service.method(i)->name();
    EXPECT_EQ(std::ranges::count(kRpcs, name, &Rpc::name), 1)
        << name << " needs a line in server/transport/rpcs.inc";
  }
  EXPECT_EQ(AccessOf("SomethingNew"), Access::kFull);
}

TEST(OpenApi, HasTheFieldsAndCommentsOfTheProtoFiles) {
  const Json& forecast = OpenApiDocument()
                             .at("paths")
                             .at("/v1/models/{model}:forecast")
                             .at("post");
  const Json& fields = forecast.at("requestBody")
                           .at("content")
                           .at("application/json")
                           .at("schema")
                           .at("properties");
  EXPECT_EQ(fields.at("steps").at("type"), "integer");
  EXPECT_THAT(fields.at("every").at("description").get<std::string>(),
              testing::HasSubstr("every n-th step"));
  EXPECT_FALSE(fields.contains("model"));
  EXPECT_EQ(forecast.at("parameters").at(0).at("name"), "model");
}

}  // namespace
}  // namespace orrery
