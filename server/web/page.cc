#include "server/web/page.h"

#include <array>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "embedded/web_files.h"
#include "fmt/format.h"
#include "openssl/sha.h"

namespace orrery::web {
namespace {

// plotly.js sets styles in attributes, and saves a picture through an image.
constexpr std::string_view kPolicy =
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data: "
    "blob:; "
    "base-uri 'none'; form-action 'none'";

std::string TextOf(std::string_view name) {
  return std::string(EmbeddedWebFiles().at(name));
}

// What is in a report cannot know a hash of itself, and so cannot pass for one
// of its scripts. The same report is still the same file.
std::string NonceFor(const std::string& json) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash = {};
  SHA256(reinterpret_cast<const unsigned char*>(json.data()), json.size(),
         hash.data());
  return absl::BytesToHexString(std::string(hash.begin(), hash.end()));
}

// The modules as data: addresses. Those have no folder, so "./view.js" becomes
// a name in an import map.
std::string ImportMap() {
  std::vector<std::string> entries;
  for (const auto& [name, bytes] : EmbeddedWebFiles()) {
    if (!name.ends_with(".js") || name == "plotly.js" ||
        name.starts_with("app"))
      continue;
    entries.push_back(
        fmt::format(R"("orrery/{}": "data:text/javascript;base64,{}")", name,
                    absl::Base64Escape(absl::StrReplaceAll(
                        TextOf(name), {{"from './", "from 'orrery/"}}))));
  }
  return fmt::format(R"({{"imports": {{{}}}}})", fmt::join(entries, ",\n"));
}

}  // namespace

std::optional<File> FindFile(std::string_view name) {
  const auto files = EmbeddedWebFiles();
  const auto found = files.find(name);
  if (found == files.end()) return std::nullopt;
  return File{name.ends_with(".js")    ? "text/javascript; charset=utf-8"
              : name.ends_with(".css") ? "text/css; charset=utf-8"
                                       : "text/html; charset=utf-8",
              found->second};
}

std::string PagePolicy() {
  return fmt::format(
      "{}; script-src 'self'; connect-src 'self'; frame-ancestors 'none'",
      kPolicy);
}

std::string ReportPage(const std::string& json) {
  const std::string nonce = NonceFor(json);
  // In one pass, so that nothing that is put in is searched again.
  return absl::StrReplaceAll(
      TextOf("report.html"),
      {{"@POLICY@", fmt::format("{}; script-src 'nonce-{}'", kPolicy, nonce)},
       {"@NONCE@", nonce},
       {"@STYLE@", TextOf("style.css")},
       {"@IMPORTS@", ImportMap()},
       {"@PLOTLY@", TextOf("plotly.js")},
       // JSON has this sign only in strings, where it could end the block.
       {"@REPORT@", absl::StrReplaceAll(json, {{"<", "\\u003c"}})}});
}

}  // namespace orrery::web
