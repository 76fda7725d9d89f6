"""Time nnU-Net v2's predictor: its own 2D plan for the images, one fold, its defaults.

speed.py runs this with an interpreter that has `nnunetv2`. The weights are untrained, which takes
the same time. Start-up, planning and a warm-up are not counted.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image


def main(folder: Path, timed: int, images: list[str]) -> None:
    for name in ("raw", "preprocessed", "results"):
        os.environ[f"nnUNet_{name}"] = str(folder / name)
    import torch
    from nnunetv2.experiment_planning import plan_and_preprocess_api as planning
    from nnunetv2.imageio.natural_image_reader_writer import NaturalImage2DIO
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
    from nnunetv2.utilities.get_network_from_plans import get_network_from_plans
    from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

    files, description = write_data_set(folder / "raw" / "Dataset001_Masses", images)
    planning.extract_fingerprint_dataset(1, num_processes=1, verbose=False)
    plans = PlansManager(planning.plan_experiment_dataset(1)[0])
    plan = plans.get_configuration("2d")
    network = get_network_from_plans(
        plan.network_arch_class_name,
        plan.network_arch_init_kwargs,
        plan.network_arch_init_kwargs_req_import,
        input_channels=1,
        output_channels=2,
        deep_supervision=False,
    )
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    predictor = nnUNetPredictor(device=torch.device("cpu"), allow_tqdm=False)
    predictor.manual_initialization(
        network, plans, plan, [network.state_dict()], description, "nnUNetTrainer", (0, 1)
    )

    def seconds(paths: list[Path], mirroring: bool) -> float:
        predictor.use_mirroring, started = mirroring, time.perf_counter()
        for path in paths:
            pixels, properties = NaturalImage2DIO().read_images([str(path)])
            predictor.predict_single_npy_array(pixels, properties, None, str(folder / path.stem))
        return (time.perf_counter() - started) / len(paths)

    # Time goes with the number of tiles, so the few timed images span the sizes.
    sample = [files[(2 * number + 1) * len(files) // (2 * timed)] for number in range(timed)]
    seconds(files[:1], mirroring=False)
    times = {"mirrored": seconds(sample, True), "plain": seconds(sample, False)}
    (folder / "times.json").write_text(json.dumps(times | {"patch": plan.patch_size}))


def write_data_set(folder: Path, images: list[str]) -> tuple[list[Path], dict]:
    """The images as PNG files, smallest first. A plan needs labels, but uses only the shapes."""
    for part in ("imagesTr", "labelsTr"):
        (folder / part).mkdir(parents=True)
    files = []
    for number, image in enumerate(sorted(images, key=lambda path: np.prod(Image.open(path).size))):
        pixels = np.asarray(Image.open(image).convert("L"))
        files.append(folder / "imagesTr" / f"case{number}_0000.png")
        Image.fromarray(pixels).save(files[-1], compress_level=1)
        label = (pixels == pixels.max()).astype(np.uint8)
        Image.fromarray(label).save(folder / "labelsTr" / f"case{number}.png")
    description = {
        "channel_names": {"0": "mammogram"},
        "labels": {"background": 0, "mass": 1},
        "numTraining": len(files),
        "file_ending": ".png",
    }
    (folder / "dataset.json").write_text(json.dumps(description))
    return files, description


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
