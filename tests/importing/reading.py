"""What the sources find at a path, with no service."""

from boxmaker.bxctl.importing.items import ImportItem, ImportRun, LeftOut
from boxmaker.bxctl.importing.sources import findings_at
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.trust.policy import Policy


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


class Reading:
    def __init__(self, *paths, home="/nonexistent", project=None):
        link = Link(home)
        survey = ImportRun(link, Policy(link.home), project)
        found = list(findings_at(list(paths), survey))
        self.items = [it for it in found if isinstance(it, ImportItem)]
        self.requests = [it.request for it in self.items]
        self.texts = [it.texts[0] for it in self.items]
        self.projects = {it.texts[0]: it.request.get("project") for it in self.items}
        self.keys = [request["key"] for request in self.requests]
        self.left_out = {it.place.rpartition("/")[2]: it.what for it in found if isinstance(it, LeftOut)}
        self.remarks = " ".join(filter(None, survey.remarks))
        self.faults = survey.faults
