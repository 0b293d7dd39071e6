"""Anomalies in measurements that come in time order."""
