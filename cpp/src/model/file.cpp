// The model file; docs/model-file.md describes it. One list of fields serves both reading and writing.
#include "model/file.hpp"

#include <bit>
#include <cstring>
#include <fstream>

#include "model/data.hpp"

namespace carshape {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr std::string_view kMagic = "carshape";
constexpr std::uint64_t kVersion = 4, kLargestFile = 1 << 30;

struct Header {
  std::array<char, 8> magic;
  std::uint64_t version, size, checksum;
};
static_assert(sizeof(Header) == kHeaderSize);

/// FNV-1a over 64-bit words, with a rotation so that high bits reach low ones. Any one changed word changes it.
std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (std::size_t i = 0; i < bytes.size(); i += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + i, i + 8 <= bytes.size() ? 8 : bytes.size() - i);
    sum = std::rotl((sum ^ word) * 0x100000001b3, 29);
  }
  return sum;
}

/// A field that older files lack. There it keeps its default, unless migrate() sets it.
template <class T>
struct Since {
  std::uint64_t version;
  T* field;
};

template <class T>
auto since(std::uint64_t version, T& field) {
  return Since<T>{version, &field};
}

/// Like std::tie, but it also holds a Since.
template <class... Fields>
auto list(Fields&&... fields) {
  return std::tuple<Fields...>(std::forward<Fields>(fields)...);
}

auto fields(Point& p) { return std::tie(p.x, p.y); }
auto fields(Edge& e) { return std::tie(e.from, e.to); }
auto fields(View& v) { return std::tie(v.name, v.pattern, v.mirrored); }
auto fields(shape::Model& m) { return std::tie(m.mean, m.modes, m.variances, m.noise); }
auto fields(forest::Forest& f) { return std::tie(f.features, f.outputs, f.trees, f.depth, f.tests, f.leaves); }
auto fields(pgh::Binning& b) { return std::tie(b.radius, b.angle_bins, b.distance_bins, b.along_bins, b.distance); }
auto fields(pgh::Wire& w) { return std::tie(w.edges, w.binning, w.weights, w.bias, w.presence, w.labels); }
auto fields(GreyProfile& g) { return std::tie(g.mean, g.precision); }
auto fields(Layer& l) {
  return std::tie(l.input, l.channels, l.kernel, l.stride, l.skip, l.rectify, l.own_weights, l.placed_bias);
}
auto fields(FixedParameters& p) { return list(p.weights, p.bias, p.scales, since(4, p.modest)); }
auto fields(Network& n) {
  return list(n.window.width, n.window.height, n.variants, n.layers, n.parameters, since(2, n.tinted));
}
auto fields(BoxSide& s) { return std::tie(s.ends, s.along, s.variance); }
auto fields(Calibration& c) { return std::tie(c.point, c.object, c.covariance); }
auto fields(Pattern& p) {
  return list(p.landmarks, p.shape, p.in_box, p.anchors, p.margins, p.voters, p.classifier, p.wire, p.profiles,
              since(2, p.sides), since(4, p.middles));
}
auto fields(ModelData& m) {
  return list(m.names, m.mirror, m.skeleton, m.views, m.patterns, m.scout.network, m.judge.network, m.coarse.network,
              m.fine.network, m.close.network, m.calibrations, m.detection, since(3, m.hidden_slack),
              since(3, m.asks_forests), since(4, m.sharp_variance));
}

void migrate(ModelData& model, std::uint64_t version) {
  if (version >= 3) return;
  model.hidden_slack = 4;
  model.asks_forests = model.calibrations[static_cast<int>(Method::kRobust)].point[kVoteMass] != 0;
}

/// Types whose every bit pattern is a value, and which are copied in bulk.
template <class T>
concept Raw =
    (std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T> || std::is_same_v<T, forest::Test>;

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
    std::apply([&](auto&&... field) { (transfer(stream, field), ...); }, fields(value));
  } else if constexpr (requires { value.field; }) {
    if (stream.version >= value.version) transfer(stream, *value.field);
  } else if constexpr (requires { value.resize(0); }) {
    auto size = static_cast<std::uint32_t>(value.size());
    transfer(stream, size);
    using Item = typename T::value_type;
    if constexpr (Raw<Item>) {
      stream.expect(size * sizeof(Item));
      value.resize(size);
      if (size > 0) stream.bytes(value.data(), size * sizeof(Item));
    } else {
      for (std::size_t i = 0; i < size; ++i) {  // grows as it reads, so that a false length cannot claim memory
        transfer(stream, i < value.size() ? value[i] : value.emplace_back());
      }
    }
  } else {
    for (auto& item : value) transfer(stream, item);
  }
}

struct Writer {
  static void expect(std::size_t /*size*/) {}
  void bytes(const void* source, std::size_t size) { out.append(static_cast<const char*>(source), size); }

  std::string out;
  std::uint64_t version = kVersion;
};

struct Reader {
  void expect(std::size_t size) const { require(size <= rest.size(), "a part runs past the end"); }
  void bytes(void* target, std::size_t size) {
    expect(size);
    std::memcpy(target, rest.data(), size);
    rest.remove_prefix(size);
  }

  std::string_view rest;
  std::uint64_t version;
};

Header read_header(std::string_view bytes, std::uint64_t file_size) {
  if (bytes.size() < sizeof(Header) || !bytes.starts_with(kMagic)) throw ModelError("not a carshape model file");
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version < 1 || header.version > kVersion) {
    throw ModelError("the model file has format version " + std::to_string(header.version) +
                     " and this carshape reads versions 1 to " + std::to_string(kVersion) + "; upgrade carshape");
  }
  if (file_size > kLargestFile) throw ModelError("the model file is larger than the limit of 1 GB");
  if (header.size != file_size - sizeof header)
    throw ModelError("the model file is damaged: it is cut short or too long");
  return header;
}

}  // namespace

std::string sealed(std::string_view body) {
  Header header{{}, kVersion, body.size(), checksum(body)};
  kMagic.copy(header.magic.data(), header.magic.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(body);
}

std::string Model::to_bytes() const {
  ModelData copy = *data_;  // transfer() takes its fields by reference
  Writer writer;
  transfer(writer, copy);
  return sealed(writer.out);
}

Model Model::from_bytes(std::string_view bytes) {
  const Header header = read_header(bytes, bytes.size());
  Reader reader{bytes.substr(sizeof(Header)), header.version};
  if (checksum(reader.rest) != header.checksum) throw ModelError("the model file is damaged: its checksum is wrong");
  try {
    ModelData data;
    transfer(reader, data);
    require(reader.rest.empty(), "bytes are left over");
    migrate(data, header.version);
    return finish(std::move(data));
  } catch (const std::invalid_argument& error) {
    throw ModelError(std::string("the model file is damaged: ") + error.what());
  }
}

Model Model::load(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  std::ifstream file;
  if (!error) file.open(path, std::ios::binary);
  if (!file.is_open())
    throw ModelError("the model file cannot be read: " + (error ? error.message() : "it does not open"));
  std::string bytes(std::min<std::uintmax_t>(size, sizeof(Header)), 0);
  file.read(bytes.data(), count(bytes));
  const Header header = read_header(bytes, size);  // before reading what may be a huge file of another kind
  bytes.resize(size);
  file.read(bytes.data() + sizeof header, static_cast<std::streamsize>(header.size));
  return from_bytes(bytes);
}

}  // namespace carshape
