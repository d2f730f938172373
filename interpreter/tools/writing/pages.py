"""Fills the HTML templates. Jinja escapes every value, so whatever comes from a file stays text."""

from motelite.interpreter.tools.writing.tables import Grid, visible


def render(template: str, /, **values: object) -> str:
    import jinja2  # It is slow to import.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else visible(value),
    )
    environment.filters["as"] = lambda value, form=",": "" if value is None else format(value, form)
    return environment.get_template(template).render(values)


def as_html(grid: Grid, *below: str) -> str:
    return render("table.html", grid=grid, below=below)
