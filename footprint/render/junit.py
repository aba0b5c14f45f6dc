"""The result of `check` as JUnit XML."""

from collections import Counter
from xml.etree import ElementTree

from footprint.budgets.check import CheckResult
from footprint.render.terminal import printable
from footprint.render.views.check import explain


def junit_text(gate: CheckResult) -> str:
    counts = {"failures": gate.count("breach"), "errors": gate.count("failed")}
    counts["tests"] = sum(len(each.rulings) for each in gate.binaries)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {key: str(value) for key, value in counts.items()}, name="footprint"
    )
    for each in gate.binaries:
        seen: Counter[str] = Counter()
        for ruling in each.rulings:
            name = " ".join(filter(None, (each.binary, ruling.metric, ruling.rule)))
            seen[name] += 1
            if seen[name] > 1:  # GitLab shows only the first test case of a name
                name += f" ({seen[name]})"
            case = ElementTree.SubElement(suite, "testcase", classname=_xml(each.series), name=_xml(name))
            tag = {"breach": "failure", "failed": "error"}.get(ruling.verdict)
            detail = ElementTree.SubElement(
                case, tag or "system-out", {"message": _xml(explain(ruling))} if tag else {}
            )
            lines = each.failure.tail.splitlines() if each.failure and tag == "error" else []
            detail.text = "\n".join(map(_xml, [explain(ruling), *lines]))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _xml(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")
