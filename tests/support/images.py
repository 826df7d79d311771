from io import BytesIO
from random import Random

from PIL import Image


def picture(width=300, height=250, kind="PNG", noisy=False, **options):
    """A generated image. A noisy one takes three bytes a pixel."""
    size, saved = (width, height), BytesIO()
    pixels = Random(1).randbytes(width * height * 3) if noisy else b"\x20\x80\x90" * width * height
    Image.frombytes("RGB", size, pixels).save(saved, kind, **options)
    return saved.getvalue()
