#ifndef ORRERY_SERVER_HTTP_JSON_RESULT_H_
#define ORRERY_SERVER_HTTP_JSON_RESULT_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "orrery/v1/tensor.pb.h"
#include "server/http/route.h"

namespace orrery {

// Joins the messages of a stream into one JSON object: the fields of the last
// one that is no array, and each array under its name, as nested lists.
//
// Blocks of different arrays come in turns, so the values are spooled as they
// are, and become text only as the client takes it.
class JsonResult {
 public:
  explicit JsonResult(int64_t max_bytes) : max_bytes_(max_bytes) {}

  absl::Status Add(const google::protobuf::Message& message);
  absl::StatusOr<HttpResponse> Finish() &&;

 private:
  struct Spooled {
    v1::Tensor::Type type = v1::Tensor::FLOAT64;
    std::vector<int64_t> shape;
    Spool values;
  };

  absl::Status AddPart(const v1::TensorPart& part);

  const int64_t max_bytes_;
  int64_t bytes_ = 0;
  Json fields_ = Json::object();
  std::map<std::string, Spooled> arrays_;
  Spooled* current_ = nullptr;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_JSON_RESULT_H_
