#pragma once
#include <nlohmann/json.hpp>

namespace mycudart::cli {

using Json = nlohmann::ordered_json;

// What is not UTF-8 becomes U+FFFD.
inline std::string ToText(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace mycudart::cli
