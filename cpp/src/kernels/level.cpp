// One CPU level's kernels. Everything they call has internal linkage, so no AVX code can leak to another level.
#include "kernels/colour.hpp"
#include "kernels/forest.hpp"
#include "kernels/hog.hpp"
#include "kernels/kernels.hpp"
#include "kernels/network.hpp"
#include "kernels/pairs.hpp"
#include "kernels/shape.hpp"
#include "kernels/warp.hpp"

namespace carshape {

extern const Kernels CARSHAPE_LEVEL_TABLE;
const Kernels CARSHAPE_LEVEL_TABLE = {
    .name = CARSHAPE_LEVEL_NAME,
    .to_grey = to_grey,
    .shrink_row = shrink_row,
    .pair_rows = pair_rows,
    .sample_tile = sample_tile,
    .sample_colours = sample_colours,
    .to_chroma = to_chroma,
    .pool_squares = pool_squares,
    .pool_triangles = pool_triangles,
    .normalise_cells = normalise_cells,
    .normalise_blocks = normalise_blocks,
    .add_pairs = add_pairs,
    .unit_roots = unit_roots,
    .average_leaves = average_leaves,
    .multiply_doubles = multiply_doubles,
    .invert_root = invert_root,
    .score_subsets = score_subsets,
    .multiply_bytes = multiply_into<ByteRuns<128 / kSmallByte>>,
    .multiply_shorts = multiply_into<ShortSums>,
    .multiply_floats = multiply_into<FloatSums>,
    .run_layer = run_layer,
    .find_peaks = find_peaks,
    .scatter_add = scatter_add,
    .gate = gate,
    .round_to_shorts = round_to_shorts,
    .round_to_bytes = round_to_bytes,
    .interleave = interleave,
};

}  // namespace carshape
