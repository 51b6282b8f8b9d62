// Values as bytes. A type's one list of fields serves both reading and writing.
#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "model/data.hpp"

namespace carshape {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

inline auto fields(Point& p) { return std::tie(p.x, p.y); }
inline auto fields(Size& s) { return std::tie(s.width, s.height); }
inline auto fields(Edge& e) { return std::tie(e.from, e.to); }
inline auto fields(View& v) { return std::tie(v.name, v.view_model, v.mirrored, v.kind); }
inline auto fields(GreyProfile& g) { return std::tie(g.mean, g.precision); }
inline auto fields(Layer& l) {
  return std::tie(l.input, l.channels, l.kernel, l.stride, l.skip, l.rectify, l.own_weights, l.placed_bias);
}
inline auto fields(FixedParameters& p) { return std::tie(p.weights, p.bias, p.scales, p.fits_16_bits); }
inline auto fields(Network& n) { return std::tie(n.window, n.variants, n.layers, n.parameters, n.with_chroma); }
inline auto fields(BoxSide& s) { return std::tie(s.ends, s.along, s.variance); }
inline auto fields(Calibration& c) { return std::tie(c.point, c.object, c.covariance); }
inline auto fields(Confirmation& c) { return std::tie(c.weights, c.box_share); }
inline auto fields(ViewModel& v) {
  return std::tie(v.landmarks, v.shape, v.in_box, v.anchors, v.margins, v.sides, v.midpoints);
}
inline auto fields(SolidView& v) { return std::tie(v.azimuth, v.spread, v.margins, v.margin_spreads); }
inline auto fields(Solid& s) {
  return std::tie(s.kind, s.known, s.mean, s.modes, s.noise, s.views, s.elevation, s.roll_spread, s.footprint,
                  s.log_sizes, s.scale_spread, s.footprint_spread, s.confidence);
}
inline auto fields(shape::Model& m) { return std::tie(m.mean, m.modes, m.variances, m.noise); }
inline auto fields(forest::Forest& f) { return std::tie(f.features, f.outputs, f.trees, f.depth, f.tests, f.leaves); }
inline auto fields(pgh::Binning& b) {
  return std::tie(b.radius, b.angle_bins, b.distance_bins, b.along_bins, b.distance);
}
inline auto fields(pgh::Wire& w) { return std::tie(w.edges, w.binning, w.weights, w.bias, w.presence, w.labels); }

/// Types whose every bit pattern is a value, and which are copied in bulk.
template <class T>
concept Raw =
    (std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T> || std::is_same_v<T, forest::Test>;

template <class Stream, class T>
void transfer(Stream& stream, T& value);

/// A count, then each item by `each`. The list grows as it is read, so that a false count cannot claim memory.
template <class Stream, class List, class Each>
void transfer_list(Stream& stream, List& list, const Each& each) {
  auto size = static_cast<std::uint32_t>(list.size());
  transfer(stream, size);
  for (std::size_t i = 0; i < size; ++i) each(i < list.size() ? list[i] : list.emplace_back());
}

template <class Stream, class... T>
void transfer_all(Stream& stream, T&... values) {
  (transfer(stream, values), ...);
}

template <class Stream, class T>
void transfer(Stream& stream, T& value) {
  if constexpr (Raw<T>) {
    stream.bytes(&value, sizeof value);
  } else if constexpr (std::is_floating_point_v<T>) {
    stream.bytes(&value, sizeof value);
    require(std::abs(value) < 1e9, "a number is out of range");
  } else if constexpr (std::is_same_v<T, bool>) {
    std::uint8_t byte = value ? 1 : 0;
    stream.bytes(&byte, 1);
    value = byte != 0;
  } else if constexpr (requires { fields(value); }) {
    std::apply([&](auto&... field) { transfer_all(stream, field...); }, fields(value));
  } else if constexpr (requires { value.has_value(); }) {  // the absence of its section says that there is none
    transfer(stream, value ? *value : value.emplace());
  } else if constexpr (!requires { value.resize(0); }) {
    for (auto& item : value) transfer(stream, item);
  } else if constexpr (Raw<typename T::value_type>) {
    auto size = static_cast<std::uint32_t>(value.size());
    transfer(stream, size);
    stream.expect(size * sizeof value[0]);
    value.resize(size);
    if (size > 0) stream.bytes(value.data(), size * sizeof value[0]);
  } else {
    transfer_list(stream, value, [&](auto& item) { transfer(stream, item); });
  }
}

struct Writer {
  static void expect(std::size_t /*size*/) {}
  void bytes(const void* source, std::size_t size) { out.append(static_cast<const char*>(source), size); }

  std::string out;
};

struct Reader {
  void expect(std::size_t size) const { require(size <= rest.size(), "a part runs past the end"); }
  std::string_view take(std::size_t size) {
    expect(size);
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  void bytes(void* target, std::size_t size) { std::memcpy(target, take(size).data(), size); }

  std::string_view rest;
};

}  // namespace carshape
