// orrery-mesh PATH...: decodes CFD cases and mesh files for orrery, which
// starts it. They exchange lines of JSON over the socket that is its standard
// input, and its standard output is a file that it appends arrays to.
//
//   it says   {"format", "times"}, with null for a time that it does not know
//   orrery    {"steps", "fields", "usual"}: the usual ones if none are named
//   it says   {"offset", "uniform", "time"?} for each of the steps, in order
//
// The first such reply also has "fields", "single" and "mesh", which holds the
// offset and length of each array.
// Any reply may be an {"error"} instead.

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <vtkCellArray.h>
#include <vtkDataArrayRange.h>
#include <vtkFieldData.h>
#include <vtkIdTypeArray.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <optional>
#include <span>
#include <thread>
#include <utility>

#include "client/mesh/assembly.h"
#include "client/mesh/volumes.h"
#include "core/base/status.h"
#include "fmt/format.h"
#include "nlohmann/json.hpp"

namespace orrery::mesh {
namespace {

using Json = nlohmann::json;

constexpr unsigned kMostCopies = 4;

std::string LineOf(const absl::StatusOr<Json>& reply) {
  const Json message =
      reply.ok() ? *reply
                 : Json{{"error", std::string(reply.status().message())}};
  return message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void Reply(const std::string& line) {
  dprintf(STDIN_FILENO, "%s", line.c_str());
}

template <typename T>
std::vector<T> ValuesOf(vtkDataArray* array) {
  std::vector<T> values(array->GetNumberOfValues());
  const auto range = vtk::DataArrayValueRange(array);
  if (auto* typed = vtkAOSDataArrayTemplate<T>::FastDownCast(array)) {
    std::copy_n(typed->GetPointer(0), values.size(), values.begin());
  } else {
    std::ranges::transform(range, values.begin(),
                           [](double value) { return static_cast<T>(value); });
  }
  return values;
}

absl::StatusOr<std::vector<Field>> ChooseFields(const std::vector<Field>& all,
                                                Names wanted,
                                                const Names& usual) {
  Names known(all.size());
  std::ranges::transform(all, known.begin(), &Field::name);
  const auto has = [&](const std::string& name) {
    return std::ranges::count(known, name) > 0;
  };
  if (wanted.empty())
    wanted =
        !usual.empty() && std::ranges::all_of(usual, has) ? usual : Names();
  if (wanted.empty() && all.size() == 1) wanted = known;
  if (all.empty() && wanted.empty())
    return InvalidArgument("there is no field on its cells or points");
  if (wanted.empty())
    return InvalidArgument("it has several fields: choose with --var among {}",
                           fmt::join(known, ", "));
  std::vector<Field> fields;
  for (const std::string& name : wanted) {
    if (std::ranges::count(wanted, name) > 1)
      return InvalidArgument("--var names '{}' twice", name);
    if (!has(name))
      return InvalidArgument("there is no field '{}', only {}", name,
                             fmt::join(known, ", "));
    fields.push_back(*std::ranges::find(all, name, &Field::name));
  }
  return fields;
}

class Decoder {
 public:
  Decoder(Series series, int scratch)
      : series_(std::move(series)), scratch_(scratch) {}

  bool knows_mesh() const { return assembly_.has_value(); }

  absl::StatusOr<Json> Decode(size_t step, const Json& request) {
    Names wanted = request.at("fields");
    if (assembly_) wanted = names_;
    ASSIGN_OR_RETURN(Data data, series_.read(step, wanted));
    std::vector<vtkDataSet*> blocks = BlocksOf(data);
    if (blocks.empty()) return InvalidArgument("it has no points");
    Json reply;
    if (!assembly_) {
      auto fields = ChooseFields(FieldsOf(blocks), wanted, request.at("usual"));
      // The message is to list the fields that were passed over too.
      if (!fields.ok() && !wanted.empty()) {
        data = series_.read(step, {}).value_or(nullptr);
        blocks = BlocksOf(data);
        if (!blocks.empty())
          fields = ChooseFields(FieldsOf(blocks), wanted, {});
      }
      ASSIGN_OR_RETURN(fields_, fields);
      ASSIGN_OR_RETURN(reply, Begin(blocks));
    }
    RETURN_IF_ERROR(assembly_->CheckSameMesh(blocks));
    RETURN_IF_ERROR(single_ ? Store(step, blocks, floats_, reply)
                            : Store(step, blocks, doubles_, reply));
    for (const char* name : {"TimeValue", "TIME", "Time", "time"}) {
      for (vtkDataObject* holder :
           std::initializer_list<vtkDataObject*>{data, blocks[0]}) {
        vtkDataArray* time = holder->GetFieldData()->GetArray(name);
        if (time != nullptr && time->GetNumberOfValues() == 1 &&
            std::isfinite(time->GetComponent(0, 0)))
          reply.emplace("time", time->GetComponent(0, 0));
      }
    }
    return reply;
  }

 private:
  template <typename T>
  absl::Status WriteAt(size_t offset, const std::vector<T>& values) const {
    for (auto rest = std::as_bytes(std::span(values)); !rest.empty();) {
      const ssize_t written = pwrite(scratch_, rest.data(), rest.size(),
                                     static_cast<off_t>(offset));
      if (written <= 0)
        return InvalidArgument(
            "cannot write a temporary file (TMPDIR sets their folder): {}",
            std::strerror(errno));
      rest = rest.subspan(written);
      offset += written;
    }
    return absl::OkStatus();
  }

  template <typename T>
  absl::StatusOr<Json> Append(const std::vector<T>& values) {
    RETURN_IF_ERROR(WriteAt(end_, values));
    return Json{std::exchange(end_, end_ + values.size() * sizeof(T)),
                values.size()};
  }

  template <typename T>
  absl::Status Store(size_t step, const std::vector<vtkDataSet*>& blocks,
                     std::vector<T>& values, Json& reply) {
    values.clear();
    bool uniform = false;
    for (const Field& field : fields_) {
      const size_t first = values.size();
      RETURN_IF_ERROR(assembly_->Gather(blocks, field, values));
      const size_t sites = (values.size() - first) / field.components;
      bool same = true;
      for (size_t i = first; i < values.size(); i += sites)
        same = same && std::equal(&values[i], &values[i + sites - 1],
                                  values.data() + i + 1);
      uniform = uniform || same;
    }
    reply["offset"] = end_ + step * values.size() * sizeof(T);
    reply["uniform"] = uniform;
    return WriteAt(reply["offset"], values);
  }

  absl::StatusOr<Json> Begin(const std::vector<vtkDataSet*>& blocks) {
    const Data whole =
        series_.read_whole ? series_.read_whole().value_or(nullptr) : nullptr;
    const std::vector<vtkDataSet*> parts = BlocksOf(whole);
    assembly_.emplace(blocks, series_.in_pieces,
                      parts.size() == 1 ? parts[0] : nullptr);
    single_ = std::ranges::all_of(fields_, &Field::single);
    Json reply = {{"single", single_}};
    for (const Field& field : fields_) {
      names_.push_back(field.name);
      reply["fields"].push_back({{"name", field.name},
                                 {"components", field.components},
                                 {"on_cells", field.on_cells}});
    }
    ASSIGN_OR_RETURN(reply["mesh"], AppendMesh(assembly_->grid()));
    return reply;
  }

  // As the arrays of a .vtu file.
  absl::StatusOr<Json> AppendMesh(vtkUnstructuredGrid& grid) {
    Json places;
    ASSIGN_OR_RETURN(places["points"],
                     Append(ValuesOf<double>(grid.GetPoints()->GetData())));
    if (grid.GetNumberOfCells() == 0) return places;
    auto types = ValuesOf<vtkIdType>(grid.GetCellTypesArray());
    auto offsets = ValuesOf<vtkIdType>(grid.GetCells()->GetOffsetsArray());
    auto connectivity =
        ValuesOf<vtkIdType>(grid.GetCells()->GetConnectivityArray());
    std::vector<vtkIdType> faces;
    std::vector<vtkIdType> face_ends(types.size(), -1);
    const auto stream = vtkSmartPointer<vtkIdList>::New();
    for (size_t cell = 0; cell < types.size(); ++cell) {
      // Few programs but VTK know pixels and voxels, whose points go in rows.
      if (types[cell] == VTK_PIXEL || types[cell] == VTK_VOXEL) {
        for (int64_t i = offsets[cell] + 2; i < offsets[cell + 1]; i += 4)
          std::swap(connectivity[i], connectivity[i + 1]);
        ++types[cell];
      } else if (types[cell] == VTK_POLYHEDRON) {
        grid.GetFaceStream(static_cast<vtkIdType>(cell), stream);
        faces.insert(faces.end(), stream->begin(), stream->end());
        face_ends[cell] = std::ssize(faces);
      }
    }
    offsets.erase(offsets.begin());
    for (const auto& [name, values] : {std::pair("types", &types),
                                       {"offsets", &offsets},
                                       {"connectivity", &connectivity},
                                       {"faces", &faces},
                                       {"faceoffsets", &face_ends}}) {
      if (faces.empty() && name[0] == 'f') continue;
      ASSIGN_OR_RETURN(places[name], Append(*values));
    }
    ASSIGN_OR_RETURN(places["volumes"], Append(VolumesOf(grid)));
    return places;
  }

  Series series_;
  int scratch_;
  size_t end_ =
      0;  // Of the mesh in that file, after which each step has its place.
  std::vector<Field> fields_;
  Names names_;
  bool single_ = false;
  std::optional<Assembly> assembly_;
  // The snapshot, in one of them.
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

// VTK's readers take one thread, so copies of this process share the steps. It
// ends at the step at which one of them did.
void DecodeSteps(Decoder& decoder, const Json& request) {
  std::vector<size_t> steps = request.at("steps");
  while (!steps.empty() && (!decoder.knows_mesh() || steps.size() == 1)) {
    Reply(LineOf(decoder.Decode(steps[0], request)));
    steps.erase(steps.begin());
  }
  std::vector<std::FILE*> pipes(std::min<size_t>(
      steps.size(),
      std::clamp(std::thread::hardware_concurrency(), 1U, kMostCopies)));
  for (size_t copy = 0; copy < pipes.size(); ++copy) {
    std::array<int, 2> ends = {};
    const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
    if (child < 0)
      return Reply(LineOf(
          InvalidArgument("cannot start a process: {}", std::strerror(errno))));
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close(STDIN_FILENO);
      for (size_t i = copy; i < steps.size(); i += pipes.size())
        dprintf(ends[1], "%s",
                LineOf(decoder.Decode(steps[i], request)).c_str());
      _exit(0);
    }
    close(ends[1]);
    pipes[copy] = fdopen(ends[0], "r");
  }
  char* line = nullptr;
  size_t room = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (getline(&line, &room, pipes[i % pipes.size()]) <= 0) _exit(1);
    Reply(line);
  }
  std::free(line);
  for (std::FILE* one : pipes) std::fclose(one);
}

void Serve(const Names& paths) {
  // What the readers print would spoil the file.
  const int scratch = dup(STDOUT_FILENO);
  if (std::freopen("/dev/null", "w", stdout) == nullptr ||
      std::freopen("/dev/null", "w", stderr) == nullptr)
    return;
  absl::StatusOr<Series> series = OpenSeries(paths);
  if (!series.ok()) return Reply(LineOf(series.status()));
  Reply(LineOf(Json{{"format", series->format}, {"times", series->times}}));
  Decoder decoder(*std::move(series), scratch);
  for (std::string line; std::getline(std::cin, line);)
    DecodeSteps(decoder, Json::parse(line));
}

}  // namespace
}  // namespace orrery::mesh

// VTK reads an OpenFOAM field one vector at a time, and the stream's lock would
// take a tenth of the time. No two threads here share a stream.
extern "C" size_t fread(void* ptr, size_t size, size_t n, FILE* stream) {
  return fread_unlocked(ptr, size, n, stream);
}

int main(int argc, char** argv) {
  if (argc < 2 || isatty(STDIN_FILENO) != 0) {
    std::cerr << "orrery starts orrery-mesh when it meets a mesh file. Try: "
                 "orrery inspect CASE\n";
    return 2;
  }
  // The readers allocate every snapshot anew, and fresh pages are slow.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  orrery::mesh::Serve({argv + 1, argv + argc});
}
