// Shape search driven by pairwise geometric histograms. It takes plain segments, from any line detector.
#pragma once

#include <cstdint>
#include <vector>

#include "carshape/geometry.hpp"
#include "carshape/image.hpp"
#include "carshape/shape.hpp"

namespace carshape::pgh {

using Segments = std::vector<Segment>;

inline constexpr int kMaxSegments = 200000, kMaxBins = 16384;

/// Thins an edge map (non-zero is edge), drops lone pixels, splits at junctions and fits polygons to `tolerance` px.
Segments trace(const ImageView& edge_map, double tolerance = 2, double shortest = 5);

/// Joins pieces of one line whose ends are within `gap` px.
Segments merge_collinear(const Segments& segments, double gap = 6, double tolerance = 1.5);

enum class Distance : std::uint8_t { kUnsigned, kSigned, kRadial };

struct Binning {
  int size() const { return angle_bins * along_bins * distance_bins; }

  double radius = 100;
  int angle_bins = 32, distance_bins = 16;
  int along_bins = 1;  ///< Bands along the baseline. The paper has one.
  Distance distance = Distance::kSigned;
};

/// For each segment as baseline, the other segments within its circle: angle x band x distance, each entry the product
/// of the two lengths. A segment of no length has an empty histogram and adds to none.
std::vector<float> histograms(const Segments& segments, const Binning& binning);

enum class Labels : std::uint8_t {
  kBlurred,       ///< Evans's standard form: the first example's histogram, blurred.
  kSummed,        ///< The paper's: histograms summed over the examples.
  kDiscriminant,  ///< A linear discriminant against all other segments.
};

/// A wire frame's edges, and how to know each. A segment's label is weights . sqrt(histogram) + bias, which is Eq. 1
/// for blurred and summed histograms.
struct Wire {
  std::vector<Edge> edges;
  Binning binning;
  std::vector<float> weights;  ///< edges x bins
  std::vector<float> bias;
  std::vector<float> presence;  ///< How often each edge had a segment on it in training.
  Labels labels = Labels::kDiscriminant;
};

/// Each scene comes with its object's landmarks. Segments within `tolerance` px of an edge are examples of it.
Wire learn(const std::vector<Edge>& edges, const std::vector<Segments>& scenes, const std::vector<Points>& shapes,
           const Binning& binning, Labels labels, double tolerance = 4);

/// Soft labels: segments x edges x 2, for the segment as given and reversed.
std::vector<float> label(const Wire& wire, const Segments& segments);

enum class Choice : std::uint8_t {
  kNearest,    ///< The nearest crossing of each search line.
  kBestLabel,  ///< The paper's: the crossing with the best label.
  kRivals,     ///< The best few that run the right way, as rival point-to-line observations.
};

struct SearchOptions {
  Choice choice = Choice::kRivals;
  std::vector<double> reaches{24, 12, 6, 4};  ///< Half the search line's length, for each round.
  bool propose = true;                        ///< Also start from poses that the best-labelled segments suggest.
  shape::Options regulariser;
};

struct Found {
  shape::Result shape;
  double coverage = 0;  ///< The share of the wire frame that lies on segments.
};

/// `start` may be empty if poses are proposed.
Found search(const shape::Model& model, const Wire& wire, const Segments& segments, const Points& start,
             const SearchOptions& options = {});

/// Throws std::invalid_argument unless the wire's parts fit together and fit a shape of so many landmarks.
void check(const Wire& wire, int landmarks);

}  // namespace carshape::pgh
