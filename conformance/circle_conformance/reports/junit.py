"""A run as JUnit XML, in the form that pytest writes. It holds a failure if and only if the run fails."""

from xml.etree.ElementTree import Element, SubElement, tostring

from circle_conformance.reports.record import SETUP, Case, Run
from circle_conformance.reports.wording import remarks, score_text
from circle_ref.inner import frame

_PROPERTIES = ("id", "operator", "type", "kind", "detail", "listed_kind", "listed_reason", "level", "edition")


def junit_text(run: Run) -> str:
    root = Element("testsuites", name="circle-conformance")
    suite = _child(root, "testsuite", name=run["runtime"] or "reference")
    properties = _child(suite, "properties")
    for name in SETUP:
        if isinstance(run[name], str | int):
            _child(properties, "property", name=name, value=run[name])
    for level, score in run["scores"].items():
        _child(properties, "property", name=f"score of {level}", value=score_text(score))
    for remark in remarks(run):
        _child(properties, "property", name="note", value=remark)
    for each in run["left_out"]:
        _child(properties, "property", name="left out", value=f"{each['id']}: {each['reason']}")
    for number, objection in enumerate(run["objections"], 1):
        _child(_child(suite, "testcase", classname="", name=f"the_run[{number}]"), "failure", message=objection)
    causes = {id: group["cause"] for group in run["groups"] for id in group["cases"]}
    for case in run["cases"]:
        _add_case(suite, case, causes.get(case["id"]))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
    suite.set("time", f"{sum(case['seconds'] for case in run['cases']):.3f}")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _add_case(suite: Element, case: Case, cause: str | None) -> None:
    test = _child(suite, "testcase", classname="", name=f"test_runtime[{case['id']}]", time=case["seconds"])
    properties = _child(test, "properties")
    for name in _PROPERTIES:
        _child(properties, "property", name=name, value=case[name])
    if cause:
        _child(properties, "property", name="cause", value=cause)
    kind, detail = case["kind"], case["detail"]
    if case["fails"]:
        failure = _child(test, "failure", message=f"{kind} ({case['surprise']}): {detail}")
        failure.text = frame.printable(case["reproduce"])
    elif kind in ("skipped", "unchanged"):
        _child(test, "skipped", type="pytest.skip", message=detail)
    elif case["surprise"] and not case["gates"]:
        _child(test, "skipped", type="pytest.xfail", message=f"{kind}, in a case newer than the list: {detail}")
    elif kind != "passed":
        _child(test, "skipped", type="pytest.xfail", message=f"{kind}: {case['listed_reason'] or detail}")


def _child(parent: Element, tag: str, **attributes: object) -> Element:
    """XML cannot hold control characters, not even as entities."""
    return SubElement(parent, tag, {name: frame.printable(str(value)) for name, value in attributes.items()})
