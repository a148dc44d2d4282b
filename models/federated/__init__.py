"""Nodes train small forecasters together, by gossip, without sharing a reading."""
