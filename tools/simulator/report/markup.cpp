#include "tools/simulator/report/markup.hpp"

#include <boost/property_tree/detail/xml_parser_utils.hpp>

#include "host/base/table.hpp"

namespace trimtab::tools {

std::string escaped(std::string_view text) {
    return boost::property_tree::xml_parser::encode_char_entities(printable(text));
}

}  // namespace trimtab::tools
