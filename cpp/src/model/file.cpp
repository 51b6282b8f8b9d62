// The model file: a header, then named sections. docs/model-file.md describes it.
#include "model/file.hpp"

#include <fstream>

#include "model/codec.hpp"

namespace carshape {
namespace {

constexpr std::string_view kMagic = "carshape";
constexpr std::uint64_t kVersion = 5, kLargestFile = 1 << 30;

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

constexpr std::string_view kCalibration = "calibration/";

/// Calls visit(name, whether the model has it, its fields...) for each section. A new part of a model is a new line
/// here, and a new constant a field at the end of its line.
template <class Visit>
void for_each_section(ModelData& model, const Visit& visit) {
  Detector& detector = model.detector;
  Pyramid& pyramid = detector.pyramid;
  LandmarkModel& own = model.landmarks;
  AlignSettings& settings = own.settings;
  visit("kinds", true, model.kinds);
  visit("proposer", true, detector.proposer, detector.nominal_side, pyramid.smallest_side, pyramid.largest_side,
        pyramid.level_ratio, pyramid.default_min_sizes, pyramid.handover_side, pyramid.context);
  visit("verifier", true, detector.verifier.network, detector.box_context);
  visit("detection", true, detector.weights, detector.weakest_proposal, detector.weakest_verdict,
        detector.proposal_overlap, detector.passes, detector.verifier_share, detector.same_overlap,
        detector.same_inside, detector.presence_power);
  visit("confirmation", model.confirmation.has_value(), model.confirmation);
  visit("landmarks", true, own.names, own.mirror, own.skeleton, own.views, own.view_models);
  visit("networks", true, own.coarse.network, own.fine.network, own.close.network, settings.box_context,
        settings.panel_zoom, settings.hidden_slack, settings.sharp_variance, settings.votes_by_default);
  visit("small", static_cast<bool>(own.small), own.small.network, settings.small_diagonal);
  visit("solids", !model.solids.empty(), model.solids);
  visit("votes", !own.voters.empty(), own.voters);
  visit("posterior", !own.classifiers.empty(), own.classifiers);
  visit("edges", !own.wires.empty(), own.wires);
  visit("profiles", !own.profiles.empty(), own.profiles);
  for (auto& [name, calibration] : own.calibrations) visit(std::string(kCalibration) + name, true, calibration);
}

/// Sections that this release does not know are passed over. Fields that a section lacks keep their defaults.
ModelData read_sections(std::string_view body) {
  ModelData model;
  std::map<std::string, std::string_view, std::less<>> sections;
  for (Reader reader{body}; !reader.rest.empty();) {
    std::string name;
    std::uint32_t size = 0;
    transfer_all(reader, name, size);
    require(sections.emplace(name, reader.take(size)).second, "a section is repeated");
    if (name.starts_with(kCalibration)) model.landmarks.calibrations[name.substr(kCalibration.size())] = {};
  }
  for_each_section(model, [&](std::string_view name, bool /*present*/, auto&... parts) {
    const auto found = sections.find(name);
    Reader reader{found == sections.end() ? std::string_view() : found->second};
    ((reader.rest.empty() ? void() : transfer(reader, parts)), ...);
  });
  return model;
}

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
  for_each_section(copy, [&](std::string name, bool present, auto&... parts) {
    if (!present) return;
    Writer section;
    transfer_all(section, parts...);
    transfer_all(writer, name, section.out);
  });
  return sealed(writer.out);
}

Model Model::from_bytes(std::string_view bytes) {
  const Header header = read_header(bytes, bytes.size());
  const std::string_view body = bytes.substr(sizeof(Header));
  if (checksum(body) != header.checksum) throw ModelError("the model file is damaged: its checksum is wrong");
  try {
    return finish(header.version == kVersion ? read_sections(body) : convert_early_body(body, header.version));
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
