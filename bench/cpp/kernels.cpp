// Each kernel by itself, with the rate of its work, and two floors: copying bytes and the bare matrix product.
#include <benchmark/benchmark.h>

#include <cstring>

#include "align/observers/votes.hpp"
#include "carshape/carshape.hpp"
#include "fit/fit.hpp"

namespace carshape {
namespace {

constexpr Size kWindow{160, 128};  // the fine network's

const Model& model() {
  static const Model loaded = Model::load(CARSHAPE_MODEL);
  return loaded;
}

const Grey& picture() {
  static const Grey image = [] {
    Grey noise({160, 120});
    Random random(0);
    for (std::uint8_t& pixel : noise.pixels) pixel = static_cast<std::uint8_t>(random.below(256));
    return warp(noise.view(), Affine::scaling(0.25, 0.25), {640, 480});
  }();
  return image;
}

template <class Work>
void measure(benchmark::State& state, const char* unit, double amount, const Work& work) {
  for ([[maybe_unused]] const auto round : state) {
    benchmark::DoNotOptimize(work());
    benchmark::ClobberMemory();
  }
  state.counters[unit] = {amount, benchmark::Counter::kIsIterationInvariantRate};
  state.SetLabel(cpu_level());
}

void floor_copy(benchmark::State& state) {
  std::vector<std::uint8_t> copy(picture().pixels.size());
  measure(state, "bytes", count(copy), [&] { return std::memcpy(copy.data(), picture().pixels.data(), copy.size()); });
}

void floor_product(benchmark::State& state) {
  const Buffer<std::int8_t> a(1 << 12), b(1 << 14);
  Buffer<std::int32_t> out(24UL * 64);
  const std::vector<int> rows = multiples(24, 16), terms = multiples(64, 1);
  measure(state, "products", 24.0 * 256 * 64, [&] {
    kernels().multiply_bytes({a.data(), rows.data(), terms.data(), 24, 64, b.data(), 64}, {out.data()});
    return out[0];
  });
}

void warp_window(benchmark::State& state) {
  const Affine frame = Affine::similarity({2.1, 0.1}, {100, 100});
  measure(state, "source_bytes", area(kWindow.box()) * square(frame.scale()),
          [&] { return warp(picture().view(), frame, kWindow); });
}

void hog_cells(benchmark::State& state) {
  const Grey window = warp(picture().view(), {}, kWindow);
  measure(state, "pixels", area(kWindow.box()), [&] { return cell_features(window); });
}

void colour_cells(benchmark::State& state) {
  const std::vector<std::uint8_t> pixels(3UL * 640 * 480, 90);
  const ImageView image(pixels.data(), 640, 480, 3L * 640, 3);
  const Points mesh = mesh_of(kWindow, Affine::similarity({2.1, 0.1}, {100, 100}));
  measure(state, "cells", area(kWindow.box()) / square(kCellStep),
          [&] { return chroma_of(sample_colours(image, mesh, kWindow)); });
}

void hog_blocks(benchmark::State& state) {
  measure(state, "pixels", 640 * 480, [] { return hog::blocks(picture().view()); });
}

void network(benchmark::State& state, const Network& own) {
  const Schedule schedule(own, own.window);
  const FeatureMap input = window_features(picture().view(), {}, own.window, own.with_chroma);
  double products = 0;
  for (const Schedule::Step& step : schedule.steps) products += 1.0 * step.weight_count * count(step.rows);
  measure(state, "products", products, [&] { return forward(schedule, own, 0, input).values[0]; });
}

void forest_votes(benchmark::State& state) {
  const FeatureMap panel = cell_features(warp(picture().view(), {}, {kPanel, kPanel}));
  const forest::Forest& voter = model().data().landmarks.voters[0][0];
  const std::vector<int> offsets = panel.patch_offsets(kVoterSide, 1);
  measure(state, "tests", 9.0 * voter.trees * voter.depth,
          [&] { return cast_votes(voter, panel.values.data(), panel, offsets, {16, 16}); });
}

void forest_posteriors(benchmark::State& state) {
  const forest::Forest& classifier = model().data().landmarks.classifiers[0];
  Points centres;
  for (int i = 0; i < 1000; ++i) centres.push_back({0.6 * i, 0.4 * i});
  const std::vector<std::uint8_t> descriptors = hog::descriptors(picture().view(), centres);
  measure(state, "tests", 1000.0 * classifier.trees * classifier.depth,
          [&] { return forest::predict(classifier, descriptors); });
}

void ransac(benchmark::State& state) {
  const shape::Model shapes = model().shape_model(4);
  Random random(0);
  Points seen = shapes.mean;
  for (int k = 0; k < count(seen); ++k)
    seen[k] += Point{1.5 * random.normal() + (k % 4 == 0 ? 40 : 0), 1.5 * random.normal()};
  const std::vector<shape::Observation> observations = shape::observe(shapes, seen, {}, 1.5);
  measure(state, "subsets", 57, [&] { return shape::fit(shapes, observations); });
  const Points found = shape::fit(shapes, observations).points;
  for (int k = 0; k < count(seen); ++k)
    state.counters["error_px"].value += norm(found[k] - shapes.mean[k]) / count(seen);
}

void pgh_labels(benchmark::State& state) {
  Random random(0);
  pgh::Segments segments(300);
  for (Segment& segment : segments) {
    const Point centre{random.uniform(0, 512), random.uniform(0, 512)};
    const Point half = Affine::rotation(random.uniform(0, 7))(Point{random.uniform(2.5, 100), 0});
    segment = {centre - half, centre + half};
  }
  const pgh::Wire wire{
      std::vector<Edge>(23), {}, std::vector<float>(23UL * 512, 0.04F), std::vector<float>(23), std::vector<float>(23)};
  measure(state, "segments", 300, [&] { return pgh::label(wire, segments); });
}

// The picture holds no car, so "robust" takes its slowest path, with every repeat of the fine look.
void align(benchmark::State& state, Method method) {
  measure(state, "fits", 1,
          [&] { return model().align(picture().view(), {150, 150, 320, 180}, {.view = 4, .method = method}); });
}

void detect(benchmark::State& state) {
  measure(state, "pixels", 640 * 480, [] { return model().detect(picture().view()); });
}

void solid_fit(benchmark::State& state) {
  const ModelData& data = model().data();
  const Box box{150, 150, 320, 180};
  const Alignment alignment = carshape::align(data.landmarks, picture().view(), box, {.view = 4});
  const Evidence evidence = evidence_of(data.landmarks, alignment, box, picture().view());
  measure(state, "fits", 1, [&] { return fit_solid(data.solids[0], evidence, nullptr); });
}

// Objects that are given as boxes, in frames that drift so that none is at rest.
void track(benchmark::State& state) {
  std::vector<Box> boxes(state.range(0));
  for (int n = 0; n < count(boxes); ++n) boxes[n] = {10.0 + n % 10 * 60, 10.0 + (n - n % 10) * 4.5, 56, 40};
  Tracker tracker(model(), {.camera = Camera{600, 600, 320, 240, {}, 6, 30}});
  int frame = 0;
  measure(state, "objects", count(boxes), [&] {
    ++frame;
    return tracker.update({picture().pixels.data() + frame % 16, 620, 480, 640}, boxes, {}, frame / 25.0);
  });
}

BENCHMARK(floor_copy);
BENCHMARK(floor_product);
BENCHMARK(warp_window);
BENCHMARK(hog_cells);
BENCHMARK(colour_cells);
BENCHMARK(hog_blocks);
BENCHMARK_CAPTURE(network, coarse, model().data().landmarks.coarse.network);
BENCHMARK_CAPTURE(network, small, model().data().landmarks.small.network);
BENCHMARK_CAPTURE(network, fine, model().data().landmarks.fine.network);
BENCHMARK_CAPTURE(network, close, model().data().landmarks.close.network);
BENCHMARK_CAPTURE(network, proposer, model().data().detector.proposer);
BENCHMARK_CAPTURE(network, verifier, model().data().detector.verifier.network);
BENCHMARK(forest_votes);
BENCHMARK(forest_posteriors);
BENCHMARK(ransac);
BENCHMARK(pgh_labels);
BENCHMARK_CAPTURE(align, fast, Method::kFast);
BENCHMARK_CAPTURE(align, robust, Method::kRobust);
BENCHMARK(solid_fit);
BENCHMARK(detect);
BENCHMARK(track)->Arg(1)->Arg(10)->Arg(100);

}  // namespace
}  // namespace carshape
