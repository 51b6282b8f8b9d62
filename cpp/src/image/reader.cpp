#include "image/reader.hpp"

#include "image/warp.hpp"

namespace carshape {
namespace {

bool is_packed_grey(const ImageView& image) { return image.channels == 1 && image.pixel_stride == 1; }

const std::uint8_t* pixel_at(const ImageView& image, int x, int y) {
  return image.data + y * image.row_stride + x * image.pixel_stride;
}

void convert(const ImageView& image, int x, int y, int length, std::uint8_t* grey) {
  const std::uint8_t* first = pixel_at(image, x, y);
  if (image.channels == 1) {
    for (int i = 0; i < length; ++i) grey[i] = first[i * image.pixel_stride];
  } else if (image.channel_stride == 1 && image.pixel_stride == image.channels) {
    kernels().to_grey(first, image.channels, length, grey);
  } else {
    Scratch<std::uint8_t> bgr(3 * static_cast<std::size_t>(length));
    for (int i = 0; i < length; ++i) {
      for (int c = 0; c < 3; ++c) bgr[3 * i + c] = first[i * image.pixel_stride + c * image.channel_stride];
    }
    kernels().to_grey(bgr.data(), 3, length, grey);
  }
}

}  // namespace

GreyReader::GreyReader(const ImageView& pixels, const Box& revisited) : image(pixels) {
  constexpr double kLargest = 2e6;  // px; past this, the copy would not stay in a cache
  const Box region = intersection(revisited, {0, 0, 1.0 * image.width, 1.0 * image.height});
  if (is_packed_grey(image) || !(area(region) > 0 && area(region) < kLargest)) return;
  columns_ = {static_cast<int>(region.x), static_cast<int>(region.x + region.width)};
  top_ = static_cast<int>(region.y);
  rows_.resize(static_cast<int>(region.y + region.height) - top_);
  kept_ = Scratch<std::uint8_t>(rows_.size() * (columns_.end - columns_.first));
}

GreyReader::Columns* GreyReader::kept_row(int x, int y, int length) const {
  const bool inside = y >= top_ && y < top_ + count(rows_) && x >= columns_.first && x + length <= columns_.end;
  return inside ? &rows_[y - top_] : nullptr;
}

const std::uint8_t* GreyReader::run(int x, int y, int length, std::uint8_t* scratch) const {
  if (is_packed_grey(image)) return pixel_at(image, x, y);
  Columns* done = kept_row(x, y, length);
  if (done == nullptr) {
    convert(image, x, y, length, scratch);
    return scratch;
  }
  const auto place = [&](int column) {
    return kept_.data() + std::ptrdiff_t{y - top_} * (columns_.end - columns_.first) + (column - columns_.first);
  };
  if (done->first == done->end) *done = {x, x};
  if (x < done->first) convert(image, x, y, done->first - x, place(x));
  if (x + length > done->end) convert(image, done->end, y, x + length - done->end, place(done->end));
  *done = {std::min(done->first, x), std::max(done->end, x + length)};
  return place(x);
}

void GreyReader::prefetch(int x, int y, int length) const {
  constexpr int kLine = 64;
  const Columns* done = kept_row(x, y, length);
  if (image.pixel_stride < 1 || image.pixel_stride > 4 || (done != nullptr && done->end > done->first)) return;
  const std::uint8_t* first = pixel_at(image, x, y);
  const std::ptrdiff_t last = (length - 1) * image.pixel_stride;
  for (std::ptrdiff_t i = 0; i < last; i += kLine) __builtin_prefetch(first + i);
  __builtin_prefetch(first + last);
}

}  // namespace carshape
