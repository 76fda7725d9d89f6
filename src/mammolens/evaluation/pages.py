"""HTML pages that hold all that they show, and run no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from mammolens.evaluation import wording
from mammolens.outputs.page import data_url


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("mammolens.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=wording, data_url=data_url)
    return environment.get_template(template).render(values)
