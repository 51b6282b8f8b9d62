#include "training/store.hpp"

namespace carshape {
namespace {

/// The rows of a stored plane that a mesh reaches, within a region of it. Moves the mesh to match.
class Band {
 public:
  Band(const PictureStore& store, std::int64_t start, Size plane, int channels, const Box& region, double margin,
       Points& mesh) {
    const auto within = [](double place, int low, int high) {
      return static_cast<int>(std::clamp<double>(place, low, high));
    };
    const int left = within(region.x, 0, plane.width - 1),
              right = within(std::ceil(region.x + region.width), left + 1, plane.width);
    const int first = within(region.y, 0, plane.height - 1),
              end = within(std::ceil(region.y + region.height), first + 1, plane.height);
    const Box reach = bounds(mesh);
    const int top = within(reach.y - margin, first, end - 1),
              bottom = within(reach.y + reach.height + margin + 1, top + 1, end);
    const std::ptrdiff_t stride = std::ptrdiff_t{channels} * plane.width;
    bytes_ = Scratch<std::uint8_t>(stride * (bottom - top));
    store.read(start + top * stride, stride * (bottom - top), bytes_.data());
    view = {bytes_.data() + left * channels, right - left, bottom - top, stride, channels};
    for (Point& node : mesh) node = node - Point{1.0 * left, 1.0 * top};
  }

  ImageView view;

 private:
  Scratch<std::uint8_t> bytes_;
};

}  // namespace

Picture StoredPicture::window(const Points& mesh, Size window_size, double blur, std::optional<Box> region) const {
  constexpr double kStep = Picture::kStoredStep;
  const Box kept = region.value_or(Box{0, 0, 1.0 * size.width, 1.0 * size.height});
  const double filter = 1 + 2 * std::max(1.0, blur * bounds(mesh).diagonal() / window_size.box().diagonal());
  Points fine = mesh, coarse = regridded(1 / kStep)(mesh);
  const Band grey(*store, grey_start, size, 1, kept, filter, fine);
  const Band colours(*store, colour_start, cells, 4,
                     {kept.x / kStep, kept.y / kStep, kept.width / kStep, kept.height / kStep}, 1, coarse);
  return {warp_mesh(grey.view, fine, window_size, blur), sample_colours(colours.view, coarse, window_size)};
}

Picture StoredPicture::whole() const {
  Points corners{{0, 0}, {0, 1.0 * size.height}};
  Picture picture;
  picture.grey =
      to_grey(Band(*store, grey_start, size, 1, {0, 0, 1.0 * size.width, 1.0 * size.height}, 0, corners).view);
  picture.colours = {cells.width, std::vector<Colour>(static_cast<std::size_t>(cells.width) * cells.height)};
  store->read(colour_start, 4L * count(picture.colours.cells), picture.colours.cells.data());
  return picture;
}

PictureStore::PictureStore(std::filesystem::path path) : path_(std::move(path)), writer_(path_, std::ios::binary) {}

StoredPicture PictureStore::add(const ImageView& image) {
  Picture picture(image);
  const int columns = picture.colours.columns;
  StoredPicture stored{this, writer_.tellp(), 0, picture.grey.size, {columns, count(picture.colours.cells) / columns}};
  for (int y = 0; y < image.height; ++y) writer_.write(reinterpret_cast<const char*>(picture.grey.row(y)), image.width);
  stored.colour_start = writer_.tellp();
  writer_.write(reinterpret_cast<const char*>(picture.colours.cells.data()), 4L * count(picture.colours.cells));
  if (!writer_.flush()) throw std::ios::failure("cannot write the photos to " + path_.string() + ": is the disk full?");
  return stored;
}

void PictureStore::read(std::int64_t start, std::int64_t size, void* target) const {
  std::unique_ptr<std::ifstream> reader;
  if (const std::scoped_lock lock(mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) {
    reader = std::make_unique<std::ifstream>();
    reader->rdbuf()->pubsetbuf(nullptr, 0);
    reader->open(path_, std::ios::binary);
  }
  if (!reader->seekg(start).read(static_cast<char*>(target), size))
    throw std::ios::failure("cannot read the photos back from " + path_.string());
  const std::scoped_lock lock(mutex_);
  idle_readers_.push_back(std::move(reader));
}

}  // namespace carshape
