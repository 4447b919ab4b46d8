import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "textnb"
# From the bottom up. A part imports only from the layers before its own.
LAYERS = [
    {"arrays", "errors", "hosts", "limits", "parallel", "processes"},
    {"cells"},
    {"batch", "bayes", "bayes_rule"},
    {"files", "text"},
    {"mail", "tables"},
    {"imap"},
    {"inputs", "output"},
    {"model"},
    {"cluster", "estimators", "evaluation", "filtering", "summary"},
    {"report"},
    {"serving", "sweeping"},
    {"labelling"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.__init__".split(".")
                if package == "textnb":
                    yield part if part in HEIGHT else "__init__"


def test_imports_point_one_way():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for path in PACKAGE.rglob("*.py")
        for part in [path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for other in imported_parts(path)
        if other != part and HEIGHT[other] >= HEIGHT[part]
    ]
    assert upward == []
