"""Files that are damaged, missing or made up."""

import random
import shutil
from dataclasses import asdict

import numpy as np
import pytest

from tests.store.registries import Server
from vicinal.core.searching import query_blocks
from vicinal.server.store import encoding
from vicinal.server.store.folder import Contents
from vicinal.server.store.manifest import Entry, Manifest
from vicinal.values.errors import AlreadyExists, ModelUnavailable, VicinalError
from vicinal.values.job import Job
from vicinal.values.requests import QueryRequest

NAME = "Sick one"


@pytest.fixture
def sound(tmp_path, small_objects):
    """A store in which one model has a checkpoint, segments and entries, all of them needed."""
    server = Server(tmp_path / "sound")
    server.fit("well", {1: 1.0})
    server.fit(NAME, {id: id / 2 for id in range(30)})
    server.upsert(NAME, {3: 0.25})
    server.tidy(NAME)
    server.delete(NAME, [4])
    server.upsert(NAME, {40: 1.25})
    return server


@pytest.fixture
def copies(tmp_path, sound):
    """Gives a fresh copy of the store, and the model's files in it."""

    def copy():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        root = shutil.copytree(tmp_path / "sound", tmp_path / "copy")
        return root, sorted(root.glob("models/sick_one.*/*/*"))

    return copy


def flipped(content, chance):
    place = chance.randrange(len(content))
    return content[:place] + bytes([content[place] ^ 1 << chance.randrange(8)]) + content[place + 1 :]


@pytest.mark.parametrize("harm", ["flip", "cut", "empty", "extend", "swap", "remove"])
def test_a_damaged_file_is_named_and_its_model_can_be_dropped(copies, harm):
    chance = random.Random(harm)
    for place in range(len(copies()[1])):
        root, files = copies()
        file, content = files[place], files[place].read_bytes()
        if harm != "remove":
            forms = {
                "flip": flipped(content, chance),
                "cut": content[:-1],
                "empty": b"",
                "extend": content + b"\0",
            }
            file.write_bytes(forms.get(harm, files[place - 1].read_bytes()))
        elif file == max(root.glob("models/sick_one.*/log/*")):
            continue  # A log without its last entry is a sound, earlier one.
        else:
            file.unlink()
        server = Server(root)
        sick, well = server.registry.describe_all()
        assert (sick.name, well.unavailable, server.rows("well")) == (NAME, None, [(1, 1.0)])
        is_lost_checkpoint = harm == "remove" and "checkpoints" in file.parts
        assert ("is missing" if is_lost_checkpoint else str(file)) in sick.unavailable
        with pytest.raises(ModelUnavailable):
            server.rows(NAME)
        with pytest.raises(ModelUnavailable):
            server.upsert(NAME, {0: 0.0})
        with pytest.raises(AlreadyExists):
            server.registry.require_free(NAME, False, "")
        server.tidy(NAME)
        assert server.drop(NAME) > 4
        assert not list(root.glob("models/sick_one.*/segments/*"))
        version = server.fit(NAME, {5: 5.0})
        assert Server(root).models()[NAME] == (version, [(5, 5.0)])


def test_a_model_returns_when_its_file_is_put_back(copies, sound):
    root, files = copies()
    content = files[-1].read_bytes()
    files[-1].write_bytes(b"")
    Server(root).tidy(NAME)
    files[-1].write_bytes(content)
    assert Server(root).models() == sound.models()


def test_a_file_that_cannot_be_read_stops_no_other_model(copies, sound):
    root, _ = copies()
    entry = max(root.glob("models/sick_one.*/log/*"))
    entry.rename(root / "aside")
    entry.mkdir()
    server = Server(root)
    sick, well = server.registry.describe_all()
    assert (f"cannot read {entry}" in sick.unavailable, well.unavailable) == (True, None)
    entry.rmdir()
    (root / "aside").rename(entry)
    assert server.models() == sound.models()


