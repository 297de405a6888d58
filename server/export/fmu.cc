// A program as an FMI 2.0 co-simulation unit. runtime/fmi2.c is its code.

#include <functional>
#include <set>

#include "core/base/status.h"
#include "core/data/calendar.h"
#include "core/formats/common/names.h"
#include "embedded/runtime_files.h"
#include "fmt/format.h"
#include "server/export/files.h"
#include "server/store/zip_sender.h"
#include "xxhash.h"

namespace orrery {
namespace {

// Each is a variable, and importers are slow to read more.
constexpr Index kMostFmuOutputs = 200'000;

// As in runtime/fmi2.c.
struct FmuResource {
  char guid[40];
  double step;
};

std::string DescribeFmu(const ExportedModel& model,
                        const FmuResource& resource) {
  const flat::Program& program = model.program;
  const OrreryProgram view = program.view();
  std::vector<double> run(program[kOrreryMemory]);
  OrreryReset(&view, run.data());
  const Index q = program[kOrreryParameters];
  const Index given = q + program[kOrreryInputs];
  std::string variables;
  std::string outputs;
  std::set<std::string> units;
  for (Index i = 0; const auto& [name, unit] :
                    ListVariables(model, program[kOrreryOutputs])) {
    std::string real =
        unit.empty() ? "" : fmt::format(R"( unit="{}")", XmlText(unit));
    if (!unit.empty())
      units.insert(fmt::format("    <Unit name=\"{}\"/>\n", XmlText(unit)));
    if (i < given)
      real +=
          fmt::format(R"( start="{}")", run[program[kOrreryParametersAt] + i]);
    variables += fmt::format(
        "    <ScalarVariable name=\"{}\" valueReference=\"{}\" "
        "causality={}><Real{}/></ScalarVariable>\n",
        XmlText(name), i,
        i < q       ? R"("parameter" variability="tunable")"
        : i < given ? R"("input")"
                    : R"("output")",
        real);
    // An output changes only in a step.
    if (++i > given)
      outputs +=
          fmt::format("      <Unknown index=\"{}\" dependencies=\"\"/>\n", i);
  }
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="{0}" guid="{1}" generationTool="Orrery" license="MIT">
  <CoSimulation modelIdentifier="{2}" canHandleVariableCommunicationStepSize="true"
      canNotUseMemoryManagementFunctions="true" canGetAndSetFMUstate="true" canSerializeFMUstate="true">
    <SourceFiles><File name="all.c"/></SourceFiles>
  </CoSimulation>
{3}  <LogCategories><Category name="logStatusError"/></LogCategories>
  <DefaultExperiment startTime="0" stopTime="{4}" stepSize="{5}"/>
  <ModelVariables>
{6}  </ModelVariables>
  <ModelStructure>
    <Outputs>
{7}    </Outputs>
    <InitialUnknowns>
{7}    </InitialUnknowns>
  </ModelStructure>
</fmiModelDescription>
)",
      XmlText(model.title), resource.guid, model.identifier,
      units.empty()
          ? ""
          : fmt::format("  <UnitDefinitions>\n{}  </UnitDefinitions>\n",
                        fmt::join(units, "")),
      100 * resource.step, resource.step, variables, outputs);
}

// The standard's time is in seconds.
FmuResource ResourceOf(const ExportedModel& model) {
  FmuResource resource = {
      {}, model.step * SecondsIn(model.layout.time_unit).value_or(1)};
  std::vector<uint64_t> hashes;
  WriteProgram(model, [&](std::string_view bytes) {
    hashes.push_back(XXH3_64bits(bytes.data(), bytes.size()));
    return absl::OkStatus();
  }).IgnoreError();
  // Names and the step count too.
  const std::string xml = DescribeFmu(model, resource);
  hashes[0] ^= XXH3_64bits(xml.data(), xml.size());
  fmt::format_to_n(resource.guid, sizeof resource.guid - 1, "{:016x}",
                   fmt::join(hashes, ""));
  return resource;
}

}  // namespace

absl::Status WriteFmu(const ExportedModel& model, const ByteSink& sink) {
  const flat::Program& program = model.program;
  if (program[kOrreryOutputs] > kMostFmuOutputs) {
    return InvalidArgument(
        "an FMU may have {} outputs, but this one would have {}: choose some "
        "`points`",
        kMostFmuOutputs, program[kOrreryOutputs]);
  }
  const FmuResource resource = ResourceOf(model);
  ZipSender zip(sink, /*deflate=*/true, 0644);
  const auto add = [&](const std::string& name, std::string_view bytes) {
    RETURN_IF_ERROR(zip.BeginFile(name, std::ssize(bytes)));
    return zip.Append(bytes);
  };
  const auto files = RuntimeFiles();
  RETURN_IF_ERROR(add("modelDescription.xml", DescribeFmu(model, resource)));
  RETURN_IF_ERROR(add("binaries/linux64/" + model.identifier + ".so",
                      files.at("liborrery_fmu.so")));
  RETURN_IF_ERROR(
      add("documentation/licenses/license.txt", files.at("LICENSE")));
  RETURN_IF_ERROR(
      add("sources/all.c",
          fmt::format("#ifndef FMI2_FUNCTION_PREFIX\n#define "
                      "FMI2_FUNCTION_PREFIX {}_\n#endif\n#include \"fmi2.c\"\n",
                      model.identifier)));
  for (const std::string name : {"fmi2.c", "runtime.c", "runtime.h"})
    RETURN_IF_ERROR(add("sources/" + name, files.at(name)));
  RETURN_IF_ERROR(zip.BeginFile("resources/model.bin",
                                Index{sizeof resource} +
                                    4 * program[kOrreryCodeSize] +
                                    8 * program[kOrreryConstantCount]));
  RETURN_IF_ERROR(
      zip.Append({reinterpret_cast<const char*>(&resource), sizeof resource}));
  RETURN_IF_ERROR(
      WriteProgram(model, std::bind_front(&ZipSender::Append, &zip)));
  return zip.Finish();
}

}  // namespace orrery
