"""What every node is made of: a bus, agents, their supervisor, a store and a platform."""

from tocsin.runtime.agent import Agent, on
from tocsin.runtime.messages.base import Heard, Message, Priority, Retained, Shared
from tocsin.runtime.settings import Section

__all__ = ["Agent", "Heard", "Message", "Priority", "Retained", "Section", "Shared", "on"]
