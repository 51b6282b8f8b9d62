"""Video is read whole, with its true times, and written to be watched."""

import functools
import http.server
import threading
from fractions import Fraction

import av
import numpy as np
import pytest

from carshape import ImageError
from carshape.recorder import Recorder
from carshape.video import Frame, Source
from conftest import run


def picture(number, size=(64, 96)):
    image = np.random.default_rng(number).integers(0, 40, (*size, 3), np.uint8)
    image[: size[0] // 2] += 5 * number
    return image


def write_clip(path, times, codec="libx264", **options):
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(codec, 25)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 96, 64, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.time_base = Fraction(1, 1000)
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(picture(number), format="bgr24")
            frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("times", [[0, 0.04, 0.2, 0.23, 1.5], [0, 2, 4, 6]])
def test_frames_keep_their_times_through_reading_and_writing(tmp_path, times):
    write_clip(tmp_path / "in.mp4", times)
    run("track", "in.mp4", "-o", "out.mp4", cwd=tmp_path)
    for name in "in.mp4", "out.mp4":
        assert [frame.time for frame in Source(str(tmp_path / name))] == pytest.approx(times, abs=2e-3)


def test_odd_sizes_lose_no_row_and_play_in_a_browser(tmp_path):
    recorder, image = Recorder(tmp_path / "out.mp4", Source(str(tmp_path))), np.zeros((65, 97, 3), np.uint8)
    image[-1] = 255
    recorder.append(Frame(0, 0, image))
    recorder.finish()
    (frame,) = Source(str(tmp_path / "out.mp4"))
    assert frame.image[64].mean() > 200 and frame.image[60].mean() < 30
    with av.open(str(tmp_path / "out.mp4")) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")


def test_a_phones_video_is_upright(tmp_path):
    content = bytearray(write_clip(tmp_path / "in.mp4", np.arange(30) / 25).read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()  # a quarter turn clockwise
    (tmp_path / "in.mp4").write_bytes(content)
    last = list(Source(str(tmp_path / "in.mp4")))[-1].image
    assert last.shape == (96, 64, 3) and last[:, 40:].mean() > last[:, :24].mean() + 100


def test_reading_goes_on_past_a_damaged_frame(tmp_path):
    content = bytearray(write_clip(tmp_path / "in.mkv", np.arange(20) / 25, "mjpeg").read_bytes())
    start = [n for n in range(len(content)) if content[n : n + 3] == b"\xff\xd8\xff"][8]
    end = content.index(b"\xff\xd9", start)
    content[start:end] = bytes(end - start)
    (tmp_path / "in.mkv").write_bytes(content)
    done = run("track", "in.mkv", "--no-video", "--jsonl", "-", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "damaged" in done.stderr and len(done.stdout.splitlines()) == 19


def test_a_truncated_file_says_so(tmp_path):
    path = write_clip(tmp_path / "in.mp4", np.arange(40) / 25, movflags="+faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    *_, last = frames = list(Source(str(path)))
    assert isinstance(frames[0], Frame) and isinstance(last, ImageError) and "in.mp4" in str(last)


def test_a_stream_is_read_and_its_token_is_not_shown(tmp_path):
    write_clip(tmp_path / "in.mkv", np.arange(10) / 25)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        assert [frame.number for frame in Source(f"{address}/in.mkv")] == list(range(10))
        with pytest.raises(ImageError, match=r"none\.mkv as a video"):
            list(Source(f"{address}/none.mkv?token=secret"))
        server.shutdown()


def test_a_video_that_does_not_fit_leaves_the_earlier_one(tmp_path):
    resource = pytest.importorskip("resource")
    write_clip(tmp_path / "in.mp4", np.arange(40) / 25)
    (tmp_path / "out.mp4").write_bytes(b"earlier")
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4000, 4000))
    done = run("track", "in.mp4", "-o", "out.mp4", cwd=tmp_path, check=False, preexec_fn=limit)
    assert done.returncode == 1 and "out.mp4" in done.stderr and (tmp_path / "out.mp4").read_bytes() == b"earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.mp4", "out.mp4"]
