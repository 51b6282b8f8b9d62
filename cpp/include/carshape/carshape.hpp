#pragma once

#include "carshape/calibrate.hpp"
#include "carshape/forest.hpp"
#include "carshape/hog.hpp"
#include "carshape/model.hpp"
#include "carshape/pgh.hpp"
#include "carshape/shape.hpp"
#include "carshape/tracker.hpp"
