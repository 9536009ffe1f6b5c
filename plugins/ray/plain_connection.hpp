// gRPC calls, one at a time, straight over HTTP/2 without TLS. At rest the daemon does little but poll the GCS, and a
// poll through the gRPC library takes about twice the CPU.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "plugins/ray/access.hpp"

struct nghttp2_session;

namespace trimtab::ray {

class PlainConnection {
public:
    using Deadline = std::chrono::system_clock::time_point;
    using Metadata = std::map<std::string, std::string>;

    /// `peer` has a numeric host. Returns at once.
    PlainConnection(const Endpoint& peer, std::string authority);
    PlainConnection(const PlainConnection&) = delete;
    PlainConnection& operator=(const PlainConnection&) = delete;
    ~PlainConnection();

    /// The reply. It gives none if anything goes wrong, and none ever again if the connection is at fault.
    std::optional<std::string> call(const std::string& method, const Metadata& metadata, const std::string& request,
                                    Deadline deadline);

private:
    struct Stream {
        /// Both with gRPC's prefix of a flag and a length.
        std::string_view request;
        std::string reply;
        bool succeeded = false;
        bool closed = false;
    };

    bool submit(const std::string& method, const Metadata& metadata);
    /// Sends what it can, and waits for something to read. Gives whether the connection is still sound.
    bool exchange_bytes(Deadline deadline);

    std::string authority_;
    int socket_ = -1;
    nghttp2_session* session_ = nullptr;
    bool broken_ = true;
    std::string unsent_;
    std::vector<std::uint8_t> received_;
    Stream stream_;
};

}  // namespace trimtab::ray
