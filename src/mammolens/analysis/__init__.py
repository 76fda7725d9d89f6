"""From an image to its masses, and from images to a breast and a study."""
