// Discrete Fourier transforms of real fields, on FFTW.

#ifndef ORRERY_CORE_LINALG_FFT_H_
#define ORRERY_CORE_LINALG_FFT_H_

#include <memory>
#include <vector>

#include "core/base/matrix.h"

namespace orrery {

// Cheap to copy, and safe to use from many threads. Neither direction is
// normalized, and neither allocates if its output has the right size.
class Fft {
 public:
  // A field has that `shape`, in C order. Its spectrum has the same, but only
  // n / 2 + 1 entries along the last axis.
  explicit Fft(const std::vector<Index>& shape);

  Index field_size() const { return field_size_; }
  Index spectrum_size() const { return spectrum_size_; }

  void Forward(const Eigen::ArrayXd& field, Eigen::ArrayXcd& spectrum) const;
  // Overwrites `spectrum` as it works.
  void Inverse(Eigen::ArrayXcd& spectrum, Eigen::ArrayXd& field) const;

 private:
  struct Plans;

  Index field_size_ = 1;
  Index spectrum_size_ = 1;
  std::shared_ptr<const Plans> plans_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_FFT_H_
