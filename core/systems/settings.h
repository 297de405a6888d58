// The numbers that adjust a system, as in `--set rho=32`.

#ifndef ORRERY_CORE_SYSTEMS_SETTINGS_H_
#define ORRERY_CORE_SYSTEMS_SETTINGS_H_

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/matrix.h"
#include "core/base/status.h"

namespace orrery {

using Settings = std::map<std::string, double>;

// Reads KEY=VALUE texts. A value is a number or a fraction, such as 8/3.
absl::StatusOr<Settings> ParseSettings(const std::vector<std::string>& texts);

// Gives a system its settings one by one, and then says what was wrong with
// them. A setting that is absent or breaks its rule reads as `fallback`.
class SettingsReader {
 public:
  explicit SettingsReader(Settings settings) : unread_(std::move(settings)) {}

  double Number(const std::string& key, double fallback, double lowest,
                double highest);
  Index Count(const std::string& key, Index fallback, Index lowest,
              Index highest);

  // The first broken rule, or else the first key that nobody has read.
  absl::Status Finish(std::string_view system) const;

 private:
  Settings unread_;
  std::vector<std::string> keys_;
  absl::Status status_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_SETTINGS_H_
