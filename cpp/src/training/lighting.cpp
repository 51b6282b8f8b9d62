#include "training/lighting.hpp"

#include <array>
#include <cstring>

namespace carshape {
namespace {

/// Another camera's colours; or none, since grey images must work too.
void recolour(Colours& colours, Random& random) {
  if (colours.cells.empty() || random.chance(0.25)) return colours.cells.clear();
  const auto saturation = static_cast<float>(std::exp(0.3 * random.normal()));
  std::array<float, 3> gains{};
  for (float& gain : gains) gain = static_cast<float>(std::exp(0.05 * random.normal()));
  std::uint8_t* __restrict bytes = colours.cells.front().data();
  for (int i = 0, size = 4 * count(colours.cells); i < size; i += 4) {
    std::uint32_t word = 0, changed = 0;
    std::memcpy(&word, bytes + i, sizeof word);
    const auto part = [&](int c) { return static_cast<float>(static_cast<int>(word >> 8 * c & 255)); };
    const float mean = (part(0) + part(1) + part(2)) * (1.0F / 3);
    for (int c = 0; c < 3; ++c)
      changed |= static_cast<int>(std::min(255.0F, std::max(0.0F, gains[c] * (mean + saturation * (part(c) - mean)))))
                 << 8 * c;
    std::memcpy(bytes + i, &changed, sizeof changed);
  }
}

}  // namespace

void add_weather(Picture& picture, Random& random) {
  if (!random.chance(0.15)) return;
  const double near = random.uniform(0, 0.6), far = random.uniform(near, 0.8),
               dust = random.chance(0.3) ? random.uniform(0, 0.6) : 0;
  const int light = 110 + random.below(130), height = picture.grey.size.height;
  const std::array<double, 3> tinge{1 - dust, 1 - 0.15 * dust, 1 + 0.3 * dust};
  for (int y = 0; y < height; ++y) {
    const auto veil = static_cast<int>(256 * (far + (near - far) * y / height));
    const auto veiled = [veil](int own, int air) {
      return static_cast<std::uint8_t>((own * (256 - veil) + air * veil) >> 8);
    };
    std::uint8_t* row = picture.grey.row(y);
    for (int x = 0, width = picture.grey.size.width; x < width; ++x) row[x] = veiled(row[x], light);
    for (int x = 0; y % kCellStep == 0 && x < picture.colours.columns; ++x) {
      Colour& colour = picture.colours.cells[y / kCellStep * picture.colours.columns + x];
      for (int c = 0; c < 3; ++c) colour[c] = veiled(colour[c], std::min(255, static_cast<int>(light * tinge[c])));
    }
  }
}

void relight(Picture& picture, Random& random) {
  recolour(picture.colours, random);
  Grey& window = picture.grey;
  static const std::vector<std::int8_t> noise = [] {
    std::vector<std::int8_t> values(1 << 19);
    Random source(0);
    for (std::int8_t& value : values) value = static_cast<std::int8_t>(std::lround(32 * source.normal()));
    return values;
  }();
  const double gamma = std::exp(0.35 * random.normal()),
               contrast = random.chance(0.2) ? random.uniform(0.25, 1) : random.uniform(0.8, 1.3);
  const bool inverted = random.chance(0.03);
  const double floor = random.uniform() * (1 - contrast);
  std::array<double, 17> knots{};
  for (int i = 0; i <= 16; ++i) knots[inverted ? 16 - i : i] = 255 * (floor + contrast * std::pow(i / 16.0, gamma));
  std::array<std::uint8_t, 256> curve{};
  for (int i = 0; i < 256; ++i) {
    curve[i] = static_cast<std::uint8_t>(
        std::clamp(knots[i / 16] + (knots[i / 16 + 1] - knots[i / 16]) * (i % 16) / 16, 0.0, 255.0));
  }
  std::uint8_t* __restrict pixels = window.pixels.data();
  const int size = count(window.pixels);
  for (int i = 0; i < size; ++i) pixels[i] = curve[pixels[i]];
  if (!random.chance(0.4)) return;
  const std::int8_t* __restrict grain = &noise[random.below(count(noise) / 2)];
  const auto strength = static_cast<std::int16_t>(random.below(32));
  for (int i = 0, grainy = std::min(size, count(noise) / 2); i < grainy; ++i) {
    const auto value = static_cast<std::int16_t>(pixels[i] + (static_cast<std::int16_t>(grain[i] * strength) >> 8));
    pixels[i] = static_cast<std::uint8_t>(std::clamp<std::int16_t>(value, 0, 255));
  }
}

}  // namespace carshape
