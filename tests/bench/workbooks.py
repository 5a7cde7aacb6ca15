"""Workbooks against openpyxl, for stress.py."""
import os
from pathlib import Path

from harness import median_of, enter_work_directory, report, shell

# Debian's Python has python3-openpyxl. Both scripts use its streaming modes, which are its fastest.
WRITE = """
import csv, datetime, openpyxl
book = openpyxl.Workbook(write_only=True)
sheet, rows = book.create_sheet(), csv.reader(open("in.csv"))
sheet.append(next(rows))
for key, name, plan, day, count, due in rows:
    money = openpyxl.cell.WriteOnlyCell(sheet, float(due))
    money.number_format = "0.00"
    sheet.append([int(key), name, plan, datetime.date.fromisoformat(day), int(count), money])
book.save("theirs.xlsx")
"""
READ = """
import csv, openpyxl
sheet = openpyxl.load_workbook("theirs.xlsx", read_only=True).active
csv.writer(open("out/theirs.csv", "w")).writerows(sheet.iter_rows(values_only=True))
"""


def workbooks(rows: int) -> bool:
    """How many times as fast as openpyxl a sheet of a tenth of the rows, up to a million, is written and read."""
    enter_work_directory("race-workbooks")
    with open("in.csv", "w") as file:
        file.write("id,name,plan,day,calls,due\n")
        file.writelines(f"{i},sub{i * 7919 % 200003},{('basic', 'plus', 'family')[i % 3]},2026-03-{i % 31 + 1:02},"
                        f"{i * 31 % 977},{i * 104729 % 100003 / 100:.2f}\n" for i in range(min(rows // 10, 10**6)))
    holds = True
    for label, script, command, result in (("write", WRITE, "dcat -o out/ours.xlsx in.csv", "out/ours.xlsx"),
                                           ("read", READ, "dcat -o out/ours.csv theirs.xlsx", "out/ours.csv")):
        Path("script.py").write_text(script)
        theirs, ours = median_of(1, "/usr/bin/python3 script.py"), median_of(3, command)
        is_right = shell(f"dcat -o - {result} | cksum") == shell("cksum <in.csv")
        holds &= report(label, f"{theirs.seconds / ours.seconds:.1f} ({ours.seconds:.2f} s and {theirs.seconds:.2f}; "
                        f"of CPU, {ours.processor_seconds:.2f} s and {theirs.processor_seconds:.2f}; {ours.rss_mib} MiB)",
                        is_right and 10 * ours.seconds <= theirs.seconds and ours.rss_mib <= 200)
    os.remove("theirs.xlsx")
    return holds
