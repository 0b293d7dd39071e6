"""Kafka topics and Redis streams."""
