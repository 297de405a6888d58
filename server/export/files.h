// A program as the files that run it elsewhere. runtime/ holds what they copy.

#ifndef ORRERY_SERVER_EXPORT_FILES_H_
#define ORRERY_SERVER_EXPORT_FILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "core/data/drivers.h"
#include "core/data/layout.h"
#include "core/flat/builder.h"
#include "proto/wire/stream.h"

namespace orrery {

struct ExportedModel {
  flat::Program program;
  std::string title;       // NAME@VERSION
  std::string identifier;  // From ToIdentifier.
  StateLayout layout;
  Drivers drivers;
  std::vector<Index> values;  // The outputs, or none for all.
  double step = 1;            // In the layout's unit.
};

// A name in C for `name`, which may be any text.
std::string ToIdentifier(std::string_view name);

struct ExportedVariable {
  std::string name;  // Unique, in UTF-8, and without control characters.
  std::string unit;
};
// The parameters, the inputs, and the first `outputs` outputs.
std::vector<ExportedVariable> ListVariables(const ExportedModel& model,
                                            Index outputs);

using ByteSink = Sink<std::string_view>;

absl::Status WriteProgram(const ExportedModel& model, const ByteSink& sink);
absl::Status WriteHeader(const ExportedModel& model, const ByteSink& sink);
// It holds its header too, so it compiles under any name.
absl::Status WriteSource(const ExportedModel& model, const ByteSink& sink);
absl::Status WriteFmu(const ExportedModel& model, const ByteSink& sink);

}  // namespace orrery

#endif  // ORRERY_SERVER_EXPORT_FILES_H_
