"""Ordinary data that looks a little like numbers or dates meets no error.

usage: ordinary.py SEED COUNT
"""
import random
import sys

from common import as_csv, records_of, run, save

# A # is any digit, and an N any but 0.
ORDINARY = {
    "addresses": ["N# High St", "N,### Oak Ave", "N", "N/N", "N-N#", "Flat N, N# Mill Lane", "May St N", "N# March Rd"],
    "IP addresses": ["1N#.1N#.1N#.1N#", "10.#.#.#", "N#.N##.N#.N##", "fe80::N"],
    "versions": ["N.#", "N.##", "N.###", "N.#.#", "N.#.1##", "202#.N.N", "vN", "N"],
    "phone numbers": ["+47 N## ## ###", "+N N## ### ###", "(N##) ###-####", "N##.###.####", "N##-####", "0#######",
                      "N#######", "2010051N", "0044##########", "+N##########", "N## ### ###", "N##.###.###"],
    "postcodes": ["0####", "N####", "N####-####", "N## ##", "N#-###", "SWN NAA", "NEN", "N###-###"],
    "part numbers": ["NEN#", "000NE#", "N#E###", "N-N-N#", "########", "##############", "N,N"],
    "free text": ["paid $N", "$N", "N €", "N,N", "N.N", "N,###", "N.###", "(N)", "N-", "-", "NA", "null", "N/N/2026",
                  "N/N/26", "Jan N, 2026", "2N/0N/2026", "0N/2N/2026", "2026-01-0N", "2026-02-30", "N" * 45, "1e999",
                  *["see above", "a note of N words"] * 10],
}
# A few of these may stand among any of them.
LIKE_DATES = ["2N.1.2026", "1.2N.2026", "N.N.2026", "N/N/2026", "1N/0N/2N", "1N-MAR-2N"]


def check_ordinary(count):
    """Such data is copied, sorted, grouped and joined with no error, to the same bytes at any threads."""
    def fill(form):
        return "".join(str(random.randint(c == "N", 9)) if c in "#N" else c for c in form)

    for name, forms in list(ORDINARY.items()) * count:
        kinds = forms if name == "free text" else random.sample(forms, random.randint(1, len(forms)))
        values = [fill(random.choice(kinds)) for _ in range(200)] + [fill(form) for form in LIKE_DATES]
        random.shuffle(values)
        rows = [[str(i), value] for i, value in enumerate(values)]
        save("in.csv", "id,a", rows)
        save("side.csv", "a,n", [(value, values.count(value)) for value in sorted(set(values))])
        assert records_of("dcat -o - in.csv") == rows, kinds
        for command in ("( sort a )", "( sort a.d )", "dfile_sort -k a -i in.csv"):
            assert sorted(records_of(command)) == sorted(rows), (command, kinds)
        piped = run("dfile_flow --threads 7 '( sort a )'", as_csv("id,a", rows), "97")
        assert piped.stdout == run("( sort a )").stdout, kinds
        counts = [[value, str(values.count(value))] for value in sorted(set(values), key=str.encode)]
        assert records_of("( group ( by a ) ( n ( count ) ) )") == counts, kinds
        assert records_of("( join side.csv ( on a ) )") == [row + [str(values.count(row[1]))] for row in rows], kinds


if __name__ == "__main__":
    random.seed(sys.argv[1])
    check_ordinary(int(sys.argv[2]))
