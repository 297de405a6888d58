// A program as bytes, and as C.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/formats/bytes.h"
#include "embedded/runtime_files.h"
#include "fmt/format.h"
#include "server/export/files.h"

namespace orrery {
namespace {

std::string FillTemplate(const ExportedModel& model, std::string_view file) {
  std::map<std::string, std::string> blanks = {
      {"@TITLE@", model.title},
      {"@NAME@", model.identifier},
      {"@UPPER@", absl::AsciiStrToUpper(model.identifier)},
      {"@DT@", fmt::format("{:#}", model.step)}};
  for (const auto& [name, field] : {std::pair("@STATE_SIZE@", kOrreryStateSize),
                                    {"@OUTPUTS@", kOrreryOutputs},
                                    {"@INPUTS@", kOrreryInputs},
                                    {"@PARAMETERS@", kOrreryParameters},
                                    {"@ORDER@", kOrreryOrder},
                                    {"@FEWEST_ROWS@", kOrreryFewestRows},
                                    {"@HISTORY@", kOrreryHistory},
                                    {"@MEMORY@", kOrreryMemory}})
    blanks[name] = std::to_string(model.program[field]);
  return absl::StrReplaceAll(std::string(RuntimeFiles().at(file)), blanks);
}

template <typename T>
absl::Status WriteArray(std::string_view declaration,
                        const std::vector<T>& values, const ByteSink& sink) {
  std::string text = fmt::format("\nstatic const {}[] = {{", declaration);
  for (size_t i = 0; i < values.size(); ++i) {
    text += i % (std::is_integral_v<T> ? kOrreryWidth : 4) == 0 ? '\n' : ' ';
    if (std::isfinite(values[i])) {
      fmt::format_to(std::back_inserter(text), "{},", values[i]);
    } else {
      text += std::isnan(values[i]) ? "NAN,"
              : values[i] > 0       ? "INFINITY,"
                                    : "-INFINITY,";
    }
    if (text.size() >= kPartBytes)
      RETURN_IF_ERROR(sink(std::exchange(text, "")));
  }
  return sink(text + "\n};\n");
}

// Two question marks could begin a trigraph.
std::string NamesInC(const std::string& array,
                     std::span<const ExportedVariable> variables) {
  std::string text =
      fmt::format("\nconst char* const {}_names[] = {{\n", array);
  for (const ExportedVariable& one : variables)
    text += fmt::format(
        "  \"{}\",\n",
        absl::StrReplaceAll(absl::CEscape(one.name), {{"?", "\\?"}}));
  return text + "  NULL};\n";
}

}  // namespace

absl::Status WriteProgram(const ExportedModel& model, const ByteSink& sink) {
  const auto& [code, constants] = model.program;
  RETURN_IF_ERROR(sink(AsBytes(code.data(), std::ssize(code))));
  return sink(AsBytes(constants.data(), std::ssize(constants)));
}

absl::Status WriteHeader(const ExportedModel& model, const ByteSink& sink) {
  return sink(FillTemplate(model, "model.h.in"));
}

absl::Status WriteSource(const ExportedModel& model, const ByteSink& sink) {
  RETURN_IF_ERROR(WriteHeader(model, sink));
  const auto files = RuntimeFiles();
  RETURN_IF_ERROR(sink(fmt::format(
      "\n/*\n{}*/\n\n#define ORRERY_PRIVATE\n{}\n{}", files.at("LICENSE"),
      files.at("runtime.h"), files.at("runtime.c"))));
  RETURN_IF_ERROR(WriteArray("int32_t kOrreryCode", model.program.code, sink));
  RETURN_IF_ERROR(
      WriteArray("double kOrreryValues", model.program.constants, sink));
  const bool named = !model.values.empty() ||
                     std::max<Index>(1, std::ssize(model.layout.names)) ==
                         model.layout.points();
  const std::vector<ExportedVariable> all =
      ListVariables(model, named ? model.program[kOrreryOutputs] : 0);
  const size_t q = model.drivers.parameters.size();
  const size_t m = model.drivers.inputs.size();
  return sink(
      NamesInC(model.identifier + "_parameter", std::span(all).first(q)) +
      NamesInC(model.identifier + "_input", std::span(all).subspan(q, m)) +
      NamesInC(model.identifier + "_output", std::span(all).subspan(q + m)) +
      FillTemplate(model, "model.c.in"));
}

}  // namespace orrery
