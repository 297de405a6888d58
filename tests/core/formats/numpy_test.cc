#include <zip.h>

#include <algorithm>
#include <random>

#include "core/formats/npz.h"
#include "tests/core/formats/files.h"

namespace orrery {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using NumpyTest = FileTest;

// A version 1 file around a dictionary, as other programs write it.
std::string WithHeader(const std::string& dictionary, const std::string& data) {
  return std::string("\x93NUMPY\x01\x00", 8) +
         static_cast<char>(dictionary.size()) + '\0' + dictionary + data;
}

template <typename T>
std::string Typed(const std::string& descr, const std::vector<T>& values) {
  std::string data = Raw(values);
  for (auto at = data.begin(); descr[0] == '>' && at != data.end();
       at += sizeof(T)) {
    std::reverse(at, at + sizeof(T));
  }
  return WithHeader(
      "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (2L,)}",
      data);
}

TEST_F(NumpyTest, ReadsEveryNumericTypeInBothByteOrders) {
  for (const std::string order : {"<", ">"}) {
    const std::vector<std::pair<std::string, Values>> cases = {
        {Typed<uint8_t>(order + "b1", {0, 1}), {0, 1}},
        {Typed<int8_t>(order + "i1", {-3, 4}), {-3, 4}},
        {Typed<uint16_t>(order + "u2", {65000, 4}), {65000, 4}},
        {Typed<int32_t>(order + "i4", {-70000, 4}), {-70000, 4}},
        {Typed<uint64_t>(order + "u8", {1ULL << 63, 4}), {0x1p63, 4}},
        {Typed<uint16_t>(order + "f2", {0x3e00, 0xc000}), {1.5, -2}},
        {Typed<float>(order + "f4", {1.5, -2}), {1.5, -2}},
        {Typed<double>(order + "f8", {0.1, -2}), {0.1, -2}},
        {Typed<float>(order + "c8", {1, 2, 3, 4}), {1, 2, 3, 4}}};
    for (const auto& [bytes, expected] : cases) {
      ASSERT_OK_AND_ASSIGN(const OpenedData data, Parse(bytes));
      EXPECT_EQ(ValuesOf(data), expected) << data.files[0].element_type;
    }
  }
}

TEST_F(NumpyTest, AnyBlockOfEitherOrderAndAnyAxisMatchesTheIndices) {
  const Values stored = Ramp(Index{300} * 5 * 7);
  std::seed_seq seed = {1};
  std::mt19937 random(seed);
  const auto some = [&](Index size) {
    const Index begin = static_cast<Index>(random() % size);
    return Range{begin,
                 begin + 1 + static_cast<Index>(random() % (size - begin))};
  };
  for (int trial = 0; trial < 24; ++trial) {
    const bool fortran = trial % 2 == 1;
    const int axis = trial % 3;
    ASSERT_OK_AND_ASSIGN(
        const OpenedData data,
        Parse(WithHeader(fmt::format("{{'descr': '<f4', 'fortran_order': {}, "
                                     "'shape': (300, 5, 7)}}",
                                     fortran ? "True" : "False"),
                         Raw(std::vector<float>(stored.begin(), stored.end()))),
              {.time_axis = axis}));
    const Range rows = some(data.snapshots.rows());
    const Range cols = some(data.snapshots.cols());
    Matrix buffer;
    ASSERT_OK_AND_ASSIGN(const MatrixView block,
                         data.snapshots.Read(rows, cols, buffer));
    for (Index k = 0; k < block.size(); ++k) {
      Shape at =
          data.snapshots.layout().PositionOf(cols.begin + k % cols.size());
      at.insert(at.begin() + axis, rows.begin + k / cols.size());
      ASSERT_EQ(block(k / cols.size(), k % cols.size()),
                fortran ? at[0] + 300 * (at[1] + 5 * at[2])
                        : at[2] + 7 * (at[1] + 5 * at[0]));
    }
  }
}

TEST_F(NumpyTest, RowsAreAPythonSliceReadInPlace) {
  ASSERT_OK_AND_ASSIGN(const Slice rows, ParseSlice("-5:99:2"));
  ASSERT_OK_AND_ASSIGN(
      const OpenedData data,
      Parse(Npy({6, 2}, Ramp(12)), {.rows = rows, .dt = 0.25}));
  EXPECT_THAT(ValuesOf(data), ElementsAre(2, 3, 6, 7, 10, 11));
  EXPECT_EQ(data.snapshots.layout().dt, 0.5);
  EXPECT_TRUE(data.snapshots.trajectories()[0].source->View());
  EXPECT_THAT(data.snapshots.DescribeRow(1), HasSubstr("row 3 of"));
  for (const char* wrong : {"3", "a:b", "::0", "::-1", "1:2:3:4"}) {
    EXPECT_THAT(ParseSlice(wrong), IsRejected("--rows"));
  }
  EXPECT_THAT(Open("data", {.rows = {9}}), IsRejected("no snapshots"));
  EXPECT_THAT(Open("data", {.dt = NAN}), IsRejected("--dt"));
}

TEST_F(NumpyTest, RefusesWhatIsNotThereOrNotNumbers) {
  Write("a.npy", Npy({30, 2}, Ramp(60)));
  ExpectTruncationRefused("a.npy");
  EXPECT_THAT(Parse(Npy({Index{1} << 40, 2}, {1})), IsRejected("truncated"));
  EXPECT_THAT(Parse(Npy({Index{1} << 62, 0, 8}, {})), IsRejected("impossible"));
  EXPECT_THAT(Parse(Npy({0, 3}, {})), IsRejected("no snapshots"));
  EXPECT_THAT(Parse(Typed<double>("|O", {1, 2})), IsRejected("pickled"));
  EXPECT_THAT(Open("absent"), IsRejected("absent: cannot open"));
}

TEST_F(NumpyTest, NamedArraysComeBackExactly) {
  const NamedArrays arrays = {
      {"real", {{2, 3}, Ramp(6, 0.1)}},
      {"whole", {{1}, std::vector<int64_t>{(int64_t{1} << 60) + 1}}},
      {"complex", {{}, std::vector<std::complex<double>>{{1, -2}}}},
      {"bytes", {{2}, std::vector<uint8_t>{0, 255}}},
      {"none", {{0, 4}, Values{}}}};
  ASSERT_OK(WriteNamedArrays(Path("a.npz"), arrays));
  ASSERT_OK_AND_ASSIGN(const NamedArrays back, ReadNamedArrays(Path("a.npz")));
  EXPECT_TRUE(back == arrays);
  ExpectTruncationRefused("a.npz");
  std::string damaged = Bytes("a.npz");
  damaged[damaged.find(Raw(Ramp(6, 0.1))) + 9] ^= 1;
  EXPECT_THAT(ReadNamedArrays(Write("b.npz", damaged)), IsRejected("corrupt"));
}

TEST_F(NumpyTest, ReadsLargeMembersStoredOrDeflated) {
  constexpr Index kRows = Spool::kMemoryBytes / 64 + 1;
  Values values(kRows * 8, 1);
  values.back() = 7;
  ASSERT_OK(WriteNamedArrays(Path("a.npz"), {{"a_dt", {{}, Values{1}}},
                                             {"data", {{kRows, 8}, values}},
                                             {"dt", {{}, Values{0.5}}}}));
  for (int pass = 0; pass < 2; ++pass) {
    ASSERT_OK_AND_ASSIGN(const OpenedData data, Open("a.npz", {.rows = {-1}}));
    EXPECT_THAT(ValuesOf(data), ElementsAre(1, 1, 1, 1, 1, 1, 1, 7));
    EXPECT_EQ(data.snapshots.layout().dt, 0.5);
    if (pass == 1) break;
    zip_t* zip = zip_open(Path("a.npz").c_str(), 0, nullptr);
    zip_set_file_compression(zip, 1, ZIP_CM_DEFLATE, 1);
    ASSERT_EQ(zip_close(zip), 0);
  }
}

TEST_F(NumpyTest, AnUploadIsOnlyEverAnArrayOrATable) {
  ASSERT_OK(WriteNamedArrays(Path("a.npz"), {{"u", {{3}, Ramp(3)}}}));
  EXPECT_THAT(OpenUpload(*MapFile(Path("a.npz")), "wake"),
              IsRejected("wake: an upload must be"));
  EXPECT_THAT(OpenUpload({"CDF\1 and more"}, "wake"),
              IsRejected("an upload must be"));
  ASSERT_OK(OpenUpload({Npy({3}, Ramp(3))}, "wake"));
  ASSERT_OK(OpenUpload({"x\n1\n"}, "wake"));
}

}  // namespace
}  // namespace orrery
