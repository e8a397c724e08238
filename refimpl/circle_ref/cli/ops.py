"""List all operator codes, or show one operator's specification."""

import argparse

from circle_ref import InvalidInputError
from circle_ref.cli import frame


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a code, or a name such as CONV_2D or CUSTOM.Erf")
    parser.add_argument("--json", action="store_true", help="print a list of JSON objects")


def main(options: argparse.Namespace) -> int:
    import json

    from circle_ref.dispatch import catalog

    if options.name:
        name = _known(options.name)
        described = {**catalog.summary(name), "specification": catalog.specification(name)}
        print(json.dumps([described], indent=2) if options.json else described["specification"])
    elif options.json:
        print(json.dumps(catalog.summaries(), indent=2))
    else:
        print("Cases are confirmed by another project's runtime, only by an equivalent graph of ours, or by nothing.")
        print(f"code  {'operator':34}{'state':12}cases  runtime  our graph  nothing  confirmed by")
        for each in catalog.summaries():
            state = "executable" if each["executable"] else "refused"
            counts = "{cases:5}{confirmed_cases:9}{equivalent_cases:11}{unconfirmed_cases:9}".format(**each)
            note = each["refused_because"] or ", ".join(each["confirmed_by"]) or "no runtime"
            print(f"{each['code']:4}  {each['name']:34}{state:12}{counts}  {note}")
    return frame.SUCCESS


def _known(name: str) -> str:
    import difflib

    from circle_ref.dispatch.declaration import all_kernels
    from circle_ref.model import schema

    names = {each.upper(): each for each in (*schema.operator_codes(), *all_kernels())}
    names |= {str(code): each for each, code in schema.operator_codes().items()}
    if name.upper() not in names:
        nearest = difflib.get_close_matches(name.upper(), names, n=1, cutoff=0)[0]
        raise InvalidInputError(f"there is no operator {name!r}; the nearest is {names[nearest]}")
    return names[name.upper()]
