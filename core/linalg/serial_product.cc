#include "core/linalg/serial_product.h"

#include <cblas.h>

#include <type_traits>

#include "core/linalg/blas.h"

namespace orrery {

template <typename T>
void MultiplyInto(const MatrixOf<T>& a, const MatrixOf<T>& b,
                  Transposed transposed, MatrixOf<T>& out) {
  PrepareBlas();
  const bool left = transposed == Transposed::kLeft;
  const bool right = transposed == Transposed::kRight;
  out.resize(left ? a.cols() : a.rows(), right ? b.rows() : b.cols());
  const auto call = [&](auto* gemm) {
    gemm(CblasRowMajor, left ? CblasTrans : CblasNoTrans,
         right ? CblasTrans : CblasNoTrans, out.rows(), out.cols(),
         left ? a.rows() : a.cols(), 1, a.data(), a.cols(), b.data(), b.cols(),
         0, out.data(), out.cols());
  };
  if constexpr (std::is_same_v<T, float>) {
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
}

template void MultiplyInto(const FloatMatrix&, const FloatMatrix&, Transposed,
                           FloatMatrix&);
template void MultiplyInto(const Matrix&, const Matrix&, Transposed, Matrix&);

}  // namespace orrery
