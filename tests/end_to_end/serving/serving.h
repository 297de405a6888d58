// Tests of the real server through its two ports.

#ifndef ORRERY_TESTS_END_TO_END_SERVING_SERVING_H_
#define ORRERY_TESTS_END_TO_END_SERVING_SERVING_H_

#include <memory>
#include <string>

#include "tests/end_to_end/program.h"

namespace grpc {
class Channel;
}

namespace orrery {

struct HttpReply {
  nlohmann::json Parsed() const { return nlohmann::json::parse(body); }

  long status = 0;  // 0 if no whole reply came.
  std::string headers;
  std::string body;
};

// Keeps one connection, to a server that the test started.
class HttpClient {
 public:
  HttpClient(std::string origin, std::string token, std::string ca_file = "");

  // `route` is such as "GET /v1/models".
  HttpReply Send(const std::string& route, const std::string& body = "",
                 Words headers = {});

 private:
  std::string origin_;
  std::string token_;
  std::string ca_file_;
  std::shared_ptr<void> curl_;
};

// A connection to 127.0.0.1:PORT on which the test speaks HTTP itself.
class RawConnection {
 public:
  explicit RawConnection(const std::string& address);
  RawConnection(const RawConnection&) = delete;
  RawConnection& operator=(const RawConnection&) = delete;
  ~RawConnection();

  void Write(const std::string& bytes) const;
  // All that comes until the server closes it. Gives up after a minute.
  std::string ReadToEnd() const;

 private:
  int socket_;
};

// Expects the one error format, with a message that holds `cause`.
void ExpectError(const HttpReply& reply, int status, const std::string& cause);

nlohmann::json Nested(ConstMatrixRef values);
Matrix Flattened(const nlohmann::json& rows);

class Serving : public ProgramTest {
 protected:
  static constexpr const char* kRunToken = "only-runs";
  // A forecast that would take hours, and returns little on the way.
  static constexpr const char* kEndless =
      R"({"datasets": ["waves"], "steps": 10000000000, "every": 100000})";

  // Starts a server on free ports, and makes later lines use it.
  void Listen(const std::string& flags = "", Words settings = {});
  // Adds the data set "waves" (200, 8), and its atlas "m".
  void FitWaves();

  std::shared_ptr<grpc::Channel> Channel() const;
  HttpClient Http(const std::string& token) const {
    return {"http://" + http_address, token};
  }
  HttpReply Send(const std::string& route, const std::string& body = "",
                 const Words& headers = {}) const {
    return Http(Token()).Send(route, body, headers);
  }
  // Expects status 200.
  nlohmann::json Ask(const std::string& route,
                     const nlohmann::json& body = nullptr) const;
  // Sends a request, and leaves its connection open.
  std::unique_ptr<RawConnection> Begin(const std::string& route,
                                       const std::string& body) const;
  // The value of a series of /metrics, or 0.
  double Metric(const std::string& series) const;
  bool CallsBecome(int count) const;

  const Matrix waves = Waves(200, 8);
  std::string http_address;
};

}  // namespace orrery

#endif  // ORRERY_TESTS_END_TO_END_SERVING_SERVING_H_
