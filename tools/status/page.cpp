#include "tools/status/page.hpp"

#include <fmt/core.h>

namespace trimtab::tools {

extern const std::string_view status_page_markup;
extern const std::string_view status_page_style;
extern const std::string_view status_page_script;

Reply status_page() {
    // With trusted types and no policy, the browser refuses to take any string as markup.
    constexpr auto policy =
        "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
    return {200,
            fmt::format(fmt::runtime(status_page_markup), fmt::arg("style", status_page_style),
                        fmt::arg("script", status_page_script)),
            "text/html; charset=utf-8",
            {{"Content-Security-Policy", policy}}};
}

}  // namespace trimtab::tools
