#include "tests/end_to_end/serving/serving.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "curl/curl.h"
#include "grpcpp/grpcpp.h"

namespace orrery {

HttpClient::HttpClient(std::string origin, std::string token,
                       std::string ca_file)
    : origin_(std::move(origin)),
      token_(std::move(token)),
      ca_file_(std::move(ca_file)),
      curl_(curl_easy_init(), curl_easy_cleanup) {}

HttpReply HttpClient::Send(const std::string& route, const std::string& body,
                           Words headers) {
  const std::string method = route.substr(0, route.find(' '));
  const std::string url = origin_ + route.substr(method.size() + 1);
  if (!token_.empty()) headers.push_back("Authorization: Bearer " + token_);
  curl_slist* list = nullptr;
  for (const std::string& header : headers) {
    list = curl_slist_append(list, header.c_str());
  }
  const curl_write_callback keep = [](char* data, size_t /*one*/, size_t size,
                                      void* text) {
    static_cast<std::string*>(text)->append(data, size);
    return size;
  };
  HttpReply reply;
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 120L);
  if (!ca_file_.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file_.c_str());
  if (!body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, std::ssize(body));
  }
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &reply.headers);
  if (curl_easy_perform(curl) == CURLE_OK) {
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  }
  curl_slist_free_all(list);
  return reply;
}

RawConnection::RawConnection(const std::string& address)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const timeval patience = {60, 0};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
  sockaddr_in to = {};
  to.sin_family = AF_INET;
  to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  to.sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1)));
  EXPECT_EQ(connect(socket_, reinterpret_cast<sockaddr*>(&to), sizeof(to)), 0);
}

RawConnection::~RawConnection() { close(socket_); }

void RawConnection::Write(const std::string& bytes) const {
  EXPECT_EQ(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL),
            std::ssize(bytes));
}

std::string RawConnection::ReadToEnd() const {
  std::string text;
  std::array<char, 4096> block = {};
  ssize_t size = 0;
  while ((size = recv(socket_, block.data(), block.size(), 0)) > 0) {
    text.append(block.data(), size);
  }
  EXPECT_TRUE(size == 0 || errno == ECONNRESET) << "it was never closed";
  return text;
}

void ExpectError(const HttpReply& reply, int status, const std::string& cause) {
  ASSERT_EQ(reply.status, status) << cause << "\n" << reply.body;
  const nlohmann::json error = reply.Parsed().at("error");
  EXPECT_EQ(error.at("code"), status);
  EXPECT_TRUE(error.at("status").is_string());
  EXPECT_THAT(error.at("message").get<std::string>(),
              testing::HasSubstr(cause));
}

nlohmann::json Nested(ConstMatrixRef values) {
  nlohmann::json rows = nlohmann::json::array();
  for (const auto row : values.rowwise()) {
    rows.push_back(std::vector<double>(row.begin(), row.end()));
  }
  return rows;
}

Matrix Flattened(const nlohmann::json& rows) {
  return Matrix::NullaryExpr(rows.size(), rows.at(0).size(),
                             [&](Index i, Index j) -> double {
                               return rows.at(i).at(j).get<double>();
                             });
}

void Serving::Listen(const std::string& flags, Words settings) {
  settings.push_back(std::string("ORRERY_RUN_TOKEN=") + kRunToken);
  server = Start("serve --grpc 127.0.0.1:0 --json " + flags, settings);
  ASSERT_TRUE(Eventually([&] { return server->out().ends_with('\n'); }));
  const nlohmann::json where = nlohmann::json::parse(server->out());
  address = where.at("grpc");
  http_address = where.at("http");
}

void Serving::FitWaves() {
  Save("waves.npy", waves);
  Json("data add waves waves.npy --dt 0.5");
  Json("fit atlas m dataset:waves --clusters 1 --rank 4 --degree 1");
}

std::shared_ptr<grpc::Channel> Serving::Channel() const {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(),
                                   arguments);
}

nlohmann::json Serving::Ask(const std::string& route,
                            const nlohmann::json& body) const {
  const HttpReply reply = Send(route, body.is_null() ? "" : body.dump());
  EXPECT_EQ(reply.status, 200) << route << "\n" << reply.body;
  return reply.Parsed();
}

std::unique_ptr<RawConnection> Serving::Begin(const std::string& route,
                                              const std::string& body) const {
  auto connection = std::make_unique<RawConnection>(http_address);
  connection->Write(route + " HTTP/1.1\r\nHost: test\r\nConnection: close\r\n" +
                    "Authorization: Bearer " + Token() +
                    "\r\nContent-Length: " + std::to_string(body.size()) +
                    "\r\n\r\n" + body);
  return connection;
}

double Serving::Metric(const std::string& series) const {
  const std::string text = Send("GET /metrics").body;
  const size_t line = text.find("\n" + series + " ");
  return line == std::string::npos
             ? 0
             : std::stod(text.substr(line + series.size() + 2));
}

bool Serving::CallsBecome(int count) const {
  return Eventually([&] { return Metric("orrery_active_calls") == count; });
}

}  // namespace orrery
