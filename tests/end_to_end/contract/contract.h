// What every model family promises, through the real program. A new family adds
// one entry to kFamilies.

#ifndef ORRERY_TESTS_END_TO_END_CONTRACT_CONTRACT_H_
#define ORRERY_TESTS_END_TO_END_CONTRACT_CONTRACT_H_

#include <array>
#include <ostream>
#include <string>

#include "core/formats/npz.h"
#include "core/formats/open.h"
#include "core/formats/writer.h"
#include "fmt/format.h"
#include "gmock/gmock.h"
#include "tests/end_to_end/program.h"
#include "tests/support/status_matchers.h"

namespace orrery {

struct FamilyCase {
  const char* name;
  // Options that make a quick model of Waves, and the relative error that its
  // forecasts of ten steps may have.
  const char* options;
  double error;
  // An array that an export must have.
  const char* array;
};

inline void PrintTo(const FamilyCase& family, std::ostream* out) {
  *out << family.name;
}

inline constexpr std::array kFamilies = {
    FamilyCase{"atlas", "--clusters 2 --rank 4 --degree 1", 1e-4, "bases"},
    FamilyCase{"cnm", "--clusters 60 --order 3", 0.4, "centroids"},
    FamilyCase{"koopman", "--rank 4 --delays 2", 1e-6, "eigenvalues"}};

class Contract : public ProgramTest,
                 public testing::WithParamInterface<FamilyCase> {
 protected:
  void SetUp() override { Save("waves.npy", waves); }

  // The line that fits the model `name` to `data`, with no options or with the
  // quick ones.
  static std::string Fit(const std::string& name, const std::string& data) {
    return fmt::format("fit {} {} {}", GetParam().name, name, data);
  }
  static std::string QuickFit(const std::string& name,
                              const std::string& data) {
    return Fit(name, data) + " " + GetParam().options;
  }

  // A model's arrays.
  NamedArrays Exported(const std::string& model) const {
    Json("export " + model + " -o exported.npz");
    NamedArrays arrays = Arrays("exported.npz");
    arrays.erase("metadata");
    return arrays;
  }

  // What `forecast ARGUMENTS` writes.
  Matrix Forecast(const std::string& arguments) const {
    Json("forecast " + arguments + " -o forecast.npy");
    return Load("forecast.npy");
  }

  const Matrix waves = Waves(610, 8);
};

// |found - expected| / |expected|; infinite if the shapes differ.
inline double RelativeGap(const Matrix& found, const Matrix& expected) {
  if (found.rows() != expected.rows() || found.cols() != expected.cols())
    return INFINITY;
  return (found - expected).norm() / expected.norm();
}

}  // namespace orrery

#endif  // ORRERY_TESTS_END_TO_END_CONTRACT_CONTRACT_H_
