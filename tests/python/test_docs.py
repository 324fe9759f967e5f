"""The manual's examples work, its links lead somewhere, and its reference is whole."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import anywave
from anywave import _capi

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# What a fragment of C may use without declaring it.
C_HEADERS = "#include <anywave/anywave.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
C_FRAGMENT = "void fragment(aw_device *device, aw_stream *stream) {{ {{\n{}\n}} }}"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_python(page, tmp_path, monkeypatch):
    """A block that begins with "# Needs" wants the reader's files or hardware."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    try:
        for block in blocks(page, "python"):
            code = compile(block, page.name, "exec")
            if not block.startswith("# Needs"):
                exec(code, names)
    finally:
        if "anywave.torch" in sys.modules:
            anywave.torch.disable()


@pages_with("c")
def test_c(page, build, tmp_path):
    compiler = ["cc", "-Werror=implicit", "-Werror=incompatible-pointer-types", "-xc", "-"]
    compiler += [f"-I{ROOT / 'include'}", f"-I{ROOT / 'compat/miopen/include'}"]
    for block in blocks(page, "c"):
        whole = "int main(" in block
        at_file_level = whole or block.startswith(("#include", "typedef", "static"))
        source = C_HEADERS + (block if at_file_level else C_FRAGMENT.format(block))
        link = [f"-L{build}", f"-Wl,-rpath,{build}", "-lanywave", "-lm", "-o", tmp_path / "example"]
        command = [*compiler, *(link if whole else ["-fsyntax-only"])]
        result = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr
        if whole:
            subprocess.run([tmp_path / "example"], cwd=tmp_path, check=True)


@pages_with("sh")
def test_commands(page, build):
    """Problem lines must parse. Other commands want files, so only their flags are looked up."""

    def run(*words):
        return subprocess.check_output([build / "anywave", *words], text=True)

    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        match = re.match(r"(?:\w+=\S+ )*(?:build/)?anywave (\w+)([^#|>]*)", line)
        if not match:
            continue
        usage = run(match[1], "--help")
        if usage == run("conv", "--help"):
            assert "cpu" in run("explain", match[1], *match[2].split(), "--device", "cpu")
            continue
        for flag in re.findall(r" (--[a-z][\w-]*)", match[2]):
            assert flag in usage + run("conv", "--help"), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_names_every_function():
    named = set(re.findall(r"`(aw_\w+)`", (ROOT / "docs/api.md").read_text()))
    assert set(_capi.FUNCTIONS) - named == set()
    assert {name for name in named if not hasattr(_capi, name)} <= set(_capi.FUNCTIONS)
