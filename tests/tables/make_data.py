"""Writes data/ with NumPy."""

from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"


def main() -> None:
    grid = np.arange(6).reshape(2, 3)
    codes = [
        "u1",
        "i1",
        "<i2",
        ">u2",
        ">i4",
        "<u4",
        "<i8",
        ">u8",
        "<f2",
        "<f4",
        ">f4",
        "<f8",
        ">f8",
    ]
    np.savez_compressed(
        DATA / "types.npz",
        **{code.replace("<", "").replace(">", "big_"): grid.astype(code) for code in codes},
    )
    np.savez(
        DATA / "mixed.npz",
        negative=np.array([-128, -1], "i1"),
        halves=np.array([-1.5, 6e-8, np.inf], "f2"),
        flags=np.array([True, False]),
        scalar=np.float64(2.5),
        empty=np.zeros((0, 3), "f4"),
        words=np.array(["", "Zoë", "张量😀"]),
        raw=np.array([b"a\0b", b"\xff"]),
    )
    np.savez_compressed(
        DATA / "unreadable.npz",
        objects=np.array([{}, 1], object),
        complex=np.array([1j]),
        records=np.zeros(1, [("a", "f4")]),
        huge=np.array([2**63], "u8"),
        fine=grid,
    )
    np.save(DATA / "fortran.npy", np.asfortranarray(np.arange(24, dtype="f4").reshape(2, 3, 4)))
    with open(DATA / "version_2.npy", "wb") as file:
        np.lib.format.write_array(file, grid, version=(2, 0))


if __name__ == "__main__":
    main()
