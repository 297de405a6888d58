#include "core/formats/common/units.h"

#include <udunits2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"

namespace orrery {
namespace {

constexpr size_t kLongestUnit = 100;

using Unit = std::unique_ptr<ut_unit, decltype(&ut_free)>;

// Reading the database takes some milliseconds, so it waits until two units are
// spelled differently.
ut_system* UnitSystem() {
  static ut_system* const system = [] {
    ut_set_error_message_handler(ut_ignore);
    return ut_read_xml(nullptr);
  }();
  return system;
}

// "degrees C" is one name, and no product of an angle and a charge.
Unit ParseUnit(const std::string& text) {
  if (text.size() > kLongestUnit) return {nullptr, ut_free};
  const std::string joined = absl::StrReplaceAll(text, {{" ", "_"}});
  ut_unit* unit = ut_parse(UnitSystem(), joined.c_str(), UT_UTF8);
  return {
      unit != nullptr ? unit : ut_parse(UnitSystem(), text.c_str(), UT_UTF8),
      ut_free};
}

// UDUNITS counts a radian as 1, and so would take Hz for rad/s.
bool HasRadians(const Unit& unit) {
  std::array<char, 256> text = {};
  ut_format(unit.get(), text.data(), text.size() - 1, UT_ASCII | UT_DEFINITION);
  return std::string_view(text.data()).find("rad") != std::string_view::npos;
}

std::string Squeezed(const std::string& unit) {
  return absl::StrReplaceAll(unit, {{" ", ""}, {"_", ""}, {"^", ""}});
}

}  // namespace

bool SameUnit(const std::string& a, const std::string& b) {
  if (a == b || a.empty() || b.empty()) return a == b;
  static absl::Mutex mutex(absl::kConstInit);  // Its parser has global state.
  const absl::MutexLock lock(&mutex);
  const Unit from = ParseUnit(a);
  const Unit to = ParseUnit(b);
  if (!from || !to) return Squeezed(a) == Squeezed(b);
  if (HasRadians(from) != HasRadians(to)) return false;
  const std::unique_ptr<cv_converter, decltype(&cv_free)> converter(
      ut_get_converter(from.get(), to.get()), cv_free);
  // A reciprocal unit converts too, and keeps 1.
  return converter && std::ranges::all_of(std::array{1.0, 2.0}, [&](double x) {
           return std::abs(cv_convert_double(converter.get(), x) - x) < 1e-9;
         });
}

}  // namespace orrery
