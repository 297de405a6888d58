#include "client/mesh/assembly.h"

#include <vtkAppendFilter.h>
#include <vtkCell.h>
#include <vtkCellArray.h>
#include <vtkCellData.h>
#include <vtkCompositeDataSet.h>
#include <vtkDoubleArray.h>
#include <vtkFloatArray.h>
#include <vtkIdList.h>
#include <vtkIdTypeArray.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkStaticPointLocator.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/base/status.h"

namespace orrery::mesh {
namespace {

constexpr const char* kOrigin = "orrery_origin";

int DimensionOf(vtkDataSet* block) {
  return block->GetNumberOfCells() > 0 ? block->GetCell(0)->GetCellDimension()
                                       : 0;
}

vtkDataSetAttributes& ArraysOf(vtkDataSet* block, bool on_cells) {
  return *block->GetAttributes(on_cells ? vtkDataObject::CELL
                                        : vtkDataObject::POINT);
}

vtkIdType CountSites(vtkDataSet* block, bool on_cells) {
  return on_cells ? block->GetNumberOfCells() : block->GetNumberOfPoints();
}

// The block's mesh alone, with each site's number from `first` on.
vtkSmartPointer<vtkDataSet> Numbered(vtkDataSet* block,
                                     std::array<vtkIdType, 2>& first) {
  auto bare = vtkSmartPointer<vtkDataSet>::Take(block->NewInstance());
  bare->CopyStructure(block);
  for (const bool on_cells : {false, true}) {
    const auto numbers = vtkSmartPointer<vtkIdTypeArray>::New();
    numbers->SetName(kOrigin);
    numbers->SetNumberOfValues(CountSites(block, on_cells));
    std::iota(numbers->GetPointer(0),
              numbers->GetPointer(0) + numbers->GetNumberOfValues(),
              first[on_cells]);
    first[on_cells] += numbers->GetNumberOfValues();
    ArraysOf(bare, on_cells).AddArray(numbers);
  }
  if (block->GetCellGhostArray() != nullptr)
    bare->GetCellData()->AddArray(block->GetCellGhostArray());
  return bare;
}

vtkSmartPointer<vtkUnstructuredGrid> Joined(
    const std::vector<vtkDataSet*>& blocks, bool merge) {
  const auto append = vtkSmartPointer<vtkAppendFilter>::New();
  std::array<vtkIdType, 2> first = {};
  for (vtkDataSet* block : blocks) append->AddInputData(Numbered(block, first));
  if (merge && blocks.size() == 1) {
    // The filter merges nothing in a lone input, so it gets the first point
    // again.
    const auto point = vtkSmartPointer<vtkPolyData>::New();
    point->SetPoints(
        vtkSmartPointer<vtkPoints>::Take(vtkPoints::New(VTK_DOUBLE)));
    point->GetPoints()->InsertNextPoint(blocks[0]->GetPoint(0));
    first = {};
    append->AddInputData(Numbered(point, first));
  }
  append->SetMergePoints(merge);
  append->Update();
  vtkSmartPointer<vtkUnstructuredGrid> grid = append->GetOutput();
  if (grid->HasAnyGhostCells()) grid->RemoveGhostCells();
  return grid;
}

std::vector<int64_t> OriginsOf(vtkDataSet* grid, bool on_cells) {
  auto* numbers =
      vtkIdTypeArray::SafeDownCast(ArraysOf(grid, on_cells).GetArray(kOrigin));
  if (numbers == nullptr) return {};
  return {numbers->GetPointer(0),
          numbers->GetPointer(0) + numbers->GetNumberOfValues()};
}

vtkSmartPointer<vtkPolyData> SitesOf(vtkUnstructuredGrid& grid, bool on_cells) {
  auto cloud = vtkSmartPointer<vtkPolyData>::New();
  cloud->SetPoints(grid.GetPoints());
  if (!on_cells) return cloud;
  const auto centers =
      vtkSmartPointer<vtkPoints>::Take(vtkPoints::New(VTK_DOUBLE));
  const auto corners = vtkSmartPointer<vtkIdList>::New();
  for (vtkIdType cell = 0; cell < grid.GetNumberOfCells(); ++cell) {
    grid.GetCellPoints(cell, corners);
    std::array<double, 3> center = {};
    for (const vtkIdType point : *corners) {
      const double* place = grid.GetPoint(point);
      for (int d = 0; d < 3; ++d)
        center[d] += place[d] / static_cast<double>(corners->GetNumberOfIds());
    }
    centers->InsertNextPoint(center.data());
  }
  cloud->SetPoints(centers);
  return cloud;
}

double Distance(const double* a, const double* b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

// How far apart two writings of one point may be. Text often keeps six digits.
double RoundingOf(vtkDataSet* block) {
  const double* bounds = block->GetBounds();
  return 1e-5 *
         std::abs(*std::max_element(bounds, bounds + 6, [](double a, double b) {
           return std::abs(a) < std::abs(b);
         }));
}

bool SameValues(vtkDataArray* a, vtkDataArray* b) {
  return a == b || (a->GetDataType() == b->GetDataType() &&
                    a->GetDataSize() == b->GetDataSize() &&
                    std::memcmp(a->GetVoidPointer(0), b->GetVoidPointer(0),
                                a->GetDataSize() * a->GetDataTypeSize()) == 0);
}

}  // namespace

std::vector<vtkDataSet*> BlocksOf(vtkDataObject* data) {
  std::vector<vtkDataSet*> blocks = vtkCompositeDataSet::GetDataSets(data);
  std::erase_if(blocks,
                [](vtkDataSet* one) { return one->GetNumberOfPoints() == 0; });
  int most = 0;
  for (vtkDataSet* block : blocks) most = std::max(most, DimensionOf(block));
  std::erase_if(blocks,
                [&](vtkDataSet* one) { return DimensionOf(one) < most; });
  return blocks;
}

std::vector<Field> FieldsOf(const std::vector<vtkDataSet*>& blocks) {
  std::vector<Field> fields;
  for (const bool on_cells : {true, false}) {
    vtkDataSetAttributes& arrays = ArraysOf(blocks[0], on_cells);
    for (int i = 0; i < arrays.GetNumberOfArrays(); ++i) {
      vtkDataArray* array = arrays.GetArray(i);
      const std::string name = array != nullptr && array->GetName() != nullptr
                                   ? array->GetName()
                                   : "";
      const auto has = [&](vtkDataSet* block) {
        return ArraysOf(block, on_cells).HasArray(name.c_str()) != 0;
      };
      if (!name.empty() && !name.starts_with("vtk") &&
          std::ranges::count(fields, name, &Field::name) == 0 &&
          std::ranges::all_of(blocks, has))
        fields.push_back({name, array->GetNumberOfComponents(), on_cells,
                          array->GetDataType() == VTK_FLOAT});
    }
  }
  return fields;
}

Assembly::Assembly(const std::vector<vtkDataSet*>& blocks, bool in_pieces,
                   vtkDataSet* whole)
    : grid_(Joined(blocks, /*merge=*/in_pieces || blocks.size() > 1)),
      points_(OriginsOf(grid_, /*on_cells=*/false)),
      cells_(OriginsOf(grid_, /*on_cells=*/true)) {
  for (vtkDataSet* block : blocks) {
    first_.push_back(vtkSmartPointer<vtkDataSet>::Take(block->NewInstance()));
    first_.back()->CopyStructure(block);
    // A reader may move the points where they lie.
    if (auto* set = vtkPointSet::SafeDownCast(first_.back())) {
      const auto points = vtkSmartPointer<vtkPoints>::New();
      points->DeepCopy(set->GetPoints());
      set->SetPoints(points);
    }
  }
  if (whole != nullptr) Adopt(whole);
}

// It changes nothing if the whole is another mesh, such as the one before
// refining.
void Assembly::Adopt(vtkDataSet* whole) {
  if (whole->GetNumberOfCells() != grid_->GetNumberOfCells()) return;
  const vtkSmartPointer<vtkUnstructuredGrid> grid =
      Joined({whole}, /*merge=*/false);
  std::array<std::vector<int64_t>, 2> origins;
  for (const bool on_cells : {false, true}) {
    const auto own = SitesOf(*grid_, on_cells);
    const auto wanted = SitesOf(*grid, on_cells);
    const auto locator = vtkSmartPointer<vtkStaticPointLocator>::New();
    locator->SetDataSet(own);
    locator->BuildLocator();
    const double slack = RoundingOf(whole);
    for (vtkIdType i = 0; i < wanted->GetNumberOfPoints(); ++i) {
      const vtkIdType nearest = locator->FindClosestPoint(wanted->GetPoint(i));
      if (!(Distance(wanted->GetPoint(i), own->GetPoint(nearest)) <= slack))
        return;
      origins[on_cells].push_back((on_cells ? cells_ : points_)[nearest]);
    }
  }
  // Cells thinner than the rounding could be taken for one another.
  std::vector<int64_t> sorted = origins[1];
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) return;
  grid_ = grid;
  points_ = std::move(origins[0]);
  cells_ = std::move(origins[1]);
}

absl::Status Assembly::CheckSameMesh(
    const std::vector<vtkDataSet*>& blocks) const {
  const auto changed = [](const std::string& how) {
    return InvalidArgument(
        "its mesh is not that of the first snapshot: {}. A model needs one "
        "mesh that stays, so map all snapshots onto one",
        how);
  };
  if (blocks.size() != first_.size())
    return changed(
        fmt::format("it has {} pieces, not {}", blocks.size(), first_.size()));
  for (size_t b = 0; b < blocks.size(); ++b) {
    vtkDataSet* const now = blocks[b];
    vtkDataSet* const then = first_[b];
    if (now->GetNumberOfPoints() != then->GetNumberOfPoints() ||
        now->GetNumberOfCells() != then->GetNumberOfCells()) {
      return changed(
          fmt::format("it has {} cells on {} points, not {} on {}",
                      now->GetNumberOfCells(), now->GetNumberOfPoints(),
                      then->GetNumberOfCells(), then->GetNumberOfPoints()));
    }
    auto* const cells_now = vtkUnstructuredGrid::SafeDownCast(now);
    auto* const cells_then = vtkUnstructuredGrid::SafeDownCast(then);
    if (cells_now != nullptr && cells_then != nullptr) {
      if (now->GetNumberOfCells() > 0 &&
          !SameValues(cells_now->GetCells()->GetConnectivityArray(),
                      cells_then->GetCells()->GetConnectivityArray()))
        return changed("its cells join other points");
      if (SameValues(cells_now->GetPoints()->GetData(),
                     cells_then->GetPoints()->GetData()))
        continue;
    }
    const double slack = RoundingOf(then) / 5;
    for (vtkIdType i = 0; i < now->GetNumberOfPoints(); ++i) {
      if (const double moved = Distance(now->GetPoint(i), then->GetPoint(i));
          !(moved <= slack))
        return changed(fmt::format("the mesh moves, as point {} does by {:.3g}",
                                   i, moved));
    }
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status Assembly::Gather(const std::vector<vtkDataSet*>& blocks,
                              const Field& field,
                              std::vector<T>& values) const {
  using Typed = std::conditional_t<std::is_same_v<T, float>, vtkFloatArray,
                                   vtkDoubleArray>;
  vtkSmartPointer<Typed> all;
  for (vtkDataSet* block : blocks) {
    vtkDataArray* array =
        ArraysOf(block, field.on_cells).GetArray(field.name.c_str());
    if (array == nullptr ||
        array->GetNumberOfComponents() != field.components ||
        array->GetNumberOfTuples() != CountSites(block, field.on_cells))
      return InvalidArgument("its field '{}' is missing or cut short",
                             field.name);
    if (blocks.size() == 1) all = Typed::SafeDownCast(array);
    if (all == array) break;
    if (!all) {
      all = vtkSmartPointer<Typed>::New();
      all->SetNumberOfComponents(field.components);
    }
    all->InsertTuples(all->GetNumberOfTuples(), array->GetNumberOfTuples(), 0,
                      array);
  }
  const std::vector<int64_t>& origins = field.on_cells ? cells_ : points_;
  const T* const from = all->GetPointer(0);
  values.resize(values.size() + origins.size() * field.components);
  T* to = values.data() + values.size() - origins.size() * field.components;
  for (int component = 0; component < field.components; ++component) {
    for (const int64_t origin : origins)
      *to++ = from[origin * field.components + component];
  }
  return absl::OkStatus();
}

template absl::Status Assembly::Gather(const std::vector<vtkDataSet*>&,
                                       const Field&, std::vector<float>&) const;
template absl::Status Assembly::Gather(const std::vector<vtkDataSet*>&,
                                       const Field&,
                                       std::vector<double>&) const;

}  // namespace orrery::mesh
