// Makes gRPC's own reflection service ask for a token.

#ifndef ORRERY_SERVER_GRPC_REFLECTION_GUARD_H_
#define ORRERY_SERVER_GRPC_REFLECTION_GUARD_H_

#include <string_view>

#include "grpcpp/support/server_interceptor.h"
#include "server/grpc/handlers.h"

namespace orrery {

class ReflectionGuard
    : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionGuard(const Tokens& tokens) : tokens_(tokens) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* info) override {
    if (info->method() == nullptr ||
        !std::string_view(info->method()).starts_with("/grpc.reflection.")) {
      return nullptr;
    }
    return new Canceller(*info->server_context(), tokens_);
  }

 private:
  // An interceptor cannot answer in the service's place, so it cancels the
  // call before the service sees it.
  class Canceller : public grpc::experimental::Interceptor {
   public:
    Canceller(grpc::ServerContextBase& context, const Tokens& tokens)
        : context_(context), tokens_(tokens) {}

    void Intercept(
        grpc::experimental::InterceptorBatchMethods* batch) override {
      using Hook = grpc::experimental::InterceptionHookPoints;
      if (batch->QueryInterceptionHookPoint(Hook::POST_RECV_INITIAL_METADATA) &&
          !CheckBearer(AuthorizationOf(context_), tokens_).ok()) {
        context_.TryCancel();
      }
      batch->Proceed();
    }

   private:
    grpc::ServerContextBase& context_;
    const Tokens& tokens_;
  };

  const Tokens& tokens_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_GRPC_REFLECTION_GUARD_H_
