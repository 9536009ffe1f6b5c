#include "plugins/ray/access.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <cstdlib>
#include <fstream>

namespace trimtab::ray {
namespace {

constexpr const char* certificate_variable = "RAY_TLS_SERVER_CERT";
constexpr const char* key_variable = "RAY_TLS_SERVER_KEY";
constexpr const char* authority_variable = "RAY_TLS_CA_CERT";
/// KubeRay's enableK8sTokenAuth sets this variable and mounts this file, in the autoscaler's container too.
constexpr const char* kubernetes_auth_variable = "RAY_ENABLE_K8S_TOKEN_AUTH";
constexpr std::string_view service_account_token = "/var/run/secrets/ray.io/serviceaccount/token";

bool is_on(const char* variable) {
    const std::string flag = absl::AsciiStrToLower(environment(variable));
    return flag == "1" || flag == "true";
}

bool is_visible(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, absl::ascii_isgraph);
}

Endpoint endpoint_in(const Value& settings, std::string_view key) {
    const std::string& address = settings[key].text();
    if (auto endpoint = Endpoint::parse(address)) return *endpoint;
    const char* mistaken = address.starts_with("ray://") ? ", but Ray Client's address"
                           : address.starts_with("http") && address.find("://") != std::string::npos
                               ? ", but a URL such as the dashboard's"
                               : "";
    throw Invalid(key, "\"" + address + "\" is not the HOST:PORT of a GCS, such as 127.0.0.1:6379" + mistaken);
}

bool uses_tls(const Value& settings) {
    if (settings["tls"].present()) return settings["tls"].boolean();
    return is_on("RAY_USE_TLS") || settings["tls_cert_file"].present() || settings["tls_key_file"].present() ||
           settings["tls_ca_file"].present();
}

std::string tls_file(const Value& settings, const std::string& key, const char* variable) {
    std::string path = settings[key].present() ? settings[key].text() : environment(variable);
    if (path.empty()) throw Invalid(key, "TLS needs " + key + " or the variable " + variable);
    return path;
}

}  // namespace

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

std::optional<Endpoint> Endpoint::parse(std::string_view address) {
    const auto colon = address.rfind(':');
    if (colon == std::string_view::npos || !is_visible(address)) return std::nullopt;
    std::string_view host = address.substr(0, colon);
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed) host = host.substr(1, host.size() - 2);
    if (host.find_first_of(bracketed ? "/[]" : "/[]:") != std::string_view::npos) return std::nullopt;

    int port = 0;
    if (!absl::SimpleAtoi(std::string(address.substr(colon + 1)), &port)) return std::nullopt;
    if (host.empty() || port < 1 || port > 65535) return std::nullopt;
    return Endpoint{std::string(host), std::to_string(port)};
}

std::string Endpoint::text() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + port;
}

std::string read_credential(const std::string& path) {
    constexpr std::streamsize largest = 1 << 20;
    std::string text(largest + 1, '\0');
    const std::streamsize size = std::ifstream(path).read(text.data(), largest + 1).gcount();
    if (size == 0) throw std::runtime_error(path + " is missing, empty or unreadable");
    if (size > largest) throw std::runtime_error(path + " is larger than 1 MiB");
    return text.substr(0, size);
}

Access::Access(const Value& settings)
    : endpoint_(endpoint_in(settings, "address")), token_file_(settings["token_file"].text()) {
    if (settings["join_address"].present()) join_address_ = endpoint_in(settings, "join_address").text();

    if (token_file_.empty() && absl::AsciiStrToLower(environment("RAY_AUTH_MODE")) == "token") {
        token_ = environment("RAY_AUTH_TOKEN");
        if (token_.empty()) token_file_ = environment("RAY_AUTH_TOKEN_PATH");
        if (token_.empty() && token_file_.empty()) {
            token_file_ = is_on(kubernetes_auth_variable) ? std::string(service_account_token)
                                                          : environment("HOME") + "/.ray/auth_token";
        }
    }
    if (uses_tls(settings)) {
        tls_ = TlsFiles{.certificate = tls_file(settings, "tls_cert_file", certificate_variable),
                        .key = tls_file(settings, "tls_key_file", key_variable),
                        .authority = tls_file(settings, "tls_ca_file", authority_variable)};
    }
}

std::string Access::read_token() const {
    if (token_.empty() && token_file_.empty()) return "";
    std::string token = token_file_.empty() ? token_ : read_credential(token_file_);
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; token.starts_with(mark)) token.erase(0, mark.size());
    absl::StripAsciiWhitespace(&token);
    // gRPC would log an illegal header value and abort.
    if (!is_visible(token)) {
        const std::string source = token_file_.empty() ? "RAY_AUTH_TOKEN" : token_file_;
        throw std::runtime_error("the token in " + source + " is not one word of printable ASCII");
    }
    return token;
}

Join Access::join(const std::string& head, const std::string& token) const {
    Join join{.address = join_address_};
    if (join.address.empty()) join.address = Endpoint{head.empty() ? endpoint_.host : head, endpoint_.port}.text();
    if (!token.empty()) {
        join.environment["RAY_AUTH_MODE"] = "token";
        // A service account's token expires, and speaks for this pod alone. Each worker has its own.
        if (token_file_ == service_account_token) {
            join.environment[kubernetes_auth_variable] = "true";
        } else {
            join.secret_environment["RAY_AUTH_TOKEN"] = token;
        }
    }
    if (tls_) {
        // Ray takes these as paths, so no key passes through here.
        join.environment.insert({{"RAY_USE_TLS", "1"},
                                 {certificate_variable, tls_->certificate},
                                 {key_variable, tls_->key},
                                 {authority_variable, tls_->authority}});
    }
    return join;
}

}  // namespace trimtab::ray
