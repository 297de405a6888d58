// The rules that hold for every format: variables, time and missing values.

#include "core/formats/npz.h"
#include "tests/core/formats/files.h"

namespace orrery {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

class RecordingTest : public FileTest {
 protected:
  absl::StatusOr<OpenedData> Archive(const NamedArrays& arrays,
                                     const OpenOptions& options = {}) const {
    RETURN_IF_ERROR(WriteNamedArrays(Path("a.npz"), arrays));
    return Open("a.npz", options);
  }

  // A series whose values are the cubes of its times.
  absl::StatusOr<OpenedData> Timed(const Values& times,
                                   const OpenOptions& options = {}) const {
    Values cubes = times;
    for (double& value : cubes) value = value * value * value;
    const Shape shape = {std::ssize(times)};
    return Archive({{"time", {shape, times}}, {"u", {shape, cubes}}}, options);
  }
};

TEST_F(RecordingTest, TakesTheOnlySensibleArrayAlongItsTimes) {
  ASSERT_OK_AND_ASSIGN(const OpenedData data,
                       Archive({{"u", {{2, 3}, Ramp(6)}},
                                {"t", {{3}, Ramp(3, 0.1)}},
                                {"x", {{2}, Ramp(2)}},
                                {"nu", {{}, Values{4}}}}));
  EXPECT_THAT(ValuesOf(data), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_EQ(data.snapshots.layout().dt, 0.1);
  EXPECT_EQ(data.files[0].time_axis, 1);
  EXPECT_EQ(data.files[0].time_source, "t");
}

TEST_F(RecordingTest, ListsOrJoinsSeveralArrays) {
  const NamedArrays arrays = {{"u", {{2, 2}, Ramp(4)}},
                              {"v", {{2, 2}, Ramp(4, 10)}},
                              {"p", {{2}, Values{8, 8}}},
                              {"w", {{3, 2}, Ramp(6)}}};
  EXPECT_THAT(Archive(arrays), IsRejected("u (2, 2), v (2, 2)"));
  ASSERT_OK_AND_ASSIGN(const OpenedData both,
                       Archive(arrays, {.variables = {"v", "u"}}));
  EXPECT_THAT(ValuesOf(both), ElementsAre(0, 10, 0, 1, 20, 30, 2, 3));
  EXPECT_THAT(both.snapshots.layout().shape, ElementsAre(2, 2));
  ASSERT_OK_AND_ASSIGN(const OpenedData flat,
                       Archive(arrays, {.variables = {"u", "p"}}));
  EXPECT_THAT(ValuesOf(flat), ElementsAre(0, 1, 8, 2, 3, 8));
  EXPECT_THAT(Archive(arrays, {.variables = {"u", "w"}}), IsRejected("joined"));
  EXPECT_THAT(Archive(arrays, {.variables = {"q"}}), IsRejected("'q'"));
}

TEST_F(RecordingTest, MonthsAndRoundedTimesAreEven) {
  ASSERT_OK_AND_ASSIGN(const OpenedData months, Timed({0, 31, 59, 90, 120}));
  EXPECT_EQ(months.snapshots.layout().dt, 30);
  ASSERT_OK_AND_ASSIGN(
      const OpenedData rounded,
      Timed({100, 100.002, 100.004, 100.007, 100.009, 100.011}));
  EXPECT_EQ(rounded.snapshots.layout().dt, 0.0022);
  EXPECT_EQ(rounded.snapshots.extents().size(), 1);
}

TEST_F(RecordingTest, AGapSplitsTheRecording) {
  ASSERT_OK_AND_ASSIGN(const OpenedData data,
                       Timed({0, 1, 2, 4, 5, 6, 7}, {.rows = {.step = 2}}));
  EXPECT_THAT(ValuesOf(data), ElementsAre(0, 8, 125, 343));
  EXPECT_THAT(data.snapshots.extents(), ElementsAre(Range{0, 2}, Range{2, 4}));
  EXPECT_EQ(data.snapshots.layout().dt, 2);
  EXPECT_THAT(data.warnings, ElementsAre(HasSubstr("before row 3")));
}

TEST_F(RecordingTest, UnevenStepsAndRestartsNeedResampling) {
  const Values adaptive = {0, 0.7, 1.4, 2.1, 3.1, 4};
  EXPECT_THAT(Timed(adaptive), IsRejected("--resample"));
  ASSERT_OK_AND_ASSIGN(const OpenedData even, Timed(adaptive, {.resample = 1}));
  EXPECT_THAT(ValuesOf(even), Pointwise(DoubleNear(1e-12), {0, 1, 8, 27, 64}));
  EXPECT_EQ(even.snapshots.layout().dt, 1);
  EXPECT_THAT(Timed(adaptive, {.resample = 1e-9}), IsRejected("would make"));

  const std::string restarted = "t,x\n0,0\n1,1\n2,99\n3,99\n2,2\n3,3\n4,4\n";
  EXPECT_THAT(Parse(restarted), IsRejected("backwards at row 4 (line 6)"));
  ASSERT_OK_AND_ASSIGN(const OpenedData mended,
                       Parse(restarted, {.resample = 1}));
  EXPECT_THAT(ValuesOf(mended), ElementsAre(0, 1, 2, 3, 4));
}

TEST_F(RecordingTest, TheFlagOverrulesTheFileWithAWarning) {
  ASSERT_OK_AND_ASSIGN(const OpenedData data, Timed({0, 1, 2}, {.dt = 5}));
  EXPECT_EQ(data.snapshots.layout().dt, 5);
  EXPECT_THAT(data.warnings, ElementsAre(HasSubstr("dt of 1")));
  EXPECT_THAT(Timed({0, 1, 2}, {.dt = 1})->warnings, ElementsAre());
}

TEST_F(RecordingTest, PointsMissingAlwaysAreMaskedAndOthersAreGaps) {
  const std::string bytes =
      Npy({4, 3}, {NAN, NAN, 1, 2, NAN, NAN, 4, NAN, NAN, 6, NAN, 7});
  ASSERT_OK_AND_ASSIGN(const OpenedData data, Parse(bytes));
  EXPECT_THAT(data.snapshots.layout().masked, ElementsAre(1));
  EXPECT_THAT(data.snapshots.CheckFinite({1, 4}),
              IsRejected("column 2 is NaN"));
  ASSERT_OK_AND_ASSIGN(const OpenedData filled,
                       Parse(bytes, {.interpolate_missing = true}));
  EXPECT_THAT(ValuesOf(filled),
              Pointwise(DoubleNear(1e-14), {2, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_THAT(Parse(Npy({2}, {NAN, NAN})), IsRejected("all its values"));
}

TEST_F(RecordingTest, AnImaginaryPartIsKeptUnlessItIsRoundOff) {
  using Complex = std::vector<std::complex<double>>;
  for (const double unit : {1e-9, 1.0, 1e9}) {
    EXPECT_FALSE(Archive({{"u", {{2}, Complex{{unit, 1e-15 * unit}, {0, 0}}}}})
                     ->snapshots.layout()
                     .complex);
    EXPECT_TRUE(Archive({{"u", {{2}, Complex{{unit, 1e-4 * unit}, {0, 0}}}}})
                    ->snapshots.layout()
                    .complex);
  }
  EXPECT_TRUE(Archive({{"u", {{2}, Complex{{1e8, 1}, {1e8 + 1, 0}}}}})
                  ->snapshots.layout()
                  .complex);
}

TEST_F(RecordingTest, FilesAreTrajectoriesThatMustAgree) {
  const std::string first = Write("a", "t,x,y\n0,1,2\n1,3,4\n");
  const auto with = [&](const std::string& text) {
    return OpenFiles({first, Write("b", text)});
  };
  ASSERT_OK_AND_ASSIGN(const OpenedData data, with("Y,X\n6,5\n"));
  EXPECT_THAT(ValuesOf(data), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(data.snapshots.extents(), ElementsAre(Range{0, 2}, Range{2, 3}));
  EXPECT_THAT(with("x,z\n5,6\n"), IsRejected("'y'"));
  EXPECT_THAT(with("x,y,z\n5,6,7\n"), IsRejected("3 values"));
  EXPECT_THAT(with("x,y\n5,NaN\n"), IsRejected("another mask"));
  EXPECT_THAT(with("t,x,y\n0,5,6\n2,7,8\n"), IsRejected("has dt"));
}

}  // namespace
}  // namespace orrery
