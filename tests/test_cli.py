import csv
import json
import signal
import subprocess
import sys
from functools import partial

import cv2
import numpy as np
import PIL.Image
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import carshape
from carshape import synthetic
from conftest import KITE_NAMES, run

HOSTILE = ["=1+1", "<script>alert(1)</script>", "[red]\x1b[2J", "d", "e"]


@pytest.fixture
def photos(tmp_path):
    for seed, name in enumerate(("a/car.jpg", "b/car.jpg", "b/car.PNG")):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / "in" / name), synthetic.photo(seed, azimuth=45)[0])
    return tmp_path


def test_demo(tmp_path):
    words = run("demo", cwd=tmp_path).stdout.split()
    assert float(words[words.index("error") + 2]) < 8
    assert PIL.Image.open(tmp_path / "carshape-out/demo.gif").n_frames == 40
    assert (tmp_path / "carshape-out/demo.png").is_file()


def test_a_folder_goes_on_past_a_bad_image_and_names_do_not_collide(photos):
    (photos / "in/broken.jpg").write_text("no")
    done = run("align", "in", "--csv", "points.csv", "--json", "results.json", cwd=photos, check=False)
    assert done.returncode == 1 and "broken.jpg" in done.stderr
    assert len(list((photos / "carshape-out").rglob("*.jpg"))) == 3
    assert len(json.loads((photos / "results.json").read_text())) == 3
    assert len(list(csv.DictReader((photos / "points.csv").read_text().splitlines()))) == 3 * 14


def test_a_second_run_does_not_read_its_own_pictures(photos):
    for pattern in ".", ".", "**/*.jpg":
        assert "carshape-out/in/a/car.carshape.jpg:" not in run("align", pattern, cwd=photos).stdout
    assert "carshape.carshape" not in str(list(photos.rglob("*")))


def test_inputs_are_never_overwritten(photos):
    before = (photos / "in/a/car.jpg").read_bytes()
    for option in "-o", "--json", "--csv":
        assert (
            "overwritten" in run("align", "in/a/car.jpg", option, "in/b/../a/car.jpg", cwd=photos, check=False).stderr
        )
    assert (photos / "in/a/car.jpg").read_bytes() == before


def test_a_box_gives_what_python_gives(model, photos):
    run("align", "in/a/*.jpg", "--box", 130, 130, 260, 140, "--json", "r.json", "-o", "one.png", cwd=photos)
    (result,) = json.loads((photos / "r.json").read_text())
    expected = model.align(cv2.imread(str(photos / "in/a/car.jpg")), (130, 130, 260, 140))
    np.testing.assert_allclose(
        np.reshape(result["keypoints"], (-1, 3))[:, :2], np.nan_to_num(expected.points), atol=0.05
    )
    assert (photos / "one.png").is_file()


def test_exports_read_back_and_pycocotools_scores_them(photos):
    run("align", "in", "--no-pictures", "--coco", "labels.json", "--json", "results.json", "--yolo", "yolo", cwd=photos)
    coco, yolo = carshape.read_dataset(photos / "labels.json"), carshape.read_dataset(photos / "yolo")
    assert coco.names == yolo.names
    np.testing.assert_allclose(
        np.sort([i.points for i in yolo], axis=0), np.sort([i.points for i in coco], axis=0), atol=0.01
    )
    truth = COCO(photos / "labels.json")
    scorer = COCOeval(truth, truth.loadRes(str(photos / "results.json")), "keypoints")
    scorer.params.kpt_oks_sigmas = np.full(28, 0.05)
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    assert scorer.stats[0] == pytest.approx(1)
    assert "not empty" in run("align", "in", "--no-pictures", "--yolo", "yolo", cwd=photos, check=False).stderr


def test_train_evaluate_and_info_keep_names_as_text(tmp_path, write_kites):
    write_kites(HOSTILE)
    assert "Held-out error" in run("train", "labels.json", "-o", "k.model", "--effort", 0.1, cwd=tmp_path).stderr
    figures = json.loads(
        run("evaluate", "labels.json", "-m", "k.model", "--json", "--report", "r.html", cwd=tmp_path).stdout
    )
    assert figures["objects"] == 20 and figures["mean"] < 10
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "http" not in page
    run("align", "0.png", "--box", 80, 40, 120, 160, "-m", "k.model", "--csv", "p.csv", cwd=tmp_path)
    assert next(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))["landmark"] == "'=1+1"
    for subject in "labels.json", "k.model":
        assert "[red]\\x1b[2J" in run("info", subject, cwd=tmp_path).stdout
    assert (tmp_path / "carshape-out/labels.jpg").is_file()


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "frames").mkdir()
    for n, (frame, _) in enumerate(synthetic.drive(30)):
        cv2.imwrite(str(tmp_path / "frames" / f"{n}.jpg"), frame)
    return tmp_path


def frame_count(path):
    return cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT)


