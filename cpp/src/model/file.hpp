#pragma once

#include <string>
#include <string_view>

#include "model/data.hpp"

namespace carshape {

inline constexpr std::size_t kHeaderSize = 32;

/// A model file with this body: the header, with its size and checksum, then the body.
std::string sealed(std::string_view body);

/// The body of a file of version 1 to 4, which is one list of fields and has no sections.
ModelData convert_early_body(std::string_view body, std::uint64_t version);

}  // namespace carshape
