"""The shipped recipe's two stages, small enough to train in seconds and with no download."""

TINY_RECIPE = """
name = "tiny"
framing = { size = 128 }

[detector]
encoder = "test_resnet"
pretrained = false
inference = { scale = 1 }
patches = [
    { rows = 64, columns = 64, batch = 8, until = 0.7 },
    { rows = 96, columns = 96, batch = 4 },
]
augmentation = { greys = 0.3 }
schedule = { steps = 120, learning_rate = 5e-3, validations = 3 }

[examiner]
encoder = "test_resnet"
pretrained = false
batch = 8
inference = { side = 64, margin = 10 }
augmentation = { greys = 0.3 }
schedule = { steps = 60, learning_rate = 5e-3, validations = 2 }
"""
