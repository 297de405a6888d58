#include "client/mesh/series.h"

#include <vtkDataArraySelection.h>
#include <vtkDataSetReader.h>
#include <vtkDummyController.h>
#include <vtkExodusIIReader.h>
#include <vtkGenericEnSightReader.h>
#include <vtkInformation.h>
#include <vtkLogger.h>
#include <vtkMultiBlockDataSet.h>
#include <vtkOutputWindow.h>
#include <vtkPOpenFOAMReader.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkXMLDataElement.h>
#include <vtkXMLGenericDataObjectReader.h>
#include <vtkXMLUtilities.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "nlohmann/json.hpp"

namespace orrery::mesh {
namespace {

namespace fs = std::filesystem;
template <typename T>
using Owned = vtkSmartPointer<T>;

// VTK's readers tell of a failure only by printing it.
class Complaints : public vtkOutputWindow {
 public:
  // Fails with the first since the last call.
  static absl::Status Take() {
    static Complaints* const window = [] {
      vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
      auto* made = new Complaints;
      vtkOutputWindow::SetInstance(made);
      return made;
    }();
    const std::string text = std::exchange(window->first_, "");
    if (text.empty()) return absl::OkStatus();
    // It starts with a line of VTK's source, and the address of the reader.
    std::string reason = text.substr(text.find('\n') + 1);
    if (const size_t address = reason.find("): ");
        reason.starts_with("vtk") && address != std::string::npos)
      reason.erase(0, address + 3);
    return InvalidArgument(
        "it is damaged or cut short: {}",
        absl::StrReplaceAll(absl::StripAsciiWhitespace(reason), {{"\n", " "}}));
  }

  void DisplayText(const char* /*text*/) override {}
  void DisplayErrorText(const char* text) override {
    if (first_.empty()) first_ = text;
  }
  // The legacy reader only warns of a file that ends early.
  void DisplayGenericWarningText(const char* text) override {
    if (absl::StrContains(text, "Error reading")) DisplayErrorText(text);
  }

