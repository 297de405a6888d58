// The files of server/web/static, which the program carries, as the server's
// page and as a report that stands alone.

#ifndef ORRERY_SERVER_WEB_PAGE_H_
#define ORRERY_SERVER_WEB_PAGE_H_

#include <optional>
#include <string>
#include <string_view>

namespace orrery::web {

struct File {
  std::string_view content_type;
  std::string_view bytes;  // They last as long as the program.
};

std::optional<File> FindFile(std::string_view name);

// The Content-Security-Policy of the server's page.
std::string PagePolicy();

// One HTML file that draws a report's JSON, and can load nothing.
std::string ReportPage(const std::string& json);

}  // namespace orrery::web

#endif  // ORRERY_SERVER_WEB_PAGE_H_
