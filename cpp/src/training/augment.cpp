#include "training/augment.hpp"

#include <array>
#include <numbers>

#include "training/lighting.hpp"

namespace carshape {
namespace {

constexpr double kPi = std::numbers::pi;

constexpr int kCellMiddle = kCellStep / 2;

int cell_at(const Picture& window, int x, int y) { return y / kCellStep * window.colours.columns + x / kCellStep; }

double random_blur(Random& random) { return random.chance(0.2) ? random.uniform(1, 2.5) : random.uniform(0.75, 1.2); }

/// `step` is the size of a window pixel in the scene, roughly.
Picture random_texture(const Corpus& corpus, Size size, double step, Random& random) {
  const StoredPicture& picture = corpus.scenes.draw(random).picture;
  const Size scene = picture.size;
  const double fitting = std::min(1.0 * scene.width / size.width, 1.0 * scene.height / size.height);
  step = std::min(fitting, random.uniform(0.4, 1.2) * step);
  const Point corner{random.uniform(0, scene.width - step * size.width),
                     random.uniform(0, scene.height - step * size.height)};
  const Affine frame = Affine::scaling(random.chance(0.5) ? step : -step, step);
  return picture.window(mesh_of(size, frame.pinned(size.box().centre(), corner + step * size.box().centre())), size);
}

/// Everything outside the box, whose corners are rounded off, fades into another scene; inside, the scene may
/// shine through faintly, as a reflection would.
void replace_background(Picture& picture, Picture scene, const Box& box, Random& random) {
  Grey& window = picture.grey;
  const float feather = static_cast<float>(1 / random.uniform(1, 4));
  const double margin = random.uniform(0, 0.04) * box.diagonal() + 0.5 / feather;
  const auto reflection = static_cast<float>(random.chance(0.4) ? random.uniform(0, 0.3) : 0);
  const auto centre = static_cast<float>(box.centre().x);
  for (int y = 0; y < window.size.height; ++y) {
    const double beyond = std::abs(y - box.centre().y) - box.height / 2 - margin;
    const float least = std::max(reflection, static_cast<float>(beyond) * feather + 0.5F);
    const auto reach = static_cast<float>(box.width / 2 + margin);
    std::uint8_t* __restrict row = window.row(y);
    const std::uint8_t* __restrict other = scene.grey.row(y);
    const auto blend = [&](int x, std::uint8_t own, std::uint8_t foreign) {
      const float outside = (std::abs(static_cast<float>(x) - centre) - reach) * feather + 0.5F;
      const float share = std::min(1.0F, std::max(least, outside));
      return static_cast<std::uint8_t>(static_cast<float>(own) + share * static_cast<float>(foreign - own) + 0.5F);
    };
    for (int x = 0, width = window.size.width; x < width; ++x) row[x] = blend(x, row[x], other[x]);
    if (y % kCellStep != kCellMiddle) continue;
    std::uint8_t* __restrict colours = reinterpret_cast<std::uint8_t*>(&picture.colours.cells[cell_at(picture, 0, y)]);
    const std::uint8_t* __restrict others = reinterpret_cast<std::uint8_t*>(&scene.colours.cells[cell_at(scene, 0, y)]);
    for (int i = 0, size = 4 * picture.colours.columns; i < size; ++i)
      colours[i] = blend(i / 4 * kCellStep + kCellMiddle, colours[i], others[i]);
  }
}

/// An upright figure, a lump or a post in front of the box.
void add_occluder(std::vector<Blob>& blobs, const Box& box, Random& random) {
  const double size = std::sqrt(area(box)), kind = random.uniform();
  const Point centre{box.x + random.uniform() * box.width, box.y + random.uniform(0.15, 0.95) * box.height};
  const auto add = [&](Point offset, double width, double height, double angle, bool rounded) {
    const Affine shape = Affine::rotation(angle) * Affine::scaling(width, height);
    blobs.push_back({shape.pinned({}, centre + offset), rounded});
  };
  if (kind < 0.5) {
    const double tall = random.uniform(0.3, 0.6) * size, wide = random.uniform(0.22, 0.36) * tall;
    add({0, -0.85 * tall}, 0.14 * tall, 0.17 * tall, 0, true);
    for (const double side : {-0.45, 0.45})
      add({side * wide, 0.45 * tall}, 0.55 * wide, 0.6 * tall, 0.15 * random.normal(), true);
    add({0, -0.3 * tall}, wide, 0.45 * tall, 0.1 * random.normal(), random.chance(0.7));
  } else if (kind < 0.9) {
    const double radius = random.uniform(0.1, 0.3) * size;
    for (int lumps = 1 + random.below(4); lumps > 0; --lumps) {
      add(bell(0.45 * radius, random), random.uniform(0.5, 1.1) * radius, random.uniform(0.4, 0.9) * radius,
          random.uniform(0, kPi), random.chance(0.6));
    }
  } else {
    add({}, random.uniform(0.015, 0.1) * size, size, 0.05 * random.normal() + (random.chance(0.2) ? kPi / 2 : 0),
        false);
  }
}

/// With `dyed`, the texture may fade towards a plain colour.
void paint(Picture& window, Picture& texture, const Blob& blob, bool dyed, Random& random) {
  const Affine unit_from_window = blob.frame_from_unit.inverse();
  const Box reach = blob.reach(window.grey.size);
  const int gain = !dyed || random.chance(0.6) ? 256 : 40 + random.below(216), level = random.below(256);
  std::array<int, 3> dye{};
  for (int& part : dye)
    part = std::clamp(static_cast<int>(level * std::exp(0.45 * random.normal())), 0, 255) * (256 - gain);
  for (int y = static_cast<int>(reach.y); y <= reach.y + reach.height; ++y) {
    const auto inside = [&](int x) { return blob.holds(unit_from_window(Point{1.0 * x, 1.0 * y})); };
    int first = static_cast<int>(reach.x), last = static_cast<int>(reach.x + reach.width);
    while (first <= last && !inside(first)) ++first;
    while (last > first && !inside(last)) --last;
    std::uint8_t *row = window.grey.row(y), *source = texture.grey.row(y);
    for (int x = first; x <= last; ++x) {
      const int value = (source[x] * gain + level * (256 - gain)) >> 8;
      row[x] = static_cast<std::uint8_t>(x == first || x == last ? (value + row[x]) / 2 : value);
    }
    for (int x = round_up(first + kCellMiddle, kCellStep) - kCellMiddle; y % kCellStep == kCellMiddle && x <= last;
         x += kCellStep) {
      const int cell = cell_at(window, x, y);
      for (int c = 0; c < 3; ++c)
        window.colours.cells[cell][c] =
            static_cast<std::uint8_t>((texture.colours.cells[cell][c] * gain + dye[c]) >> 8);
    }
  }
}

/// Paints another object, mostly of the same view, beside and in front of this one, as parked cars stand in a row.
void add_neighbour(const Corpus& corpus, const Example& example, Rendering& out, Random& random) {
  const Box& box = example.box;
  const Example* other = &corpus.any_example(random);
  for (int n = 0; n < 5 && other->view_model != example.view_model; ++n) other = &corpus.any_example(random);
  const double growth = random.uniform(1, 1.45), aside = random.uniform(0.3, 0.75) + (growth - 1) / 2;
  const Point shift{(random.chance(0.5) ? aside : -aside) * box.width,
                    random.uniform(0.05, 0.25) * growth * box.height};
  const Affine placed =
      map_between(other->box, box_around(box.centre() + shift, growth * box.width, growth * box.height));
  const Affine window_from_other = out.window_from_copy * placed;
  const Size size = out.window.grey.size;
  Picture texture = other->picture.window(mesh_of(size, window_from_other.inverse()), size);
  const Affine window_from_unit = window_from_other * map_between({-1, -1, 2, 2}, other->box);
  const Blob body{window_from_unit * Affine::scaling(0.93, 0.52, {0, 0.35}), false};
  const Blob outline{window_from_unit, true};
  for (const Blob& blob : {body, outline}) {
    if (area(blob.reach(size)) == 0) continue;
    paint(out.window, texture, blob, false, random);
    out.occluders.push_back(blob);
  }
}

/// What is left of a photo when the frame cuts off one side of the object.
Box truncated(Size photo, const Box& box, Random& random) {
  const bool sideways = random.chance(0.7), at_start = random.chance(0.5);
  const double share = at_start ? random.uniform(0, 0.3) : random.uniform(0.7, 1);
  Box left{0, 0, 1.0 * photo.width, 1.0 * photo.height};
  double& length = sideways ? left.width : left.height;
  const double cut =
      std::floor(std::clamp(sideways ? box.x + share * box.width : box.y + share * box.height, 0.0, length - 1));
  length = at_start ? length - cut : cut + 1;
  if (at_start) (sideways ? left.x : left.y) = cut;
  return left;
}

}  // namespace

Box Blob::reach(Size window) const {
  return intersection(bounds(frame_from_unit(Points{{-1, -1}, {1, -1}, {-1, 1}, {1, 1}})),
                      {0, 0, window.width - 1.0, window.height - 1.0});
}

std::vector<std::uint8_t> Rendering::relabel(const Points& in_window, std::vector<std::uint8_t> labels) const {
  for (int k = 0; k < count(labels); ++k) {
    if (labels[k] == kShown && (!contains(seen, in_window[k]) || covers(occluders, in_window[k]))) labels[k] = kHidden;
  }
  return labels;
}

std::vector<Blob> random_occluders(const Box& box, double chance, Random& random) {
  std::vector<Blob> blobs;
  for (int n = random.chance(chance) ? 1 + random.below(3) : 0; n > 0; --n) add_occluder(blobs, box, random);
  return blobs;
}

Rendering render(const Corpus& corpus, const Example& example, const Distortion& distortion,
                 const Affine& copy_from_window, Size size, const Hardship& hardship, Random& random) {
  std::optional<Box> cut;
  if (random.chance(hardship.truncation)) cut = truncated(example.picture.size, example.box, random);
  const Points mesh = mesh_of(size, [&](Point p) { return distortion.photo_from_copy(copy_from_window(p)); });
  Rendering out{example.picture.window(mesh, size, hardship.blur * random_blur(random), cut),
                copy_from_window.inverse(),
                size.box(),
                {}};
  const auto in_window = [&](const Box& box) {
    return bounds(out.window_from_copy(distortion.copy_from_photo(side_midpoints(box))));
  };
  if (cut) {
    out.seen = in_window(*cut);
  } else if (random.chance(hardship.new_background)) {
    Points kept = out.window_from_copy(distortion.copy_from_photo(example.points));
    for (const Point p : side_midpoints(in_window(example.box))) kept.push_back(p);
    replace_background(out.window, random_texture(corpus, size, copy_from_window.scale(), random), bounds(kept),
                       random);
  }
  for (Blob blob : hardship.occluders) {
    blob.frame_from_unit = out.window_from_copy * blob.frame_from_unit;
    if (area(blob.reach(size)) > 0) out.occluders.push_back(blob);
  }
  if (!out.occluders.empty()) {
    Picture texture = random_texture(corpus, size, copy_from_window.scale() * random.uniform(1, 3), random);
    for (const Blob& blob : out.occluders) paint(out.window, texture, blob, true, random);
  }
  if (random.chance(hardship.neighbour)) add_neighbour(corpus, example, out, random);
  relight(out.window, random);
  return out;
}

Picture render_scene(const Scene& scene, const Affine& photo_from_window, Size size, Random& random) {
  Picture window = scene.picture.window(mesh_of(size, photo_from_window), size, random_blur(random));
  add_weather(window, random);
  relight(window, random);
  return window;
}

}  // namespace carshape
