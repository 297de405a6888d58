#include "core/data/drivers.h"

#include <algorithm>

#include "core/data/array_reader.h"

namespace orrery {
namespace {

// Each name and each unit ends in a zero byte.
void SaveList(const std::string& kind, const std::vector<Driver>& drivers,
              NamedArrays& arrays) {
  if (drivers.empty()) return;
  std::string names;
  std::string units;
  Matrix ranges(drivers.size(), 2);
  std::vector<Index> columns;
  for (const Driver& driver : drivers) {
    names.append(driver.name, 0, driver.name.find('\0')).push_back('\0');
    units.append(driver.unit, 0, driver.unit.find('\0')).push_back('\0');
    ranges.row(std::ssize(columns)) << driver.low, driver.high;
    columns.push_back(driver.column);
  }
  arrays[kind + "_names"] = TextArray(names);
  if (units.size() > drivers.size()) arrays[kind + "_units"] = TextArray(units);
  arrays[kind + "_ranges"] = ToArray(ranges);
  if (kind == "input") arrays["input_columns"] = ToArray(std::move(columns));
}

// Empty unless the array is there, as uint8. It stops after too many.
std::vector<std::string> ReadTexts(const NamedArrays& arrays,
                                   const std::string& name) {
  std::vector<std::string> texts;
  const auto* text =
      arrays.contains(name)
          ? std::get_if<std::vector<uint8_t>>(&arrays.at(name).values)
          : nullptr;
  if (text == nullptr) return texts;
  for (auto first = text->begin(); std::ssize(texts) <= kMostInputs;) {
    const auto last = std::find(first, text->end(), 0);
    if (last == text->end()) break;
    texts.emplace_back(first, last);
    first = last + 1;
  }
  return texts;
}

absl::StatusOr<std::vector<Driver>> LoadList(const std::string& kind,
                                             Index most,
                                             const NamedArrays& arrays) {
  std::vector<Driver> drivers;
  if (!arrays.contains(kind + "_names")) return drivers;
  const std::vector<std::string> names = ReadTexts(arrays, kind + "_names");
  const Index count = std::ssize(names);
  if (count < 1 || count > most) {
    return InvalidArgument(
        "the array '{}_names' must hold 1 to {} names as uint8, each ending in "
        "a zero",
        kind, most);
  }
  ArrayReader reader(arrays);
  const Matrix ranges = reader.Read(kind + "_ranges", {count, 2});
  const MatrixOf<Index> columns =
      kind == "input" ? reader.Read<Index>("input_columns", {count})
                      : MatrixOf<Index>::Constant(1, count, -1);
  RETURN_IF_ERROR(reader.status());
  std::vector<std::string> units = ReadTexts(arrays, kind + "_units");
  units.resize(count);
  drivers.reserve(count);
  for (Index j = 0; j < count; ++j)
    drivers.push_back(
        {names[j], ranges(j, 0), ranges(j, 1), columns(j), units[j]});
  return drivers;
}

}  // namespace

void Drivers::Save(NamedArrays& arrays) const {
  SaveList("input", inputs, arrays);
  SaveList("parameter", parameters, arrays);
}

absl::StatusOr<Drivers> Drivers::Load(const NamedArrays& arrays) {
  Drivers drivers;
  ASSIGN_OR_RETURN(drivers.inputs, LoadList("input", kMostInputs, arrays));
  ASSIGN_OR_RETURN(drivers.parameters,
                   LoadList("parameter", kMostParameters, arrays));
  return drivers;
}

std::vector<std::string> NamesOf(const std::vector<Driver>& drivers) {
  std::vector<std::string> names(drivers.size());
  std::ranges::transform(drivers, names.begin(), &Driver::name);
  return names;
}

}  // namespace orrery
