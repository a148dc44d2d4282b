"""Nodes train one small smoke forecaster together, by gossip, without sharing a reading."""
