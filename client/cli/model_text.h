#ifndef ORRERY_CLIENT_CLI_MODEL_TEXT_H_
#define ORRERY_CLIENT_CLI_MODEL_TEXT_H_

#include <string>
#include <vector>

#include "client/cli/session.h"
#include "client/cli/text.h"

namespace orrery::cli {

struct ModelTable {
  // The first is the heading.
  TableRows rows;
  // The most that `show` prints below it. JSON has them all.
  int64_t most_rows = 60;
  // A line above it, if any.
  std::string title = {};
};

// A family's part of what `fit` and `show` print.
struct FamilyText {
  // Follows the model's name: "an atlas of 5 charts of rank 25".
  std::string headline;
  // Labels and values.
  TableRows facts = {};
  // They follow the facts that all models have.
  std::vector<ModelTable> tables = {};
};

// Each is defined beside its family's commands.
FamilyText DescribeAtlas(const v1::Model& model);
FamilyText DescribeCnm(const v1::Model& model);
FamilyText DescribeKoopman(const v1::Model& model);

// How much of a cnm's run is replay. Empty for a run without jumps.
std::string DescribeCnmRun(const v1::CnmRun& run, const v1::Layout& layout);

// A model as JSON, with the number of its masked points in place of their list.
Json ModelJson(const v1::Model& model);

// An entry of a list as JSON, without the parts of its layout that lists leave
// out.
Json ListEntryJson(const google::protobuf::Message& entry);

enum class Tables {
  kWhole,
  kFirstRows,  // So that all fits one screen.
};

// Prints the model as a command's result, after its warnings.
void PrintModel(Session& session, const v1::Model& model,
                Tables tables = Tables::kWhole);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_MODEL_TEXT_H_
