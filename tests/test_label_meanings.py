"""Labels mean what their tool meant, however they were saved."""

import json
import re

import numpy as np
import PIL.Image
import pytest

import carshape
import writers
from carshape import Dataset, DatasetError, read_dataset
from carshape.datasets.boxes import box_fault
from conftest import kites
from test_datasets import edited


def with_flags(values):
    def change(content):
        for annotation in content["annotations"]:
            annotation["keypoints"][2::3] = values

    return change


@pytest.mark.parametrize(
    ("flags", "labelled", "hidden"),
    [
        ([1, 1, 1, 1, 0], [1, 1, 1, 1, 0], [0] * 5),
        ([2, 1, 2, 1, 0], [1, 1, 1, 1, 0], [0, 1, 0, 1, 0]),
        ([0.93, 0.2, 0.71, 0.04, 1.0], [1, 0, 1, 0, 1], [0] * 5),
    ],
)
def test_third_values_are_read_as_the_whole_file_means_them(tmp_path, flags, labelled, hidden):
    item = read_dataset(edited(tmp_path, with_flags(flags)))[0]
    assert item.labelled.tolist() == labelled and item.hidden.tolist() == hidden


def test_a_crowd_is_a_region_to_ignore(tmp_path):
    data = read_dataset(edited(tmp_path, lambda content: content["annotations"][0].update(iscrowd=1)))
    assert len(data) == 2 and data.photos[0].ignored == [writers.BOX] and not data.photos[0].other_boxes


def test_a_bad_skeleton_edge_is_dropped_with_a_note(tmp_path):
    data = read_dataset(edited(tmp_path, lambda c: c["categories"][1].update(skeleton=[[1, 2], [3, 40]])))
    assert data.skeleton == [(0, 1)] and "skeleton" in data.notes[0]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda box: np.r_[box[:2], box[:2] + box[2:]], "two corners"),
        (lambda box: np.r_[box[:2] + box[2:] / 2, box[2:]], "centre seems to be written as its top left"),
        (lambda box: np.r_[box[:2] - box[2:] / 2, box[2:]], "corner seems to be written as its centre"),
    ],
)
def test_boxes_that_disagree_with_their_points_stop_training(wrong, cause):
    images, points = kites(12)
    right = Dataset.from_arrays(images, points)
    assert box_fault(right) is None
    with pytest.raises(DatasetError, match=cause):
        carshape.train(Dataset.from_arrays(images, points, boxes=[wrong(np.array(i.box)) for i in right]))


SPREADSHEETS = {
    "semicolons and decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";")).encode(),
    "a title row": lambda text: f"Kites of the spring,,\n\n{text},,,\n".encode(),
    "tabs": lambda text: text.replace(",", "\t").encode("utf-8-sig"),
}


@pytest.mark.parametrize("style", SPREADSHEETS)
@pytest.mark.parametrize("writer", [writers.table, writers.deeplabcut])
def test_tables_as_spreadsheets_save_them(tmp_path, writer, style):
    data = read_dataset(writers.write(writer, tmp_path, encode=SPREADSHEETS[style]))
    np.testing.assert_allclose([item.points for item in data], writers.POINTS, atol=1e-3)


def test_a_stated_yolo_path_wins_over_a_folder_beside_the_yaml(tmp_path):
    stated = writers.write(writers.yolo, tmp_path / "stated")
    beside = writers.write(writers.yolo, tmp_path / "beside", names=("x.png", "y.png", "z.png"))
    beside.write_text(stated.read_text().replace("'.'", f"'{stated.parent}'"))
    assert [item.image_path.name for item in read_dataset(beside)] == ["a.png", "b.png", "c.png"]


def test_plain_box_sets_are_read_for_the_detector(tmp_path):
    path = writers.write(writers.yolo, tmp_path / "yolo")
    path.write_text(path.read_text().replace("kpt_shape: [5, 3]\n", ""))
    for file in tmp_path.rglob("*.txt"):
        file.write_text(" ".join(file.read_text().split()[:5]))

    def strip(content):
        for entry in content["annotations"] + content["categories"]:
            entry.pop("keypoints", None), entry.pop("skeleton", None)

    for data in read_dataset(path), read_dataset(edited(tmp_path / "coco", strip)):
        assert len(data) == 0 and data.kinds == ["kite"]
        np.testing.assert_allclose([photo.other_boxes[0].box for photo in data.photos], [writers.BOX] * 3, atol=1e-3)


def test_dlib_points_turn_with_their_photo_and_names_are_utf8(tmp_path):
    pixels, exif = np.zeros((40, 60), np.uint8), PIL.Image.Exif()
    pixels[10, 50], exif[0x0112] = 255, 6
    PIL.Image.fromarray(pixels).save(tmp_path / "é.png", exif=exif)
    box = "<box top='5' left='45' width='9' height='9'><part name='a' x='50' y='10'/></box>"
    head = "<?xml version='1.0' encoding='ISO-8859-1'?>"
    (tmp_path / "a.xml").write_text(
        f"{head}<dataset><images><image file='é.png'>{box}</image></images></dataset>", "utf-8"
    )
    (item,) = read_dataset(tmp_path / "a.xml")
    x, y = item.points[0].astype(int)
    assert item.photo.read(grey=True)[y, x] == 255


def test_a_cvat_skeleton_takes_the_box_that_holds_it(tmp_path):
    path = writers.write(writers.cvat, tmp_path)
    stray = '<box label="kite" xtl="1" ytl="1" xbr="30" ybr="20"/>'
    path.write_text(path.read_text().replace("<box", stray + "<box"))
    data = read_dataset(path)
    assert data[0].box == writers.BOX and [own.box for own in data[0].photo.other_boxes] == [(1, 1, 29, 19)]


def test_an_absent_photo_without_landmarks_is_left_out_and_named(tmp_path):
    data = read_dataset(edited(tmp_path, lambda c: c["images"].append({"id": 99, "file_name": "gone.png"})))
    kept = data.without_absent_backgrounds()
    assert len(kept.photos) == 3 and "gone.png" in kept.notes[-1]


def test_evaluate_names_what_it_cannot_score(model, car):
    image, truth = car
    data = Dataset.from_arrays([image], [np.r_[truth.points, [[200, 200]]]], names=[*model.names, "plate"])
    report = carshape.evaluate(model, data)
    assert report.unscored == ["plate"] and report.view_right is None and json.dumps(report.as_dict())


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    path = writers.write(
        writers.table, tmp_path, ("é.png", "b.png", "c.png"), encode=lambda text: text.encode(encoding)
    )
    with pytest.raises(DatasetError, match="save it as UTF-8"):
        read_dataset(path)
