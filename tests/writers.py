"""One small labelled set, written in each format without the help of the code under test."""

import json

import cv2
import numpy as np

from conftest import kites

NAMES = ["0", "1", "2", "3", "4"]
IMAGES, POINTS = kites(3)
POINTS[1, 2] = np.nan
BOX = (40, 30, 200, 180)


def write_images(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in zip(names, IMAGES, strict=True):
        (folder / name).write_bytes(cv2.imencode(".png", image)[1].tobytes())


def coco(folder, names, prefix):
    write_images(folder / "images", names)
    annotations = [
        {
            "id": n,
            "image_id": 7 * n,
            "category_id": 5,
            "bbox": BOX,
            "keypoints": np.nan_to_num(np.c_[p, p[:, 0] * 0 + 2]).ravel().tolist(),
        }
        for n, p in enumerate(POINTS)
    ]
    content = {
        "categories": [
            {"id": 0, "name": "things"},
            {"id": 5, "name": "kite", "keypoints": NAMES, "skeleton": [[1, 2]]},
        ],
        "images": [
            {"id": 7 * n, "file_name": prefix + name, "width": 280, "height": 240} for n, name in enumerate(names)
        ],
        "annotations": annotations,
    }
    return {"labels.json": json.dumps(content, indent=1, ensure_ascii=False)}


def yolo(folder, names, prefix):
    write_images(folder / "images" / "train", names)
    root = prefix.removesuffix("images/") or "."
    files = {"data.yaml": f"path: '{root}'\ntrain: images/train\nkpt_shape: [5, 3]\nnames:\n  0: kite\n"}
    for name, points in zip(names, POINTS, strict=True):
        values = np.r_[
            0.5, 0.5, 200 / 280, 0.75, np.nan_to_num(np.c_[points / (280, 240), points[:, 0] * 0 + 2]).ravel()
        ]
        files[f"labels/train/{name[:-4]}.txt"] = "0 " + " ".join(f"{value:.6f}" for value in values) + "\n"
    return files


def cvat(folder, names, prefix):
    write_images(folder / "images", names)
    body = ""
    for name, points in zip(names, POINTS, strict=True):
        parts = [
            f'<points label="{k}" outside="{int(x == 0)}" points="{x:.2f},{y:.2f}"/>\n'
            for k, (x, y) in enumerate(np.nan_to_num(points))
        ]
        box = '<box label="kite" xtl="40" ytl="30" xbr="240" ybr="210"/>'
        skeleton = f'<skeleton label="kite">{"".join(parts[::-1])}</skeleton>'
        body += f'<image name="{prefix}{name}" width="280" height="240">{box}{skeleton}</image>\n'
    return {"annotations.xml": f"<annotations>\n{body}</annotations>\n"}


def dlib(folder, names, prefix):
    write_images(folder / "images", names)
    body = ""
    for name, points in zip(names, POINTS, strict=True):
        parts = "".join(
            f"<part name='{k}' x='{x:.0f}' y='{y:.0f}'/>\n" for k, (x, y) in enumerate(points) if not np.isnan(x)
        )
        body += f"<image file='{prefix}{name}'><box left='40' top='30' width='200' height='180'>{parts}</box></image>\n"
    return {"training.xml": f"<dataset><images>\n{body}</images></dataset>\n"}


def pts(folder, names, _prefix):
    write_images(folder, names)
    rows = ["".join(f"{x:.3f} {y:.3f}\n" for x, y in np.nan_to_num(points + 1, nan=-1)) for points in POINTS]
    return {
        f"{name[:-4]}.pts": f"version: 1\nn_points: 5\n{{\n{body}}}\n" for name, body in zip(names, rows, strict=True)
    }


def labelme(folder, names, prefix):
    write_images(folder / "images", names)
    files = {}
    for name, points in zip(names, POINTS, strict=True):
        marks = [(str(k), "point", [point]) for k, point in enumerate(points.tolist()) if not np.isnan(point[0])]
        shapes = [
            {"label": label, "shape_type": kind, "points": places, "group_id": 1}
            for label, kind, places in [*marks, ("kite", "rectangle", [[240, 210], [40, 30]])]
        ]
        content = {"shapes": shapes, "imagePath": prefix + name, "imageWidth": 280, "imageHeight": 240}
        files[f"{name[:-4]}.json"] = json.dumps(content, indent=1)
    return files


def _cells(points):
    return ",".join("" if np.isnan(value) else f"{value:.4f}" for value in points.ravel())


def deeplabcut(folder, names, prefix):
    write_images(folder / "images", names)
    heads = ["scorer" + ",me" * 10, "bodyparts" + "".join(f",{k},{k}" for k in NAMES), "coords" + ",x,y" * 5]
    rows = [f"{prefix}{name},{_cells(points)}" for name, points in zip(names, POINTS, strict=True)]
    return {"CollectedData_me.csv": "\n".join(heads + rows) + "\n"}


def table(folder, names, prefix):
    write_images(folder / "images", names)
    head = "image,xmin,ymin,xmax,ymax" + "".join(f",x{k},y{k}" for k in NAMES)
    rows = [f"{prefix}{name},40,30,240,210,{_cells(points)}" for name, points in zip(names, POINTS, strict=True)]
    return {"points.csv": "\n".join([head, *rows]) + "\n"}


def tps(folder, names, prefix):
    write_images(folder / "images", names)
    body = ""
    for n, (name, points) in enumerate(zip(names, POINTS, strict=True)):
        rows = "".join(f"{x:.4f} {y:.4f}\n" for x, y in np.nan_to_num(points * (1, -1) + (0, 240), nan=-1))
        body += f"LM=5\n{rows}IMAGE={prefix}{name}\nID={n}\nSCALE=0.02\n"
    return {"fish.tps": body}


ALL = [coco, yolo, cvat, dlib, pts, labelme, deeplabcut, table, tps]


def write(writer, folder, names=("a.png", "b.png", "c.png"), prefix="images/", encode=str.encode):
    """Returns the first label file."""
    files = writer(folder, names, prefix)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text))
    return folder / next(iter(files))
