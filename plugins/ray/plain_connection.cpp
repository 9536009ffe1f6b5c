#include "plugins/ray/plain_connection.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace trimtab::ray {
namespace {

constexpr std::size_t prefix_bytes = 5;
constexpr std::size_t longest_reply = std::size_t{512} << 20;
constexpr std::size_t bytes_in_a_read = std::size_t{256} << 10;

std::string prefix_for(std::size_t size) {
    const std::uint32_t length = htonl(static_cast<std::uint32_t>(size));
    return '\0' + std::string(reinterpret_cast<const char*>(&length), sizeof length);
}

std::size_t length_in(const std::string& prefixed) {
    std::uint32_t length = 0;
    prefixed.copy(reinterpret_cast<char*>(&length), sizeof length, 1);
    return ntohl(length);
}

std::string_view text_at(const std::uint8_t* bytes, std::size_t size) {
    return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv header(std::string_view name, std::string_view value) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): nghttp2 only copies them.
    const auto bytes = [](std::string_view text) {
        return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

/// A failure shows in the first call.
int start_connecting(const Endpoint& peer) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* address = nullptr;
    if (getaddrinfo(peer.host.c_str(), peer.port.c_str(), &hints, &address) != 0) return -1;
    const int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int on = 1;
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::ignore = connect(descriptor, address->ai_addr, address->ai_addrlen);
    freeaddrinfo(address);
    return descriptor;
}

}  // namespace

PlainConnection::PlainConnection(const Endpoint& peer, std::string authority)
    : authority_(std::move(authority)), socket_(start_connecting(peer)), received_(bytes_in_a_read) {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (socket_ < 0 || nghttp2_session_callbacks_new(&callbacks) != 0) return;
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        callbacks,
        [](nghttp2_session*, std::uint8_t, std::int32_t, const std::uint8_t* bytes, std::size_t size,
           void* stream) noexcept -> int {
            std::string& reply = static_cast<Stream*>(stream)->reply;
            const bool first = reply.empty();
            reply += text_at(bytes, size);
            if (first && size >= prefix_bytes) reply.reserve(std::min(prefix_bytes + length_in(reply), longest_reply));
            return reply.size() <= longest_reply ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
        });
    nghttp2_session_callbacks_set_on_header_callback(
        callbacks, [](nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name, std::size_t name_size,
                      const std::uint8_t* value, std::size_t size, std::uint8_t, void* stream) {
            if (text_at(name, name_size) == "grpc-status")
                static_cast<Stream*>(stream)->succeeded = text_at(value, size) == "0";
            return 0;
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(
        callbacks, [](nghttp2_session*, std::int32_t, std::uint32_t, void* stream) {
            static_cast<Stream*>(stream)->closed = true;
            return 0;
        });
    // A large reply then comes without waiting for leave to send more.
    const std::array<nghttp2_settings_entry, 2> settings{
        {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, NGHTTP2_MAX_WINDOW_SIZE}, {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
    broken_ = nghttp2_session_client_new(&session_, callbacks, &stream_) != 0 ||
              nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size()) != 0 ||
              nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE) != 0;
    nghttp2_session_callbacks_del(callbacks);
}

PlainConnection::~PlainConnection() {
    nghttp2_session_del(session_);
    if (socket_ >= 0) close(socket_);
}

bool PlainConnection::submit(const std::string& method, const Metadata& metadata) {
    std::vector headers{header(":method", "POST"), header(":scheme", "http"),
                        header(":path", method),   header(":authority", authority_),
                        header("te", "trailers"),  header("content-type", "application/grpc")};
    for (const auto& [name, value] : metadata) headers.push_back(header(name, value));
    const nghttp2_data_provider body{.read_callback = [](nghttp2_session*, std::int32_t, std::uint8_t* buffer,
                                                         std::size_t room, std::uint32_t* flags, nghttp2_data_source*,
                                                         void* stream) {
        std::string_view& request = static_cast<Stream*>(stream)->request;
        const std::size_t size = request.copy(reinterpret_cast<char*>(buffer), room);
        request.remove_prefix(size);
        if (request.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
        return static_cast<ssize_t>(size);
    }};
    return nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &body, nullptr) > 0;
}

bool PlainConnection::exchange_bytes(Deadline deadline) {
    const std::uint8_t* frame = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_, &frame)) != 0;) {
        if (size < 0) return false;
        unsent_ += text_at(frame, size);
    }
    // After a GOAWAY, nghttp2 closes a stream without sending it.
    if (stream_.closed) return true;
    const ssize_t sent = unsent_.empty() ? 0 : send(socket_, unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return false;
    unsent_.erase(0, std::max<ssize_t>(sent, 0));

    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
    pollfd waiting{.fd = socket_, .events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)};
    if (left <= 0 || poll(&waiting, 1, static_cast<int>(left)) == 0) return false;
    const ssize_t size = recv(socket_, received_.data(), received_.size(), 0);
    return size > 0 ? nghttp2_session_mem_recv(session_, received_.data(), size) == size : size < 0 && errno == EAGAIN;
}

std::optional<std::string> PlainConnection::call(const std::string& method, const Metadata& metadata,
                                                 const std::string& request, Deadline deadline) {
    if (broken_) return std::nullopt;
    const std::string framed = prefix_for(request.size()) + request;
    stream_.request = framed;
    broken_ = !submit(method, metadata);
    while (!broken_ && !stream_.closed) broken_ = !exchange_bytes(deadline);
    Stream stream = std::exchange(stream_, {});
    if (broken_ || !stream.succeeded || !stream.reply.starts_with(prefix_for(stream.reply.size() - prefix_bytes)))
        return std::nullopt;
    stream.reply.erase(0, prefix_bytes);
    return std::move(stream.reply);
}

}  // namespace trimtab::ray
