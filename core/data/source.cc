#include "core/data/source.h"

#include <utility>

namespace orrery {
namespace {

class MatrixSource : public Source {
 public:
  explicit MatrixSource(Matrix values) : values_(std::move(values)) {}

  Index rows() const override { return values_.rows(); }
  Index cols() const override { return values_.cols(); }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    out = values_.block(rows.begin, cols.begin, rows.size(), cols.size());
    return absl::OkStatus();
  }

  std::optional<MatrixView> View() const override {
    return MatrixView(values_.data(), rows(), cols(),
                      Eigen::OuterStride<>(cols()));
  }

 private:
  Matrix values_;
};

}  // namespace

std::shared_ptr<const Source> MakeSource(Matrix values) {
  return std::make_shared<MatrixSource>(std::move(values));
}

}  // namespace orrery
