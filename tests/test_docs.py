"""The examples and the manual's code run as they stand."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import carshape
from carshape import synthetic
from conftest import KITE_NAMES, ROOT, run

EXAMPLES = {
    "01_one_photo.py": "filled in",
    "02_live_tracking.py": "car 1, half_front_left",
    "03_behind_another_detector.py": r"nan nan\] became",
    "04_line_drawing.py": r"was found within 1\.",
    "06_many_machines.py": "8 cars in 8 photos",
    "07_distance_to_the_car_ahead.py": r"ends 1[12]\.\d m away",
    "08_angle_of_a_listing_photo.py": "from the rear left",
}
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


def samples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(tmp_path, name):
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / name], cwd=tmp_path, text=True)
    assert re.search(EXAMPLES[name], printed)


def test_the_example_behind_a_real_detector(shared):
    pytest.importorskip("onnxruntime")
    inputs = shared / "peers/yolox_nano.onnx", shared / "data/video/highway.mp4"
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples/09_behind_onnx_and_bytetrack.py", *inputs], text=True
    )
    assert printed.count("car 0: ") > 20 and "back" in printed


@pytest.fixture
def files(tmp_path, write_kites):
    """What the pages' code refers to."""
    cv2.imwrite(str(tmp_path / "street.jpg"), synthetic.photo(0, azimuth=42)[0])
    video = cv2.VideoWriter(str(tmp_path / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 320))
    for frame, _ in synthetic.drive(10):
        video.write(frame)
    video.release()
    write_kites(KITE_NAMES)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_in_the_manual(files, page):
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(samples(page, "python"))], cwd=files, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_links_in_the_manual_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_cpp_program_with_other_flags_matches_python(model, car, traffic, tmp_path):
    package = Path(run("info", "--cmake-dir").stdout.strip())
    source = shutil.copytree(ROOT / "examples/05_cpp", tmp_path / "source")
    (source / "manual.cpp").write_text(samples(ROOT / "docs/cpp.md", "cpp")[0])
    with (source / "CMakeLists.txt").open("a") as lists:
        lists.write("add_library(manual manual.cpp)\ntarget_link_libraries(manual carshape::carshape)\n")
    flags = "-O2 -march=native" if platform.machine() == "x86_64" else "-O2"
    subprocess.run(
        ["cmake", "-S", source, "-B", tmp_path, f"-Dcarshape_DIR={package}", f"-DCMAKE_CXX_FLAGS={flags}"], check=True
    )
    subprocess.run(["cmake", "--build", tmp_path, "-j2"], check=True)
    grey = cv2.cvtColor(car[0], cv2.COLOR_BGR2GRAY)
    cv2.imwrite(str(tmp_path / "car.pgm"), grey)
    lines = subprocess.check_output([tmp_path / "find_cars", tmp_path / "car.pgm"], text=True).splitlines()
    (fit,) = model.detect(grey)
    assert len(lines) == 14
    for name, x, y in map(str.split, lines):
        np.testing.assert_allclose((float(x), float(y)), fit[name], atol=1e-6)

    frames = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image, _ in traffic[1][:60]]
    paths = [tmp_path / f"{n}.pgm" for n in range(len(frames))]
    assert all(map(cv2.imwrite, map(str, paths), frames, strict=True))
    printed = subprocess.check_output([tmp_path / "traffic", "10", *paths], text=True).splitlines()
    tracker = carshape.Tracker(model, camera=carshape.calibrate(model, frames))
    found = [(n, fit) for n, frame in enumerate(frames) for fit in tracker.update(frame, n / 10)]
    expected = [(n, fit.track_id, fit.pose.speed) for n, fit in found if fit.pose and fit.pose.speed is not None]
    assert len(expected) > 100
    np.testing.assert_allclose(np.loadtxt(printed), expected, atol=1e-5)
