#include "host/api/http.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <charconv>
#include <sstream>
#include <thread>

#include "host/base/json.hpp"

namespace trimtab::host {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

constexpr int lower_priority = 10;
constexpr std::size_t max_line_bytes = std::size_t{8} << 10;
constexpr std::size_t max_head_bytes = std::size_t{64} << 10;
constexpr std::size_t max_body_bytes = std::size_t{4} << 20;
constexpr std::size_t max_reply_bytes = std::size_t{1} << 30;
constexpr std::chrono::seconds head_time(5);
constexpr std::chrono::seconds body_time(20);
constexpr std::chrono::seconds linger_time(2);
constexpr std::chrono::seconds client_patience(10);

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    while (!text.empty()) {
        unsigned char byte = 0;
        const char* at = text.data();
        const bool escaped = text.size() > 2 && *at == '%' && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
        decoded += escaped ? static_cast<char>(byte) : *at;
        text.remove_prefix(escaped ? 3 : 1);
    }
    return decoded;
}

std::string decoded_path(std::string_view target) {
    return percent_decoded(target.substr(0, target.find_first_of("?#")));
}

std::map<std::string, std::string> decoded_query(std::string_view target) {
    std::string text(target.substr(0, target.find('#')));
    std::ranges::replace(text, '+', ' ');
    std::istringstream pairs(text);
    std::string pair;
    std::getline(pairs, pair, '?');
    std::map<std::string, std::string> query;
    while (std::getline(pairs, pair, '&')) {
        if (pair.empty()) continue;
        const std::size_t equals = pair.find('=');
        query[percent_decoded(pair.substr(0, equals))] =
            equals == std::string::npos ? "" : percent_decoded(pair.substr(equals + 1));
    }
    return query;
}

/// Beast calls a length malformed if it overflows, and leaves that line unparsed.
bool starts_with_huge_length(std::string_view unparsed) {
    const std::string_view line = unparsed.substr(0, unparsed.find('\r'));
    return line.size() - line.find_last_not_of("0123456789") > std::numeric_limits<std::uint64_t>::digits10 + 1;
}

}  // namespace

/// One thread runs `io`, and only it touches the sockets. The others run `answers`.
struct HttpListener::State {
    std::size_t free_connections = 0;
    Router router;
    asio::io_context io;
    asio::io_context answers;
    tcp::acceptor acceptor{io};
    asio::steady_timer retry{io};
    std::thread io_thread;
    std::vector<std::thread> answer_threads;

    void listen(const ListenAddress& address);
    void accept();
};

class HttpListener::Connection : public std::enable_shared_from_this<Connection> {
public:
    Connection(State& listener, tcp::socket socket) : listener_(listener), socket_(std::move(socket)) {
        parser_.header_limit(max_head_bytes);
        parser_.body_limit(std::numeric_limits<std::uint64_t>::max());  // until the caller has been admitted
    }

    void start() {
        allow(head_time);
        receive(&Connection::parse);
    }

private:
    using Step = void (Connection::*)(error_code);

    /// Beast's tcp_stream would close the socket at the deadline, before a slow client could be told why.
    void allow(std::chrono::seconds time) {
        deadline_.expires_after(time);
        deadline_.async_wait([this, self = shared_from_this()](error_code error) {
            if (!error && late()) replied_ ? socket_.close(error) : socket_.cancel(error);
        });
    }

    bool late() const { return deadline_.expiry() <= Clock::now(); }

    void receive(Step next) {
        socket_.async_read_some(buffer_.prepare(2 * max_line_bytes),
                                [this, self = shared_from_this(), next](error_code error, std::size_t count) {
                                    buffer_.commit(count);
                                    (this->*next)(late() ? asio::error::timed_out : error);
                                });
    }

    void send(std::string text, Step next) {
        output_ = std::move(text);
        asio::async_write(socket_, asio::buffer(output_),
                          [this, self = shared_from_this(), next](error_code error, std::size_t) {
                              error ? close() : (this->*next)(error);
                          });
    }

