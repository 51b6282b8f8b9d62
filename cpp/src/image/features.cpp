#include "image/features.hpp"

namespace carshape {

std::vector<int> FeatureMap::patch_offsets(int side, int spacing) const {
  std::vector<int> offsets;
  for (int cell = 0; cell < side * side; ++cell) {
    for (int i = 0; i < depth; ++i) offsets.push_back(place(cell % side * spacing, cell / side * spacing) + i);
  }
  return offsets;
}

FeatureMap window_features(const GreyReader& reader, const Affine& image_from_window, Size size, bool with_chroma) {
  const Points mesh = mesh_of(size, image_from_window);
  return cell_features(warp_mesh(reader, mesh, size),
                       with_chroma ? sample_colours(reader.image, mesh, size) : Colours());
}

FeatureMap panel_features(const GreyReader& reader, const Affine& image_from_panel, const Points& centres, int side,
                          bool with_chroma) {
  const Size panel{side, side};
  const Points mesh = mesh_of(panel, image_from_panel.pinned(panel.box().centre(), {}));
  Points meshes;
  meshes.reserve(centres.size() * mesh.size());
  for (const Point centre : centres) {
    for (const Point node : mesh) meshes.push_back(centre + node);
  }
  const Grey strip = warp_panels(reader, meshes, side);
  return cell_features(strip, with_chroma ? sample_colours(reader.image, meshes, panel, count(centres)) : Colours(),
                       side);
}

}  // namespace carshape
