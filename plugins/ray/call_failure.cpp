#include "plugins/ray/call_failure.hpp"

#include <absl/strings/match.h>
#include <grpc/support/log.h>

#include <cstdio>

namespace trimtab::ray {
namespace {

constexpr const char* use_gcs_port =
    "Set cluster.address to the GCS's port, which is the --port of `ray start --head`, usually 6379";

/// gRPC tells these apart only in its messages.
std::optional<std::string> plain_mistake(const std::string& message, const Access& access) {
    const auto says = [&](const char* words) { return absl::StrContains(message, words); };
    if (says("http1.x server")) {
        return std::string("is not one: that port speaks HTTP, as Ray's dashboard (8265) does. ") + use_gcs_port;
    }
    if (!access.tls()) return std::nullopt;
    if (says("wrong version number")) {
        return "does not speak TLS. Set cluster.tls = false, or check that cluster.address has the GCS's port";
    }
    if (says("certificate verify failed")) {
        return "has a certificate that has expired, or that the authority in " + access.tls()->authority +
               " did not sign. Check cluster.tls_ca_file or RAY_TLS_CA_CERT";
    }
    if (says("not in peer certificate")) {
        return "has a certificate that does not cover \"" + access.endpoint().host +
               "\". Use one of its names in cluster.address";
    }
    if (says("empty address list")) {
        return "was not called, as the TLS files are not PEM or the key is not the certificate's. Check "
               "cluster.tls_cert_file, tls_key_file and tls_ca_file, or the RAY_TLS_ variables";
    }
    return std::nullopt;
}

/// For failures that an outage causes too.
std::string likely_mistake(const std::string& message, const Access& access) {
    const auto says = [&](const char* words) { return absl::StrContains(message, words); };
    if (says("DNS resolution failed")) return "its name does not resolve. Check the host in cluster.address";
    if (says("Connection refused")) return "nothing listens there. Start the head, or correct cluster.address";
    if (!says("Socket closed") && !says("reset by peer") && !says("Broken pipe") && !says("andshake")) {
        return "check cluster.address and any firewall (" + message + ")";
    }
    return access.tls() ? "it hangs up, as one does that distrusts our certificate. Check cluster.tls_cert_file or "
                          "RAY_TLS_SERVER_CERT"
                        : "it hangs up, as one does that requires TLS. Set cluster.tls and its files, or RAY_USE_TLS";
}

}  // namespace

CallFailure explain_failure(const grpc::Status& status, const Access& access, bool ever_reached) {
    const std::string message = status.error_message();
    switch (status.error_code()) {
        case grpc::StatusCode::DEADLINE_EXCEEDED:
            return {ever_reached ? "did not answer in time"
                                 : "did not answer in time, and never has. Check cluster.address and any firewall"};
        case grpc::StatusCode::UNAVAILABLE:
            if (auto mistake = plain_mistake(message, access)) return {std::move(*mistake), true};
            return {"cannot be reached: " + (ever_reached ? message : likely_mistake(message, access))};
        case grpc::StatusCode::UNAUTHENTICATED:
            return {"did not let us in (check token_file, or RAY_AUTH_MODE and the token): " + message, true};
        case grpc::StatusCode::UNIMPLEMENTED:
            if (ever_reached) break;
            return {std::string("is not one: that port has another gRPC service, such as Ray Client (10001). ") +
                        use_gcs_port,
                    true};
        default: break;
    }
    return {"gave gRPC error " + std::to_string(status.error_code()) + ": " + message};
}

void mute_grpc_handshake_logs() {
    if (!environment("GRPC_VERBOSITY").empty()) return;
    gpr_set_log_function([](gpr_log_func_args* entry) {
        if (absl::StrContains(entry->file, "/ssl_") || absl::StrContains(entry->file, "/chttp2_connector")) return;
        std::fputs((std::string("gRPC: ") + entry->message + "\n").c_str(), stderr);
    });
}

}  // namespace trimtab::ray
