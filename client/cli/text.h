// Readable output.

#ifndef ORRERY_CLIENT_CLI_TEXT_H_
#define ORRERY_CLIENT_CLI_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "orrery/v1/model.pb.h"

namespace orrery::cli {

using TableRows = std::vector<std::vector<std::string>>;

// Lines with aligned columns.
std::string FormatTable(const TableRows& rows, std::string_view indent = "");

// "1 chart", "3 charts". A final y becomes ies.
std::string Counted(int64_t count, std::string_view noun);

// "1.2 MB".
std::string FormatBytes(int64_t bytes);

// "64 x 64", "3, complex".
std::string FormatState(const v1::Layout& layout);

// "0.1 s", "unknown".
std::string FormatStep(const v1::Layout& layout);

// "15 time units", "456.4 days".
std::string FormatDuration(double time, const v1::Layout& layout);

// "NAME@VERSION".
std::string FullName(const v1::Model& model);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_TEXT_H_
