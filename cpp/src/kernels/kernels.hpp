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

/// Cell (i, j) is the sum over u, v < span of weights[u] * weights[v] * quad(i * step + u + first, j * step + v +
/// first), where a quad is the histogram of 2 x 2 px.
struct CellJob {
  const std::uint8_t* grey;
  int width, height;
  std::ptrdiff_t stride;
  const std::uint16_t* votes;  // kDirections x kLanes
  const float* weights;
  int span, step, first, columns, rows;
  bool triangle;          // the weights are 1 3 3 1, the step is 2 and `first` is -1: a case with a faster kernel
  int panel;              // if not 0, the image is panels of this width, and no gradient crosses a seam
  std::uint8_t* scratch;  // kCellScratch * (width + 64) bytes
  float* cells;           // rows x columns x kLanes
};
inline constexpr int kCellScratch = 80;

/// Block (i, j) joins side x side cells, `spacing` apart, from cell (i, j).
struct BlockJob {
  const float* cells;
  int cell_columns, side, spacing, bins, columns, rows;
  float floor;    // added to the squared norm, so that flat patches stay near zero
  float* blocks;  // with kLanes floats to spare
};

/// out[i][n] = sum over j of a[rows[i] + terms[j]] * b[j][n], in 32-bit words: one float, two 16-bit integers, or four
/// bytes of which those in `a` are from 0 to 127. The two tables make it a convolution, a plain product or a transposed
/// one.
struct Product {
  const void* a;
  const int *rows, *terms;
  int row_count, term_count;
  const void* b;
  int width;
  void* out;
  bool accumulate;
  float gain = 0;               // if not 0, `out` holds floats, and whole sums are multiplied by it
  const void* start = nullptr;  // if given, a row that every row's sums begin from
};

/// out[places[i]] = activation(sums[i] * scales + bias + skip[skip_places[i]]), over `channels` values.
struct Activation {
  const std::int32_t* sums;
  const float* scales;
  const std::int16_t* bias;
  const std::int8_t* skip;
  const int *places, *skip_places;
  int cells, channels;
  bool placed_bias, rectify;
  std::int8_t* hidden;
  std::int16_t* output;  // if not null, it is written in place of `hidden`
};

/// A linear Gaussian model, target = design * parameters + noise, conditioned on a few pivot rows. A row's score is
/// its log density given them; a pivot's is given the pivots before it.
struct Subset {
  const float* covariances;  // a pivot's prior covariances with every row start at slots[pivot]
  const int* slots;
  const float *target, *noise, *doubt;  // doubt is the prior variance of design * parameters
  int rows;                             // a multiple of kLanes
  const int* pivots;
  int pivot_count;  // at least 1
  float* scratch;   // (pivot_count + 2) x (rows + 3)
  float* scores;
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
  void (*to_tints)(const std::uint8_t* colours, int count, std::uint8_t* tints);
  void (*pool_cells)(const CellJob& job);
  void (*normalise_cells)(const float* cells, int columns, int rows, int panel, float floor, float* scratch,
                          std::uint8_t* out);
  void (*normalise_blocks)(const BlockJob& job);
  void (*scaled_roots)(const float* values, int count, float gain, std::int16_t* out);
  /// The mean of some leaves, whose bytes count in 255ths. Nothing at or past `end` is read.
  void (*average_leaves)(const std::uint8_t* const* leaves, int count, int outputs, const std::uint8_t* end,
                         float* mean);
  /// out = a b, where a[i][j] lies at i * row_step + j * term_step and `width` is a multiple of 8. At a shape model's
  /// sizes, Eigen spends longer packing its operands than this takes.
  void (*multiply_doubles)(const double* a, int rows, int row_step, int terms, int term_step, const double* b,
                           int width, double* out);
  void (*score_subset)(const Subset& job);
  void (*multiply_bytes)(const Product& product);
  void (*multiply_shorts)(const Product& product);
  void (*multiply_floats)(const Product& product);
  void (*activate)(const Activation& job);
  /// For the first `count` channels of a map, rounded up to kLanes: the largest of value * 65536 + row * 256 + column.
  void (*find_peaks)(const std::int16_t* values, int columns, int rows, int channels, int row_step, int count,
                     int* peaks);
  /// target[places[i] + c] += values[i][c].
  void (*scatter_add)(const float* values, const int* places, int cells, int channels, float* target);
  /// out[i] = gradient[places[i]] where hidden[places[i]] is above `low` and not clipped, or there is none; else 0.
  /// Returns the largest magnitude; `out` may be null.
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
