// VTK's XML files for unstructured grids, and ParaView's collections of them.

#include <filesystem>
#include <numeric>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/places.h"
#include "core/formats/write/sink.h"

namespace orrery {
namespace {

// What follows an array's name: its values inline, after their size in bytes.
template <typename T>
std::string EncodedArray(const char* type, Index components,
                         std::span<const T> values) {
  const uint64_t size = values.size_bytes();
  std::string bytes(AsBytes(&size, 1));
  bytes += AsBytes(values.data(), std::ssize(values));
  return fmt::format(
      R"(" type="{}"{} format="binary">{}</DataArray>)"
      "\n",
      type,
      components > 1 ? fmt::format(R"( NumberOfComponents="{}")", components)
                     : "",
      absl::Base64Escape(bytes));
}

template <typename T>
std::string EncodedIndices(const char* type, const Array& array) {
  const auto& all = std::get<std::vector<Index>>(array.values);
  return EncodedArray<T>(type, 1, std::vector<T>(all.begin(), all.end()));
}

constexpr std::string_view kArrayStart = "<DataArray Name=\"";

// A cloud gets a vertex for each point, or ParaView would show nothing.
std::string EncodedMesh(const Mesh& mesh) {
  const MatrixView points = mesh.Sites(/*on_cells=*/false);
  NamedArrays vertices;
  if (mesh.cells() == 0) {
    std::vector<Index> counted(1 + points.rows());
    std::iota(counted.begin(), counted.end(), 0);
    vertices = {{"mesh_connectivity",
                 ToArray(std::vector(counted.begin(), counted.end() - 1))},
                {"mesh_offsets",
                 ToArray(std::vector(counted.begin() + 1, counted.end()))},
                {"mesh_types", ToArray(std::vector<Index>(points.rows(), 1))}};
  }
  const NamedArrays& arrays = mesh.cells() == 0 ? vertices : mesh.arrays();
  std::string text = fmt::format(
      "<Points>\n{}Points{}</Points>\n<Cells>\n", kArrayStart,
      EncodedArray<double>(
          "Float64", 3, {points.data(), static_cast<size_t>(points.size())}));
  for (const std::string name :
       {"connectivity", "offsets", "types", "faces", "faceoffsets"}) {
    if (!arrays.contains("mesh_" + name)) continue;
    const Array& array = arrays.at("mesh_" + name);
    text.append(kArrayStart).append(name);
    text += name == "types" ? EncodedIndices<uint8_t>("UInt8", array)
                            : EncodedIndices<int32_t>("Int32", array);
  }
  return text + "</Cells>\n";
}

// The arrays of one file, which wait for its end in a spool.
class Piece {
 public:
  absl::Status Add(const StateLayout& layout, const double* row,
                   const std::string& label) {
    const Index parts = layout.complex ? 2 : 1;
    for (const StateLayout::Component& first : layout.Components()) {
      const MeshField& field = *first.field;
      for (Index part = 0; first.index == 0 && part < parts; ++part) {
        const Index sites = first.points.size();
        const Matrix values =
            Eigen::Map<const Matrix, 0,
                       Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>(
                row + parts * first.points.begin + part, field.components,
                sites, {parts * sites, parts})
                .transpose();
        const std::string text = EncodedArray<double>(
            "Float64", field.components,
            {values.data(), static_cast<size_t>(values.size())});
        entries_.push_back({field.name + (parts == 1  ? ""
                                          : part == 0 ? "_real"
                                                      : "_imag"),
                            label,
                            field.on_cells,
                            {end_, end_ + std::ssize(text)}});
        end_ += std::ssize(text);
        RETURN_IF_ERROR(spool_.Append(text));
      }
    }
    return absl::OkStatus();
  }

  // With `labelled`, each array's name ends in its row's label.
  absl::Status Write(const Mesh& mesh, const std::string& geometry,
                     bool labelled, PendingFile& file) && {
    ASSIGN_OR_RETURN(const Bytes bytes, std::move(spool_).Finish());
    const Index points = mesh.Sites(/*on_cells=*/false).rows();
    RETURN_IF_ERROR(file.Append(
        fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64">
<UnstructuredGrid>
<Piece NumberOfPoints="{}" NumberOfCells="{}">
)",
                    points, mesh.cells() > 0 ? mesh.cells() : points)));
    RETURN_IF_ERROR(file.Append(geometry));
    for (const bool on_cells : {false, true}) {
      RETURN_IF_ERROR(file.Append(on_cells ? "<CellData>\n" : "<PointData>\n"));
      for (const Entry& entry : entries_) {
        if (entry.on_cells != on_cells) continue;
        RETURN_IF_ERROR(
            file.Append(std::string(kArrayStart) +
                        XmlText(entry.name + (labelled ? entry.label : ""))));
        RETURN_IF_ERROR(file.Append(
            bytes.view.substr(entry.bytes.begin, entry.bytes.size())));
      }
      RETURN_IF_ERROR(
          file.Append(on_cells ? "</CellData>\n" : "</PointData>\n"));
    }
    RETURN_IF_ERROR(file.Append("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n"));
    return file.Commit();
  }

 private:
  struct Entry {
    std::string name;
    std::string label;
    bool on_cells;
    Range bytes;
  };

  std::vector<Entry> entries_;
  Spool spool_;
  Index end_ = 0;
};

