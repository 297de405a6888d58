#include <bit>
#include <cmath>
#include <random>

#include "orrery/v1/model.pb.h"
#include "orrery/v1/run.pb.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"
#include "server/http/json_request.h"
#include "server/http/json_result.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

template <typename Request = v1::ForecastRequest>
absl::StatusOr<Request> ReadAs(std::string_view text) {
  Request request;
  const absl::Status status = ReadJsonRequest(text, 32, request).status();
  if (!status.ok()) return status;
  return request;
}

// The reply to a stream that has the tensor in blocks of `rows`.
std::string ReplyText(const v1::Tensor& tensor, Index rows) {
  JsonResult result(1 << 30);
  const Sink<v1::ForecastResponse> sink =
      [&](const v1::ForecastResponse& part) { return result.Add(part); };
  for (Index row = 0; row < tensor.shape(0); row += rows) {
    const Range block = {row, std::min(row + rows, tensor.shape(0))};
    EXPECT_TRUE(ArraysTo(sink)("initial", SliceRows(tensor, block)).ok());
  }
  const HttpResponse response = std::move(result).Finish().value();
  std::string text = response.body;
  for (size_t before = 0; response.more && before < text.size();) {
    before = text.size();
    text += response.more().value();
  }
  return text;
}

TEST(JsonTensors, AnyShapeAndAnyBitsSurviveTheRoundTrip) {
  std::mt19937_64 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    v1::Tensor tensor;
    if (trial % 3 == 0) tensor.set_type(v1::Tensor::COMPLEX128);
    if (trial < 2) tensor.add_shape(9000);  // Several pieces of text.
    for (int axis = 0; axis <= trial % 4; ++axis)
      tensor.add_shape(1 + random() % 4);
    while (std::ssize(tensor.data()) < *DeclaredBytes(tensor)) {
      const auto value = std::bit_cast<double>(random());
      if (std::isfinite(value))
        tensor.mutable_data()->append(AsBytes(&value, 1));
    }
    const std::string text = ReplyText(tensor, 1 + random() % 3);
    EXPECT_EQ(Json::parse(text).at("initial"), ToJson(tensor));
    ASSERT_OK_AND_ASSIGN(const auto request, ReadAs(text));
    ASSERT_EQ(request.initial().SerializeAsString(),
              tensor.SerializeAsString());
  }
}

TEST(JsonTensors, WholeNumbersNullsAndComplexOnesMix) {
  ASSERT_OK_AND_ASSIGN(
      const auto mixed,
      ReadAs(R"({"initial": [[1, null], [{"imag": 3, "real": 2}, -0.5e1]]})"));
  EXPECT_EQ(ReplyText(mixed.initial(), 1),
            R"({"initial":[[{"real":1.0,"imag":0.0},null],)"
            R"([{"real":2.0,"imag":3.0},{"real":-5.0,"imag":0.0}]]})"
            "\n");
  ASSERT_OK_AND_ASSIGN(const auto charts, ReadAs<v1::ReconstructRequest>(
                                              R"({"cluster": [2, 0.0]})"));
  EXPECT_EQ(ReplyText(charts.cluster(), 1), "{\"initial\":[2,0]}\n");
}

TEST(JsonRequests, FillEveryKindOfField) {
  ASSERT_OK_AND_ASSIGN(const auto request, ReadAs(R"({
    "steps": 1e3, "maxNorm": 2, "row": null, "seed": 18446744073709551615,
    "selection": {"columns": ["\u00e9", "b"]}, "points": [3, 1]})"));
  EXPECT_EQ(request.ShortDebugString(),
            R"(selection { columns: "\303\251" columns: "b" } steps: 1000 )"
            "max_norm: 2 seed: 18446744073709551615 points: 3 points: 1");
}

TEST(JsonRequests, AnErrorNamesItsPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"initial": [[1, 2], [3]]})", "initial[1] has length 1"},
      {R"({"initial": [[], [3]]})", "initial[1] has length 1"},
      {R"({"initial": [[1], 2]})", "initial[1] is 2, but must be a list"},
      {R"({"initial": [[1, [2]]]})", "initial[0][1] is a list"},
      {R"({"initial": [[1, "2"]]})", "initial[0][1] is \"2\""},
      {R"({"initial": [[{"real": 1}]]})", "initial[0][0] must be"},
      {R"({"initial": [[NaN]]})", "as null"},
      {R"({"initial": [[1e999]]})", "byte 14"},
      {R"({"initial": 5})", "initial is 5, but must be a list"},
      {R"({"points": [1, null, 3]})", "points[1] is null"},
      {R"({"points": [[1]]})", "points[0] is a list"},
      {R"({"steps": 1.5})", "steps is 1.5, but must be a whole number"},
      {R"({"steps": 9223372036854775808})", "must be a whole number"},
      {R"({"seed": -1})", "seed is -1"},
      {R"({"steps": 1, "steps": 2})", "steps is given twice"},
      {R"({"selection": {"row": ""}})", "'selection.row' is unknown"},
      {R"({"selection": []})", "selection is a list"},
      {R"({"datasets": "wake"})", "must be a list"},
      {"[]", "the body is a list"},
      {"{} {}", "not JSON at byte 3"},
      {std::string("{}\0x", 4), "not JSON at byte 2"},
      {"{\"model\": \"\xFF\"}", "not JSON"},
      {R"({"model": "\udc00"})", "model"},
      {"{\"initial\": " + std::string(1'000'000, '['), "limit of 32"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(ReadAs(text), IsRejected(cause)) << text.substr(0, 60);
  }
}

}  // namespace
}  // namespace orrery
