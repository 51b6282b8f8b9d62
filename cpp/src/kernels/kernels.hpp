// The hot loops. level.cpp is compiled once per CPU level, and kernels() picks the best that the CPU runs.
// Only plain data crosses this header: an inline function here could be linked in its AVX form.
#pragma once

#include <cstddef>
#include <cstdint>

namespace carshape {

inline constexpr int kLanes = 16;        // values in a HOG cell; channel counts are multiples of it
inline constexpr int kTile = 16;         // px between the nodes of a warp's mesh
inline constexpr int kMaxTaps = 4;       // source rows averaged for one shrunken row
inline constexpr int kDirections = 257;  // steps around the diamond |gx| + |gy| = 1, both ends included
inline constexpr int kHiddenBits = 4;    // fraction bits of a network's hidden values, which are signed bytes
inline constexpr int kValueBits = 8;     // fraction bits of its 16-bit outputs and biases
inline constexpr int kVoteUnit = 32;     // a whole vote in a direction table

/// Each 16-bit entry holds a pixel and the one below it, so one 32-bit load fetches a bilinear neighbourhood.
struct PairedPatch {
  const std::uint16_t* pairs;
  int width, height, stride;
};

/// Pixels of at least three channels. Strides are in bytes.
struct ColourSource {
  const std::uint8_t* data;
  int width, height;
  std::ptrdiff_t row_stride, pixel_stride, channel_stride;
};

/// A quad is the histogram of 2 x 2 px. Cell (i, j) pools span x span of them, from quad (i, j) * step + first.
struct CellJob {
  const std::uint8_t* grey;
  int width, height;
  std::ptrdiff_t stride;
  const std::uint16_t* votes;  // kDirections x kLanes
  int span, step, first, columns, rows;
  int panel;              // if not 0, the image is panels of this width, and no gradient crosses a seam
  std::uint8_t* scratch;  // kCellScratch * (width + 64) bytes
  float* cells;           // rows x columns x kLanes
};
inline constexpr int kCellScratch = 128;

/// Block (i, j) joins side x side cells, `spacing` apart, from cell (i, j).
struct BlockJob {
  const float* cells;
  int cell_columns, side, spacing, bins, columns, rows;
  float floor;    // added to the squared norm, so that flat patches stay near zero
  float* blocks;  // with kLanes floats to spare
};

/// So many rows multiply only zeros in so many terms.
struct Blank {
  int rows = 0, terms = 0;
};

/// sums[i][n] = sum over j of a[rows[i] + terms[j]] * b[j][n], in 32-bit words: one float, two 16-bit integers, or four
/// bytes of which those in `a` are from 0 to 127. The two tables make it a convolution, a plain product or a transposed
/// one.
struct Product {
  const void* a;
  const int *rows, *terms;
  int row_count, term_count;
  const void* b;
  int width;
  Blank blank_start{}, blank_end{};  // of the first rows and terms, and of the last: a map's top and bottom borders
};

struct Destination {
  void* out;
  bool accumulate = false;
  float gain = 0;                 // if not 0, `out` holds floats, and whole sums are multiplied by it
  const void* offsets = nullptr;  // if given, a row that is first added to every row's sums
};

/// Byte weights fit 16 bits if, in each run of so many terms, the first halves of a column's words give 16-bit sums
/// whatever they multiply, and the second halves too.
inline constexpr int kShortRun = 8;
/// Bytes of up to this size fit 16 bits over runs of 128 / kSmallByte terms.
inline constexpr int kSmallByte = 64;

/// out[places[i]] = activation(sums[i] * scales + bias + skip[skip_places[i]]).
struct Activation {
  const float* scales;
  const std::int16_t* bias;
  const std::int8_t* skip;
  const int *places, *skip_places;
  bool placed_bias, rectify, fits_16_bits;
  std::int8_t* hidden;
  std::int16_t* output;  // if not null, it is written in place of `hidden`
};

/// A linear Gaussian model, target = design * parameters + noise, conditioned on each of some subsets of its rows, the
/// pivots. A row's score is its log density given them; a pivot's is given the pivots before it.
struct Subsets {
  const float* covariances;  // a pivot's prior covariances with every row start at slots[pivot]
  const int* slots;
  const float *target, *noise, *prior_variance;  // the last is that of design * parameters
  int rows;                                      // a multiple of kSubsetRows
  const int *pivots, *pivot_counts;              // each subset has room for `most_pivots`, and has at least 1
  int count, most_pivots;
  float* scratch;  // count x (most_pivots + 2) x (rows + kLanes)
  float* scores;   // count x rows
};
inline constexpr int kSubsetRows = 32, kWidestRoot = 72;

/// Adds each segment but the baseline to the baseline's histogram, whose bins are those of pgh::Binning.
struct PairJob {
  const float *x, *y, *dx, *dy, *length, *angle;  // starts, unit directions, and angles in bins
  int count, baseline;                            // `count` is a multiple of kLanes
  float radius;
  int angle_bins, distance_bins, along_bins;
  bool folded, radial;  // whether distances have no sign, and whether they are from the centre
  float* scratch;       // 5 x count
  float* histogram;     // with kLanes floats to spare
};

struct Kernels {
  const char* name;
  void (*to_grey)(const std::uint8_t* pixels, int channels, int count, std::uint8_t* grey);
  void (*shrink_row)(const std::uint8_t* const* rows, int taps, int factor, int count, std::uint16_t* scratch,
                     std::uint8_t* out);
  void (*pair_rows)(const std::uint8_t* upper, const std::uint8_t* lower, int count, std::uint16_t* pairs);
  /// `corners` holds x, y of the tile's top left, top right, bottom left and bottom right nodes.
  void (*sample_tile)(const PairedPatch& patch, const float* corners, std::uint8_t* out, int stride);
  /// The mean colours of a tile's 4 x 4 cells, four bytes each.
  void (*sample_colours)(const ColourSource& image, const float* corners, std::uint8_t* out, int stride);
  /// `count` is a multiple of kLanes.
  void (*to_chroma)(const std::uint8_t* colours, int count, std::uint8_t* chroma);
  /// A cell is the sum of its quads.
  void (*pool_squares)(const CellJob& job);
  /// A cell is their mean with weights of 1 3 3 1 each way. The span is 4, the step 2 and `first` -1.
  void (*pool_triangles)(const CellJob& job);
  void (*normalise_cells)(const float* cells, int columns, int rows, int panel, float floor, float* scratch,
                          std::uint8_t* out);
  void (*normalise_blocks)(const BlockJob& job);
  void (*add_pairs)(const PairJob& job);
  /// unit * the square root of each value's share of their sum. `count` is a multiple of kLanes.
  void (*unit_roots)(const float* values, int count, float unit, std::int16_t* out);
  /// The mean of some leaves, whose bytes count in 255ths. Nothing at or past `end` is read.
  void (*average_leaves)(const std::uint8_t* const* leaves, int count, int outputs, const std::uint8_t* end,
                         float* mean);
  /// out = a b, where a[i][j] lies at i * row_step + j * term_step and `width` is a multiple of 8. At a shape model's
  /// sizes, Eigen spends longer packing its operands than this takes.
  void (*multiply_doubles)(const double* a, int rows, int row_step, int terms, int term_step, const double* b,
                           int width, double* out);
  /// Turns the first n rows and columns of a matrix whose pivots are at least 1, L L', into the inverse of L, with
  /// other values above the diagonal. `width` is a multiple of 8, up to kWidestRoot.
  void (*invert_root)(double* matrix, int n, int width);
  void (*score_subsets)(const Subsets& job);
  /// The bytes of `b` are at most kSmallByte in size.
  void (*multiply_bytes)(const Product& product, const Destination& destination);
  void (*multiply_shorts)(const Product& product, const Destination& destination);
  void (*multiply_floats)(const Product& product, const Destination& destination);
  void (*run_layer)(const Product& product, const Activation& job);
  /// For the first `count` channels of a map, rounded up to kLanes: the largest of value * 65536 + row * 256 + column.
  void (*find_peaks)(const std::int16_t* values, int columns, int rows, int channels, int row_step, int count,
                     int* peaks);
  /// target[places[i] + c] += values[i][c].
  void (*scatter_add)(const float* values, const int* places, int cells, int channels, float* target);
  /// out[i] = gradient[places[i]] where hidden[places[i]] is above `low` and not clipped, or there is none; else 0.
  /// Returns the largest magnitude.
  float (*gate)(const float* gradient, const std::int8_t* hidden, const int* places, int cells, int channels, int low,
                float* out);
  /// Rounds gain * values. `count` is a multiple of kLanes.
  void (*round_to_shorts)(const float* values, int count, float gain, std::int16_t* out);
  /// Likewise, but up or down by chance, so that small values are right on average.
  void (*round_to_bytes)(const float* values, int count, float gain, int lift, std::int8_t* out);
  /// Word i joins byte i of four arrays. All five need kLanes values to spare.
  void (*interleave)(const std::int8_t* const* parts, int count, std::uint32_t* words);
};

const Kernels& kernels();

}  // namespace carshape
