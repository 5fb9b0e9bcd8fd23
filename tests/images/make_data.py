"""Writes data/ with Pillow and PyPNG: small image files, and in seen.npz their right pixels."""

from pathlib import Path

import numpy as np
import png
from PIL import Image, ImageOps

DATA = Path(__file__).parent / "data"


def main() -> None:
    y, x, c = np.indices([10, 13, 4])
    deep = (32768 + 30000 * np.sin(0.3 * y + (0.2 + 0.1 * c) * x + c)).astype(np.uint16)
    rgba = Image.fromarray((deep >> 8).astype(np.uint8))
    rgb = rgba.convert("RGB")
    seen = {}

    def save(name: str, image: Image.Image, mode: str, **options: object) -> None:
        image.save(DATA / name, **options)
        seen[name] = np.atleast_3d(ImageOps.exif_transpose(Image.open(DATA / name)).convert(mode))

    save("baseline.jpg", rgb, "RGB", optimize=True)
    save("progressive.jpg", rgb, "RGB", progressive=True)
    save("grey.jpg", rgb.convert("L"), "L", optimize=True)
    save("cmyk.jpg", Image.frombytes("CMYK", rgba.size, rgba.tobytes()), "RGB", optimize=True)
    save("rgba.png", rgba, "RGBA")
    save("grey_alpha.png", rgba.convert("LA"), "LA")
    save("one_bit.png", rgb.convert("1"), "L")
    save("palette.png", rgb.quantize(16), "RGB", bits=4)
    save("palette_alpha.png", rgb.quantize(16), "RGBA", bits=4, transparency=3)
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif.endian = "<" if orientation % 2 else ">"
        exif[0x010F], exif[0x0112] = "maker", orientation
        save(f"turned_{orientation}.jpg", rgb, "RGB", exif=exif, optimize=True)
    save("turned_8.png", rgb, "RGB", exif=exif)

    seen["deep_interlaced.png"] = deep[..., :3]
    with open(DATA / "deep_interlaced.png", "wb") as file:
        writer = png.Writer(13, 10, greyscale=False, bitdepth=16, interlace=True)
        writer.write(file, deep[..., :3].reshape(10, -1).tolist())
    np.savez_compressed(DATA / "seen.npz", **seen)


if __name__ == "__main__":
    main()
