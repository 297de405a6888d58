#ifndef ORRERY_CLIENT_CLI_VERDICT_H_
#define ORRERY_CLIENT_CLI_VERDICT_H_

#include <string>

#include "orrery/v1/evaluate.pb.h"

namespace orrery::cli {

// A line that says which model forecasts best, and whether it beats the
// baselines. Empty if no model forecasts.
std::string Verdict(const v1::Evaluation& evaluation);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_VERDICT_H_
