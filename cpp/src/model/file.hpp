#pragma once

#include <string>
#include <string_view>

namespace carshape {

inline constexpr std::size_t kHeaderSize = 32;

/// A model file with this body: the header, with its size and checksum, then the body.
std::string sealed(std::string_view body);

}  // namespace carshape
