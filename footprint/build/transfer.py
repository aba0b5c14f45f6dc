"""Commits on their way to a machine that shares no disk with this one, as git packs."""

from collections.abc import Collection
from dataclasses import dataclass

from footprint.build.checkout import carried_refs, carried_settings, local_submodule, module_names, submodules
from footprint.build.git import Repository
from footprint.files import OwnFolder


@dataclass(frozen=True)
class Parcel:
    pack: bytes
    refs: bytes  # as in packed-refs
    shallow: bytes
    sha256: bool
    settings: dict[str, str]
    modules: dict[str, "Parcel"]  # by submodule name


def pack(source: Repository, shas: Collection[str], sent: Collection[str] = ()) -> Parcel:
    """The commits with their history and tags, which `git describe` needs, less what `sent` already brought."""
    refs = carried_refs(source)
    wanted = [*shas, *(line.split()[0].decode() for line in refs.splitlines()), *(f"^{sha}" for sha in sent)]
    objects = source.raw(
        "pack-objects", "--quiet", "--revs", "--stdout", stdin="\n".join([*wanted, ""]).encode()
    )
    pins: dict[str, tuple[Repository, set[str]]] = {}
    for sha in shas:
        for path, pin in submodules(source, sha).items():
            if local := local_submodule(source, sha, path, pin):
                pins.setdefault(module_names(source, sha)[path], (local, set()))[1].add(pin)
    return Parcel(
        objects,
        refs,
        (source.common_dir / "shallow").read_bytes() if source.is_shallow else b"",
        any(len(sha) == 64 for sha in shas),
        carried_settings(source),
        {name: pack(local, local.known(commits)) for name, (local, commits) in pins.items()},
    )


def unpack(parcel: Parcel, own: OwnFolder) -> None:
    """Add a parcel to the bare repository in a folder."""
    folder = own.root
    own.make_folder(folder)
    mirror = Repository(folder)
    if not (folder / "HEAD").exists():
        hashes = ["--object-format=sha256"] if parcel.sha256 else []
        mirror.text("init", "--quiet", "--bare", "--template=", *hashes)
    mirror.raw("index-pack", "--stdin", stdin=parcel.pack)
    own.write(folder / "packed-refs", parcel.refs)
    if parcel.shallow:
        own.write(folder / "shallow", parcel.shallow)
    else:
        own.remove(folder / "shallow")
    for name, value in parcel.settings.items():
        mirror.text("config", "--", name, value)
    for name, module in parcel.modules.items():
        if own.contains(place := folder / "modules" / name):
            unpack(module, own.subfolder(place))