 private:
  std::string first_;
};

std::string KindOf(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

absl::StatusOr<Data> Updated(vtkAlgorithm& reader,
                             std::optional<double> time = {}) {
  if (time) {
    reader.UpdateTimeStep(*time);
  } else {
    reader.Update();
  }
  RETURN_IF_ERROR(Complaints::Take());
  if (reader.GetOutputDataObject(0) == nullptr)
    return InvalidArgument("it is of no kind that VTK reads");
  return Data(reader.GetOutputDataObject(0));
}

absl::StatusOr<Data> ReadFile(const std::string& path) {
  if (!std::ifstream(path)) return InvalidArgument("{} cannot be opened", path);
  if (KindOf(path) != ".vtk") {
    const auto reader = Owned<vtkXMLGenericDataObjectReader>::New();
    reader->SetFileName(path.c_str());
    return Updated(*reader);
  }
  const auto reader = Owned<vtkDataSetReader>::New();
  reader->SetFileName(path.c_str());
  reader->ReadAllScalarsOn();
  reader->ReadAllVectorsOn();
  reader->ReadAllNormalsOn();
  reader->ReadAllTensorsOn();
  reader->ReadAllFieldsOn();
  return Updated(*reader);
}

// The files of each step are its parts.
Series SeriesOfFiles(std::string format, std::vector<double> times,
                     std::vector<Names> files) {
  const bool in_pieces = KindOf(files[0][0]).starts_with(".pvt");
  return {std::move(format), std::move(times),
          [files = std::move(files)](size_t step,
                                     const Names&) -> absl::StatusOr<Data> {
            if (files[step].size() == 1) return ReadFile(files[step][0]);
            const auto parts = Owned<vtkMultiBlockDataSet>::New();
            for (const std::string& file : files[step]) {
              ASSIGN_OR_RETURN(const Data part, ReadFile(file));
              parts->SetBlock(parts->GetNumberOfBlocks(), part);
            }
            return Data(parts);
          },
          in_pieces};
}

// ParaView's two lists of files, for which VTK has no reader.
absl::StatusOr<Series> OpenCollection(const fs::path& path) {
  std::map<double, Names> steps;
  if (KindOf(path) == ".series") {
    const auto list = nlohmann::json::parse(std::ifstream(path), nullptr,
                                            /*allow_exceptions=*/false);
    for (const auto& entry : list.is_object()
                                 ? list.value("files", nlohmann::json())
                                 : nlohmann::json())
      steps[entry.at("time")].push_back(path.parent_path() /
                                        entry.at("name").get<std::string>());
  } else {
    const auto root = Owned<vtkXMLDataElement>::Take(
        vtkXMLUtilities::ReadElementFromFile(path.c_str()));
    RETURN_IF_ERROR(Complaints::Take());
    vtkXMLDataElement* list =
        root ? root->FindNestedElementWithName("Collection") : nullptr;
    for (int i = 0; list != nullptr && i < list->GetNumberOfNestedElements();
         ++i) {
      vtkXMLDataElement& entry = *list->GetNestedElement(i);
      double time = 0;
      if (entry.GetAttribute("file") == nullptr ||
          entry.GetScalarAttribute("timestep", time) == 0)
        return InvalidArgument("its entry {} lacks a file or a timestep", i);
      if (const char* name = entry.GetAttribute("name");
          name != nullptr && std::string_view(name) == "member")
        return InvalidArgument(
            "it holds an ensemble: give the .vtu files of one member");
      steps[time].push_back(path.parent_path() / entry.GetAttribute("file"));
    }
  }
  if (steps.empty()) return InvalidArgument("it lists no files");
  std::vector<double> times;
  std::vector<Names> files;
  for (const auto& [time, own] : steps) {
    times.push_back(time);
    files.push_back(own);
  }
  return SeriesOfFiles("VTK collection", std::move(times), std::move(files));
}

// `choose` makes the reader take those fields, or all if none are named.
absl::StatusOr<Series> SeriesOfReader(
    std::string format, const Owned<vtkAlgorithm>& reader,
    const std::function<void(const Names&)>& choose) {
  reader->UpdateInformation();
  RETURN_IF_ERROR(Complaints::Take());
  vtkInformation& about = *reader->GetOutputInformation(0);
  auto* const key = vtkStreamingDemandDrivenPipeline::TIME_STEPS();
  std::vector<double> times(std::max(1, about.Length(key)));
  if (about.Length(key) > 0) about.Get(key, times.data());
  return Series{std::move(format), times,
                [=](size_t step, const Names& fields) {
                  choose(fields);
                  return Updated(*reader, times[step]);
                }};
}

int Wants(const Names& fields, const char* name) {
  return fields.empty() || std::ranges::count(fields, name) > 0 ? 1 : 0;
}

Owned<vtkPOpenFOAMReader> FoamReader(const fs::path& folder, bool decomposed) {
  auto reader = Owned<vtkPOpenFOAMReader>::New();
  reader->SetController(Owned<vtkDummyController>::New());
  reader->SetFileName((folder / "case.foam").c_str());
  reader->SetCaseType(decomposed ? vtkPOpenFOAMReader::DECOMPOSED_CASE
                                 : vtkPOpenFOAMReader::RECONSTRUCTED_CASE);
  reader->CreateCellToPointOff();
  reader->DecomposePolyhedraOff();
  reader->CacheMeshOn();
  return reader;
}

void ChooseFoamFields(vtkOpenFOAMReader& reader,
                      const std::function<int(const char*)>& wants) {
  for (int i = 0; i < reader.GetNumberOfCellArrays(); ++i)
    reader.SetCellArrayStatus(reader.GetCellArrayName(i),
                              wants(reader.GetCellArrayName(i)));
  for (int i = 0; i < reader.GetNumberOfPointArrays(); ++i)
    reader.SetPointArrayStatus(reader.GetPointArrayName(i),
                               wants(reader.GetPointArrayName(i)));
}

int CountTimeFolders(const fs::path& folder) {
  std::error_code unknown;
  double time = 0;
  return static_cast<int>(std::ranges::count_if(
      fs::directory_iterator(folder, unknown), [&](const auto& entry) {
        return absl::SimpleAtod(entry.path().filename().string(), &time);
      }));
}

// A case that has been reconstructed only in part is read from its processors.
absl::StatusOr<Series> OpenCase(const fs::path& folder) {
  const bool decomposed =
      CountTimeFolders(folder / "processor0") > CountTimeFolders(folder);
  if (!decomposed && CountTimeFolders(folder) == 0)
    return InvalidArgument(
        "it has no time folders. Run its solver or, if that wrote collated "
        "files, reconstructPar");
  const auto reader = FoamReader(folder, decomposed);
  ASSIGN_OR_RETURN(
      Series series,
      SeriesOfReader(decomposed ? "OpenFOAM, decomposed" : "OpenFOAM", reader,
                     [reader](const Names& fields) {
                       ChooseFoamFields(*reader,
                                        std::bind_front(Wants, fields));
                     }));
  if (decomposed && fs::is_directory(folder / "constant/polyMesh")) {
    series.read_whole = [folder] {
      const auto whole = FoamReader(folder, /*decomposed=*/false);
      whole->UpdateInformation();
      ChooseFoamFields(*whole, [](const char*) { return 0; });
      return Updated(*whole);
    };
  }
  return series;
}

absl::StatusOr<Series> OpenEnsight(const fs::path& path) {
  const auto reader = Owned<vtkGenericEnSightReader>::New();
  reader->SetCaseFileName(path.c_str());
  return SeriesOfReader("EnSight", reader, [](const Names&) {});
}

absl::StatusOr<Series> OpenExodus(const fs::path& path) {
  const auto reader = Owned<vtkExodusIIReader>::New();
  if (reader->CanReadFile(path.c_str()) == 0)
    return InvalidArgument("it is no Exodus file, or it is cut short");
  reader->SetFileName(path.c_str());
  reader->ApplyDisplacementsOff();
  reader->GenerateObjectIdCellArrayOff();
  reader->SetSqueezePoints(false);
  return SeriesOfReader("Exodus", reader, [reader](const Names& fields) {
    for (const int type :
         {vtkExodusIIReader::NODAL, vtkExodusIIReader::ELEM_BLOCK}) {
      for (int i = 0; i < reader->GetNumberOfObjectArrays(type); ++i)
        reader->SetObjectArrayStatus(
            type, i, Wants(fields, reader->GetObjectArrayName(type, i)));
    }
  });
}

}  // namespace

absl::StatusOr<Series> OpenSeries(const Names& paths) {
  RETURN_IF_ERROR(Complaints::Take());
  const fs::path path = fs::absolute(paths[0]);
  const std::string kind = KindOf(path);
  if (fs::is_directory(path)) return OpenCase(path);
  if (kind == ".foam") return OpenCase(path.parent_path());
  if (kind == ".pvd" || kind == ".series") return OpenCollection(path);
  if (kind == ".case" || kind == ".encas") return OpenEnsight(path);
  if (kind.starts_with(".e")) return OpenExodus(path);
  std::vector<Names> files;
  files.reserve(paths.size());
  for (const std::string& one : paths) files.push_back({one});
  return SeriesOfFiles("VTK", std::vector<double>(paths.size(), NAN),
                       std::move(files));
}

}  // namespace orrery::mesh
