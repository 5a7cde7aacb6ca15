#!/usr/bin/env python3
"""Works out the billing example's lines and invoices from its input, in fractions, with none of the tools.

usage: billing.py line|invoice   (in the example's work directory; prints CSV with no header)
"""
import csv
import math
import sys
from collections import defaultdict
from datetime import date
from fractions import Fraction

FIRST, NEXT, VAT = date(2026, 3, 1), date(2026, 4, 1), Fraction(1, 4)


def table(name):
    with open(f"in/{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def cents(amount):
    return math.floor(amount * 100 + Fraction(1, 2))


def money(amount):
    return f"{amount // 100}.{amount % 100:02}"


def read_calls(subscriptions):
    """Yields each call once, with its subscription, in the order in which they were made."""
    with open("in/usage.dat") as file:
        calls = {int(fields[0]): fields for fields in (line.rstrip().split("|") for line in file.readlines()[1:-1])}
    for _, (_, sub, started, dialled, seconds) in sorted(calls.items(), key=lambda item: (item[1][2], item[0])):
        day = f"{started[:4]}-{started[4:6]}-{started[6:8]}"
        for held in subscriptions[sub]:
            if held["since"] <= day < (held["until"] or "9"):
                yield held, day, dialled, int(seconds)


def charge_lines():
    plans = {row["plan"]: row for row in table("plan")}
    zones, tariffs = {row["prefix"]: row["zone"] for row in table("destination")}, table("tariff")
    subscriptions, lines, spent = defaultdict(list), defaultdict(lambda: [0, 0, 0]), defaultdict(int)
    for held in table("subscription"):
        subscriptions[held["sub"]].append(held)
        until = min(date.fromisoformat(held["until"] or "9999-01-01"), NEXT)
        days = (until - max(date.fromisoformat(held["since"]), FIRST)).days
        lines[held["account"], held["sub"]][2] += cents(Fraction(plans[held["plan"]]["fee"]) * days / 31)
    for held, day, dialled, seconds in read_calls(subscriptions):
        zone = zones[max((prefix for prefix in zones if dialled.startswith(prefix)), key=len)]
        tariff = max((row for row in tariffs if (row["plan"], row["zone"]) == (held["plan"], zone) and row["since"] <= day),
                     key=lambda row: row["since"])
        billed = -(-seconds // int(tariff["step"])) * int(tariff["step"])
        free = min(billed, int(plans[held["plan"]]["bundle"]) - spent[held["sub"], held["plan"]]) if zone == "HOME" else 0
        spent[held["sub"], held["plan"]] += free
        line = lines[held["account"], held["sub"]]
        line[0] += 1
        line[1] += cents(Fraction(billed - free, 60) * Fraction(tariff["price"]))
    return lines


def share(amount, weights):
    exact = [Fraction(amount * weight, sum(weights)) for weight in weights]
    shares = [math.floor(part) for part in exact]
    for i in sorted(range(len(exact)), key=lambda i: shares[i] - exact[i])[:amount - sum(shares)]:
        shares[i] += 1
    return shares


def main():
    percents, accounts = {row["account"]: Fraction(row["percent"]) for row in table("account")}, defaultdict(list)
    for (account, sub), line in sorted(charge_lines().items()):
        accounts[account].append((sub, *line))
    for account, lines in accounts.items():
        gross = [usage + fees for _, _, usage, fees in lines]
        discount = cents(Fraction(sum(gross), 100) * percents[account] / 100)
        net = sum(gross) - discount
        vat = cents(Fraction(net, 100) * VAT)
        if sys.argv[1] == "invoice":
            print(account, len(lines), *map(money, (discount, net, vat, net + vat)), sep=",")
            continue
        for (sub, calls, usage, fees), part in zip(lines, share(discount, gross)):
            print(account, sub, calls, *map(money, (usage, fees, part, usage + fees - part)), sep=",")


main()
