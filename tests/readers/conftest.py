import struct

import numpy as np
import pytest


@pytest.fixture(scope="session")
def asd():
    """The bytes of a simulated ASD file with this reflectance."""

    def asd(reflectance, first=350.0, step=1.0, kind=1, referenced=True, note=b"", version=b"as7"):
        white = np.linspace(20_000, 30_000, len(reflectance))
        header = bytearray(version.ljust(484, b"\0"))
        header[186], header[199] = kind, 2
        struct.pack_into("<ff", header, 191, first, step)
        struct.pack_into("<H", header, 204, len(reflectance))
        between = struct.pack("<HddH", 0xFFFF * referenced, 0, 0, len(note)) + note
        return bytes(header) + (white * reflectance).tobytes() + between + white.tobytes()

    return asd


@pytest.fixture(scope="session")
def sig():
    """The text of a simulated Spectra Vista file."""

    def sig(wavelengths, percent):
        rows = "".join(f"{w:.1f}  100.00  {p:.2f}  {p:.2f}\r\n" for w, p in zip(wavelengths, percent, strict=True))
        return f"/*** Spectra Vista SIG Data ***/\r\nname= leaf.sig\r\nexternal data mask= 0\r\ndata= \r\n{rows}"

    return sig
