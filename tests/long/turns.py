"""Measuring two sizes by turns, so that a drift in the machine's speed touches both alike."""
from statistics import median


def medians_by_turns(measure, sizes, runs):
    """`measure` gives some figures for a size. Returns the median of each, for each size."""
    turns = [[measure(size) for size in sizes] for _ in range(runs)]
    return [[median(figure) for figure in zip(*of_size)] for of_size in zip(*turns)]
