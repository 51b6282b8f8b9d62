// A libFuzzer target for the model reader. Each input is sealed with a right checksum, so the reader gets past it.
#include "fixtures.hpp"
#include "model/file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  carshape::Random random(size > 0 ? data[size - 1] : 0);
  carshape::exercise(carshape::sealed({reinterpret_cast<const char*>(data), size}), random);
  return 0;
}
