#include "server/service/token.h"

#include <array>

#include "absl/strings/match.h"
#include "openssl/crypto.h"
#include "openssl/sha.h"

namespace orrery {
namespace {

// Digests have one length, so comparing them hides the token's too.
std::array<unsigned char, SHA256_DIGEST_LENGTH> Digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         digest.data());
  return digest;
}

}  // namespace

absl::Status CheckBearer(std::string_view authorization,
                         std::string_view token) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()},
                                  kScheme)) {
    return absl::UnauthenticatedError(
        "the server wants a token. Set ORRERY_TOKEN or pass --token-file; the "
        "server's own is in the file 'token' of its store");
  }
  authorization.remove_prefix(kScheme.size());
  if (CRYPTO_memcmp(Digest(authorization).data(), Digest(token).data(),
                    SHA256_DIGEST_LENGTH) != 0) {
    return absl::UnauthenticatedError("the token is not this server's");
  }
  return absl::OkStatus();
}

}  // namespace orrery
