"""Encoders from timm. Their pretrained weights are all that training downloads."""

import logging
from typing import Any

import timm
from huggingface_hub import constants

from mammolens.errors import MammolensError, UsageError


def create_encoder(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm feature extractor for grey images."""
    if not timm.is_model(name) or ":" in name:
        raise UsageError(f"timm has no encoder named '{name}'. See timm.list_models().")
    # timm warns that the classifier's weights go unused, which is the intent.
    logging.getLogger("timm").setLevel(logging.ERROR)
    reporting, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        return timm.create_model(name, pretrained, in_chans=1, **{"features_only": True, **options})
    except OSError as error:
        raise MammolensError(
            f"the pretrained weights of {name} could not be fetched from huggingface.co. Connect "
            "once, copy the Hugging Face cache from another machine, or fine-tune with --from."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = reporting
