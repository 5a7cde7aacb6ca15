"""A model of a disk that loses, in a power cut, whatever it has not been made to keep.

It promises no more than fsync(2) does. A change to a folder is safe once that folder is synced, and a file's bytes
and time once that file is, under some name. Until then each change may or may not survive, whatever becomes of the
others, and new bytes may survive in part or as NULs. But a rename within a folder is whole or not at all, and the
changes to any one name keep their order.

The model learns of changes by looking at the real tree before each system call, and can lay the tree out again as a
cut would leave it. Journals know files by their inodes, so an attic keeps a link to each that has ever been seen.
"""
import os
import random
import stat
from typing import Iterator, NamedTuple, Optional, Union

TOP = "out"
ATTIC = "attic"
FOLDER = 0  # in place of an inode


class Contents(NamedTuple):
    data: bytes
    mtime: int
    mode: int


class Image(NamedTuple):
    names: dict[str, int]  # the inode of each path
    files: dict[int, Contents]

    def key(self) -> frozenset[tuple[str, int, Optional[Contents]]]:
        return frozenset((path, inode, self.files.get(inode)) for path, inode in self.names.items())


class Renaming(NamedTuple):
    """What one call did to one folder."""
    folder: str
    names: dict[str, Optional[int]]


class Writing(NamedTuple):
    inode: int
    contents: Contents


Change = Union[Renaming, Writing]


def scan(folder: str = TOP, image: Optional[Image] = None) -> Image:
    image = image or Image({}, {})
    for entry in list(os.scandir(folder)):
        if entry.is_dir():
            image.names[entry.path] = FOLDER
            scan(entry.path, image)
            continue
        inode = image.names[entry.path] = entry.inode()
        if inode not in image.files:
            fd = os.open(entry.path, os.O_RDONLY)
            status = os.fstat(fd)
            image.files[inode] = Contents(os.read(fd, status.st_size), status.st_mtime_ns, stat.S_IMODE(status.st_mode))
            os.close(fd)
    return image


def fill(path: str, contents: Contents) -> None:
    fd = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.write(fd, contents.data)
    os.ftruncate(fd, len(contents.data))
    os.fchmod(fd, contents.mode)
    os.utime(fd, ns=(contents.mtime, contents.mtime))
    os.close(fd)


def keep(image: Image, but: str = "") -> None:
    """Links its files into the attic."""
    kept = set(map(int, os.listdir(ATTIC)))
    for path, inode in image.names.items():
        if inode != FOLDER and inode not in kept and path != but:
            os.link(path, f"{ATTIC}/{inode}")
            kept.add(inode)


def lay(image: Image, as_copy: bool = False) -> None:
    """Makes the tree so, from the attic; or from new files, each of which then has only one link."""
    now = scan()
    for path, inode in sorted(now.names.items(), reverse=True):
        if image.names.get(path) != inode or (as_copy and inode != FOLDER):
            (os.rmdir if inode == FOLDER else os.unlink)(path)
            del now.names[path]
    for path, inode in sorted(image.names.items()):
        if inode == FOLDER:
            if path not in now.names:
                os.mkdir(path)
            continue
        if path not in now.names and not as_copy:
            os.link(f"{ATTIC}/{inode}", path)
        if as_copy or now.files.get(inode) != image.files[inode]:
            fill(path, image.files[inode])


def torn(old: Contents, new: Contents) -> list[Contents]:
    """What else may be found of a file that was being changed."""
    size, added = len(old.data), len(new.data) - len(old.data)
    half = size + added // 2
    parts = [new.data[:half], old.data + bytes(added), old.data + bytes(half - size) + new.data[half:]] if added > 0 else []
    return [new._replace(data=data) for data in [old.data, *parts]] + [new._replace(mtime=old.mtime)]


class Disk(NamedTuple):
    """The disk at one moment. Each method gives a later one."""
    safe: Image
    pending: tuple[Change, ...]
    seen: Image  # by programs, and so also what kill -9 leaves

    @staticmethod
    def at_rest(image: Image) -> "Disk":
        return Disk(image, (), image)

    def showing(self, image: Image) -> "Disk":
        """After one call, which has left the tree so."""
        folders: dict[str, dict[str, Optional[int]]] = {}
        for path in sorted(self.seen.names.keys() | image.names.keys()):
            if self.seen.names.get(path) != image.names.get(path):
                folders.setdefault(os.path.dirname(path), {})[path] = image.names.get(path)
        changes: list[Change] = [Renaming(*item) for item in folders.items()]
        changes += [Writing(inode, contents) for inode, contents in image.files.items()
                    if self.seen.files.get(inode) != contents]
        return Disk(self.safe, self.pending + tuple(changes), image)

    def syncing(self, owner: Union[str, int]) -> "Disk":
        """After a folder, or the file with that inode, is synced."""
        safe = self.after([change for change in self.pending if change[0] == owner])
        return Disk(safe, tuple(change for change in self.pending if change[0] != owner), self.seen)

    def after(self, changes: list[Change]) -> Image:
        image = Image(dict(self.safe.names), dict(self.safe.files))
        for change in changes:
            if isinstance(change, Writing):
                image.files[change.inode] = change.contents
                continue
            for path, inode in change.names.items():
                if inode is None:
                    image.names.pop(path, None)
                else:
                    image.names[path] = inode
        return image

    def with_forerunners(self, changes: list[Change]) -> list[Change]:
        """Adds the earlier changes to the same names."""
        chosen, names, renamings = set(map(id, changes)), set[str](), list[Change]()
        for change in reversed(self.pending):
            if isinstance(change, Renaming) and (id(change) in chosen or names & change.names.keys()):
                names |= change.names.keys()
                renamings.insert(0, change)
        return renamings + [change for change in changes if isinstance(change, Writing)]

    def survivors(self, draw: random.Random) -> Iterator[list[Change]]:
        """Each change alone, and all but it; the same for each folder; each tearing; and some at random."""
        pending = list(self.pending)
        yield from ([], pending)
        for change in pending:
            yield [change]
            yield [other for other in pending if other is not change]
            yield [other for other in pending if other[0] == change[0]]
            yield [other for other in pending if other[0] != change[0]]
            if isinstance(change, Writing):
                old = self.safe.files.get(change.inode, change.contents._replace(data=b""))
                for contents in torn(old, change.contents):
                    yield from ([*others, Writing(change.inode, contents)] for others in ([], pending))
            share = draw.random()
            yield [other for other in pending if draw.random() < share]

    def cuts(self, draw: random.Random) -> Iterator[Image]:
        """What a power cut now might leave. A file that was never synced may be empty."""
        for changes in self.survivors(draw):
            image = self.after(self.with_forerunners(changes))
            names: dict[str, int] = {}
            for path, inode in sorted(image.names.items()):
                if os.path.dirname(path) == TOP or os.path.dirname(path) in names:
                    names[path] = inode
            yield Image(names, {inode: image.files.get(inode, Contents(b"", 0, 0o600))
                                for inode in names.values() if inode != FOLDER})
