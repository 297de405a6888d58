#ifndef ORRERY_CLIENT_CLI_MODEL_TEXT_H_
#define ORRERY_CLIENT_CLI_MODEL_TEXT_H_

#include <string>

#include "client/cli/session.h"
#include "client/cli/text.h"

namespace orrery::cli {

// A family's part of what `fit` and `show` print.
struct FamilyText {
  // Follows the model's name: "an atlas of 5 charts of rank 25".
  std::string headline;
  // Labels and values.
  TableRows facts = {};
  // Follows the facts that all models have.
  std::string details = {};
};

// Each is defined beside its family's commands.
FamilyText DescribeAtlas(const v1::Model& model);
FamilyText DescribeCnm(const v1::Model& model);
FamilyText DescribeKoopman(const v1::Model& model);

// How much of a cnm's run is replay. Empty for a run without jumps.
std::string DescribeCnmRun(const v1::CnmRun& run);

// A model as JSON, with the number of its masked points in place of their list.
Json ModelJson(const v1::Model& model);

// An entry of a list as JSON, without the parts of its layout that lists leave
// out.
Json ListEntryJson(const google::protobuf::Message& entry);

// Prints the model as a command's result, after its warnings.
void PrintModel(Session& session, const v1::Model& model);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_MODEL_TEXT_H_
