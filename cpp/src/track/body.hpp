// A track in 3D. Its shape and size settle over its life, and it moves at a nearly steady velocity, in metres.
#pragma once

#include "track/moment.hpp"
#include "track/motion.hpp"

namespace carshape {

class Body {
 public:
  void predict(const Moment& now);
  /// Adds what its past says of its build and of its azimuth.
  void inform(const Moment& now, Evidence& evidence) const;
  void correct(const SolidFit& fit, double confidence);
  /// For a frame in which it has not moved.
  void rest(const SolidFit& fit);
  /// Its view has changed by too much to be a turn, so its past was misread.
  void forget() { *this = {}; }
  /// Gives a pose the smoothed place, and the velocity.
  void smooth(const Moment& now, Pose& pose) const;
  /// The azimuth at which it stands if it points the way that it travels. Only a fixed camera can tell.
  std::optional<double> travel_azimuth(const Moment& now) const;

 private:
  std::optional<SteadyMotion<3>> motion_;
  Build build_;
  std::optional<double> azimuth_;
  double unseen_ = 0;  // seconds
  int corrections_ = 0, surprises_ = 0;
};

}  // namespace carshape
