// How often each object is drawn. Coarse labels would blunt the sharp ones if all counted alike.
#pragma once

#include "training/corpus.hpp"

namespace carshape {

/// The mean slope in a box, in grey levels a px.
double detail_in(const ImageView& image, const Box& box);

/// Sets each example's sharpness. Labels cannot be exact on an object that is small, dark, blurred or mostly hidden.
void rate_sharpness(std::vector<Example>& examples);

/// Fills the corpus's samplers of examples and of objects. Rare views and kinds are drawn more often than their share.
void weigh(Corpus& corpus, int view_models, int kinds);

/// Makes sharp_example() draw little but the very sharpest.
void favour_sharpest(Corpus& corpus, int view_models);

}  // namespace carshape
