#include <Eigen/Cholesky>

#include "edges/scene.hpp"
#include "search/observers.hpp"
#include "training/workshop.hpp"

namespace carshape {

void Workshop::learn_profiles(int pattern, const std::vector<int>& examples) {
  using Vector = Eigen::Vector<float, kProfileLength>;
  using Matrix = Eigen::Matrix<float, kProfileLength, kProfileLength>;
  Pattern& own = model.patterns.at(pattern);
  own.profiles.assign(own.wire.edges.size() * pgh::kSitesAlong.size(), {});
  const float share = 1.0F / static_cast<float>(examples.size());
  for (const int example : examples) {  // `precision` holds the second moment until the end
    const auto [window, points] = standard_view(example);
    for (const pgh::Site& site : pgh::sites_of(own.wire, points)) {
      const Vector profile(normalised_profile(slopes_across({window.view(), false}, site.point,
                                                            kProfileStep * site.normal, kProfileLength))
                               .data());
      Vector::Map(own.profiles[site.number].mean.data()) += share * profile;
      Matrix::Map(own.profiles[site.number].precision.data()) += share * profile * profile.transpose();
    }
  }
  for (GreyProfile& profile : own.profiles) {
    const Vector mean(profile.mean.data());
    Matrix covariance = Matrix::Map(profile.precision.data()) - mean * mean.transpose();
    covariance.diagonal().array() += 0.05F * covariance.trace() / kProfileLength + 1e-5F;
    Matrix::Map(profile.precision.data()) = covariance.llt().solve(Matrix::Identity());
  }
}

}  // namespace carshape
