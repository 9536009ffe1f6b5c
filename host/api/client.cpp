#include "host/api/client.hpp"

#include <fmt/core.h>

#include "host/api/http.hpp"
#include "host/base/json.hpp"
#include "host/base/table.hpp"

namespace trimtab::host {

std::string call_daemon(ListenAddress address, std::string_view method, const std::string& path,
                        const Credentials& credentials, const std::string& body) {
    if (address.host == "0.0.0.0") address.host = "127.0.0.1";
    if (address.host == "::") address.host = "::1";
    const std::string where = to_string(address);

    const std::string& token = credentials.token;
    std::optional<Reply> reply = http_call(address, method, path, token, body);
    if (reply && reply->status == 401 && is_loopback(address.host)) {
        const std::string other = credentials.cluster_token();
        if (!other.empty()) reply = http_call(address, method, path, other, body);
    }
    if (!reply) throw NoDaemon(fmt::format("no Trimtab answers on {}; is `trimtab run` running?", where));
    if (reply->status == 401) {
        throw std::runtime_error(fmt::format("{} {}; give it in api.token_file or TRIMTAB_API_TOKEN", where,
                                             token.empty() ? "needs a token" : "needs another token"));
    }
    if (reply->status != 200 && reply->body.starts_with(R"({"error")")) {
        const std::string why = printable(parse_json(reply->body, where).value()["error"].text());
        if (reply->status == 400 || reply->status == 404) throw InputError(why);
        throw std::runtime_error(fmt::format("{} answered {}: {}", where, reply->status, why));
    }
    if (reply->status != 200) {
        throw std::runtime_error(fmt::format("{} answered {}: {:.200}", where, reply->status, printable(reply->body)));
    }
    return std::move(reply->body);
}

}  // namespace trimtab::host
