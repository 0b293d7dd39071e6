"""From verdicts to incidents: what opens, joins, is routine and closes."""
