#include <algorithm>
#include <cmath>
#include <iterator>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/write/sink.h"
#include "fmt/format.h"

namespace orrery {
namespace {

// A name as a cell that no spreadsheet takes for a formula.
std::string TextCell(std::string name) {
  if (name.find_first_of(kFormulaStarts) == 0) name.insert(0, "'");
  if (name.find_first_of(",;\"\t\r\n") == std::string::npos) return name;
  return '"' + absl::StrReplaceAll(name, {{"\"", "\"\""}}) + '"';
}

// "lift", "u_3_4" for a point of the field u, or "x_3" if nothing has a name.
std::string PointName(const StateLayout& layout, Index point) {
  const std::vector<Index> position = layout.PositionOf(point);
  const bool named = !layout.names.empty();
  std::string name = named ? layout.names[position[0]] : "x";
  for (size_t axis = named ? 1 : 0; axis < position.size(); ++axis) {
    name += fmt::format("_{}", position[axis]);
  }
  return name;
}

std::string Header(const SinkSpec& spec) {
  const StateLayout& layout = spec.layout;
  std::string header = spec.options.steps_per_member ? "member," : "";
  const auto cell = [](const std::string& name, const std::string& unit) {
    return TextCell(unit.empty() ? name : fmt::format("{} ({})", name, unit));
  };
  std::vector<std::string> first;
  first.reserve(spec.options.row_labels.size());
  for (const StateAxis& label : spec.options.row_labels)
    first.push_back(cell(label.name, label.unit));
  if (first.empty())
    first = {cell("time", spec.clock().calendar ? "" : spec.clock().unit)};
  header += fmt::to_string(fmt::join(first, ","));
  for (Index point = 0; point < layout.points(); ++point) {
    const std::string name = PointName(layout, point);
    header += "," + (layout.complex ? TextCell(name + ".real") + "," +
                                          TextCell(name + ".imag")
                                    : TextCell(name));
  }
  return header + "\n";
}

class CsvSink : public StateSink {
 public:
  using StateSink::StateSink;

  absl::Status Open() override {
    for (const auto& [row, clock] : spec().options.clocks)
      decimals_ = std::max(decimals_, clock.Decimals());
    return file().Append(Header(spec()));
  }

  absl::Status Append(Index written, const Matrix& fields) override {
    fmt::memory_buffer text;
    const auto out = fmt::appender(text);
    for (Index i = 0; i < fields.rows(); ++i) {
      Index step = written + i;
      if (const auto steps = spec().options.steps_per_member) {
        fmt::format_to(out, "{},", step / *steps);
        step %= *steps;
      }
      text.append(RowStart(step));
      for (const double value : fields.row(i)) {
        std::isnan(value) ? fmt::format_to(out, ",NaN")
                          : fmt::format_to(out, ",{}", value);
      }
      text.push_back('\n');
    }
    return file().Append({text.data(), text.size()});
  }

  absl::Status Finish(Index /*rows*/, const Progress& /*progress*/) override {
    return file().Commit();
  }

 private:
  // The cells before a row's values.
  std::string RowStart(Index step) const {
    std::string cells;
    for (const StateAxis& label : spec().options.row_labels)
      cells += fmt::format("{}{}", cells.empty() ? "" : ",",
                           label.coordinates[step]);
    if (!cells.empty()) return cells;
    const double time = spec().TimeOf(step);
    return spec().clock().calendar ? spec().clock().Format(time, decimals_)
                                   : fmt::format("{:.15g}", time);
  }

  int decimals_ = -1;  // Of the dates' seconds.
};

}  // namespace

std::unique_ptr<StateSink> MakeCsvSink(const SinkSpec& spec) {
  return std::make_unique<CsvSink>(spec);
}

}  // namespace orrery
