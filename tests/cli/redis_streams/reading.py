"""Reading a stream in this process."""

import re


def read(source, limit=None):
    """Read up to a number of entries, or until two fetches have given none. Give their numbers."""
    numbers, pauses = [], 0
    for record in source.records():
        pauses = 0 if record else pauses + 1
        if record:
            mark, _, (_, cells) = record
            numbers.append(int(cells[0]))
            source.advance(mark)
        if len(numbers) == limit or pauses == 3:
            break
    return numbers


def reported(text):
    return sum(int(count.replace(",", "")) for count in re.findall(r"lost ([\d,]+) entr", text))
