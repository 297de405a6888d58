// Every family fits a file that the page cache cannot hold, in a few passes.

#include <list>
#include <mutex>
#include <unordered_map>

#include "core/cnm/fit.h"
#include "core/koopman/fit.h"
#include "tests/core/atlas/fitting.h"
#include "tests/support/recordings.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

// A file behind a cache that holds a sixth of it, and drops the least recently
// used page of 4,096 bytes.
class CachedFile : public Source {
 public:
  explicit CachedFile(Matrix values) : values_(std::move(values)) {}

  Index rows() const override { return values_.rows(); }
  Index cols() const override { return values_.cols(); }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    out = values_.block(rows.begin, cols.begin, rows.size(), cols.size());
    const std::lock_guard lock(mutex_);
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index start = row * values_.cols();
      for (Index page = (start + cols.begin) / kPageValues;
           page * kPageValues < start + cols.end; ++page) {
        Touch(page);
      }
    }
    return absl::OkStatus();
  }

  // How many times over the disk has been read.
  double passes() const {
    return static_cast<double>(misses_ * kPageValues) /
           static_cast<double>(values_.size());
  }

 private:
  static constexpr Index kPageValues = 512;

  void Touch(Index page) const {
    if (const auto held = where_.find(page); held != where_.end()) {
      pages_.erase(held->second);
    } else {
      ++misses_;
    }
    where_[page] = pages_.insert(pages_.begin(), page);
    if (std::ssize(pages_) > values_.size() / kPageValues / 6) {
      where_.erase(pages_.back());
      pages_.pop_back();
    }
  }

  Matrix values_;
  mutable std::mutex mutex_;
  mutable std::list<Index> pages_;
  mutable std::unordered_map<Index, std::list<Index>::iterator> where_;
  mutable Index misses_ = 0;
};

class LargerThanMemory
    : public testing::TestWithParam<std::pair<Index, Index>> {
 protected:
  const std::shared_ptr<const CachedFile> file = std::make_shared<CachedFile>(
      TravellingPulse(GetParam().first, GetParam().second));
  const Snapshots data =
      *Snapshots::Create(Snapshots(Matrix(1, file->cols())).layout(), {{file}});
};

// Many snapshots, and few huge ones.
INSTANTIATE_TEST_SUITE_P(, LargerThanMemory,
                         testing::Values(std::pair(8000, 512),
                                         std::pair(96, 32'768)));

TEST_P(LargerThanMemory, AtlasGeometry) {
  ASSERT_OK(atlas::Fit(data, atlas::Sized(3, 6)));
  EXPECT_LT(file->passes(), 3);
}

TEST_P(LargerThanMemory, AtlasWithDynamics) {
  atlas::Options options = atlas::Sized(3, 6, atlas::DynamicsKind::kLearned);
  options.degree = 1;
  ASSERT_OK(atlas::Fit(data, options));
  EXPECT_LT(file->passes(), 6);
}

TEST_P(LargerThanMemory, Cnm) {
  cnm::Options options;
  options.clusters = 8;
  ASSERT_OK(cnm::Fit(data, options));
  EXPECT_LT(file->passes(), 3);
}

TEST_P(LargerThanMemory, Koopman) {
  koopman::Options options;
  options.rank = 6;
  ASSERT_OK(koopman::Fit(data, options));
  EXPECT_LT(file->passes(), 6);
}

}  // namespace
}  // namespace orrery