def test_tracking_a_folder_and_then_its_video(frames):
    run("track", "frames", "-o", "clip.mp4", "--jsonl", "a.jsonl", cwd=frames)
    lines = [json.loads(line) for line in (frames / "a.jsonl").read_text().splitlines()]
    assert [[found["track_id"] for found in line["objects"]] for line in lines] == [[1]] * 30
    assert frame_count(frames / "clip.mp4") == 30
    assert len(run("track", "clip.mp4", "--no-video", "--jsonl", "-", cwd=frames).stdout.splitlines()) == 30
    assert "overwritten" in run("track", "clip.mp4", "-o", "clip.mp4", cwd=frames, check=False).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_valid_output(frames, name):
    for n in range(30, 600):
        (frames / "frames" / f"{n}.jpg").hardlink_to(frames / "frames/29.jpg")
    command = [sys.executable, "-m", "carshape", "track", "frames", "-o", "clip.mp4", "--jsonl", "-"]
    heed_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    with subprocess.Popen(command, cwd=frames, stdout=subprocess.PIPE, text=True, preexec_fn=heed_hangups) as process:
        first = process.stdout.readline()
        process.send_signal(getattr(signal, name))
        lines = [json.loads(line) for line in [first, *process.stdout]]
    assert len(lines) == frame_count(frames / "clip.mp4") < 600


@pytest.mark.parametrize(
    "arguments", [("track", "none.mp4"), ("info", "none.json"), ("align", "none.jpg"), ("demo", "-m", "none.model")]
)
def test_missing_files_get_one_line(tmp_path, arguments):
    done = run(*arguments, cwd=tmp_path, check=False)
    assert done.returncode == 1 and done.stderr.startswith("error:") and "none." in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ("train", ".", "-o", "labels.json"),
        ("train", "labels.json", "-o", "3.png"),
        ("evaluate", ".", "--results", "link.json"),
        ("align", "0.png", "--coco", "labels.json"),
        ("align", "0.png", "--json", "labels.json"),
    ],
)
def test_no_output_replaces_labels_or_photos(tmp_path, write_kites, arguments):
    write_kites(KITE_NAMES)
    if "link.json" in arguments:
        arguments = *arguments[:-1], tmp_path.with_suffix(".json")
        arguments[-1].symlink_to(tmp_path / "labels.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(*arguments, cwd=tmp_path, check=False).returncode == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_outputs_are_checked_first_and_results_can_go_to_a_pipe(photos):
    (photos / "file").write_text("")
    done = run("align", "in", "--json", "file/r.json", cwd=photos, check=False)
    assert done.returncode == 1 and not (photos / "carshape-out").exists()
    results = json.loads(run("align", "in", "--no-pictures", "--json", "-", cwd=photos).stdout)
    assert [own["kind"] for own in results] == ["car"] * 3


def test_a_camera_gives_poses_in_every_output_and_labelme_reads_back(model, photos):
    camera = carshape.Camera(600, 600, 260, 160)
    camera.save(photos / "camera.json")
    run(
        "align",
        "in/a",
        "--camera",
        "camera.json",
        "--json",
        "r.json",
        "--kitti",
        "kitti",
        "--labelme",
        "me",
        cwd=photos,
    )
    (fit,) = model.detect(cv2.imread(str(photos / "in/a/car.jpg")), camera=camera)
    assert json.loads((photos / "r.json").read_text())[0]["pose"]["position"] == pytest.approx(
        fit.pose.position, abs=0.01
    )
    kind, *numbers = (photos / "kitti/car.txt").read_text().split()
    expected = [*fit.pose.size[::-1], *fit.pose.position, fit.pose.rotation_y]
    assert kind == "Car" and np.array(numbers[7:14], float) == pytest.approx(expected, abs=0.01)
    (item,) = carshape.read_dataset(photos / "me").renamed_to(model.names)
    np.testing.assert_allclose(item.points, fit.points, atol=0.01)
    assert (item.kind, item.view) == ("car", fit.view)


def test_someone_elses_detections_are_used(photos, frames):
    (photos / "found.json").write_text(json.dumps([{"file_name": "a/car.jpg", "bbox": [130, 130, 390, 270]}]))
    done = run("align", "in", "--detections", "found.json", "--xyxy", "--no-pictures", "--json", "-", cwd=photos)
    assert [own["view"] for own in json.loads(done.stdout)] == ["half_front_left"]
    rows = [
        f"{n},41,{','.join(map(str, truth.box))},1,-1,-1,-1\n" for n, (_, truth) in enumerate(synthetic.drive(30), 1)
    ]
    (frames / "found.txt").write_text("".join(rows))
    lines = run("track", "frames", "--detections", "found.txt", "--no-video", "--mot", "-", cwd=frames).stdout.split()
    assert [line.split(",")[:2] for line in lines] == [[str(n), "41"] for n in range(1, 31)]


def test_a_clip_becomes_a_camera_and_a_table_of_speeds(tmp_path, traffic):
    (tmp_path / "road").mkdir()
    for n, (image, _) in enumerate(traffic[1]):
        cv2.imwrite(str(tmp_path / f"road/{n}.jpg"), image)
    run("calibrate", "road", "--height", 6, "-o", "camera.json", cwd=tmp_path)
    assert (tmp_path / "camera.carshape.jpg").is_file()
    options = "--camera", "camera.json", "--vehicles", "-", "--no-video"
    assert "--fps" in run("track", "road", *options, cwd=tmp_path, check=False).stderr
    table = csv.DictReader(run("track", "road", *options, "--fps", 10, cwd=tmp_path).stdout.splitlines())
    speeds = np.array([float(row["speed"]) for row in table if int(row["frames"]) > 20])
    lanes = list({own.speed for _, vehicles in traffic[1] for own in vehicles})
    assert len(speeds) > 10 and np.median(np.abs(speeds[:, None] / lanes - 1).min(axis=1)) < 0.06
