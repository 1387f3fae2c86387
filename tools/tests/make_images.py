"""Saves one photo in the ways that people bring it, each beside what Pillow shows of it.

Usage: make_images.py PHOTO FOLDER
Each FILE gets a FILE.seen.png: upright, in sRGB, over white.
"""

import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

photo, folder = Image.open(sys.argv[1]).convert("RGB"), Path(sys.argv[2])
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))


def save(name, picture=photo, seen=None, **options):
    picture.save(folder / name, **options)
    expect(name, seen)


def expect(name, seen=None):
    if seen is None:
        seen = ImageOps.exif_transpose(Image.open(folder / name))
        if icc := seen.info.get("icc_profile"):
            seen = ImageCms.profileToProfile(seen, io.BytesIO(icc), SRGB, outputMode="RGB")
        seen = Image.alpha_composite(Image.new("RGBA", seen.size, "white"), seen.convert("RGBA"))
    seen.convert("RGB").save(folder / f"{name}.seen.png", compress_level=0, icc_profile=None)


for extension in ("jpg", "png", "webp", "gif", "bmp", "tiff", "avif"):
    save(f"colour.{extension}")
save("colour-progressive.jpg", progressive=True, subsampling=0)
save("colour-cmyk.jpg", photo.convert("CMYK"), quality=95)
save("colour-cmyk.tiff", photo.convert("CMYK"))
save("colour-named-wrongly.png", format="JPEG")
save("colour-first-of-two.mpo", save_all=True, append_images=[ImageOps.invert(photo)])
for extension in ("png", "webp", "gif", "tiff"):
    save(f"colour-first-of-two.{extension}", save_all=True, append_images=[ImageOps.invert(photo)])
save("icon.ico", sizes=[(64, 64)])
save("bitmap.ico", sizes=[(16, 16), (64, 64)], bitmap_format="bmp")
save("grey.jpg", photo.convert("L"))
save("palette.png", photo.quantize(16), bits=4)
save("palette.tiff", photo.quantize(256), compression="tiff_lzw")
save("colour-ycbcr.tiff", photo.convert("YCbCr"), seen=photo, compression="jpeg", quality=95)
save("colour-jpeg.tiff", compression="jpeg", quality=95)
save("fax.tiff", photo.convert("1"), compression="group4")
save("fax-reversed.tiff", photo.convert("1"), compression="group4", tiffinfo={266: 2})
save("colour-reversed.tiff", seen=photo, compression="tiff_lzw", tiffinfo={266: 2})
save("colour-big.tiff", big_tiff=True)
save("palette-big.tiff", photo.quantize(16), big_tiff=True)
save("one-bit.png", photo.convert("1"))
deep = Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257)
save("sixteen-bit.png", deep, seen=photo.convert("L"))

# A camera's frame leaves out the standard Huffman tables.
save("colour-no-tables.jpg")
data = (folder / "colour-no-tables.jpg").read_bytes()
while (at := data.find(b"\xff\xc4")) >= 0:
    data = data[:at] + data[at + 2 + struct.unpack_from(">H", data, at + 2)[0] :]
(folder / "colour-no-tables.jpg").write_bytes(data)

for orientation in range(2, 9):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for extension in ("jpg", "png", "webp", "tiff", "avif"):
        save(f"turned-{orientation}.{extension}", photo.reduce(3), exif=exif)

hidden = photo.convert("RGBA")
hidden.putalpha(Image.linear_gradient("L").resize(photo.size).point(lambda a: 2 * a - 128))
for extension in ("png", "webp", "tiff", "avif"):
    save(f"hidden.{extension}", hidden, exact=True)
for extension in ("png", "tiff"):
    save(f"hidden-grey.{extension}", hidden.convert("LA"))


def with_extra_sample(name, picture, meaning, seen):
    """Pillow writes only 2, which is plain alpha."""
    save(name, picture, seen)
    entry = struct.pack("<HHI", 338, 3, 1)
    data = (folder / name).read_bytes().replace(entry + b"\2", entry + bytes([meaning]))
    (folder / name).write_bytes(data)


multiplied = Image.frombytes("RGBA", photo.size, hidden.convert("RGBa").tobytes())
with_extra_sample("multiplied.tiff", multiplied, 1, Image.open(folder / "hidden.png.seen.png"))
with_extra_sample("colour-with-mask.tiff", hidden, 0, photo)
with_extra_sample("grey-with-mask.tiff", hidden.convert("LA"), 0, photo.convert("L"))
indexed = photo.quantize(64).convert("PA")
indexed.putalpha(hidden.getchannel("A"))
save("hidden-palette.tiff", indexed)
white = Image.merge("RGBA", [Image.new("L", photo.size, 255)] * 3 + [hidden.getchannel("A")])
save("white-on-clear.png", white, seen=hidden.getchannel("A"))

# A profile that swaps red and blue, on pixels that are swapped too.
swapping = (
    SRGB.tobytes().replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
)
swapped = Image.merge("RGB", photo.split()[::-1])
for extension in ("jpg", "png", "webp", "tiff", "avif"):
    save(f"colour-profile.{extension}", swapped, icc_profile=swapping)


def press():
    """A profile of dull inks on grey paper: a table of L*a*b* at each corner of CMYK."""
    ramp, corners = bytes(range(256)), np.array(list(np.ndindex(2, 2, 2, 2)))
    by_ink = [[-50, -25, -30], [-60, 45, 0], [-10, 0, 45], [-80, 0, 0]]
    lab = (corners @ by_ink + [215, 128, 128]).astype(np.uint8).tobytes()
    identity = struct.pack(">9i", *(np.eye(3, dtype=int).ravel() << 16))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + identity + ramp * 4 + lab + ramp * 3
    tags = struct.pack(">I4sII", 1, b"A2B0", 144, len(table))
    white = struct.pack(">3i", 63190, 65536, 54061)
    header = b"\2\x10\0\0prtrCMYKLab " + bytes(12) + b"acsp" + bytes(28) + white + bytes(48)
    return struct.pack(">I4x", 144 + len(table)) + header + tags + table


for extension in ("jpg", "tiff"):
    save(f"printed.{extension}", photo.convert("CMYK"), icc_profile=press())

for source in ("colour.png", "colour-profile.jpg"):
    name = Path(source).with_suffix(".heic").name
    subprocess.run(["heif-enc", "-q", "90", source, "-o", name], cwd=folder, check=True)
    expect(name, photo)
