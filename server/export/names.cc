#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"
#include "server/export/files.h"

namespace orrery {
namespace {

// C99 promises no more than 4,095 characters in a string.
constexpr size_t kLongestExportedName = 1000;

// XML cannot hold control characters, nor these two.
std::string Legible(const std::string& text) {
  std::string legible =
      absl::StrReplaceAll(ToUtf8(text.substr(0, kLongestExportedName)),
                          {{"\uFFFE", " "}, {"\uFFFF", " "}});
  std::ranges::replace_if(legible, absl::ascii_iscntrl, ' ');
  return legible;
}

// A column by its name, and a point of a field as "u[3,17]".
ExportedVariable DescribeOutput(const StateLayout& layout, Index value) {
  std::vector<Index> position = layout.PositionOf(layout.PointOf(value));
  std::string name =
      layout.variables.size() == 1 ? layout.variables[0] : "state";
  if (!layout.names.empty() && !position.empty()) {
    name = layout.names[position[0]];
    position.erase(position.begin());
  }
  const std::string unit = layout.UnitOf(name);
  if (!position.empty()) name += fmt::format("[{}]", fmt::join(position, ","));
  if (layout.complex) name += value % 2 == 0 ? ".re" : ".im";
  return {name, unit};
}

}  // namespace

std::string ToIdentifier(std::string_view name) {
  std::string identifier(name.substr(0, 64));
  std::ranges::replace_if(
      identifier, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return !name.empty() && absl::ascii_isalpha(name[0]) ? identifier
                                                       : "model_" + identifier;
}

std::vector<ExportedVariable> ListVariables(const ExportedModel& model,
                                            Index outputs) {
  std::vector<ExportedVariable> variables;
  std::set<std::string> taken = {""};
  const auto add = [&](const ExportedVariable& own) {
    std::string name = Legible(own.name);
    while (!taken.insert(name).second)
      name += fmt::format("_{}", variables.size());
    variables.push_back({name, Legible(own.unit)});
  };
  for (const Driver& one : model.drivers.parameters) add({one.name, one.unit});
  for (const Driver& one : model.drivers.inputs) add({one.name, one.unit});
  for (Index i = 0; i < outputs; ++i)
    add(DescribeOutput(model.layout,
                       model.values.empty() ? i : model.values[i]));
  return variables;
}

}  // namespace orrery
