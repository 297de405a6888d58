# The script behind orrery_embed.
file(READ ${INPUT} hex HEX)
file(SIZE ${INPUT} size)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE ${OUTPUT} "#pragma once
#include <string_view>
inline constexpr std::string_view ${NAME}(\"${escaped}\", ${size});
")
