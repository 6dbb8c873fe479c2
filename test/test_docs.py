"""The node's reference and its default file say what the code does."""

import re
from collections import Counter
from pathlib import Path

import yaml

from edgesr_ros.messages.encoding import OUTPUTS
from edgesr_ros.settings import SPECS, AlgorithmSettings, Settings

ROOT = Path(__file__).parent.parent


def table(heading):
    section = (ROOT / "docs/node.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [
        line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| `")
    ]
    return {row[0].strip("`"): row[1:] for row in rows}


def test_no_two_classes_share_a_name():
    sources = "".join(path.read_text() for path in (ROOT / "edgesr_ros").rglob("*.py"))
    counts = Counter(re.findall(r"^class (\w+)", sources, re.MULTILINE))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}

    for page in *ROOT.glob("*.md"), *ROOT.glob("docs/*.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                file,
                anchor,
            )


def test_the_version_is_the_same_everywhere():
    version = re.search(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()
    assert f"<version>{version}</version>" in (ROOT / "package.xml").read_text()


def test_parameters():
    rows = table("Parameters")
    assert list(rows) == list(SPECS)
    assert (
        Settings(**{name: yaml.safe_load(row[0].strip("`")) for name, row in rows.items()})
        == Settings()
    )
    for name, spec in SPECS.items():
        assert all(choice in rows[name][1] for choice in spec.choices)
        assert not spec.limits or "{:g} to {:g}".format(*spec.limits) in rows[name][1]


def test_outputs():
    documented = {name: row[0] for name, row in table("Topics out").items() if name.startswith("~")}
    assert documented == {f"~/{name}": kind.split("/")[-1] for name, kind in OUTPUTS.items()}


def test_launch_arguments():
    source = (ROOT / "launch/upsample.launch.py").read_text()
    assert list(table("Launch arguments")) == re.findall(r'^    "(\w+)": \("', source, re.MULTILINE)


def test_default_parameter_file():
    text = re.sub(r"# (\w+: )", r"\1", (ROOT / "config/edgesr.yaml").read_text())
    values = yaml.safe_load(text)["/**"]["ros__parameters"]
    assert list(values) == list(SPECS) and Settings(**values) == Settings()


def test_the_costmap_reads_the_obstacles():
    costmap = yaml.safe_load((ROOT / "config/nav2_costmap.yaml").read_text())
    layer = costmap["local_costmap"]["local_costmap"]["ros__parameters"]["edgesr_layer"]
    for source in (layer[name] for name in layer["observation_sources"].split()):
        assert OUTPUTS[source["topic"].removeprefix("/edgesr/")].endswith(source["data_type"])
        assert source["min_obstacle_height"] < source["max_obstacle_height"]


def test_python_tells_of_every_keyword_that_is_not_the_algorithms():
    section = (ROOT / "docs/python.md").read_text().split("## Keywords")[1]
    assert all(f"`{name}`" in section for name in SPECS.keys() - Settings().part(AlgorithmSettings))
