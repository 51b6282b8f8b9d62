"""OpenCV, for the modules that need it. `load`, `align`, `detect` and `Tracker` never import this."""

try:
    import cv2
except ImportError as error:
    raise ImportError(
        f"this part of carshape needs OpenCV, which did not import ({error}). On a server, install its system "
        "libraries (apt-get install libgl1 libglib2.0-0), or change to its headless build (pip uninstall -y "
        "opencv-python && pip install --force-reinstall --no-deps opencv-python-headless)."
    ) from error

__all__ = ["cv2"]
