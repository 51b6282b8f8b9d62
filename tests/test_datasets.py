import json

import numpy as np
import pytest

import carshape
import writers
from carshape import Dataset, DatasetError, read_dataset
from conftest import kites

ROUNDING = dict.fromkeys(writers.ALL, 1e-3) | {writers.cvat: 0.006, writers.dlib: 0.5}
SAVED_AS = {
    "clean": {},
    "byte-order mark": {"encode": lambda text: text.encode("utf-8-sig")},
    "CRLF and blank lines": {"encode": lambda text: text.replace("\n", " \r\n\r\n").encode()},
    "backslashes": {"prefix": "images\\"},
    "another machine": {"prefix": "C:\\Users\\me\\set\\images/"},
    "bare names": {"prefix": ""},
    "names": {"names": ("a é.PNG", "b.v2.Png", "馬.png")},
}


@pytest.mark.parametrize("style", SAVED_AS)
@pytest.mark.parametrize("writer", ROUNDING)
def test_every_format_reads_back_the_same(tmp_path, writer, style):
    writers.write(writer, tmp_path, **SAVED_AS[style])
    data = read_dataset(tmp_path)
    assert data.names == writers.NAMES
    np.testing.assert_allclose([item.points for item in data], writers.POINTS, atol=ROUNDING[writer])
    np.testing.assert_array_equal([item.photo.read() for item in data], writers.IMAGES)
    if writer not in (writers.pts, writers.tps, writers.deeplabcut):
        np.testing.assert_allclose([item.box for item in data], [writers.BOX] * 3, atol=1e-3)


def edited(tmp_path, change, name="labels.json"):
    path = writers.write(writers.coco, tmp_path)
    content = json.loads(path.read_text())
    change(content)
    (tmp_path / name).write_text(json.dumps(content))
    return tmp_path / name


def test_files_merge_by_name(tmp_path):
    other = edited(tmp_path, lambda c: c["categories"][1].update(keypoints=["4", "3", "2", "1", "new"]), "other.json")
    data = read_dataset([tmp_path / "labels.json", other])
    assert data.names == [*writers.NAMES, "new"] and len(data) == 6 and len(data.photos) == 3
    np.testing.assert_array_equal(data[3].points, np.r_[[[np.nan] * 2], writers.POINTS[0][[3, 2, 1, 0, 4]]])
    assert data.skeleton == [(0, 1), (4, 3)]


def test_several_categories_are_kinds_and_one_can_be_picked(tmp_path):
    def change(content):
        content["categories"][0]["keypoints"] = list("abcde")
        content["annotations"][0]["category_id"] = 0

    path = edited(tmp_path, change)
    assert [item.kind for item in read_dataset(path)] == ["things", "kite", "kite"]
    assert len(read_dataset(path, category="kite")) == 2


def test_missing_images_and_wrong_sizes_are_named_before_training(tmp_path):
    path = edited(tmp_path, lambda c: c["images"][0].update(width=240, height=280))
    (tmp_path / "images" / "b.png").unlink()
    with pytest.raises(DatasetError, match=r"(?s)a.png is 280 x 240, but its labels say 240 x 280.*b.png is missing"):
        carshape.train(read_dataset(path))


def test_an_image_of_the_same_name_in_another_folder_is_not_taken(tmp_path):
    data = read_dataset(edited(tmp_path, lambda c: c["images"][0].update(file_name="train/a.png")))
    assert data[0].image_path.is_file()
    writers.write_images(tmp_path / "test", ["d.png", "e.png", "f.png"])
    data = read_dataset(edited(tmp_path, lambda c: c["images"][0].update(file_name="train/d.png")))
    assert not data[0].image_path.exists()


def test_a_yolo_label_without_its_image_is_named(tmp_path):
    path = writers.write(writers.yolo, tmp_path)
    (tmp_path / "images/train/b.png").unlink()
    with pytest.raises(DatasetError, match=r"b\.txt"):
        read_dataset(path)


def test_dlib_parts_are_ordered_as_numbers_and_ignored_boxes_are_not_objects(tmp_path):
    parts = "".join(f"<part name='{k}' x='{k}' y='0'/>" for k in (10, 2, 1))
    box = "<box top='0' left='0' width='9' height='9'"
    boxes = f"{box}>{parts}</box>{box} ignore='1'>{parts}</box>"
    (tmp_path / "a.xml").write_text(f"<dataset><images><image file='a.jpg'>{boxes}</image></images></dataset>")
    data = read_dataset(tmp_path)
    assert data.names == ["1", "2", "10"] and len(data) == 1 and data.photos[0].ignored == [(0, 0, 9, 9)]
    assert not data.photos[0].other_boxes


