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
  // The number of vectors in "input", and their values.
  int64_t vectors = 0;
  std::vector<double> input;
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
