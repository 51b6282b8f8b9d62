#include "training/appearance.hpp"

#include <Eigen/Cholesky>

#include "align/observers/posterior.hpp"
#include "align/observers/profile.hpp"
#include "align/observers/votes.hpp"
#include "edges/scene.hpp"
#include "training/samples.hpp"

namespace carshape {

std::pair<Grey, Points> standard_view(const LandmarkModel& model, const Example& example) {
  const StandardFrame frame(model.view_models[example.view_model].shape, example.points, hog::kPatchSide);
  return {example.picture.window(mesh_of(frame.size, frame.canvas_from_window), frame.size).grey,
          frame.canvas_from_window.inverse()(example.points)};
}

forest::Forest grow_voter(const Corpus& corpus, const LandmarkModel& model, int view_model, int landmark, int panels,
                          std::uint64_t seed, int threads) {
  constexpr int kPlaces = 3;  // samples from each panel
  WeightedSampler<const Example*> examples;
  for (const Example& example : corpus.examples) {
    if (example.view_model == view_model && example.labels.at(landmark) != kUnlabelled)
      examples.add(&example, example.worth * example.sharpness);
  }
  require(!examples.items.empty() && panels > 0, "a landmark has no examples");
  std::vector<std::uint8_t> descriptors(static_cast<std::size_t>(panels) * kPlaces * kVoterFeatures);
  std::vector<float> targets(static_cast<std::size_t>(panels) * kPlaces * 3);
  const std::uint64_t own_seed = Random(seed + view_model, landmark).next();
  parallel_for(panels, threads, [&](int n) {
    Random random(own_seed, n);
    const Copy copy = panel_copy(corpus, model, *examples.draw(random), landmark, random);
    for (std::size_t sample = std::size_t{kPlaces} * n; sample < std::size_t{kPlaces} * (n + 1); ++sample) {
      const int column = random.below(kVoterPlaces), row = random.below(kVoterPlaces);
      constexpr std::size_t kRun = kVoterFeatures / kVoterSide;
      for (int y = 0; y < kVoterSide; ++y) {
        std::copy_n(&copy.features.values[copy.features.place(column, row + y)], kRun,
                    &descriptors[sample * kVoterFeatures + y * kRun]);
      }
      const Point offset = (1 / kVoterReach) * (copy.points[0] - voter_centre(column, row));
      const auto x = static_cast<float>(std::clamp(offset.x, -1.0, 1.0)),
                 y = static_cast<float>(std::clamp(offset.y, -1.0, 1.0));
      std::copy_n(std::array{(x + 1) / 2, (y + 1) / 2, (x * x + y * y) / 2}.begin(), 3, &targets[3 * sample]);
    }
  });
  forest::Forest voter = forest::grow(descriptors, kVoterFeatures, targets,
                                      {.trees = 4,
                                       .depth = 8,
                                       .samples = count(targets) / 3,
                                       .candidates = 40,
                                       .thresholds = true,
                                       .smoothing = 4,
                                       .seed = own_seed,
                                       .threads = threads});
  for (int leaf = 0; leaf < count(voter.leaves);
       leaf += 3) {  // the mean square becomes a weight, by way of the variance
    const double variance = 2 * voter.leaves[leaf + 2] / 255.0 - square(voter.leaves[leaf] / 127.5 - 1) -
                            square(voter.leaves[leaf + 1] / 127.5 - 1);
    voter.leaves[leaf + 2] = static_cast<std::uint8_t>(255 / (1 + std::max(0.0, variance) * square(kVoterReach) / 6));
  }
  return voter;
}

std::vector<GreyProfile> learn_profiles(const LandmarkModel& model, const pgh::Wire& wire,
                                        const std::vector<const Example*>& examples) {
  using Vector = Eigen::Vector<float, kProfileLength>;
  using Matrix = Eigen::Matrix<float, kProfileLength, kProfileLength>;
  std::vector<GreyProfile> profiles(wire.edges.size() * pgh::kSitesAlong.size());
  const float share = 1.0F / static_cast<float>(examples.size());
  for (const Example* example : examples) {  // `precision` holds the second moment until the end
    const auto [window, points] = standard_view(model, *example);
    for (const pgh::Site& site : pgh::sites_of(wire, points)) {
      const Vector profile(normalised_profile(slopes_across({window.view(), false}, site.point,
                                                            kProfileStep * site.normal, kProfileLength))
                               .data());
      Vector::Map(profiles[site.number].mean.data()) += share * profile;
      Matrix::Map(profiles[site.number].precision.data()) += share * profile * profile.transpose();
    }
  }
  for (GreyProfile& profile : profiles) {
    const Vector mean(profile.mean.data());
    Matrix covariance = Matrix::Map(profile.precision.data()) - mean * mean.transpose();
    covariance.diagonal().array() += 0.05F * covariance.trace() / kProfileLength + 1e-5F;
    Matrix::Map(profile.precision.data()) = covariance.llt().solve(Matrix::Identity());
  }
  return profiles;
}

}  // namespace carshape
