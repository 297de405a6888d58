#include "client/cli/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "server/report/canvas.h"

namespace orrery::cli {
namespace {

report::Clock ClockOf(const v1::Layout& layout) {
  StateLayout timing;
  if (layout.has_dt()) timing.dt = layout.dt();
  timing.time_unit = layout.time_unit();
  return report::Clock(timing);
}

}  // namespace

std::string FormatTable(const TableRows& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t j = 0; j < row.size(); ++j) {
      widths[j] = std::max(widths[j], row[j].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t j = 0; j < row.size(); ++j) {
      line += fmt::format("{:<{}}", row[j], widths[j] + 2);
    }
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + "\n";
  }
  return text;
}

std::string Counted(int64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return noun.ends_with('y')
             ? fmt::format("{} {}ies", count, noun.substr(0, noun.size() - 1))
             : fmt::format("{} {}s", count, noun);
}

std::string FormatBytes(int64_t bytes) {
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (size < 999.5) return fmt::format("{:.3g} {}", size, unit);
    size /= 1000;
  }
  return fmt::format("{:.1f} TB", size);
}

std::string FormatState(const v1::Layout& layout) {
  std::string text = layout.shape().empty()
                         ? "scalar"
                         : fmt::format("{}", fmt::join(layout.shape(), " x "));
  if (const auto& fields = layout.fields(); !fields.empty()) {
    std::vector<std::string> names;
    for (const v1::MeshField& field : fields) names.push_back(field.name());
    const bool on_cells = std::ranges::all_of(fields, &v1::MeshField::on_cells);
    text += fmt::format(": {} on the {} of a mesh", fmt::join(names, ", "),
                        on_cells                  ? "cells"
                        : layout.shape_size() > 1 ? "points"
                                                  : "cells and points");
  }
  if (layout.complex()) text += ", complex";
  if (!layout.masked().empty()) {
    text += fmt::format(", {} masked", layout.masked_size());
  }
  return text;
}

std::string FormatStep(const v1::Layout& layout) {
  if (!layout.has_dt()) return "unknown";
  return fmt::format("{:g}{}{}", layout.dt(),
                     layout.time_unit().empty() ? "" : " ", layout.time_unit());
}

std::string FormatDuration(double time, const v1::Layout& layout) {
  const report::Clock clock = ClockOf(layout);
  return clock.Describe(time * clock.factor);
}

std::string BriefDuration(double time, const v1::Layout& layout) {
  return time == 0 || layout.time_unit().empty() ? fmt::format("{:.4g}", time)
                                                 : FormatDuration(time, layout);
}

TableUnit::TableUnit(const v1::Layout& layout) {
  if (!layout.has_dt() || layout.time_unit().empty()) return;
  const report::Clock clock = ClockOf(layout);
  factor_ = clock.factor;
  times_ = fmt::format(" ({})", clock.unit);
  rates_ = fmt::format(" (1/{})", clock.per);
}

std::string TableUnit::TimeHeading(const std::string& quantity) const {
  return quantity + times_;
}

std::string TableUnit::RateHeading(const std::string& quantity) const {
  return quantity + rates_;
}

std::string FullName(const v1::Model& model) {
  return fmt::format("{}@{}", model.name(), model.version());
}

std::string WithFlags(const std::string& message) {
  std::vector<std::string> parts = absl::StrSplit(message, '`');
  std::string text = parts[0];
  for (size_t i = 1; i < parts.size(); ++i) {
    std::string& part = parts[i];
    const size_t name = part.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
    if (i + 1 == parts.size() || part.empty() || name == 0 ||
        (name != std::string::npos && part[name] != '=')) {
      text += '`' + part;
      continue;
    }
    if (name != std::string::npos) part[name] = ' ';
    std::replace(part.begin(), part.begin() + std::min(name, part.size()), '_',
                 '-');
    text += "--" + part + parts[++i];
  }
  return text;
}

}  // namespace orrery::cli
