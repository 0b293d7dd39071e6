"""When the discriminant, the forest and the trend begin.

Before that they could say little, and they take no room: most of many keys have few events.
"""

LEAST_EVENTS = 32  # they begin with the next