@pytest.mark.parametrize("is_name_known", [True, False])
def test_a_folder_with_no_sound_file_is_listed_and_can_be_dropped(copies, caplog, is_name_known):
    root, files = copies()
    folder = files[0].parent.parent
    for file in files:
        file.write_bytes(b"")
    server, other = Server(root), Server(root)
    sick, well = server.registry.describe_all()
    assert (sick.name, well.name) == (folder.name, "well")
    assert str(folder) in sick.unavailable
    assert str(folder) in caplog.text
    if is_name_known:
        with pytest.raises(ModelUnavailable):
            server.rows(NAME)
        assert [info.name for info in server.registry.describe_all()] == [NAME, "well"]
    dropped = server.drop(NAME if is_name_known else sick.name)
    assert dropped > 4
    assert not list(folder.glob("segments/*"))
    assert list(server.models()) == list(other.models()) == list(Server(root).models()) == ["well"]
    assert server.fit(NAME, {5: 5.0}) == dropped + 1
    server.tidy(NAME)
    assert Server(root).models()[NAME] == other.models()[NAME] == (dropped + 1, [(5, 5.0)])


def test_foreign_files_are_left_alone(copies, sound):
    root, files = copies()
    foreign = [
        folder / ".DS_Store"
        for folder in {root, root / "models", root / "incoming", *(f.parent for f in files)}
    ]
    for file in foreign:
        file.write_text("mine")
    server = Server(root)
    assert server.models() == sound.models()
    server.drop(NAME)
    assert all(file.exists() for file in foreign)


def test_a_newer_store_is_refused_untouched(copies):
    root, _ = copies()
    (root / "format-2").touch()
    with pytest.raises(VicinalError, match="has format 2, but this release reads format 1"):
        Server(root)


def test_a_newer_object_makes_its_model_unavailable(copies, monkeypatch):
    root, _ = copies()
    server = Server(root)
    with monkeypatch.context() as patch:
        patch.setattr(encoding, "FORMAT", 2)
        server.upsert(NAME, {0: 0.0})
    assert "has format 2" in Server(root).registry.describe_all()[0].unavailable


def rewritten(root, file, change):
    """Change an object's decoded value, and give it a checksum that matches."""
    key = file.relative_to(root).as_posix()
    kind = {"log": Entry, "checkpoints": Manifest, "segments": Contents}[file.parent.name]
    value = asdict(encoding.decode(key, memoryview(file.read_bytes()), kind))
    file.write_bytes(b"".join(encoding.encode(key, change(value))))


def test_fields_from_a_later_release_are_passed_over(copies, sound):
    root, files = copies()
    for file in files:
        rewritten(root, file, lambda value: value | {"later": np.arange(3)})
    assert Server(root).models() == sound.models()


ODDITIES = [
    None,
    -1,
    0,
    3,
    2**62,
    1e300,
    "",
    "object",
    "../../x",
    (),
    {},
    np.arange(3),
    np.zeros((3, 1)),
    True,
]


def mutated(value, chance):
    if isinstance(value, dict | tuple | list) and value and chance.random() < 0.93:
        items = dict(value if isinstance(value, dict) else enumerate(value))
        key = chance.choice(list(items))
        items[key] = mutated(items[key], chance)
        return items if isinstance(value, dict) else list(items.values())
    if isinstance(value, np.ndarray) and value.dtype != object and chance.random() < 0.7:
        wrong = [value[1:], value[::-1], value.T, value * 2, -value, value.astype("u1"), value * np.nan]
        return chance.choice(wrong)
    return chance.choice(ODDITIES)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("level", ["bytes", "values"])
def test_whatever_passes_the_checksum_is_served_or_unavailable(copies, level):
    chance, outcomes = random.Random(level), set()
    root, files = copies()
    for _ in range(400):
        file = chance.choice(files)
        content = file.read_bytes()
        if level == "values":
            rewritten(root, file, lambda value: mutated(value, chance))
        else:
            forged = flipped(content[:-16], chance)[
                : chance.choice([None, None, chance.randrange(len(content))])
            ]
            file.write_bytes(forged + encoding.checksum(file.relative_to(root).as_posix(), [forged]))
        registry = Server(root).registry
        infos = {info.name: info for info in registry.describe_all()}
        assert infos["well"].rows == 1
        if NAME in infos:
            outcomes.add(is_served := infos[NAME].unavailable is None)
            if is_served:
                try:
                    list(query_blocks(registry.get(NAME), QueryRequest(k=2, include=("tags",)), Job()))
                except VicinalError as error:
                    assert type(error) is not VicinalError  # noqa: PT017
        file.write_bytes(content)
    assert outcomes == {True, False}