    void parse(error_code error) {
        while (!error && !parser_.is_done() && buffer_.size() > 0) {
            const auto unparsed = asio::buffer(buffer_.data(), max_head_bytes);
            const std::size_t used = parser_.put(unparsed, error);
            buffer_.consume(used);
            parsed_ += used;
            // Beast 1.81 leaves out of its limits the lines that it has already parsed, and the framing of chunks.
            const bool stuck = used == 0 && unparsed.size() == max_head_bytes;
            if (stuck || parsed_ > (answer_ ? 2 * max_body_bytes : max_head_bytes)) error = http::error::header_limit;
            if (!error && !answer_ && parser_.is_header_done()) return route();
            if (error == http::error::need_more && buffer_.size() >= max_head_bytes) error = {};
        }
        if (error && error != http::error::need_more) return parser_.got_some() ? refuse(error) : close();
        parser_.is_done() ? answer() : receive(&Connection::parse);
    }

    void refuse(error_code error) {
        const std::string_view unparsed(static_cast<const char*>(buffer_.data().data()), buffer_.size());
        if (error == http::error::body_limit ||
            (error == http::error::bad_content_length && starts_with_huge_length(unparsed))) {
            return reply(error_reply(413, "body: larger than " + std::to_string(max_body_bytes >> 20) + " MiB"));
        }
        reply(error_reply(400, answer_ ? "body: it ended early, came too slowly or was wrongly chunked"
                                       : "headers: they were malformed, too long or came too slowly"));
    }

    void route() {
        const auto& request = parser_.get();
        if (request.target().size() > max_line_bytes) return reply(error_reply(414, "path: too long"));
        for (const auto& field : request) {
            if (field.name_string().size() + field.value().size() > max_line_bytes) {
                return refuse(http::error::header_limit);
            }
        }
        const Caller caller{request["Host"], request["Origin"], request["Sec-Fetch-Site"], request["Authorization"]};
        auto routed = listener_.router(
            {request.method_string(), decoded_path(request.target()), caller, decoded_query(request.target())});
        if (auto* refusal = std::get_if<Reply>(&routed)) return reply(std::move(*refusal));
        answer_ = std::get<Answer>(std::move(routed));
        request.method() == http::verb::put || request.method() == http::verb::post ? read_body() : answer();
    }

    void read_body() {
        const auto& request = parser_.get();
        if (request.count("Content-Encoding") > 0 && request["Content-Encoding"] != "identity") {
            return reply(error_reply(415, "Content-Encoding: a body must not be compressed"));
        }
        if (request.count("Transfer-Encoding") > 0 && !boost::beast::iequals(request["Transfer-Encoding"], "chunked")) {
            return reply(error_reply(400, "Transfer-Encoding: must be \"chunked\""));
        }
        if (parser_.content_length().value_or(0) > max_body_bytes) return refuse(http::error::body_limit);
        parser_.body_limit(max_body_bytes);
        allow(body_time);
        const bool waits = boost::beast::iequals(request["Expect"], "100-continue");
        waits ? send("HTTP/1.1 100 Continue\r\n\r\n", &Connection::parse) : parse({});
    }

    void answer() {
        asio::post(listener_.answers, [this, self = shared_from_this()]() mutable {
            Reply made = answer_(std::move(parser_.get().body()));
            asio::post(listener_.io,
                       [self = std::move(self), made = std::move(made)]() mutable { self->reply(std::move(made)); });
        });
    }

    void reply(Reply made) {
        made.headers.insert({{"Cache-Control", "no-store"},
                             {"X-Content-Type-Options", "nosniff"},
                             {"Connection", "close"},
                             {"Content-Type", made.content_type},
                             {"Content-Length", std::to_string(made.body.size())}});
        http::response_header<> head;
        head.result(made.status);
        for (const auto& [name, value] : made.headers) head.set(name, value);
        if (parser_.get().method() == http::verb::head) made.body.clear();
        replied_ = true;
        allow(body_time);
        send((std::ostringstream() << head).str() + made.body, &Connection::linger);
    }

    /// Discards what the client still sends, since closing on unread input could lose the reply.
    void linger(error_code error) {
        socket_.shutdown(tcp::socket::shutdown_send, error);
        allow(linger_time);
        discard(error);
    }

    void discard(error_code error) {
        buffer_.clear();
        error ? close() : receive(&Connection::discard);
    }

    void close() {
        deadline_.cancel();
        if (listener_.free_connections++ == 0) listener_.accept();
    }

