#include "core/formats/common/names.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/formats/common/timeline.h"
#include "fmt/core.h"

namespace orrery {
namespace {

icu::UnicodeString FromUtf8(std::string_view text) {
  return icu::UnicodeString::fromUTF8(text.substr(0, 1 << 16));
}

std::string Folded(std::string_view text) {
  std::string folded;
  return FromUtf8(text).foldCase().toUTF8String(folded);
}

bool IsAmong(std::string_view word,
             std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

std::string PlainName(std::string_view name) {
  std::string plain;
  for (const char c : name.substr(0, name.find_first_of("(["))) {
    if (absl::ascii_isalnum(c) || !absl::ascii_isascii(c)) {
      plain += absl::ascii_tolower(c);
    } else if (!plain.empty() && plain.back() != ' ') {
      plain += ' ';
    }
  }
  if (plain.ends_with(' ')) plain.pop_back();
  return plain;
}

TimeName ClassifyTimeName(std::string_view name) {
  std::string plain = PlainName(name);
  if (const size_t last = plain.rfind(' ');
      last != std::string::npos && SecondsIn(plain.substr(last + 1))) {
    plain.resize(last);
  }
  if (IsAmong(plain, {"time", "times", "timestamp", "date", "datetime",
                      "date time", "flow time", "physical time", "elapsed time",
                      "valid time", "zeit", "tiempo"})) {
    return TimeName::kYes;
  }
  if (plain == "t" || plain.starts_with("t ") ||
      IsAmong(plain, {"tt", "ts", "tout", "tspan", "tvec", "temps"})) {
    return name.starts_with('T') && TimeUnitIn(name).empty()
               ? TimeName::kIfEven
               : TimeName::kIfRising;
  }
  return plain.starts_with("time") || plain.ends_with("time") ||
                 IsAmong(plain,
                         {"year", "years", "day", "days", "hours", "minutes",
                          "seconds", "sec", "elapsed", "epoch"})
             ? TimeName::kIfRising
             : TimeName::kNo;
}

bool AreTimes(TimeName name, std::span<const double> values) {
  return name == TimeName::kYes ||
         (name == TimeName::kIfRising && MostlyRises(values)) ||
         (name == TimeName::kIfEven && RisesEvenly(values));
}

bool IsCoordinateName(std::string_view name) {
  std::string plain = PlainName(name);
  std::erase(plain, ' ');
  for (const std::string_view word :
       {"coordinates", "coordinate", "coords", "coord", "position", "points",
        "pos", "grid"}) {
    if (const size_t at = plain.find(word); at != std::string::npos) {
      plain.erase(at, word.size());
      if (IsAmong(plain, {"", "0", "1", "2"})) return true;
    }
  }
  if (IsAmong(plain, {"lat", "latitude", "lon", "longitude", "depth", "space",
                      "radius", "arclength"})) {
    return true;
  }
  // Perhaps with a unit of length, or divided by one: "X mm", "x/c".
  return !plain.empty() && IsAmong(plain.substr(0, 1), {"x", "y", "z"}) &&
         IsAmong(plain.substr(1), {"", "m", "mm", "cm", "km", "um", "px",
                                   "pixel", "c", "d", "h", "l"});
}

std::string TimeUnitIn(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(")] ") + 1);
  const std::string_view unit = name.substr(name.find_last_of("([_/ ") + 1);
  return SecondsIn(unit) ? absl::AsciiStrToLower(std::string(unit)) : "";
}

NameIndex::NameIndex(const std::vector<std::string>& names) {
  const auto add = [](auto& map, std::string name, Index index) {
    const auto [entry, fresh] = map.emplace(std::move(name), index);
    if (!fresh) entry->second.reset();
  };
  for (Index i = 0; i < std::ssize(names); ++i) {
    add(exact_, names[i], i);
    add(folded_, Folded(names[i]), i);
  }
}

std::optional<Index> NameIndex::Find(const std::string& name) const {
  if (exact_.contains(name)) return exact_.at(name);
  const auto found = folded_.find(Folded(name));
  return found == folded_.end() ? std::nullopt : found->second;
}

std::string ListNames(const std::vector<std::string>& names) {
  constexpr size_t kShown = 24;
  std::string list;
  for (size_t i = 0; i < std::min(kShown, names.size()); ++i) {
    list += (i == 0 ? "" : ", ") + Printable(names[i], 100);
  }
  if (names.size() > kShown) {
    list += fmt::format(" and {} more", names.size() - kShown);
  }
  return list;
}

std::string Printable(std::string_view text, int limit) {
  icu::UnicodeString shown = FromUtf8(text);
  if (shown.truncate(limit) != 0) shown.append(u"...", 3);
  for (int i = 0; i < shown.length(); ++i) {
    if (u_isISOControl(shown[i]) != 0) shown.setCharAt(i, u' ');
  }
  std::string result;
  return shown.toUTF8String(result);
}

std::string XmlText(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, absl::ascii_iscntrl, ' ');
  return absl::StrReplaceAll(
      plain, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace orrery
