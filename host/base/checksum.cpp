#include "host/base/checksum.hpp"

#include <fmt/format.h>

#include <boost/crc.hpp>

namespace trimtab::host {

std::string spell(const Value& value) {
    std::string text = fmt::format("({} {} {} {} {}", static_cast<int>(value.kind()), value.integer(), value.number(),
                                   value.text(), fmt::join(value.keys(), ","));
    for (const Value& item : value.items()) text += spell(item);
    return text + ")";
}

std::uint32_t checksum(std::string_view text) {
    boost::crc_32_type crc;
    crc.process_bytes(text.data(), text.size());
    return crc.checksum();
}

}  // namespace trimtab::host
