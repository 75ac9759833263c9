"""The examples in a Markdown page, less those under a `not run` comment."""

import re


def examples(page, language):
    blocks = re.findall(
        r"(?ms)^(<!-- not run: [^\n]+\n)?```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8")
    )
    return [code for excuse, kind, code in blocks if kind == language and not excuse]