// A .vtu has all rows side by side. A .pvd lists a .vtu for each.
class VtkSink : public StateSink {
 public:
  VtkSink(const SinkSpec& spec, bool collection)
      : StateSink(spec), collection_(collection) {}

  absl::Status Open() override {
    absl::StatusOr<StateLayout> meshed = AsMesh(spec().layout);
    RETURN_IF_ERROR(Within("cannot write " + file().path(), meshed.status()));
    layout_ = *std::move(meshed);
    geometry_ = EncodedMesh(*layout_.mesh);
    if (!collection_) return absl::OkStatus();
    return file().Append(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" "
        "version=\"1.0\">\n<Collection>\n");
  }

  absl::Status Append(Index written, const Matrix& fields) override {
    for (Index i = 0; i < fields.rows(); ++i) {
      const MemberRows row = spec().SplitByMember(written + i, 1)[0];
      RETURN_IF_ERROR(piece_.Add(layout_, fields.row(i).data(), LabelOf(row)));
      if (collection_) RETURN_IF_ERROR(List(row));
    }
    return absl::OkStatus();
  }

  absl::Status Finish(Index rows, const Progress& /*progress*/) override {
    if (!collection_)
      return std::move(piece_).Write(*layout_.mesh, geometry_, rows > 1,
                                     file());
    RETURN_IF_ERROR(file().Append("</Collection>\n</VTKFile>\n"));
    return file().Commit();
  }

  bool stores_dt() const override { return collection_; }

 private:
  // "_0007", "_member2_0007" or "_chart1_mode3".
  std::string LabelOf(const MemberRows& row) const {
    std::string label = spec().options.steps_per_member
                            ? fmt::format("_member{}", row.member)
                            : "";
    for (const StateAxis& axis : spec().options.row_labels) {
      if (axis.name == "chart" || axis.name == "mode" || axis.name == "cluster")
        label +=
            fmt::format("_{}{}", axis.name, axis.coordinates[row.steps.begin]);
    }
    const bool whole = !label.empty() && !spec().options.row_labels.empty();
    return whole ? label : label + fmt::format("_{:04}", row.steps.begin);
  }

  // Writes the row's file, in a folder beside the collection.
  absl::Status List(const MemberRows& row) {
    const std::filesystem::path path = file().path();
    const std::string stem = path.stem();
    const std::string name =
        fmt::format("{0}_vtu/{0}{1}.vtu", stem, LabelOf(row));
    std::error_code ignored;  // Creating the file then fails, with the reason.
    std::filesystem::create_directory(path.parent_path() / (stem + "_vtu"),
                                      ignored);
    ASSIGN_OR_RETURN(const auto own,
                     PendingFile::Create(path.parent_path() / name));
    RETURN_IF_ERROR(
        std::exchange(piece_, {})
            .Write(*layout_.mesh, geometry_, /*labelled=*/false, *own));
    const Index step = row.steps.begin;
    return file().Append(fmt::format(
        "<DataSet timestep=\"{:.15g}\" {}part=\"{}\" file=\"{}\"/>\n",
        spec().options.row_labels.empty() ? spec().TimeOf(step)
                                          : static_cast<double>(step),
        row.member > 0 ? "name=\"member\" " : "", row.member, XmlText(name)));
  }

  bool collection_;
  StateLayout layout_;
  std::string geometry_;
  Piece piece_;
};

}  // namespace

std::unique_ptr<StateSink> MakeVtuSink(const SinkSpec& spec) {
  return std::make_unique<VtkSink>(spec, /*collection=*/false);
}

std::unique_ptr<StateSink> MakePvdSink(const SinkSpec& spec) {
  return std::make_unique<VtkSink>(spec, /*collection=*/true);
}

}  // namespace orrery
