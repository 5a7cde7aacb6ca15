"""usage: adopt_journals.py JOURNAL...

Makes copied journals the originals of the files around them, by writing today's inodes and times
into them. Every step is taken to be done. It follows dfile_transactions(7), and not the C code.
"""
import os
import sys
from urllib.parse import quote, unquote


def checksum(text):
    value = 0xcbf29ce484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001b3 % 2**64
    return value


def version(path, size):
    return [str(os.stat(path).st_ino), size, str(os.stat(path).st_mtime_ns)]


for journal in sys.argv[1:]:
    folder = os.path.dirname(journal)
    with open(journal) as file:
        heading, *lines = [line.split() for line in file]
    body = "".join(" ".join(words) + "\n" for words in lines)
    assert heading == ["dfile-journal", "1", str(len(body)), f"{checksum(body):016x}"]

    run = lines[0][1]
    lines[0][2] = str(os.stat(journal).st_ino)
    steps = [words for words in lines if len(words) == 8]
    for number, words in enumerate(steps):
        kind, target = words[0], os.path.join(folder, unquote(words[1]))
        assert quote(unquote(words[1])) == words[1]
        kept = f"{folder}/.dfile-{run}-{number}"
        old = {"replace": kept + ".old", "remove": kept + ".moved", "extend": target}.get(kind)
        if old is not None:
            words[2:5] = version(old, words[3])
        if kind != "remove":
            words[5:8] = version(target, words[6])

    body = "".join(" ".join(words) + "\n" for words in lines)
    with open(journal, "w") as file:
        file.write(f"dfile-journal 1 {len(body)} {checksum(body):016x}\n{body}")
    for words in steps:
        name = os.path.join(folder, f".{unquote(words[1])}.dfile-journal")
        if name != journal:
            os.remove(name)
            os.link(journal, name)
