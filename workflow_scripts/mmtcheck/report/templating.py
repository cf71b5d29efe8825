"""HTML from a template, with every value escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mmtcheck.report"),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.globals["zip"] = zip
    environment.filters["thousands"] = "{:,}".format
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
