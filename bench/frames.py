"""What an update costs on the air."""

from tocsin.comms.frames import Frame, sealed_size
from tocsin.comms.kinds import kind_of
from tocsin.comms.records import Record
from tocsin.runtime.messages import Outgoing
from tocsin.runtime.messages.learning import ModelUpdate


def frame_bytes(update: bytes) -> int:
    """A whole sealed frame for each update, as if it never shared one."""
    body = Outgoing.of(ModelUpdate(update), 0).body
    return sealed_size(
        Frame(1, 0, [(Record(kind_of(ModelUpdate).number, 200, 0, 1 << 20, body), 30)], digest=0)
    )
