#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "carshape/camera.hpp"
#include "carshape/geometry.hpp"
#include "carshape/image.hpp"
#include "carshape/pose.hpp"
#include "carshape/shape.hpp"

namespace carshape {

/// A model file that cannot be read. Wrong arguments throw std::invalid_argument.
struct ModelError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One object's landmarks, in the order of Model::names().
struct Fit {
  Points points;                      ///< NaN for landmarks that the view lacks.
  std::vector<double> confidence;     ///< The chance that the point was seen and is right.
  std::vector<std::uint8_t> inliers;  ///< 0 where the point was hidden or overruled, and so filled in.
  std::vector<Symmetric> covariance;  ///< In px squared.
  int view = 0;                       ///< An index into Model::views(), or -1 for a kind without landmarks.
  Box box;
  double score = 0;            ///< The chance that this is such an object at all.
  std::int64_t track_id = -1;  ///< Set by Tracker.
  int kind = 0;                ///< An index into Model::kinds().
  std::optional<Pose> pose{};  ///< If the model has a 3D shape of this kind.
};

/// A whole recipe: a start, an observer and a regulariser.
enum class Method : std::uint8_t {
  kRobust,
  kFast,
  kBpsi,
  kBtsm,
  kAsm,
  kPgh,
  kGreyProfile,
  kStrongestEdge,
  kNearestEdge
};
inline constexpr int kMethods = 9;

enum class Observer : std::uint8_t {
  kNetwork,    ///< The networks.
  kVotes,      ///< The voting forests, in place of the last network.
  kBoth,       ///< The two, fused.
  kPosterior,  ///< The paper's joint forest.
  kPgh,
  kGreyProfile,
  kStrongestEdge,
  kNearestEdge,
};

struct AlignOptions {
  int view = -1;  ///< Chosen from the image if negative.
  Method method = Method::kRobust;
  std::optional<Observer> observer{};          ///< Replaces the method's own.
  std::optional<shape::Method> regulariser{};  ///< Likewise.
  std::vector<Segment> segments{};             ///< The image's lines, for kPgh and kNearestEdge.
  std::optional<Camera> camera{};
};

struct DetectOptions {
  double threshold = 0.5;
  /// The longer side, in px, of the smallest object wanted. 0 is a fortieth of the image's, but from 24 to 80.
  double min_size = 0;
  std::vector<int> kinds{};  ///< Indices into Model::kinds(). None means all.
  std::optional<Camera> camera{};
};

struct ModelData;

/// Immutable, cheap to copy and safe to share between threads.
class Model {
 public:
  explicit Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}
  static Model load(const std::filesystem::path& path);
  static Model from_bytes(std::string_view bytes);
  std::string to_bytes() const;

  const std::vector<std::string>& kinds() const;
  const std::vector<std::string>& names() const;
  const std::vector<Edge>& skeleton() const;
  std::vector<std::string> views() const;
  /// The landmarks that a view has, and its shape model over them, in the same order. A view of -1 has none.
  std::vector<int> landmarks(int view) const;
  shape::Model shape_model(int view) const;

  /// From a rough box.
  Fit align(const ImageView& image, const Box& box, const AlignOptions& options = {}) const;
  /// From rough landmarks of options.view, in the order of names(); NaN ones are filled in first.
  Fit refine(const ImageView& image, const Points& start, const AlignOptions& options) const;
  /// Every object in the image, best first.
  std::vector<Fit> detect(const ImageView& image, const DetectOptions& options = {}) const;

  const ModelData& data() const { return *data_; }

 private:
  std::shared_ptr<const ModelData> data_;
};

}  // namespace carshape
