#ifndef ORRERY_SERVER_HTTP_UMBRIDGE_REQUEST_H_
#define ORRERY_SERVER_HTTP_UMBRIDGE_REQUEST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "orrery/v1/run.pb.h"

namespace orrery {

// The body of any POST of UM-Bridge.
struct UmBridgeRequest {
  std::string name;
  // No model takes more than two vectors, so any after the third join that.
  std::vector<std::vector<double>> input;
  // For derivatives: "sens" or "vec", and the vectors that they go with.
  std::vector<double> factor;
  int64_t input_index = 0;
  int64_t output_index = 0;
  // From "config": the states in the input, and the settings of the forecast.
  // Those never name a model or a data set.
  std::optional<int64_t> history;
  v1::ForecastRequest forecast;
};

// A single value may come as a list of one, which is how R writes it.
absl::StatusOr<UmBridgeRequest> ReadUmBridgeRequest(std::string_view text,
                                                    int64_t max_depth);

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_UMBRIDGE_REQUEST_H_