ENTITIES = "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(9))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", f"<!DOCTYPE d [<!ENTITY e0 'x'>{ENTITIES}]><dataset>&e9;</dataset>", "entities"),
        ("a.xml", "<dataset>" * 100000, "nested"),
        ("a.xml", "<html/>", "format"),
        ("a.json", "[" * 100000, "nested"),
        ("a.json", "", "line 1"),
        ("a.json", "[]", "not a COCO"),
        ("a.yaml", "kpt_shape: !!python/object/apply:os.getcwd []", "tags"),
        ("a.yaml", "a: &a [1]\nb: [*a, *a]", "aliases"),
        ("a.yaml", "[" * 100000, "nested"),
        ("a.yaml", "# " * 200000, "limit"),
        ("a.pts", "version: 1\nn_points: 3\n{\n1 2\n}", "holds 1"),
        ("a.pts", "version: 1\nn_points: 1\n{\ninf 2\n}", "infinite"),
        ("a.csv", "x,y", "format"),
        ("a.csv", "image,a_x,a_y\nb.png,1,5,2,5", "decimal commas"),
        ("a.tps", "LM=3\n1 2\nIMAGE=a.png", "LM=3"),
        ("a.tps", "LM3=1\n1 2 3", "3D"),
        ("a.json", '[{"id": 1, "annotations": []}]', "Label Studio.*COCO"),
        ("a.json", '{"a.png1": {"filename": "a.png", "regions": []}}', "VIA.*COCO"),
        ("a.xml", '<annotations><track id="0" label="a"/></annotations>', "CVAT for images"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_files_are_refused_with_a_reason(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(DatasetError, match=message):
        read_dataset(tmp_path / name)


def test_arrays_get_boxes_and_checks():
    images, points = kites(2)
    data = Dataset.from_arrays(images, points)
    assert (
        data[0].box == pytest.approx((*points[0].min(axis=0), *np.ptp(points[0], axis=0)))
        and data[0].image_path is None
    )
    assert len(data[:1]) == 1
    with pytest.raises(ValueError, match="points"):
        Dataset.from_arrays(images, points[:1])
    with pytest.raises(ValueError, match="both called"):
        Dataset.from_arrays(images, points, names=list("aabcd"))
    with pytest.raises(ValueError, match="limit"):
        Dataset.from_arrays(images, np.ones((2, 501, 2)))


@pytest.mark.parametrize(
    ("path", "category", "objects", "landmarks", "index", "point"),
    [
        ("coco/roboflow-horse", None, 67, 18, 0, (418.571, 236.25)),
        ("coco/cvat-doors", None, 642, 4, 1, (1709.09, 453.75)),
        ("coco/mmpose/test_horse10.json", None, 3, 22, 0, (126, 71.1)),
        ("coco/mmpose/test_animalpose.json", None, 2, 20, 11, (np.nan, np.nan)),
        ("cvat/cat-eye", None, 16, 4, 0, (275.69, 122.97)),
        ("cvat/skeleton-images", "skeleton", 2, 4, 0, (np.nan, np.nan)),
        ("cvat/skeleton-images", "label2", 1, 3, 2, (5, 6)),
        ("cvat/betta-one-point-per-label", None, 261, 13, "Snout tip", (287.16, 524.69)),
        ("dlib/dlib/training_with_face_landmarks.xml", None, 18, 68, 1, (201, 110)),
        ("pts/tongue.pts", None, 1, 19, 0, (323.77, 672.85)),
        ("pts/image_0001.pts", None, 1, 68, 0, (156.404624, 294.066474)),
        ("pts/000006.pts", None, 1, 68, 0, (742.224, 196.764)),
        ("yolo/datumaro-2val", None, 1, 3, 1, (4.5, 4)),
        ("yolo/cvat-salmon-3val", None, 8, 11, 0, (0.691318 * 1920, 0.327833 * 1080)),
    ],
)
def test_real_files(shared, path, category, objects, landmarks, index, point):
    data = read_dataset(shared / "formats" / path, category=category)
    assert (len(data), len(data.names)) == (objects, landmarks)
    np.testing.assert_allclose(data[0].points[data.names.index(index) if isinstance(index, str) else index], point)


@pytest.mark.parametrize(
    ("path", "message"),
    [("coco/cvat-empty", "no annotations"), ("pts", "read them apart")],
)
def test_real_files_without_usable_landmarks_say_why(shared, path, message):
    with pytest.raises(DatasetError, match=message):
        read_dataset(shared / "formats" / path)