    State& listener_;
    tcp::socket socket_;
    asio::steady_timer deadline_{listener_.io};
    boost::beast::flat_buffer buffer_;
    http::request_parser<http::string_body> parser_;
    std::size_t parsed_ = 0;
    Answer answer_;  ///< set once the head has been accepted
    std::string output_;
    bool replied_ = false;
};

void HttpListener::State::listen(const ListenAddress& address) {
    error_code error;
    for (const tcp::endpoint endpoint : tcp::resolver(io).resolve(address.host, std::to_string(address.port), error)) {
        acceptor = tcp::acceptor(io);
        if (acceptor.open(endpoint.protocol(), error)) continue;
        ::fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
        acceptor.set_option(tcp::acceptor::reuse_address(true));
        acceptor.set_option(tcp::no_delay(true));
        if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
        if (!acceptor.bind(endpoint, error) && !acceptor.listen(tcp::acceptor::max_listen_connections, error)) return;
        // On a name's next address, two daemons would share the port.
        if (error == asio::error::address_in_use) break;
    }
    throw std::runtime_error("cannot listen on " + to_string(address) + ": " + error.message());
}

void HttpListener::State::accept() {
    acceptor.async_accept([this](error_code error, tcp::socket socket) {
        if (error) {  // out of descriptors, perhaps
            retry.expires_after(std::chrono::milliseconds(100));
            return retry.async_wait([this](error_code) { accept(); });
        }
        ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
        std::make_shared<Connection>(*this, std::move(socket))->start();
        if (--free_connections > 0) accept();
    });
}

HttpListener::HttpListener(const ListenAddress& address, std::size_t max_connections, Router router)
    : state_(std::make_unique<State>()) {
    state_->free_connections = max_connections;
    state_->router = std::move(router);
    state_->listen(address);
    state_->accept();
    const auto run = [](asio::io_context* context) {
        // On Linux this is for one thread. Ray's workers, at 15, still come after.
        std::ignore = ::nice(lower_priority);
        const auto even_when_idle = asio::make_work_guard(*context);
        context->run();
    };
    state_->io_thread = std::thread(run, &state_->io);
    while (state_->answer_threads.size() < max_connections) state_->answer_threads.emplace_back(run, &state_->answers);
}

HttpListener::~HttpListener() {
    // Calls that have begun end, and their replies are sent. No client is waited for.
    state_->answers.stop();
    for (std::thread& thread : state_->answer_threads) thread.join();
    asio::post(state_->io, [this] { state_->io.stop(); });
    state_->io_thread.join();
}

int HttpListener::port() const {
    return state_->acceptor.local_endpoint().port();
}

Reply error_reply(int status, const std::string& message) {
    Reply reply{status, to_json_line(Value::table({{"error", message}})) + '\n', "application/json"};
    if (status == 401) reply.headers["WWW-Authenticate"] = "Bearer";
    return reply;
}

std::optional<Reply> http_call(const ListenAddress& address, std::string_view method, const std::string& path,
                               const std::string& token, const std::string& body) {
    http::request_header<> head;
    head.method_string(method);
    if (head.method() != http::verb::get) head.set("Content-Length", std::to_string(body.size()));
    head.target(path);
    head.set("Host", to_string(address));
    if (!token.empty()) head.set("Authorization", "Bearer " + token);

    asio::io_context io;
    tcp::socket socket(io);
    boost::beast::flat_buffer buffer;
    http::response_parser<http::string_body> parser;
    parser.body_limit(max_reply_bytes);
    error_code failure;
    const auto endpoints = tcp::resolver(io).resolve(address.host, std::to_string(address.port), failure);
    asio::async_connect(socket, endpoints, [&](error_code error, const tcp::endpoint&) {
        if (!error) asio::write(socket, asio::buffer((std::ostringstream() << head << body).str()), error);
        if (!error) http::async_read(socket, buffer, parser, [&](error_code end, std::size_t) { failure = end; });
    });
    while (io.run_one_for(client_patience) > 0) {
    }
    if (failure || !parser.is_done()) return std::nullopt;
    return Reply{static_cast<int>(parser.get().result_int()), std::move(parser.get().body())};
}

}  // namespace trimtab::host
