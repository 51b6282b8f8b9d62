#include "training/mosaic.hpp"

#include "training/augment.hpp"

namespace carshape {
namespace {

constexpr int kNarrowest = 3 * kTile;
constexpr double kLeastShown = 0.3;  // of a box that its piece cuts; with less, it is ignored
constexpr double kOverhang = 12;     // px past the scene's edge, as a level of the pyramid is padded

/// A place to show, and the scene px that a window px spans there.
struct Focus {
  const Scene* scene;
  Point centre;
  double step;
};

/// Mostly an object, at about the scale at which the pyramid would meet it.
Focus random_focus(const Corpus& corpus, const Pyramid& pyramid, Random& random) {
  const auto usual_step = [&](const Scene& scene) {
    return pyramid.default_min_size(scene.picture.size) / pyramid.smallest_side * std::exp(random.uniform(-0.5, 0.5));
  };
  if (random.chance(0.25)) {
    const Scene& scene = corpus.scenes.draw(random);
    const Point centre{random.uniform(0, scene.picture.size.width), random.uniform(0, scene.picture.size.height)};
    return {&scene, centre, usual_step(scene) * (random.chance(0.25) ? pyramid.level_ratio : 1)};
  }
  const Place& place = corpus.objects.draw(random);
  const Scene& scene = corpus.scenes.items[place.scene];
  const double side = longer_side(place.object.box);
  double step = usual_step(scene);
  for (const double limit = pyramid.largest_side * random.uniform(0.7, 1.3); side / step > limit;)
    step *= pyramid.level_ratio;
  if (random.chance(0.3))
    step = std::max(
        0.55, side / std::exp(random.uniform(std::log(0.8 * pyramid.smallest_side), std::log(pyramid.largest_side))));
  return {&scene, place.object.box.centre(), step};
}

/// How much of a free length a piece takes: no more than its scene fills, and leaving no sliver.
int piece_length(int free, double scene_length, double chance_to_split, Random& random) {
  if (random.chance(chance_to_split)) scene_length = std::min(scene_length, free * random.uniform(0.3, 0.7));
  const int length = std::max(kNarrowest, round_up(static_cast<int>(std::min<double>(scene_length, free)), kTile));
  return free - length < kNarrowest ? free : length;
}

/// Where along a scene a piece of this length is centred, so as to show `focus` and stay inside.
double piece_centre(double focus, double length, double scene_length, double overhang, Random& random) {
  const double room = std::max(0.0, scene_length - length) / 2 + overhang;
  return scene_length / 2 + std::clamp(focus + random.uniform(-0.45, 0.45) * length - scene_length / 2, -room, room);
}

void paste(Picture& piece, int left, int top, Picture& whole) {
  const Size size = piece.grey.size;
  for (int y = 0; y < size.height; ++y) std::copy_n(piece.grey.row(y), size.width, whole.grey.row(top + y) + left);
  for (int y = 0; !piece.colours.cells.empty() && y < size.height / kCellStep; ++y) {
    std::copy_n(&piece.colours.cells[y * piece.colours.columns], piece.colours.columns,
                &whole.colours.cells[(top / kCellStep + y) * whole.colours.columns + left / kCellStep]);
  }
}

void add_labels(const Scene& scene, const Affine& window_from_scene, const Box& piece, double smallest, Mosaic& out) {
  for (const Box& region : scene.ignored) out.ignored.push_back(intersection(mapped(window_from_scene, region), piece));
  for (const LabelledBox& object : scene.objects) {
    const Box whole = mapped(window_from_scene, object.box), shown = intersection(whole, piece);
    if (area(shown) == 0) continue;
    const bool clear = area(shown) > kLeastShown * area(whole) && longer_side(shown) >= smallest &&
                       std::min(shown.width, shown.height) >= 4;
    clear ? out.objects.push_back({shown, object.kind}) : out.ignored.push_back(shown);
  }
}

/// Puts a piece in the top left of a free rectangle, and then fills what is left to its right and below it.
void fill(const Corpus& corpus, const Pyramid& pyramid, int left, int top, Size free, Mosaic& out, Random& random) {
  if (free.width == 0 || free.height == 0) return;
  const Focus focus = random_focus(corpus, pyramid, random);
  const Size scene = focus.scene->picture.size;
  const double stretch = std::exp(0.08 * random.normal());
  const Point step{focus.step * stretch, focus.step / stretch};
  const Size size{piece_length(free.width, scene.width / step.x, free.width > 256 ? 0.5 : 0, random),
                  piece_length(free.height, scene.height / step.y, free.height > 192 ? 0.25 : 0, random)};
  const double overhang = random.uniform(0, kOverhang) * focus.step;
  const Point centre{piece_centre(focus.centre.x, step.x * size.width, scene.width, overhang, random),
                     piece_centre(focus.centre.y, step.y * size.height, scene.height, overhang, random)};
  const Affine turn = Affine::rotation(random.chance(0.3) ? 0.06 * random.normal() : 0);
  const Affine scene_from_piece =
      (turn * Affine::scaling(random.chance(0.5) ? step.x : -step.x, step.y)).pinned(size.box().centre(), centre);
  Picture piece = render_scene(*focus.scene, scene_from_piece, size, random);
  paste(piece, left, top, out.picture);
  const Affine window_from_piece = Affine::scaling(1, 1, {1.0 * left, 1.0 * top});
  add_labels(*focus.scene, window_from_piece * scene_from_piece.inverse(), mapped(window_from_piece, size.box()),
             0.6 * pyramid.smallest_side, out);
  fill(corpus, pyramid, left + size.width, top, {free.width - size.width, size.height}, out, random);
  fill(corpus, pyramid, left, top + size.height, {free.width, free.height - size.height}, out, random);
}

}  // namespace

Mosaic random_mosaic(const Corpus& corpus, const Pyramid& pyramid, Size window, Random& random) {
  const int columns = window.width / kCellStep;
  Mosaic out{
      {Grey(window), {columns, std::vector<Colour>(static_cast<std::size_t>(columns) * window.height / kCellStep)}},
      {},
      {}};
  fill(corpus, pyramid, 0, 0, window, out, random);
  return out;
}

}  // namespace carshape
