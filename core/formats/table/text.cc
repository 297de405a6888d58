#include "core/formats/table/text.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/base/status.h"

namespace orrery {
namespace {

std::string EncodingOf(std::string_view bytes) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&error));
  ucsdet_setText(detector.getAlias(), bytes.data(),
                 static_cast<int>(std::min<size_t>(bytes.size(), 1 << 14)),
                 &error);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &error);
  // ICU gives a confidence of 10 to whatever it has no evidence against, and
  // the few letters of a table are often no evidence.
  return match != nullptr && ucsdet_getConfidence(match, &error) > 10
             ? ucsdet_getName(match, &error)
             : "windows-1252";
}

}  // namespace

absl::StatusOr<Bytes> DecodeText(std::string_view bytes) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::LocalUConverterPointer from(
      ucnv_open(EncodingOf(bytes).c_str(), &error));
  const icu::LocalUConverterPointer to(ucnv_open("UTF-8", &error));
  std::array<UChar, 1024> pivot = {};
  UChar* pivot_in = pivot.data();
  UChar* pivot_out = pivot.data();
  std::string block(1 << 16, '\0');
  Spool spool;
  for (const char* in = bytes.begin();
       in != bytes.end() || error == U_BUFFER_OVERFLOW_ERROR;) {
    const char* end = in + std::min<Index>(bytes.end() - in, 1 << 30);
    char* out = block.data();
    error = U_ZERO_ERROR;
    ucnv_convertEx(to.getAlias(), from.getAlias(), &out, out + block.size(),
                   &in, end, pivot.data(), &pivot_in, &pivot_out,
                   pivot.data() + pivot.size(), /*reset=*/0,
                   /*flush=*/static_cast<UBool>(end == bytes.end()), &error);
    const std::string_view text(block.data(), out);
    if ((U_FAILURE(error) != 0 && error != U_BUFFER_OVERFLOW_ERROR) ||
        text.find('\0') != std::string_view::npos) {
      return InvalidArgument(
          "it is corrupt, or none of the formats that Orrery reads: .npy, "
          ".npz, HDF5, NetCDF, MATLAB and text tables");
    }
    RETURN_IF_ERROR(spool.Append(text));
  }
  ASSIGN_OR_RETURN(Bytes text, std::move(spool).Finish());
  if (text.view.starts_with("\uFEFF")) text.view.remove_prefix(3);
  return text;
}

}  // namespace orrery
