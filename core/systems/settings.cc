#include "core/systems/settings.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "fmt/format.h"

namespace orrery {
namespace {

bool ParseFraction(const std::string& text, double* value) {
  const size_t slash = text.find('/');
  double divisor = 1;
  if (!absl::SimpleAtod(text.substr(0, slash), value) ||
      (slash != std::string::npos &&
       !absl::SimpleAtod(text.substr(slash + 1), &divisor))) {
    return false;
  }
  *value /= divisor;
  return true;
}

}  // namespace

absl::StatusOr<Settings> ParseSettings(const std::vector<std::string>& texts) {
  Settings settings;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    double value = 0;
    if (equals == std::string::npos ||
        !ParseFraction(text.substr(equals + 1), &value)) {
      return InvalidArgument(
          "setting '{}' must be KEY=NUMBER, such as dt=0.05 or dt=1/60", text);
    }
    std::string key = absl::AsciiStrToLower(text.substr(0, equals));
    absl::StripAsciiWhitespace(&key);
    if (!settings.emplace(key, value).second) {
      return InvalidArgument("setting {} is given twice; keep one", key);
    }
  }
  return settings;
}

double SettingsReader::Number(const std::string& key, double fallback,
                              double lowest, double highest) {
  keys_.push_back(key);
  const auto given = unread_.extract(key);
  if (given.empty()) return fallback;
  const double value = given.mapped();
  if (value >= lowest && value <= highest) return value;
  status_.Update(
      InvalidArgument("setting {} is {}, but must be between {} and {}", key,
                      value, lowest, highest));
  return fallback;
}

Index SettingsReader::Count(const std::string& key, Index fallback,
                            Index lowest, Index highest) {
  const double value =
      Number(key, static_cast<double>(fallback), static_cast<double>(lowest),
             static_cast<double>(highest));
  if (value == std::floor(value)) return static_cast<Index>(value);
  status_.Update(InvalidArgument("setting {} is {}, but must be a whole number",
                                 key, value));
  return fallback;
}

absl::Status SettingsReader::Finish(std::string_view system) const {
  if (!status_.ok() || unread_.empty()) return status_;
  return InvalidArgument("{} has no setting '{}'; its settings are {}", system,
                         unread_.begin()->first, fmt::join(keys_, ", "));
}

}  // namespace orrery
