#include "core/formats/writer.h"

#include "core/formats/pending_file.h"
#include "tests/core/formats/files.h"

namespace orrery {
namespace {

using testing::ElementsAre;

// Without the names that the format gives its arrays.
StateLayout LayoutOf(const OpenedData& data) {
  StateLayout layout = data.snapshots.layout();
  layout.variables.clear();
  return layout;
}

class WriterTest : public FileTest {
 protected:
  // Writes 0, 1, 2, ... a row at a time.
  absl::Status Save(const std::string& name, const StateLayout& layout,
                    Index rows, const WriteOptions& options = {}) const {
    ASSIGN_OR_RETURN(StateWriter writer,
                     StateWriter::Create(Path(name), layout, options));
    const Values values = Ramp(rows * layout.size());
    const Eigen::Map<const Matrix> states(values.data(), rows, layout.size());
    for (Index i = 0; i < rows; ++i)
      RETURN_IF_ERROR(writer.Append(states.row(i)));
    return writer.Finish();
  }
};

TEST_F(WriterTest, MaskedComplexFieldsComeBack) {
  StateLayout layout;
  layout.shape = {2, 3};
  layout.masked = {0, 4};
  layout.complex = true;
  for (const std::string name : {"a.npy", "a.NPZ", "a.h5"}) {
    if (name != "a.npy") layout.dt = 0.25;
    ASSERT_OK(Save(name, layout, 3));
    ASSERT_OK_AND_ASSIGN(const OpenedData data, Open(name));
    EXPECT_EQ(ValuesOf(data), Ramp(24)) << name;
    EXPECT_TRUE(LayoutOf(data) == layout) << name;
  }
}

TEST_F(WriterTest, NamesAndTheUnitComeBackAndStayText) {
  StateLayout layout;
  layout.shape = {3};
  layout.names = {"=SUM(A1)", "a \"b\", c", "𝜔 °C"};
  layout.dt = 0.1;
  layout.time_unit = "days";
  for (const char* name : {"a.csv", "a.h5", "a.npz"}) {
    ASSERT_OK(Save(name, layout, 2, {.start_time = 0.2}));
    ASSERT_OK_AND_ASSIGN(const OpenedData data, Open(name));
    EXPECT_TRUE(LayoutOf(data) == layout) << name;
  }
  EXPECT_EQ(
      Bytes("a.csv"),
      "time (days),'=SUM(A1),\"a \"\"b\"\", c\",𝜔 °C\n0.2,0,1,2\n0.3,3,4,5\n");
}

TEST_F(WriterTest, NetcdfKeepsAFieldsNameUnitsMaskAndGrid) {
  StateLayout layout;
  layout.shape = {2, 3};
  layout.masked = {4};
  layout.dt = 0.5;
  layout.time_unit = "days";
  layout.quantity = "sst";
  layout.unit = "degC";
  layout.axes = {{"lat", "degrees_north", {10, -10}}, {"cell"}};
  ASSERT_OK(Save("a.nc", layout, 3, {.start_time = 0.5}));
  ASSERT_OK_AND_ASSIGN(const OpenedData data, Open("a.nc"));
  EXPECT_EQ(ValuesOf(data), Ramp(15));
  EXPECT_TRUE(LayoutOf(data) == layout);
  ASSERT_OK_AND_ASSIGN(const OpenedData times,
                       Open("a.nc", {.variables = {"time"}}));
  EXPECT_THAT(ValuesOf(times), ElementsAre(0.5, 1, 1.5));
}

TEST_F(WriterTest, NetcdfHasAVariableForEachNameAndPart) {
  StateLayout layout;
  layout.shape = {2, 2};
  layout.names = {"u", "m/s"};
  layout.complex = true;
  layout.units = {{"u", "K"}, {"m/s", "Pa"}};
  ASSERT_OK(Save("a.nc", layout, 2));
  ASSERT_OK_AND_ASSIGN(const OpenedData data,
                       Open("a.nc", {.variables = {"u.real", "m_s.imag"}}));
  EXPECT_THAT(ValuesOf(data), ElementsAre(0, 2, 5, 7, 8, 10, 13, 15));
  EXPECT_EQ(data.snapshots.layout().UnitOf("u.real"), "K");
  EXPECT_EQ(data.snapshots.layout().UnitOf("m_s.imag"), "Pa");

  layout.names = {"u", "u"};
  EXPECT_THAT(Save("b.nc", layout, 2), IsRejected("cannot write 'u.real'"));
}

TEST_F(WriterTest, ABlockOfRowsMaySpanMembers) {
  for (const char* name : {"a.h5", "a.nc"}) {
    ASSERT_OK_AND_ASSIGN(
        StateWriter writer,
        StateWriter::Create(Path(name), {}, {.steps_per_member = 3}));
    ASSERT_OK(writer.Append(Matrix{{0}, {1}}));
    ASSERT_OK(writer.Append(Matrix{{2}, {3}, {4}, {5}, {6}, {7}, {8}}));
    ASSERT_OK(writer.Finish());
    ASSERT_OK_AND_ASSIGN(const OpenedData data, Open(name, {.time_axis = 0}));
    EXPECT_EQ(ValuesOf(data), Ramp(9)) << name;
  }
}

TEST_F(WriterTest, AMemberCutShortEndsInNan) {
  for (const char* name : {"a.npy", "a.h5"}) {
    ASSERT_OK(Save(name, {}, 3, {.steps_per_member = 2}));
    ASSERT_OK_AND_ASSIGN(const OpenedData data, Open(name));
    EXPECT_THAT(data.files[0].shape, ElementsAre(2, 2));
    EXPECT_THAT(ValuesOf(data), ElementsAre(0, 1, 2, testing::IsNan()));
  }
  ASSERT_OK(Save("a.csv", {}, 3, {.steps_per_member = 2}));
  EXPECT_EQ(Bytes("a.csv"), "member,time,x\n0,0,0\n0,1,1\n1,0,2\n1,1,NaN\n");
}

TEST_F(WriterTest, AnUnfinishedFileChangesNothing) {
  for (const char* name : {"a.npy", "a.npz", "a.csv", "a.h5", "a.nc"}) {
    Write(name, "old");
    ASSERT_OK(StateWriter::Create(Path(name), {})->Append(Matrix::Ones(9, 1)));
    EXPECT_EQ(Bytes(name), "old");
  }
  EXPECT_EQ(
      std::ranges::distance(std::filesystem::directory_iterator(Path(""))), 5);
  EXPECT_THAT(Save("a.xls", {}, 1),
              IsRejected(".npy, .npz, .csv, .h5, .nc, .vtu or .pvd"));
  EXPECT_THAT(Save("no/a.npy", {}, 1), IsRejected("cannot write"));
  EXPECT_THAT(CheckNotAnInput(Path("./a.npy"), {Path("a.npy")}),
              IsRejected("replace the input"));
}

}  // namespace
}  // namespace orrery
