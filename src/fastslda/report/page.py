"""One HTML file that holds all it needs."""

from base64 import b64encode
from functools import partial
from hashlib import sha256
from importlib.resources import files
from os import PathLike

from jinja2 import Environment, StrictUndefined

from fastslda.io.atomic import replacing
from fastslda.report import sections
from fastslda.report.answer import answer_of
from fastslda.report.contents import contents_of
from fastslda.report.methods import methods_of
from fastslda.report.quotes import telling_passage
from fastslda.report.wording import Wording

N_DOCUMENTS = 400
# The scripts run as one, in this order.
_SCRIPTS = ("common", "address", "keys", "topics", "panel", "search", "main")


def write_page(wording: Wording, path: str | PathLike[str], n_documents: int | None, show_ids: bool) -> int:
    """Return the number of documents quoted."""
    data = contents_of(wording, N_DOCUMENTS if n_documents is None else n_documents, show_ids)
    groups, trends = sections.group_sentences(wording), sections.trend_sentences(wording)
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "allow_nan": False,
        "separators": (",", ":"),
    }
    page = environment.from_string(_asset("page.html")).render(
        answer=answer_of(wording),
        quote=partial(telling_passage, data),
        groups=groups and vars(groups) | sections.group_tables(wording),
        trends=trends and vars(trends) | sections.trend_drawings(wording),
        scores=sections.score_tables(wording.findings),
        methods=methods_of(wording),
        data=data,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        style=_asset("page.css"),
    )
    with replacing(path) as temporary:
        temporary.write_bytes(page.encode(errors="replace"))
    return len(data["documents"])


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
