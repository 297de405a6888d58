#include "proto/wire/tensor.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace orrery {
namespace {

static_assert(std::endian::native == std::endian::little,
              "tensors are copied to and from the wire as they lie in memory");

constexpr int kMaxAxes = 32;

int64_t ElementBytes(v1::Tensor::Type type) {
  if (type == v1::Tensor::UINT8) return 1;
  return type == v1::Tensor::COMPLEX128 ? 16 : 8;
}

std::string DescribeShape(const v1::Tensor& tensor) {
  return absl::StrCat("(", absl::StrJoin(tensor.shape(), ", "), ")");
}

absl::Status WrongSize(const v1::Tensor& tensor, int64_t declared_bytes) {
  return absl::InvalidArgumentError(absl::StrCat(
      "a tensor of shape ", DescribeShape(tensor), " needs ", declared_bytes,
      " bytes of data, but has ", tensor.data().size()));
}

}  // namespace

absl::StatusOr<int64_t> DeclaredBytes(const v1::Tensor& tensor) {
  if (!v1::Tensor::Type_IsValid(tensor.type())) {
    return absl::InvalidArgumentError(
        absl::StrCat("a tensor has the unknown type ", tensor.type()));
  }
  if (tensor.shape_size() > kMaxAxes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a tensor has ", tensor.shape_size(),
                     " axes, but the limit is ", kMaxAxes));
  }
  int64_t bytes = ElementBytes(tensor.type());
  for (const int64_t length : tensor.shape()) {
    if (length < 0 || __builtin_mul_overflow(bytes, length, &bytes)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "a tensor has the impossible shape ", DescribeShape(tensor)));
    }
  }
  return bytes;
}

absl::Status CheckTensor(const v1::Tensor& tensor) {
  const absl::StatusOr<int64_t> bytes = DeclaredBytes(tensor);
  if (!bytes.ok()) return bytes.status();
  return *bytes == std::ssize(tensor.data()) ? absl::OkStatus()
                                             : WrongSize(tensor, *bytes);
}

v1::Tensor ToTensor(ConstMatrixRef matrix) {
  v1::Tensor tensor;
  tensor.add_shape(matrix.rows());
  tensor.add_shape(matrix.cols());
  std::string& data = *tensor.mutable_data();
  data.reserve(matrix.size() * sizeof(double));
  for (Index i = 0; i < matrix.rows(); ++i) {
    data.append(reinterpret_cast<const char*>(matrix.row(i).data()),
                matrix.cols() * sizeof(double));
  }
  return tensor;
}

absl::StatusOr<Matrix> ToMatrix(const v1::Tensor& tensor) {
  if (absl::Status status = CheckTensor(tensor); !status.ok()) return status;
  if (tensor.type() != v1::Tensor::FLOAT64 &&
      tensor.type() != v1::Tensor::COMPLEX128) {
    return absl::InvalidArgumentError(
        absl::StrCat("a tensor of states must be FLOAT64 or COMPLEX128, not ",
                     v1::Tensor::Type_Name(tensor.type())));
  }
  if (tensor.data().empty()) return Matrix();
  const Index rows = tensor.shape().empty() ? 1 : tensor.shape(0);
  const auto values = static_cast<Index>(tensor.data().size() / sizeof(double));
  Matrix matrix(rows, values / rows);
  tensor.data().copy(reinterpret_cast<char*>(matrix.data()),
                     tensor.data().size());
  return matrix;
}

v1::Tensor SliceRows(const v1::Tensor& tensor, Range rows) {
  const Index row_bytes = std::ssize(tensor.data()) / tensor.shape(0);
  v1::Tensor slice;
  *slice.mutable_shape() = tensor.shape();
  slice.set_shape(0, rows.size());
  slice.set_type(tensor.type());
  slice.set_data(
      tensor.data().substr(rows.begin * row_bytes, rows.size() * row_bytes));
  return slice;
}

void AppendRows(v1::Tensor block, v1::Tensor& whole) {
  if (whole.shape().empty() || block.shape().empty()) {
    whole = std::move(block);
    return;
  }
  whole.set_shape(0, whole.shape(0) + block.shape(0));
  whole.mutable_data()->append(block.data());
}

absl::Status SendInParts(const std::string& name, v1::Tensor tensor,
                         const Sink<v1::TensorPart>& sink) {
  std::string data;
  if (std::ssize(tensor.data()) > kPartBytes) {
    data = std::move(*tensor.mutable_data());
    tensor.set_data(data.substr(0, kPartBytes));
  }
  v1::TensorPart first;
  first.set_name(name);
  *first.mutable_tensor() = std::move(tensor);
  absl::Status status = sink(std::move(first));
  for (size_t sent = kPartBytes; status.ok() && sent < data.size();
       sent += kPartBytes) {
    v1::TensorPart next;
    next.mutable_tensor()->set_data(data.substr(sent, kPartBytes));
    status = sink(std::move(next));
  }
  return status;
}

absl::Status TensorJoiner::Add(v1::TensorPart part) {
  if (!part.name().empty()) {
    if (absl::Status status = Finish(); !status.ok()) return status;
    const absl::StatusOr<int64_t> bytes = DeclaredBytes(part.tensor());
    if (!bytes.ok()) return bytes.status();
    declared_bytes_ = *bytes;
    name_ = part.name();
    tensor_ = std::move(*part.mutable_tensor());
  } else if (name_.empty()) {
    return absl::InvalidArgumentError("a tensor's first part needs a name");
  } else {
    tensor_.mutable_data()->append(part.tensor().data());
  }
  const int64_t bytes = std::ssize(tensor_.data());
  if (bytes < declared_bytes_) return absl::OkStatus();
  if (bytes > declared_bytes_) return WrongSize(tensor_, declared_bytes_);
  return sink_(std::exchange(name_, {}), std::exchange(tensor_, {}));
}

absl::Status TensorJoiner::Finish() const {
  return name_.empty() ? absl::OkStatus() : WrongSize(tensor_, declared_bytes_);
}

}  // namespace orrery
