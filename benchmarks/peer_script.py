"""The peer of `orf classify`: what a Python user would write with rasterio and scikit-learn.

Usage: python peer_script.py IMAGE FOREST.joblib MAP.tif
"""

import sys

import joblib
import rasterio
from rasterio.windows import Window

PIXELS = 2**17


def main(image: str, model: str, output: str) -> None:
    """Classify the image in windows of whole blocks, on every core."""
    forest = joblib.load(model)
    with rasterio.open(image) as source:
        profile = {key: source.profile[key] for key in ("width", "height", "crs", "transform")}
        height, width = source.block_shapes[0]
        height *= max(1, PIXELS // (height * width)) if width == source.width else 1
        with rasterio.open(
            output, "w", "GTiff", count=1, dtype="uint8", tiled=True, compress="deflate", **profile
        ) as out:
            for row in range(0, source.height, height):
                for column in range(0, source.width, width):
                    window = Window(column, row, min(width, source.width - column), min(height, source.height - row))
                    block = source.read(window=window)
                    labels = forest.predict(block.reshape(len(block), -1).T)
                    out.write(labels.reshape(block.shape[1:]).astype("uint8"), 1, window=window)


if __name__ == "__main__":
    main(*sys.argv[1:])
