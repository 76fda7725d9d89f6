from pathlib import Path

import numpy as np

from mammolens.analysis.runtime import Runtime

DETECTOR = Path(__file__).parents[1] / "stored" / "model-1" / "detector.onnx"


def test_large_images_of_a_batch_keep_their_order():
    network = Runtime().load(DETECTOR.read_bytes())
    images = np.random.default_rng(0).random((3, 1, 512, 384), np.float32)
    (together,) = network(images)
    for index, image in enumerate(images):
        assert np.array_equal(together[index], network(image[None])[0][0])
