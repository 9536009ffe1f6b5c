// Why a call to the GCS failed, in words that name the setting to look at.
#pragma once

#include <grpcpp/support/status.h>

#include "plugins/ray/access.hpp"

namespace trimtab::ray {

struct CallFailure {
    std::string text;  ///< follows "the GCS at HOST:PORT"
    /// A setting is at fault, so the cluster may well be alive and must not count as lost.
    bool misconfigured = false;
};

/// `ever_reached` says whether these settings have worked before, which makes an outage the likelier cause.
CallFailure explain_failure(const grpc::Status& status, const Access& access, bool ever_reached);

/// gRPC logs each failed handshake itself, which would bury our one message under two lines a second.
void mute_grpc_handshake_logs();

}  // namespace trimtab::ray
