#include "server/transport/settings.h"

#include <memory>

#include "openssl/pem.h"
#include "openssl/x509.h"

namespace orrery {

absl::Status CheckCertificate(const TransportSettings& settings) {
  const auto open = [](const std::string& text) {
    return std::shared_ptr<BIO>(BIO_new_mem_buf(text.c_str(), -1), BIO_free);
  };
  char no_passphrase[] = "";  // Or OpenSSL would ask at the terminal.
  const std::shared_ptr<X509> certificate(
      PEM_read_bio_X509(open(settings.certificate).get(), nullptr, nullptr,
                        no_passphrase),
      X509_free);
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(open(settings.private_key).get(), nullptr,
                              nullptr, no_passphrase),
      EVP_PKEY_free);
  if (certificate && key &&
      X509_check_private_key(certificate.get(), key.get()) == 1) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "--tls-cert and --tls-key must be a certificate and its own private key, "
      "without a passphrase");
}

}  // namespace orrery
